package codec

import (
	"github.com/thresh/thresh/internal/vector"
)

// PlainDigits is the most that a plain number has on either side of its point.
const PlainDigits = 18

// PowersOfTen is those that fit an int64.
var PowersOfTen = func() (powers [PlainDigits + 1]int64) {
	powers[0] = 1
	for i := 1; i < len(powers); i++ {
		powers[i] = 10 * powers[i-1]
	}
	return powers
}()

// NotPlain is the scale of a cell that is not a plain number.
const NotPlain = -1

// ScanPlain reads a number as nearly all are written: perhaps a minus, digits, and perhaps a point and more digits. Its
// value is whole + frac/10^scale, where both have the number's sign.
func ScanPlain(cell string, point byte) (whole, frac int64, scale int) {
	if !vector.CanLoad(cell) {
		return scanLongPlain(cell, point)
	}
	at := 0
	if cell[0] == '-' {
		at = 1
	}
	sign, word := int64(1-2*at), vector.Load(cell, at)
	count := min(vector.CountDigits(word), len(cell)-at)
	whole = sign * vector.ValueOfDigits(word, count)
	switch at += count; {
	case count == 0:
		return 0, 0, NotPlain
	case at == len(cell):
		return whole, 0, 0
	case cell[at] == point:
		if word, scale = vector.Load(cell, at+1), len(cell)-at-1; scale > 0 && vector.CountDigits(word) >= scale {
			return whole, sign * vector.ValueOfDigits(word, scale), scale
		}
	}
	return scanLongPlain(cell, point)
}

// scanLongPlain is ScanPlain a byte at a time.
func scanLongPlain(cell string, point byte) (whole, frac int64, scale int) {
	sign := int64(1)
	if cell != "" && cell[0] == '-' {
		sign, cell = -1, cell[1:]
	}
	at := 0
	for ; at < len(cell) && cell[at]-'0' <= 9; at++ {
		whole = 10*whole + int64(cell[at]-'0')
	}
	if at == 0 || at > PlainDigits {
		return 0, 0, NotPlain
	}
	if at == len(cell) {
		return sign * whole, 0, 0
	}
	if scale = len(cell) - at - 1; cell[at] != point || scale == 0 || scale > PlainDigits {
		return 0, 0, NotPlain
	}
	for _, c := range []byte(cell[at+1:]) {
		if c-'0' > 9 {
			return 0, 0, NotPlain
		}
		frac = 10*frac + int64(c-'0')
	}
	return sign * whole, sign * frac, scale
}
