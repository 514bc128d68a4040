package table

import (
	"cmp"
	"math/big"
	"strconv"

	"github.com/thresh/thresh/internal/codec"
	"github.com/thresh/thresh/internal/vector"
)

// An operation is what is done with the cells of a column.
type operation uint8

const (
	adding operation = iota
	keepingLeast
	keepingGreatest
	countingDistinct
)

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

// fitsTally reports whether n has few enough digits for [numeral.tally].
func (n *numeral) fitsTally() bool { return n.places() <= limbDigits && n.scale() <= limbDigits }

func (n *numeral) tally() tally {
	whole, frac, scale := n.whole, n.frac, n.scale()
	if n.exponent != 0 {
		all := n.whole.text + n.frac.text
		point := max(0, min(n.places(), len(all)))
		whole, _ = cutDigits(all[:point])
		frac, _ = cutDigits(all[point:])
		whole.value, scale = whole.value*powersOfTen[max(0, -scale)], max(0, scale)
	}
	if n.negative {
		return oneCell(-whole.value, -frac.value, scale)
	}
	return oneCell(whole.value, frac.value, scale)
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

func appendInt(dst []byte, n int64) []byte { return strconv.AppendInt(dst, n, 10) }

// appendTo appends t's number.
func (t *tally) appendTo(dst []byte) []byte {
	whole, frac := t.Whole, t.Frac
	switch {
	case t.carry() != 0:
		return append(dst, t.decimal().String()...)
	case t.scale() == 0:
		return appendInt(dst, whole)
	case whole < 0 && frac > 0:
		dst, whole, frac = append(dst, '-'), -whole-1, limb-frac
	}
	dst = appendInt(dst, whole)
	point := len(dst)
	if frac += limb; t.scale() <= limbDigits/2 {
		frac /= 1e9 // half as many digits are quicker to spell
	}
	dst = appendInt(dst, frac) // the leading 1 keeps the zeros, and gives way to the point
	dst[point] = '.'
	return dst[:point+1+int(t.scale())]
}

// appendMean appends t's number divided by its cells, as [decimal.mean] would.
func (t *tally) appendMean(dst []byte) []byte {
	// Dividing floats rounds correctly if both are exact.
	const exact = 1 << 52
	unit := powersOfTen[t.scale()]
	if t.carry() != 0 || max(t.Whole, -t.Whole, t.Cells) >= exact/unit {
		return append(dst, t.decimal().mean(t.Cells)...)
	}
	units := t.Whole*unit + t.Frac/powersOfTen[limbDigits-t.scale()]
	return strconv.AppendFloat(dst, float64(units)/float64(t.Cells*unit), 'f', -1, 64)
}

func (t *tally) decimal() *decimal {
	d := &decimal{scale: int(t.scale())}
	for _, part := range []int64{t.carry(), t.Whole, t.Frac} {
		d.units.Add(d.units.Mul(&d.units, big.NewInt(limb)), big.NewInt(part))
	}
	d.units.Quo(&d.units, big.NewInt(powersOfTen[limbDigits-t.scale()]))
	return d
}
