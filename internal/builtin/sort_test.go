package builtin_test

import (
	"errors"
	"fmt"
	"math/big"
	"math/rand/v2"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/thresh/thresh/internal/driver"
	"github.com/thresh/thresh/internal/plan"
)

// naiveSort is sort's flags, and what POSIX says that they mean.
type naiveSort struct {
	separator                string
	keys                     []string // as given to -k
	numeric, reverse, unique bool
}

var (
	keySpec       = regexp.MustCompile(`^(\d+)([nr]*)(?:,(\d+)([nr]*))?$`)
	blankField    = regexp.MustCompile(`[ \t]*[^ \t]+|[ \t]+`)
	leadingNumber = regexp.MustCompile(`^[ \t]*(-?)(\d*)(?:\.(\d*))?`)
)

func (s naiveSort) args() []string {
	var args []string
	for i, set := range []bool{s.numeric, s.reverse, s.unique} {
		if set {
			args = append(args, "-"+"nru"[i:i+1])
		}
	}
	if s.separator != "" {
		args = append(args, "-t", s.separator)
	}
	for _, key := range s.keys {
		args = append(args, "-k", key)
	}
	return args
}

// naiveKey is what one -k makes of a line.
type naiveKey struct {
	text      string
	number    *big.Rat // nil for text
	direction int
}

func (s naiveSort) keyOf(line, spec string) naiveKey {
	parts := keySpec.FindStringSubmatch(spec)
	fields := blankField.FindAllString(line, -1)
	if s.separator != "" {
		fields = strings.Split(line, s.separator)
	}
	if last, err := strconv.Atoi(parts[3]); err == nil {
		fields = fields[:min(last, len(fields))]
	}
	first, _ := strconv.Atoi(parts[1])
	key := naiveKey{text: strings.Join(fields[min(first-1, len(fields)):], s.separator), direction: 1}

	letters := parts[2] + parts[4]
	if strings.Contains(letters, "n") || letters == "" && s.numeric {
		digits := leadingNumber.FindStringSubmatch(key.text)
		key.number, _ = new(big.Rat).SetString(digits[1] + "0" + digits[2] + "." + digits[3] + "0")
	}
	if strings.Contains(letters, "r") || letters == "" && s.reverse {
		key.direction = -1
	}
	return key
}

func (s naiveSort) sort(text string) string {
	if len(s.keys) == 0 {
		s.keys = []string{"1"}
	}
	lines, keys := linesOf(text), map[string][]naiveKey{}
	for _, line := range lines {
		keys[line] = nil
		for _, spec := range s.keys {
			keys[line] = append(keys[line], s.keyOf(line, spec))
		}
	}
	compare := func(a, b string) int {
		return slices.CompareFunc(keys[a], keys[b], func(a, b naiveKey) int {
			if a.number != nil {
				return a.direction * a.number.Cmp(b.number)
			}
			return a.direction * strings.Compare(a.text, b.text)
		})
	}
	slices.SortStableFunc(lines, compare)
	if s.unique {
		lines = slices.CompactFunc(lines, func(a, b string) bool { return compare(a, b) == 0 })
	}
	return strings.Join(append(lines, ""), "\n")
}

var sortPieces = []string{
	" ", " ", "\t", ",", ",", "0", "0", "1", "2", "9", "10", "-", "-", ".", "+", "e", "a", "B", "\x00", "\x01", "\xff", "\u00e9",
	"18446744073709551616", "shared-prefix-of-some-length",
}

func randomSort(random *rand.Rand) (flags naiveSort, texts []string) {
	flags = naiveSort{
		separator: pick(random, "", "", ",", ",", "\t", " ", "0"),
		numeric:   random.IntN(4) == 0, reverse: random.IntN(4) == 0, unique: random.IntN(4) == 0,
	}
	for range pick(random, 0, 0, 1, 1, 2, 3) {
		key := fmt.Sprint(1+random.IntN(3), pick(random, "", "", "", "", "n", "r"))
		if random.IntN(3) > 0 {
			key += fmt.Sprint(",", 1+random.IntN(4), pick(random, "", "", "n", "r", "nr"))
		}
		flags.keys = append(flags.keys, key)
	}
	long := []string{"-", ".", "0", "7", "9", " ", ",", strings.Repeat("7", 254)} // numbers on both sides of 255 digits
	return flags, []string{randomLines(random, 600, pick(random, 3, 12), sortPieces), randomLines(random, 40, 4, long)}
}

func TestSortMatchesNaiveSort(t *testing.T) {
	forSeeds(t, func(t *testing.T, random *rand.Rand) {
		for range 3 {
			flags, texts := randomSort(random)
			args := slices.Concat([]string{"sort"}, flags.args(), writeInputs(t, texts...))
			wantOutput(t, flags.sort(strings.Join(texts, "")), randomSettings(random), args...)
		}
	})
}

// FuzzSortKeys requires that a key is either refused as wrong usage or honoured.
func FuzzSortKeys(f *testing.F) {
	for _, spec := range []string{"2", "2,2nr", "2n,3", "3,1", "02,02", "0", "1,0", "", ",", "-1", "1,2,3", "99999999999999999999"} {
		f.Add(spec, "b 10 x\na  9\n\nc -1.5 y\n", false)
		f.Add(spec, "b,10,x\na,9\n,\nc,-1.5,y\n", true)
	}
	f.Fuzz(func(t *testing.T, spec, text string, commas bool) {
		if strings.ContainsAny(spec, ".bfgh") {
			t.Skip("naiveSort knows only fields, n and r")
		}
		flags := naiveSort{keys: []string{spec}}
		if commas {
			flags.separator = ","
		}
		text = "\n" + strings.ReplaceAll(text, "\r", "") // neither a byte-order mark nor CRLF, which the reader removes
		got, _, err := runCommand(t, driver.Config{}, slices.Concat([]string{"sort"}, flags.args(), writeInputs(t, text))...)
		if errors.As(err, new(*plan.UsageError)) {
			return
		}
		if err != nil || !keySpec.MatchString(spec) || got != flags.sort(text) {
			t.Fatalf("-k %q: got %q, %v", spec, got, err)
		}
	})
}
