package table

import (
	"unsafe"

	"github.com/thresh/thresh/internal/codec"
	"github.com/thresh/thresh/internal/vector"
)

// A short is an exact number in one word, a quarter of a tally. Its low bits are one more than its scale, and the rest
// are its digits without the point. Zero is no number at all, as in an empty cell. That is how vector.Decimals
// gives them.
type short int64

const (
	shortDigits = 17
	// shortLimit bounds a short, so that the sum of two cannot wrap around.
	shortLimit = 1 << 62
	shortOne   = 1<<scaleBits | 1
)

func newShort(units int64, scale int) short { return short(units<<scaleBits + int64(scale) + 1) }

func asWords(shorts []short) []int64 {
	return unsafe.Slice((*int64)(unsafe.Pointer(unsafe.SliceData(shorts))), len(shorts))
}

func (s short) units() int64 { return int64(s >> scaleBits) }
func (s short) scale() int   { return int(s&scaleMask) - 1 }

// shortOf is whole + frac/10^scale, unless that has too many digits.
func shortOf(whole, frac int64, scale int) (s short, fits bool) {
	if uint(scale) > shortDigits || max(whole, -whole) >= powersOfTen[shortDigits-scale] {
		return 0, false
	}
	return newShort(whole*powersOfTen[scale]+frac, scale), true
}

// readShorts reads cells for as long as they are empty or plain numbers that fit, and reports whether all are.
func readShorts(shorts []short, cells []string, point byte) (all bool) {
	for i := 0; i < len(cells); i++ {
		if len(cells[i]) <= vector.MaxDecimal { // long cells come in runs, which are not worth a try each
			if i += vector.Decimals(shorts[i:], cells[i:], point); i == len(cells) {
				break
			}
		}
		var fits bool
		if shorts[i], fits = shortOf(codec.ScanPlain(cells[i], point)); !fits {
			return false
		}
	}
	return true
}

// short converts the tally of one cell, or of none.
func (t *tally) short() (s short, fits bool) {
	if t.Cells == 0 {
		return 0, true
	}
	return shortOf(t.Whole, t.Frac/powersOfTen[limbDigits-t.scale()], int(t.scale()))
}

// tally is s as that of one cell, or of none.
func (s short) tally() tally {
	switch s.scale() {
	case -1:
		return tally{}
	case 0:
		return tally{Cells: 1, Whole: s.units()}
	}
	unit := powersOfTen[s.scale()]
	return oneCell(s.units()/unit, s.units()%unit, s.scale())
}

// addAlike adds other, unless the two differ in scale or the sum is too large. It is small enough to be inlined.
func (s *short) addAlike(other short) (added bool) {
	a, b := *s&scaleMask, other&scaleMask
	sum := *s + other - min(a, b)
	scalesDiffer := a*b*(a^b) != 0 // and both are numbers
	if scalesDiffer || uint64(sum+shortLimit) >= 2*shortLimit {
		return false
	}
	*s = sum
	return true
}

// add adds other, unless the sum is too large.
func (s *short) add(other short) (added bool) {
	coarse, fine := *s, other
	if coarse.scale() > fine.scale() {
		coarse, fine = fine, coarse
	}
	if coarse != 0 {
		shift := fine.scale() - coarse.scale()
		if units := coarse.units(); shift > 0 && max(units, -units) >= powersOfTen[shortDigits-shift] {
			return false
		}
		coarse = newShort(coarse.units()*powersOfTen[shift], fine.scale())
	}
	if added = coarse.addAlike(fine); added {
		*s = coarse
	}
	return added
}
