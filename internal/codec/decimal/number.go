package decimal

import (
	"cmp"
	"math/big"
	"math/bits"
	"strconv"

	"github.com/thresh/thresh/internal/codec"
)

const (
	smallDigits = codec.PlainDigits
	// smallLimit bounds the units of a small Number, so that the sum of two cannot wrap around.
	smallLimit = 1_000_000_000_000_000_000
)

var powersOfTen = &codec.PowersOfTen

// Number is an exact number that keeps its digits after the point: 2.50 equals 2.5, but is written otherwise. It is a
// value, which no operation changes. One of up to 18 digits is small, and costs no allocation.
type Number struct {
	units int64
	scale int
	big   *Big // nil if it is small
}

// New returns units / 10^scale.
func New(units int64, scale int) Number {
	if isSmall(units, scale) {
		return Number{units: units, scale: scale}
	}
	d := &Big{Scale: scale}
	d.Units.SetInt64(units)
	return d.Number()
}

func isSmall(units int64, scale int) bool {
	return -smallLimit < units && units < smallLimit && uint(scale) <= smallDigits
}

// Number is d, which must not be changed afterwards.
func (d *Big) Number() Number {
	if d.Widen(0); d.Units.IsInt64() && isSmall(d.Units.Int64(), d.Scale) {
		return Number{units: d.Units.Int64(), scale: d.Scale}
	}
	return Number{scale: d.Scale, big: d}
}

// Parse reads text, whose decimal mark is point.
func Parse(text string, point byte) (Number, error) {
	whole, frac, scale := codec.ScanPlain(text, point)
	if scale != codec.NotPlain && max(whole, -whole) < powersOfTen[smallDigits-scale] {
		return Number{units: whole*powersOfTen[scale] + frac, scale: scale}, nil
	}
	var n Numeral
	if err := n.Scan(text, point); err != nil {
		return Number{}, err
	}
	return n.Big().Number(), nil
}

// Big is a copy of n.
func (n Number) Big() *Big {
	d := &Big{Scale: n.scale}
	if n.big != nil {
		d.Units.Set(&n.big.Units)
	} else {
		d.Units.SetInt64(n.units)
	}
	return d
}

// Scale is the number of digits after the point.
func (n Number) Scale() int { return n.scale }

// Sign is -1, 0 or 1.
func (n Number) Sign() int {
	if n.big != nil {
		return n.big.Units.Sign()
	}
	return cmp.Compare(n.units, 0)
}

// IsHuge reports whether n has so many digits that Parse would refuse it, or nearly.
func (n Number) IsHuge() bool {
	const bitsForDigits = 4 * 2 * maxDigits
	return n.scale > maxDigits || n.big != nil && n.big.Units.BitLen() > bitsForDigits
}

// Units is n × 10^scale, if that is a whole number that fits.
func (n Number) Units(scale int) (units int64, fits bool) {
	if shift := scale - n.scale; n.big == nil && uint(shift) <= smallDigits && max(n.units, -n.units) < powersOfTen[smallDigits-shift] {
		return n.units * powersOfTen[shift], true
	}
	whole, exact := n.BigUnits(scale)
	return whole.Int64(), exact && whole.IsInt64()
}

// BigUnits is n × 10^scale, and whether that is a whole number.
func (n Number) BigUnits(scale int) (units *big.Int, exact bool) {
	d := n.Big()
	d.Widen(scale)
	units, rest := d.Units.QuoRem(&d.Units, powerOfTen(d.Scale-scale), new(big.Int))
	return units, rest.Sign() == 0
}

// aligned returns the units of both at the greater scale, if those are small.
func aligned(a, b Number) (x, y int64, small bool) {
	switch shift := a.scale - b.scale; {
	case a.big != nil || b.big != nil:
		return 0, 0, false
	case shift >= 0:
		return a.units, b.units * powersOfTen[shift], max(b.units, -b.units) < powersOfTen[smallDigits-shift]
	default:
		return a.units * powersOfTen[-shift], b.units, max(a.units, -a.units) < powersOfTen[smallDigits+shift]
	}
}

// Compare is as cmp.Compare.
func (n Number) Compare(other Number) int {
	if x, y, small := aligned(n, other); small {
		return cmp.Compare(x, y)
	}
	return n.Big().Compare(other.Big())
}

// Add is the sum.
func (n Number) Add(other Number) Number {
	if x, y, small := aligned(n, other); small {
		return New(x+y, max(n.scale, other.scale))
	}
	sum := n.Big()
	sum.Add(other.Big())
	return sum.Number()
}

// Neg is n with the other sign.
func (n Number) Neg() Number {
	if n.big == nil {
		return Number{units: -n.units, scale: n.scale}
	}
	d := n.Big()
	d.Units.Neg(&d.Units)
	return d.Number()
}

// Sub is the difference.
func (n Number) Sub(other Number) Number { return n.Add(other.Neg()) }

// Mul is the product.
func (n Number) Mul(other Number) Number {
	scale := n.scale + other.scale
	if high, low := bits.Mul64(uint64(max(n.units, -n.units)), uint64(max(other.units, -other.units))); n.big == nil && other.big == nil && high == 0 && low < smallLimit {
		return New(n.units*other.units, scale)
	}
	product := n.Big()
	product.Units.Mul(&product.Units, &other.Big().Units)
	product.Scale = scale
	return product.Number()
}

// Quo is the quotient, rounded once to the precision of a float64. other must not be zero.
func (n Number) Quo(other Number) Number {
	const exact = 1 << FloatBits
	var text string
	if x, y, small := aligned(n, other); small && max(x, -x, y, -y) <= exact { // dividing exact floats rounds correctly
		text = strconv.FormatFloat(float64(x)/float64(y), 'f', -1, 64)
	} else {
		text = Rounded(new(big.Float).SetPrec(FloatBits).SetRat(new(big.Rat).Quo(n.Big().Rat(), other.Big().Rat())))
	}
	quotient, err := Parse(text, '.')
	if err != nil { // it has too many digits, which IsHuge is to tell
		return Number{scale: maxDigits + 1, big: &Big{Scale: maxDigits + 1}}
	}
	return quotient
}

// Rem is the remainder, which has the sign of n. other must not be zero.
func (n Number) Rem(other Number) Number {
	if x, y, small := aligned(n, other); small {
		return New(x%y, max(n.scale, other.scale))
	}
	a, b := n.Big(), other.Big()
	a.Widen(b.Scale)
	b.Widen(a.Scale)
	a.Units.Rem(&a.Units, &b.Units)
	return a.Number()
}

// Round leaves at most so many digits after the point, which may be negative. A half goes away from zero.
func (n Number) Round(scale int) Number {
	cut := n.scale - scale
	switch {
	case cut <= 0:
		return n
	case n.big == nil && cut <= smallDigits:
		return New((n.units+int64(n.Sign())*powersOfTen[cut]/2)/powersOfTen[cut], scale)
	}
	d, unit := n.Big(), powerOfTen(cut)
	d.Units.Add(&d.Units, new(big.Int).Quo(unit, big.NewInt(2*int64(cmp.Or(n.Sign(), 1)))))
	d.Units.Quo(&d.Units, unit)
	d.Scale = scale
	return d.Number()
}

// Trimmed is n without the zeros that end its fraction.
func (n Number) Trimmed() Number {
	if n.big == nil {
		for ; n.scale > 0 && n.units%10 == 0; n.scale-- {
			n.units /= 10
		}
		return n
	}
	if shorter := n.Round(max(n.scale-1, 0)); n.scale > 0 && shorter.Compare(n) == 0 {
		return shorter.Trimmed()
	}
	return n
}

// AppendTo appends n in digits, with a point if it has a fraction.
func (n Number) AppendTo(dst []byte) []byte {
	if n.big != nil {
		return append(dst, n.big.String()...)
	}
	return AppendUnits(dst, n.units, n.scale)
}

func (n Number) String() string { return string(n.AppendTo(nil)) }
