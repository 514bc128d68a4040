package vector

import (
	"math/rand/v2"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
)

var decimalPattern = regexp.MustCompile(`^-?\d+(\.\d+)?$`)

func checkDecimals(t *testing.T, cells []string) {
	var want []int64
	for _, cell := range cells {
		if cell == "" {
			want = append(want, 0)
			continue
		}
		if !decimalPattern.MatchString(cell) || len(strings.TrimPrefix(cell, "-")) > MaxDecimal {
			break
		}
		whole, frac, _ := strings.Cut(cell, ".")
		digits, _ := strconv.ParseInt(whole+frac, 10, 64)
		want = append(want, digits<<ScaleBits+int64(len(frac))+1)
	}
	for _, read := range []func([]int64, []string, byte) int{Decimals[int64], decimalsPortably} {
		got := slices.Repeat([]int64{-1}, len(cells))
		if got = got[:read(got, cells, '.')]; !slices.Equal(got, want) {
			t.Fatalf("%q: got %v, want %v", cells, got, want)
		}
	}
}

func TestBothVersionsReadDecimals(t *testing.T) {
	random := rand.New(rand.NewPCG(9, 10))
	for range 50 {
		// Cells are cut from one text, so digits follow them, and some lie at the end of a page.
		text := []byte(randomBytes(random, 10_000, '0', '9'+1))
		for range len(text) / 10 {
			text[random.IntN(len(text))] = "....--/:,+ e\x00\xb0"[random.IntN(14)]
		}
		all := string(text)
		for at := range len(all) - 20 {
			if at%4096 > 4000 || random.IntN(20) == 0 {
				checkDecimals(t, []string{"7", all[at:][:random.IntN(20)], all[at+1:][:random.IntN(4)]})
				cells := slices.Repeat([]string{"12345678", "0", "099"}, 1+random.IntN(15))
				cells[random.IntN(len(cells))] = all[at:][:random.IntN(10)]
				checkDecimals(t, cells)
			}
		}
	}
}

func FuzzDecimals(f *testing.F) {
	f.Add("1 -0.50  9999999999999999 -99999999.9999999 1. .5 - 1.2.3")
	f.Fuzz(func(t *testing.T, cells string) { checkDecimals(t, strings.Split(cells, " ")) })
}
