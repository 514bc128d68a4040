package decimal

import (
	"encoding/binary"
	"math"
	"math/bits"
	"slices"
	"strconv"

	"github.com/thresh/thresh/internal/vector"
)

const (
	eightDigits = 100_000_000
	zeroDigits  = '0' * vector.Ones
)

// digitsOf is the eight digits of n, one in each byte and the first in the lowest. Each step halves every group at once.
func digitsOf(n uint64) uint64 {
	fours := n/10_000 | n%10_000<<32
	high := fours * 10_486 >> 20 & 0x0000007f_0000007f // divided by 100
	twos := high | (fours-100*high)<<16
	high = twos * 103 >> 10 & 0x000f_000f_000f_000f // divided by 10
	return high | (twos-10*high)<<8
}

// appendWord appends the first count of eight digits.
func appendWord(dst []byte, digits uint64, count int) []byte {
	return binary.LittleEndian.AppendUint64(dst, digits|zeroDigits)[:len(dst)+count]
}

// AppendInt is strconv.AppendInt, but quicker.
func AppendInt(dst []byte, n int64) []byte {
	if uint64(n) >= eightDigits {
		return strconv.AppendInt(dst, n, 10)
	}
	digits := digitsOf(uint64(n))
	zeros := min(bits.TrailingZeros64(digits)/8, 7)
	return appendWord(dst, digits>>(8*zeros), 8-zeros)
}

// AppendUnits appends units / 10^scale, with scale digits after the point.
func AppendUnits(dst []byte, units int64, scale int) []byte {
	if scale == 0 {
		return AppendInt(dst, units)
	}
	magnitude := uint64(units)
	if units < 0 {
		dst, magnitude = append(dst, '-'), -magnitude
	}
	if scale <= 8 {
		unit := uint64(powersOfTen[scale])
		dst = append(AppendInt(dst, int64(magnitude/unit)), '.')
		return appendWord(dst, digitsOf(magnitude%unit)>>(64-8*scale), scale)
	}
	start := len(dst)
	for dst = strconv.AppendUint(dst, magnitude, 10); len(dst)-start <= scale; {
		dst = slices.Insert(dst, start, '0')
	}
	return slices.Insert(dst, len(dst)-scale, '.')
}

// AppendFloat appends the fewest digits that are read back as x, which must be finite. Only a very large or a very small
// number has an exponent.
func AppendFloat(dst []byte, x float64, bitSize int) []byte {
	// Most floats in tables were once short decimals. No two decimals of 15 digits are the same float64, so if x is one
	// of those, no shorter one can be x.
	magnitude := math.Abs(x)
	if units := uint64(int64(magnitude*eightDigits + 0.5)); bitSize == 64 && magnitude < 1e7 && float64(int64(units))/eightDigits == magnitude {
		if math.Signbit(x) {
			dst = append(dst, '-')
		}
		dst = AppendInt(dst, int64(units/eightDigits))
		if fraction := digitsOf(units % eightDigits); fraction != 0 {
			dst = appendWord(append(dst, '.'), fraction, 8-bits.LeadingZeros64(fraction)/8)
		}
		return dst
	}
	if magnitude != 0 && (magnitude < 1e-8 || magnitude >= 1e21) {
		return strconv.AppendFloat(dst, x, 'e', -1, bitSize)
	}
	return strconv.AppendFloat(dst, x, 'f', -1, bitSize)
}

// Float64 is the nearest to n.
func (n Number) Float64() float64 {
	if n.big == nil && max(n.units, -n.units) <= 1<<FloatBits { // dividing exact floats rounds correctly
		return float64(n.units) / float64(powersOfTen[n.scale])
	}
	x, _ := strconv.ParseFloat(n.String(), 64) // too large a one is infinite
	return x
}
