package table

import (
	"cmp"
	"math/big"
	"strconv"

	"github.com/thresh/thresh/internal/codec"
	"github.com/thresh/thresh/internal/codec/decimal"
	"github.com/thresh/thresh/internal/vector"
)

// An operation is what is done with the cells of a column.
type operation uint8

const (
	adding operation = iota
	keepingLeast
	keepingGreatest
	countingDistinct
	listing // the numbers in order. The tally only counts them
)

func (o operation) takesDates() bool { return o == keepingLeast || o == keepingGreatest }

const (
	limbDigits = codec.PlainDigits
	limb       = 1_000_000_000_000_000_000
)

var powersOfTen = &codec.PowersOfTen

// A tally is a number of cells, with their sum, least or greatest, which is exactly carry×10^18 + Whole + Frac×10^-18.
// Frac is never negative. Each cell brings at most 18 digits on either side of the point, so it adds at most one to the
// carry. Zeros are the tally of no cells.
type tally struct {
	Cells       int64
	Whole, Frac int64
	Rest        int64 // the carry, and below it the scale
}

const (
	scaleBits = vector.ScaleBits
	scaleMask = 1<<scaleBits - 1
)

// oneCell is the tally of whole + frac/10^scale, where the two have the same sign.
func oneCell(whole, frac int64, scale int) tally {
	frac *= powersOfTen[limbDigits-scale]
	negative := frac >> 63
	return tally{1, whole + negative, frac + limb&negative, int64(scale)}
}

// scale is the number of digits to print after the point.
func (t *tally) scale() int64 { return t.Rest & scaleMask }
func (t *tally) carry() int64 { return t.Rest >> scaleBits }

// fitsTally reports whether n has few enough digits for tallyOf.
func fitsTally(n *decimal.Numeral) bool { return n.Places() <= limbDigits && n.Scale() <= limbDigits }

func tallyOf(n *decimal.Numeral) tally {
	whole, frac, scale := n.Whole, n.Frac, n.Scale()
	if n.Exponent != 0 {
		all := n.Whole.Text + n.Frac.Text
		point := max(0, min(n.Places(), len(all)))
		whole, _ = decimal.CutDigits(all[:point])
		frac, _ = decimal.CutDigits(all[point:])
		whole.Value, scale = whole.Value*powersOfTen[max(0, -scale)], max(0, scale)
	}
	if n.Negative {
		return oneCell(-whole.Value, -frac.Value, scale)
	}
	return oneCell(whole.Value, frac.Value, scale)
}

// addParts makes t the sum of both, but for carryOver, which must follow if it overflows. The two are apart so that they
// can be inlined. Whether the fractions carry cannot be predicted, so it does not branch on that.
func (t *tally) addParts(other *tally) {
	t.Cells += other.Cells
	t.Frac += other.Frac - limb
	t.Whole += other.Whole + 1 + t.Frac>>63
	t.Frac += t.Frac >> 63 & limb
	t.Rest += other.Rest - min(t.Rest&scaleMask, other.Rest&scaleMask)
}

func (t *tally) add(other *tally) {
	if t.addParts(other); t.overflows() {
		t.carryOver()
	}
}

func (t *tally) overflows() bool { return uint64(t.Whole+limb) >= 2*limb }

func (t *tally) carryOver() {
	carry := t.Whole>>63 | 1
	t.Whole, t.Rest = t.Whole-carry*limb, t.Rest+carry<<scaleBits
}

// keep makes t the least or the greatest of both. Of equal numbers it keeps the one with most digits.
func (t *tally) keep(o operation, other *tally) {
	if other.Cells == 0 {
		return
	}
	cells := t.Cells + other.Cells
	order := cmp.Or(cmp.Compare(other.Whole, t.Whole), cmp.Compare(other.Frac, t.Frac))
	if t.Cells == 0 || o.prefers(order, other.Rest > t.Rest) {
		*t = *other
	}
	t.Cells = cells
}

// prefers reports whether a number replaces the one that is kept, given how it compares with it.
func (o operation) prefers(order int, ifEqual bool) bool {
	return order == 0 && ifEqual || order < 0 && o == keepingLeast || order > 0 && o == keepingGreatest
}

// appendTo appends t's number.
func (t *tally) appendTo(dst []byte) []byte {
	whole, frac := t.Whole, t.Frac
	switch {
	case t.carry() != 0:
		return append(dst, t.big().String()...)
	case t.scale() == 0:
		return decimal.AppendInt(dst, whole)
	case whole < 0 && frac > 0:
		dst, whole, frac = append(dst, '-'), -whole-1, limb-frac
	}
	dst = decimal.AppendInt(dst, whole)
	point := len(dst)
	if frac += limb; t.scale() <= limbDigits/2 {
		frac /= 1e9 // half as many digits are quicker to spell
	}
	dst = decimal.AppendInt(dst, frac) // the leading 1 keeps the zeros, and gives way to the point
	dst[point] = '.'
	return dst[:point+1+int(t.scale())]
}

// appendMean appends t's number divided by its cells, as [decimal.Big.Mean] would.
func (t *tally) appendMean(dst []byte) []byte {
	// Dividing floats rounds correctly if both are exact.
	const exact = 1 << 52
	unit := powersOfTen[t.scale()]
	if t.carry() != 0 || max(t.Whole, -t.Whole, t.Cells) >= exact/unit {
		return append(dst, t.big().Mean(t.Cells)...)
	}
	units := t.Whole*unit + t.Frac/powersOfTen[limbDigits-t.scale()]
	return strconv.AppendFloat(dst, float64(units)/float64(t.Cells*unit), 'f', -1, 64)
}

func (t *tally) big() *decimal.Big {
	d := &decimal.Big{Scale: int(t.scale())}
	for _, part := range []int64{t.carry(), t.Whole, t.Frac} {
		d.Units.Add(d.Units.Mul(&d.Units, big.NewInt(limb)), big.NewInt(part))
	}
	d.Units.Quo(&d.Units, big.NewInt(powersOfTen[limbDigits-t.scale()]))
	return d
}
