package table

import (
	"cmp"
	"math/big"
	"strconv"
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
	limbDigits = 18
	limb       = 1e18
)

var powersOfTen = func() (powers [limbDigits + 1]int64) {
	powers[0] = 1
	for i := 1; i < len(powers); i++ {
		powers[i] = 10 * powers[i-1]
	}
	return powers
}()

// A tally is what crosses the shuffle: a number of cells, with their sum, least or greatest, which is exactly
// carry×10^18 + Whole + Frac×10^-18. Each cell brings at most 18 digits on either side of the point, so the carry
// is no more than Cells. Four integers are as much as Go keeps in registers, hence the packing of Rest.
type tally struct {
	Cells       int64
	Whole, Frac int64
	Rest        int64 // from the low bits up: the scale, the operation and the carry
}

const (
	scaleMask      = 1<<operationShift - 1
	operationShift = 5
	carryShift     = 7
)

func oneCell(o operation) tally { return tally{Cells: 1, Rest: int64(o) << operationShift} }

// scale is the number of digits to print after the point.
func (t tally) scale() int64 { return t.Rest & scaleMask }
func (t tally) operation() operation {
	return operation(uint8(t.Rest) % (1 << carryShift) >> operationShift)
}
func (t tally) carry() int64 { return t.Rest >> carryShift }

// fitsTally reports whether n has few enough digits for [tally.holding].
func (n *numeral) fitsTally() bool { return n.places() <= limbDigits && n.scale() <= limbDigits }

// holding returns t, which has no number yet, with n.
func (t tally) holding(n *numeral) tally {
	whole, frac, scale := n.whole, n.frac, n.scale()
	if n.exponent != 0 {
		all := n.whole.text + n.frac.text
		point := max(0, min(n.places(), len(all)))
		whole, _ = cutDigits(all[:point])
		frac, _ = cutDigits(all[point:])
		whole.value, scale = whole.value*powersOfTen[max(0, -scale)], max(0, scale)
	}
	t.Whole, t.Frac, t.Rest = whole.value, frac.value*powersOfTen[limbDigits-scale], t.Rest|int64(scale)
	if n.negative {
		t.Whole, t.Frac = -t.Whole, -t.Frac
	}
	return t
}

// holdingPlain is holding for a cell as nearly all numbers are written: perhaps a minus, digits, and perhaps a point and
// more digits. It keeps all of that in registers, which a numeral is too large for.
func (t tally) holdingPlain(cell string, point byte) (_ tally, plain bool) {
	if cell == "" || len(cell) > limbDigits || t.operation() == countingDistinct {
		return t, false
	}
	sign := int64(1)
	if cell[0] == '-' {
		sign, cell = -1, cell[1:]
	}
	whole, rest := cutDigits(cell)
	if rest != "" && rest[0] == point {
		var frac digits
		frac, rest = cutDigits(rest[1:])
		t.Frac, t.Rest = sign*frac.value*powersOfTen[limbDigits-len(frac.text)], t.Rest|int64(len(frac.text))
	}
	t.Whole = sign * whole.value
	return t, rest == "" && whole.text != ""
}

// combine is associative and commutative. Of equal numbers the one with most digits is kept, whichever came first.
func combine(a, b tally) tally {
	cells := a.Cells + b.Cells
	if a.operation() == adding {
		var carry int64
		a.Frac, carry = addLimbs(a.Frac, b.Frac)
		a.Whole, carry = addLimbs(a.Whole, b.Whole+carry)
		a.Rest = (a.carry()+b.carry()+carry)<<carryShift | max(a.scale(), b.scale()) // adding is operation 0
	} else if a.operation().prefers(cmp.Or(cmp.Compare(b.Whole, a.Whole), cmp.Compare(b.Frac, a.Frac)), b.scale() > a.scale()) {
		a = b
	}
	a.Cells = cells
	return a
}

// prefers reports whether a number replaces the one that is kept, given how it compares with it.
func (o operation) prefers(order int, ifEqual bool) bool {
	return order == 0 && ifEqual || order < 0 && o == keepingLeast || order > 0 && o == keepingGreatest
}

func addLimbs(a, b int64) (sum, carry int64) {
	switch sum = a + b; {
	case sum >= limb:
		return sum - limb, 1
	case sum <= -limb:
		return sum + limb, -1
	}
	return sum, 0
}

// appendTo appends t's number.
func (t tally) appendTo(dst []byte) []byte {
	whole, frac := t.Whole, t.Frac
	switch {
	case t.carry() != 0:
		return append(dst, t.decimal().String()...)
	case t.scale() == 0:
		return strconv.AppendInt(dst, whole, 10)
	case whole > 0 && frac < 0:
		whole, frac = whole-1, frac+limb
	case whole < 0 && frac > 0:
		whole, frac = whole+1, frac-limb
	}
	if whole < 0 || frac < 0 {
		dst, whole, frac = append(dst, '-'), -whole, -frac
	}
	dst = strconv.AppendInt(dst, whole, 10)
	point := len(dst)
	dst = strconv.AppendInt(dst, limb+frac, 10) // the leading 1 keeps the zeros, and gives way to the point
	dst[point] = '.'
	return dst[:point+1+int(t.scale())]
}

// appendMean appends t's number divided by its cells, as [decimal.mean] would.
func (t tally) appendMean(dst []byte) []byte {
	// Dividing floats rounds correctly if both are exact.
	const exact = 1 << 52
	unit := powersOfTen[t.scale()]
	if t.carry() != 0 || max(t.Whole, -t.Whole, t.Cells) >= exact/unit {
		return append(dst, t.decimal().mean(t.Cells)...)
	}
	units := t.Whole*unit + t.Frac/powersOfTen[limbDigits-t.scale()]
	return strconv.AppendFloat(dst, float64(units)/float64(t.Cells*unit), 'f', -1, 64)
}

func (t tally) decimal() *decimal {
	d := &decimal{scale: int(t.scale())}
	for _, part := range []int64{t.carry(), t.Whole, t.Frac} {
		d.units.Add(d.units.Mul(&d.units, big.NewInt(limb)), big.NewInt(part))
	}
	d.units.Quo(&d.units, big.NewInt(powersOfTen[limbDigits-t.scale()]))
	return d
}
