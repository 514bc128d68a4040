package decimal

import (
	"math/big"
	"strconv"
)

// Big is an exact number of any size: Units / 10^Scale. It is slow, and kept for what does not fit in a few words.
type Big struct {
	Units big.Int
	Scale int
}

func powerOfTen(n int) *big.Int { return new(big.Int).Exp(big.NewInt(10), big.NewInt(int64(n)), nil) }

// Big is n's value.
func (n *Numeral) Big() *Big {
	d := &Big{Scale: n.Scale()}
	d.Units.SetString(n.Whole.Text+n.Frac.Text, 10)
	if n.Negative {
		d.Units.Neg(&d.Units)
	}
	d.Widen(0)
	return d
}

// Widen gives d at least scale digits after the point.
func (d *Big) Widen(scale int) {
	if scale > d.Scale {
		d.Units.Mul(&d.Units, powerOfTen(scale-d.Scale))
		d.Scale = scale
	}
}

// Add adds other, which it may widen.
func (d *Big) Add(other *Big) {
	d.Widen(other.Scale)
	other.Widen(d.Scale)
	d.Units.Add(&d.Units, &other.Units)
}

// Compare is as cmp.Compare.
func (d *Big) Compare(other *Big) int {
	if d.Scale == other.Scale {
		return d.Units.Cmp(&other.Units)
	}
	return d.Rat().Cmp(other.Rat())
}

// Rat is d as a fraction.
func (d *Big) Rat() *big.Rat { return new(big.Rat).SetFrac(&d.Units, powerOfTen(d.Scale)) }

func (d *Big) String() string { return d.Rat().FloatString(d.Scale) }

// Mean is d / count, as by Rounded.
func (d *Big) Mean(count int64) string {
	exact := d.Rat()
	return Rounded(new(big.Float).SetPrec(FloatBits).SetRat(exact.Quo(exact, big.NewRat(count, 1))))
}

// FloatBits is the precision of a float64.
const FloatBits = 53

// Rounded spells x without an exponent, to the precision of a float64 but without its limits.
func Rounded(x *big.Float) string {
	x = new(big.Float).SetPrec(FloatBits).Set(x)
	if f, accuracy := x.Float64(); accuracy == big.Exact { // the two packages choose other digits for some
		return strconv.FormatFloat(f, 'f', -1, 64)
	}
	return x.Text('f', -1)
}
