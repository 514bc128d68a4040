package codec

import (
	"math"
	"math/rand/v2"
	"strconv"
	"testing"
)

func TestNumbersAreReadAsStrconvReadsThem(t *testing.T) {
	type numbers struct {
		Int   int64
		Float float64
	}
	columns, err := ForColumns[numbers](NewNotation(false, 0))
	if err != nil {
		t.Fatal(err)
	}
	random := rand.New(rand.NewPCG(1, 2))
	pick := func(choices ...string) string { return choices[random.IntN(len(choices))] }
	digits := func() string {
		return (pick("", "0", "000") + strconv.FormatUint(1<<63|random.Uint64(), 10))[:random.IntN(20)>>random.IntN(3)]
	}
	for range 100_000 {
		cell := pick("", "", "-", "+") + digits() + pick("", "."+digits()) + pick("", "", "", "", "e2", ":", "/", "\xb0", "-")
		cell = (cell + pick("", "1", ".5"))[:len(cell)] // what follows in memory must not count
		var got numbers
		wantInt, wantErr := strconv.ParseInt(cell, 10, 64)
		if err := columns[0].Parse(cell, &got); (err == nil) != (wantErr == nil) || err == nil && got.Int != wantInt {
			t.Fatalf("%q gave %d, %v", cell, got.Int, err)
		}
		wantFloat, wantErr := strconv.ParseFloat(cell, 64)
		if err := columns[1].Parse(cell, &got); (err == nil) != (wantErr == nil) || err == nil && math.Float64bits(got.Float) != math.Float64bits(wantFloat) {
			t.Fatalf("%q gave %v, %v", cell, got.Float, err)
		}
	}
}
