package builtin_test

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/thresh/thresh/internal/driver"
	"github.com/thresh/thresh/internal/plan"
)

var numberPieces = []string{
	" ", " ", " ", "\t", "\v", ",", ",", "0", "0", "1", "1", "2", "5", "10", "1024", "-", "-", "+", ".", ".", "e", "E", "e-", "e+", "e400",
	"0x", "0X", "p", "p-", "a", "A", "f", "inf", "-Infinity", "k", "K", "M", "m", "G", "T", "Y", "_", "z", "\x00", "\xff", "\u00e9", "\u00c9",
}

// unlikeGNU finds what GNU sort -g orders differently from one machine or version to the next: numbers that its long
// double may round, and NaNs.
var unlikeGNU = regexp.MustCompile(`(?i)nan|[ep][-+]?\d{4}|[\da-f.]{13}`)

func randomNumberLines(random *rand.Rand) string {
	lines := linesOf(randomLines(random, 300, pick(random, 3, 6, 12), numberPieces))
	return strings.Join(slices.DeleteFunc(lines, unlikeGNU.MatchString), "\n")
}

func randomKeyPosition(random *rand.Rand) string {
	return fmt.Sprint(1+random.IntN(3), pick(random, "", "", "", ".1", ".2", ".4"), pick(random, "", "", "", "", "", "b", "b", "f", "g", "h", "n", "r", "bf", "gr", "hf"))
}

func randomSortFlags(random *rand.Rand) []string {
	flags := pick(random, nil, nil, []string{"-t", ","}, []string{"-t", " "})
	flags = append(flags, pick(random, "-s", "-s", "-g", "-h", "-n", "--general-numeric-sort", "--human-numeric-sort"))
	for _, flag := range []string{pick(random, "-b", "--ignore-leading-blanks"), pick(random, "-f", "--ignore-case"), "-r", "-u"} {
		if random.IntN(3) == 0 {
			flags = append(flags, flag)
		}
	}
	for range pick(random, 0, 0, 1, 1, 1, 2) {
		flags = append(flags, "-k", randomKeyPosition(random)+pick(random, "", ",2.0", ","+randomKeyPosition(random), ","+randomKeyPosition(random)))
	}
	return flags
}

// wantAsGNUSort requires the same lines as GNU's, or that both refuse the flags.
func wantAsGNUSort(t *testing.T, config driver.Config, args ...string) {
	t.Helper()
	args = append([]string{"sort", "-s"}, args...)
	if want, code := runGNU(t, "C", args...); code == 0 {
		wantOutput(t, want, config, args...)
	} else if _, _, err := runCommand(t, config, args...); !errors.As(err, new(*plan.UsageError)) {
		t.Fatalf("%q: got %v, but GNU sort refuses it", args, err)
	}
}

func TestSortMatchesGNUSort(t *testing.T) {
	needGNU(t, "sort")
	forSeeds(t, func(t *testing.T, random *rand.Rand) {
		for range 3 {
			flags, texts := randomSort(random)
			wantAsGNUSort(t, randomSettings(random), append(flags.args(), writeInputs(t, texts...)...)...)
		}
	})
}

func TestSortLettersAndPositionsMatchGNUSort(t *testing.T) {
	needGNU(t, "sort")
	forSeeds(t, func(t *testing.T, random *rand.Rand) {
		inputs := writeInputs(t, randomNumberLines(random), randomNumberLines(random))
		for range 5 {
			wantAsGNUSort(t, randomSettings(random), append(randomSortFlags(random), inputs...)...)
		}
	})
}

// TestSortOrdersNumbers needs no GNU sort. Each list ascends, and the words that "=" joins are equal.
func TestSortOrdersNumbers(t *testing.T) {
	for flag, ascending := range map[string]string{
		"-g": "x=.=-=e5=in nan=-NaN=nan(1) -inf=-Infinity=-1e99999999999999999999=-0x1p99999 -1e400 -0x10=-16 -2 -1e-400 " +
			"0=-0=0x=0e9=1e-99999999999999999999=0x1p-99999 1e-5000 1e-400 9e-05 0.5=.5=+5e-1=0x.8=0X1P-1 1=1e=1e+=1.=001.00 10=1E1=0xa " +
			"1700000000000000001 1700000000000000002 0xffffffffffffffff=18446744073709551615 18446744073709551616 1e400 1e5000 inf=+INF",
		"-h":  "-1G -2K -1K -5000 0=0K=-0M=K=+1K 1=1m 5000 .5K 1K=1k=1.K=1KiB 2000K 1M 1G 1T 1P 1E=1E3 1Z 1Y 1R 1Q",
		"-hf": "5000 1k 1m=1M 1g",
		"-f":  "a=A ab=AB z _ \u00c9 \u00e9",
	} {
		groups := strings.Fields(ascending)
		lines := strings.NewReplacer(" ", "\n", "=", "\n")
		var firsts []string
		for _, group := range groups {
			firsts = append(firsts, strings.Split(group, "=")[0])
		}
		slices.Reverse(groups)
		input := writeInputs(t, lines.Replace(strings.Join(groups, " ")))[0]
		wantOutput(t, lines.Replace(ascending+" "), driver.Config{}, "sort", flag, input)
		wantOutput(t, strings.Join(firsts, "\n")+"\n", driver.Config{}, "sort", "-u", flag, input)
	}
}

// FuzzSortKeysAgainstGNU requires that a key is either refused as wrong usage, or means what it does to GNU sort.
func FuzzSortKeysAgainstGNU(f *testing.F) {
	needGNU(f, "sort")
	for _, spec := range []string{"1.2", "2.2b,2.3b", "2,1.5", "1.0", "1,1.0", "2hf", "2g,3r", "2gn", "1.", ".1", "1.2.3", "2.999999999", "1M"} {
		f.Add(spec, false)
		f.Add(spec, true)
	}
	f.Fuzz(func(t *testing.T, spec string, commas bool) {
		args := append([]string{"-k", spec}, writeInputs(t, "b,  10K ,x\na 9,1e3\n\n,\nC -1.5 Y,0x1f\n  c\t2m, 7 z\nB,2M 3\n")...)
		if commas {
			args = append(args, "-t", ",")
		}
		got, _, err := runCommand(t, driver.Config{}, append([]string{"sort"}, args...)...)
		if errors.As(err, new(*plan.UsageError)) {
			return
		}
		if want, code := runGNU(t, "C", append([]string{"sort", "-s"}, args...)...); err != nil || code != 0 || got != want {
			t.Fatalf("%q: got %q, %v; GNU sort prints %q, and exits with %d", args, got, err, want, code)
		}
	})
}
