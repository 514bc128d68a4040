package vector

import "unsafe"

const (
	// ScaleBits is how many of a decimal's bits say where its point is.
	ScaleBits = 5
	// MaxDecimal is the most bytes that a decimal has after its sign.
	MaxDecimal = 16
)

// Decimals reads cells for as long as they are empty or decimals, and returns how many are. A decimal is perhaps a minus,
// and then at most 16 bytes: digits, and perhaps a point and more digits.
//
// An empty cell gives zero. A decimal gives units<<ScaleBits + scale + 1, where units is its digits without the point, and
// scale is how many follow the point. So 1.25 gives 125<<5 + 3.
func Decimals[D ~int64](dst []D, cells []string, point byte) (count int) {
	return decimals(unsafe.Slice((*int64)(unsafe.Pointer(unsafe.SliceData(dst))), len(dst))[:len(cells)], cells, point)
}

func decimalsPortably(dst []int64, cells []string, point byte) (count int) {
	for i, cell := range cells {
		if CanLoad(cell) { // most are small whole numbers, which need no loop
			if word := Load(cell, 0); CountDigits(word) >= len(cell) {
				dst[i] = ValueOfDigits(word, len(cell))<<ScaleBits + 1
				continue
			}
		}
		var ok bool
		if dst[i], ok = decimal(cell, point); !ok {
			return i
		}
	}
	return len(cells)
}

func decimal(cell string, point byte) (value int64, ok bool) {
	if cell == "" {
		return 0, true
	}
	sign := int64(1)
	if cell[0] == '-' {
		sign, cell = -1, cell[1:]
	}
	if cell == "" || len(cell) > MaxDecimal {
		return 0, false
	}
	scale := 0
	for i := range len(cell) {
		switch {
		case cell[i]-'0' <= 9:
			value = 10*value + int64(cell[i]-'0')
		case cell[i] == point && scale == 0 && i > 0 && i < len(cell)-1:
			scale = len(cell) - 1 - i
		default:
			return 0, false
		}
	}
	return sign*value<<ScaleBits + int64(scale) + 1, true
}
