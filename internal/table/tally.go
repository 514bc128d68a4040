package table

import (
	"cmp"
	"encoding/binary"
	"math/big"
	"strconv"

	"github.com/thresh/thresh/internal/codec"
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
	limb       = 1e18
)

var powersOfTen = &codec.PowersOfTen

// A tally is a number of cells, with their sum, least or greatest, which is exactly carry×10^18 + Whole + Frac×10^-18.
// Frac is never negative. Each cell brings at most 18 digits on either side of the point, so the carry is no more than
// Cells. Zeros are the tally of no cells.
type tally struct {
	Cells       int64
	Whole, Frac int64
	Rest        int64 // the carry, and below it the scale
}

const (
	carryShift = 5
	scaleMask  = 1<<carryShift - 1
)

// oneCell is the tally of whole + frac/10^scale, where the two have the same sign.
func oneCell(whole, frac int64, scale int) tally {
	frac *= powersOfTen[limbDigits-scale]
	negative := frac >> 63
	return tally{1, whole + negative, frac + limb&negative, int64(scale)}
}

// scale is the number of digits to print after the point.
func (t *tally) scale() int64 { return t.Rest & scaleMask }
func (t *tally) carry() int64 { return t.Rest >> carryShift }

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

// add makes t the sum of both. Whether the fractions carry cannot be predicted, so it does not branch on that.
func (t *tally) add(other *tally) {
	frac := t.Frac + other.Frac - limb
	short := frac >> 63
	t.Cells += other.Cells
	t.Whole, t.Frac = t.Whole+other.Whole+1+short, frac+limb&short
	t.Rest += other.Rest - min(t.Rest&scaleMask, other.Rest&scaleMask)
	if uint64(t.Whole+limb) >= 2*limb {
		carry := t.Whole>>63 | 1
		t.Whole, t.Rest = t.Whole-carry*limb, t.Rest+carry<<carryShift
	}
}

// keep makes t the least or the greatest of both. Of equal numbers it keeps the one with most digits.
func (t *tally) keep(o operation, other *tally) {
	cells := t.Cells + other.Cells
	order := cmp.Or(cmp.Compare(other.Whole, t.Whole), cmp.Compare(other.Frac, t.Frac))
	if t.Cells == 0 || other.Cells > 0 && o.prefers(order, other.Rest > t.Rest) {
		*t = *other
	}
	t.Cells = cells
}

// prefers reports whether a number replaces the one that is kept, given how it compares with it.
func (o operation) prefers(order int, ifEqual bool) bool {
	return order == 0 && ifEqual || order < 0 && o == keepingLeast || order > 0 && o == keepingGreatest
}

// An encoded tally starts with a byte that is zero if it has no cells, and otherwise one more than the scale.
const hasCounts = 1 << 7 // in that byte: the cells and the carry follow. Usually they are the record's rows, and zero

// encode appends t to a record of so many rows.
func (t *tally) encode(dst []byte, rows int64) []byte {
	switch {
	case t.Cells == 0:
		return append(dst, 0)
	case t.Cells == rows && t.carry() == 0:
		dst = append(dst, byte(t.scale()+1))
	default:
		dst = binary.AppendVarint(binary.AppendVarint(append(dst, byte(t.scale()+1)|hasCounts), t.Cells), t.carry())
	}
	if dst = binary.AppendVarint(dst, t.Whole); t.scale() > 0 {
		dst = binary.LittleEndian.AppendUint64(dst, uint64(t.Frac))
	}
	return dst
}

// decode undoes encode, and returns what follows. That is nil if data is damaged. A record may leave out its last
// tallies, which then have no cells.
func (t *tally) decode(data []byte, rows int64) (rest []byte) {
	if len(data) == 0 || data[0] == 0 {
		*t = tally{}
		return data[min(1, len(data)):]
	}
	*t = tally{Cells: rows, Rest: int64(data[0]-1) & scaleMask}
	if rest = data[1:]; data[0]&hasCounts != 0 {
		var carry int64
		t.Cells, rest = cutVarint(rest)
		carry, rest = cutVarint(rest)
		t.Rest |= carry << carryShift
	}
	if t.Whole, rest = cutVarint(rest); t.scale() == 0 {
		return rest
	} else if len(rest) < 8 {
		return nil
	}
	t.Frac = int64(binary.LittleEndian.Uint64(rest))
	return rest[8:]
}

func cutVarint(data []byte) (value int64, rest []byte) {
	zigzag, rest := cutUvarint(data)
	return int64(zigzag>>1) ^ -int64(zigzag&1), rest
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
