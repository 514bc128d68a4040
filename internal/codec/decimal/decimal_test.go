package decimal

import (
	"bytes"
	"math"
	"math/big"
	"strconv"
	"testing"

	"pgregory.net/rapid"
)

// numerals are of all sizes, and often near the edge of a small Number.
var numerals = rapid.StringMatching(`-?([0-9]{1,3}|[019]{8,10}|[019]{17,20})(\.([0-9]{1,3}|[059]{8,10}|[059]{17,19}))?(e-?(1|62|63|64|70))?`)

func draw(t *rapid.T, label string) (Number, *big.Rat) {
	text := numerals.Draw(t, label)
	n, err := Parse(text, '.')
	exact, ok := new(big.Rat).SetString(text)
	if err != nil || !ok {
		t.Fatal(err)
	}
	return n, exact
}

func wantValue(t *rapid.T, what string, got Number, want *big.Rat) {
	if got.String() != want.FloatString(got.Scale()) || got.Big().Rat().Cmp(want) != 0 {
		t.Fatalf("%s is %s, want %s", what, got, want.FloatString(40))
	}
}

func TestArithmeticAgreesWithFractions(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		a, x := draw(t, "a")
		b, y := draw(t, "b")
		wantValue(t, "the sum", a.Add(b), new(big.Rat).Add(x, y))
		wantValue(t, "the difference", a.Sub(b), new(big.Rat).Sub(x, y))
		wantValue(t, "the product", a.Mul(b), new(big.Rat).Mul(x, y))
		wantValue(t, "the trimmed number", a.Trimmed(), x)
		wantValue(t, "the key's number", OfKey(a.AppendKey(nil)), x)
		if order := x.Cmp(y); a.Compare(b) != order || bytes.Compare(a.AppendKey(nil), b.AppendKey(nil)) != order {
			t.Fatalf("%s and %s are not in the order %d", a, b, order)
		}
		scale := rapid.IntRange(0, 20).Draw(t, "scale")
		rounded, _ := new(big.Rat).SetString(x.FloatString(scale))
		wantValue(t, "the rounded number", a.Round(scale), rounded)
		shifted := new(big.Rat).Mul(x, new(big.Rat).SetInt(powerOfTen(scale)))
		if units, fits := a.Units(scale); fits != (shifted.IsInt() && shifted.Num().IsInt64()) || fits && units != shifted.Num().Int64() {
			t.Fatalf("%s has %d units at scale %d: %v", a, units, scale, fits)
		}
		if nearest, _ := x.Float64(); a.Float64() != nearest {
			t.Fatalf("%s is %v as a float", a, a.Float64())
		}
		if y.Sign() == 0 {
			return
		}
		quotient := new(big.Rat).Quo(x, y)
		if nearest, _ := quotient.Float64(); a.Quo(b).Float64() != nearest {
			t.Fatalf("the quotient is %s, want %v", a.Quo(b), nearest)
		}
		times := new(big.Rat).SetInt(new(big.Int).Quo(quotient.Num(), quotient.Denom()))
		wantValue(t, "the remainder", a.Rem(b), times.Sub(x, times.Mul(times, y)))
	})
}

func TestSpellingAgreesWithStrconv(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		n, scale := rapid.Int64().Draw(t, "n"), rapid.IntRange(0, 22).Draw(t, "scale")
		if got, want := string(AppendUnits([]byte("x"), n, scale)), "x"+new(big.Rat).SetFrac(big.NewInt(n), powerOfTen(scale)).FloatString(scale); got != want {
			t.Fatalf("got %s, want %s", got, want)
		}
		for _, x := range []float64{float64(n) / math.Pow10(scale), math.Nextafter(float64(n)/math.Pow10(scale), 0), rapid.Float64().Draw(t, "x")} {
			got := string(AppendFloat(nil, x, 64))
			if got != strconv.FormatFloat(x, 'f', -1, 64) && got != strconv.FormatFloat(x, 'e', -1, 64) || len(got) > 28 {
				t.Fatalf("%v is spelt %s", x, got)
			}
		}
	})
}
