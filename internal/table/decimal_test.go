package table

import (
	"errors"
	"fmt"
	"math"
	"math/big"
	"math/rand/v2"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"unsafe"

	"github.com/thresh/thresh/internal/codec/decimal"
)

var numberPattern = regexp.MustCompile(`^[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?$`)

var plainPattern = regexp.MustCompile(`^-?\d{1,18}(\.\d{1,18})?$`)

// aggregateOf takes numbers the way of a job: it combines those that fit a tally, in a random grouping.
func aggregateOf(random *rand.Rand, f Function, numbers []string) string {
	var small []tally
	var large []string
	for _, text := range numbers {
		if n := new(decimal.Numeral); n.Scan(text, '.') == nil && fitsTally(n) {
			small = append(small, tallyOf(n))
		} else {
			large = append(large, text)
		}
	}
	for ; len(small) > 1; small = small[1:] {
		random.Shuffle(len(small), func(i, j int) { small[i], small[j] = small[j], small[i] })
		var crossed tally // the shuffle
		room := make([]byte, maxValueSize(1))
		if size := small[0].put(room, 0, 2); crossed.read(room, 0, 2) != size || crossed != small[0] {
			panic(fmt.Sprintf("%+v came back as %+v", small[0], crossed))
		}
		foldColumn(unsafe.Pointer(&small[1]), 0, []uint32{0}, []tally{crossed}, operations[f])
	}
	var t total
	for _, counted := range small {
		t.small = counted
	}
	for _, text := range slices.Sorted(slices.Values(large)) {
		_ = t.addCell(operations[f], text, 1, '.') // only dates can clash
	}
	return string(t.appendResult(nil, f, '.'))
}

func checkPlain(t *testing.T, text string) {
	got := make([]tally, 1)
	plain := tallyColumn(got, []string{(text + "123.456")[:len(text)]}, adding, '.') && text != ""
	if n := new(decimal.Numeral); plain != plainPattern.MatchString(text) || plain && (n.Scan(text, '.') != nil || got[0] != tallyOf(n)) {
		t.Fatalf("%q is read as %+v", text, got)
	}
}

// checkShorts adds up those of the numbers that fit a short, as shorts and as tallies.
func checkShorts(t *testing.T, numbers []string) {
	var sum short
	var released, want tally
	for _, text := range numbers {
		var n decimal.Numeral
		if n.Scan(text, '.') != nil || !fitsTally(&n) {
			continue
		}
		cell, read := tallyOf(&n), make([]short, 1)
		s, fits := cell.short()
		if readShorts(read, []string{text}, '.') && read[0].tally() != cell || fits && s.tally() != cell {
			t.Fatalf("%q is read as %d, and converted to %d", text, read[0], s)
		}
		if !fits {
			continue
		}
		if want.add(&cell); !sum.add(s) {
			full := sum.tally()
			released.add(&full)
			sum = s
		}
	}
	last := sum.tally()
	if released.add(&last); string(released.appendTo(nil)) != string(want.appendTo(nil)) {
		t.Fatalf("the shorts of %q add up to %s, want %s", numbers, released.appendTo(nil), want.appendTo(nil))
	}
}

// checkNumbers compares the aggregates of some cells with what math/big makes of them.
func checkNumbers(t *testing.T, cells []string) {
	var numbers []string
	var values []*big.Rat
	sum := new(big.Rat)
	for _, text := range cells {
		err := new(decimal.Numeral).Scan(text, '.')
		if errors.Is(err, decimal.ErrManyDigits) {
			continue
		}
		if (err == nil) != numberPattern.MatchString(text) {
			t.Fatalf("%q: %v", text, err)
		}
		checkPlain(t, text)
		if err == nil {
			value, _ := new(big.Rat).SetString(text)
			numbers, values = append(numbers, text), append(values, value)
			sum.Add(sum, value)
		}
	}
	if len(numbers) == 0 {
		return
	}

	checkShorts(t, numbers)
	random := rand.New(rand.NewPCG(1, 2))
	for f, want := range map[Function]*big.Rat{Sum: sum, Min: slices.MinFunc(values, (*big.Rat).Cmp), Max: slices.MaxFunc(values, (*big.Rat).Cmp)} {
		text := aggregateOf(random, f, numbers)
		if got, ok := new(big.Rat).SetString(text); !ok || got.Cmp(want) != 0 || got.Sign() == 0 && text[0] == '-' {
			t.Fatalf("the %s of %q is %s, want %v", f, numbers, text, want)
		}
		if again := aggregateOf(random, f, numbers); again != text {
			t.Fatalf("the %s of %q is %s in one order, and %s in another", f, numbers, text, again)
		}
	}
	mean, _ := sum.Quo(sum, big.NewRat(int64(len(numbers)), 1)).Float64()
	if size := math.Abs(mean); size > 1e-300 && size < 1e300 {
		if got, want := aggregateOf(random, Mean, numbers), strconv.FormatFloat(mean, 'f', -1, 64); got != want {
			t.Fatalf("the mean of %q is %s, want %s", numbers, got, want)
		}
	}
}

func TestAggregatesAreExactInAnyOrder(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	pick := func(choices ...string) string { return choices[random.IntN(len(choices))] }
	digits := func() string {
		return pick("", "0", "5", "10", "007", "999999999999999999", "99999999999999999", "9999999999999999", "000000000000000001", "9223372036854775808", strconv.Itoa(random.IntN(1e6)))
	}
	for range 3000 {
		cells := make([]string, 1+random.IntN(8))
		for i := range cells {
			cells[i] = pick("", "", "-", "+") + digits() + pick("", "."+digits()) + pick("", "", "", "", "", "e3", "E-7", "e+17", "e-18", "e", "x")
		}
		checkNumbers(t, cells)
	}
}

func FuzzAggregates(f *testing.F) {
	f.Add("0.1 0.2 -0.30 1,5 12x4")
	f.Add("999999999999999999.999999999999999999 1e-18 -1e18 .5E+2 1e400 -0")
	f.Fuzz(func(t *testing.T, cells string) { checkNumbers(t, strings.Split(cells, " ")) })
}

func TestASumThatComesWithoutItsCountIsKept(t *testing.T) {
	g := &grouping{measures: []measure{{operation: adding}}, aggregates: []aggregate{{Function: Mean}}}
	g.layout = g.newSumLayout(false)
	reader, sums := g.newValueReader(), accumulatorsIn(make([]byte, accumulatorsSize(1)))
	for _, row := range [][]short{{newShort(55, 1), 0}, {0, newShort(2, 0)}} {
		alone := accumulatorsIn(make([]byte, accumulatorsSize(1)))
		g.layout.addTo(alone, row)
		reader.addTo(sums, alone.encode(make([]byte, maxValueSize(1)), 1))
	}
	if mean := string(sums.tally(0).appendMean(nil)); mean != "2.75" {
		t.Errorf("the mean is %s", mean)
	}
}
