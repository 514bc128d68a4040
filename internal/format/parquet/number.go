package parquet

import (
	"encoding/binary"
	"fmt"
	"math"
	"math/big"
	"slices"
	"sort"
	"strconv"
	"strings"

	pq "github.com/parquet-go/parquet-go/format"

	"github.com/thresh/thresh/internal/codec"
	"github.com/thresh/thresh/internal/codec/decimal"
)

// signed and unsigned read a raw integer of 4 bytes or 8.
func signed(raw []byte) int64 {
	if len(raw) == 4 {
		return int64(int32(le.Uint32(raw)))
	}
	return int64(le.Uint64(raw))
}

func unsigned(raw []byte) uint64 {
	if len(raw) == 4 {
		return uint64(le.Uint32(raw))
	}
	return le.Uint64(raw)
}

func signedLess(a, b []byte) bool { return signed(a) < signed(b) }

func appendInteger(dst []byte, n int64, width int) []byte {
	return le.AppendUint64(dst, uint64(n))[:len(dst)+width]
}

func parseNumber(text string) (decimal.Number, error) {
	n, err := decimal.Parse(text, '.')
	if err != nil {
		n, err = decimal.Parse(strings.Trim(text, " \t"), '.')
	}
	if err != nil {
		err = errUnfit
	}
	return n, err
}

func (s *scalar) setInteger(bits int, isSigned bool) {
	width, least, most := s.width, int64(-1)<<(bits-1), int64(math.MaxInt64)>>(64-bits)
	s.Kind, s.name, s.less = Integer, fmt.Sprint("int", bits), signedLess
	s.spell = func(dst, raw []byte) []byte { return decimal.AppendInt(dst, signed(raw)) }
	if s.isUnits = isSigned; !isSigned {
		s.name, least, most = "u"+s.name, 0, int64(math.MaxInt64)>>max(63-bits, 0)
		s.spell = func(dst, raw []byte) []byte { return strconv.AppendUint(dst, unsigned(raw), 10) }
		s.less = func(a, b []byte) bool { return unsigned(a) < unsigned(b) }
	}
	s.parse = func(dst []byte, text string) ([]byte, error) {
		number, err := parseNumber(text)
		if n, fits := number.Units(0); err == nil && fits && least <= n && n <= most {
			return appendInteger(dst, n, width), nil
		}
		if n, whole := number.BigUnits(0); err == nil && whole && !isSigned && bits == 64 && n.IsUint64() {
			return le.AppendUint64(dst, n.Uint64()), nil
		}
		return dst, errUnfit
	}
}

func (s *scalar) setDecimal(precision, scale int) {
	s.Kind, s.name = Decimal, fmt.Sprintf("decimal(%d,%d)", precision, scale)
	if s.physical != pq.Int32 && s.physical != pq.Int64 {
		s.setLongDecimal(precision, scale)
		return
	}
	width, limit := s.width, codec.PowersOfTen[min(precision, 9*s.width/4)]
	s.less, s.isUnits, s.scale = signedLess, true, scale
	s.spell = func(dst, raw []byte) []byte { return decimal.AppendUnits(dst, signed(raw), scale) }
	s.parse = func(dst []byte, text string) ([]byte, error) {
		number, err := parseNumber(text)
		if n, fits := number.Units(scale); err == nil && fits && -limit < n && n < limit {
			return appendInteger(dst, n, width), nil
		}
		return dst, errUnfit
	}
}

// setLongDecimal is for units that are stored as big-endian bytes, in two's complement.
func (s *scalar) setLongDecimal(precision, scale int) {
	width, limit := s.width, new(big.Int).Exp(big.NewInt(10), big.NewInt(int64(precision)), nil)
	s.spell = func(dst, raw []byte) []byte {
		var n int64
		if len(raw) > 0 {
			n = int64(int8(raw[0]))
		}
		for i := 1; i < len(raw); i++ {
			if n != n<<8>>8 {
				return append(dst, bigDecimal(raw, scale).String()...)
			}
			n = n<<8 | int64(raw[i])
		}
		return decimal.AppendUnits(dst, n, scale)
	}
	s.parse = func(dst []byte, text string) ([]byte, error) {
		number, err := parseNumber(text)
		if n, fits := number.Units(scale); err == nil && fits && width >= 8 && precision > 18 {
			return binary.BigEndian.AppendUint64(append(dst, slices.Repeat([]byte{byte(n >> 63)}, width-8)...), uint64(n)), nil
		}
		n, whole := number.BigUnits(scale)
		size := max(width, n.BitLen()/8+1)
		if err != nil || !whole || n.CmpAbs(limit) >= 0 || width > 0 && size > width {
			return dst, errUnfit
		}
		if n.Sign() < 0 {
			n.Add(n, new(big.Int).Lsh(big.NewInt(1), uint(8*size)))
		}
		return append(dst, n.FillBytes(make([]byte, size))...), nil
	}
}

func bigDecimal(raw []byte, scale int) *decimal.Big {
	d := &decimal.Big{Scale: scale}
	if d.Units.SetBytes(raw); int8(raw[0]) < 0 {
		d.Units.Sub(&d.Units, new(big.Int).Lsh(big.NewInt(1), uint(8*len(raw))))
	}
	return d
}

func floatOf(raw []byte) float64 {
	switch len(raw) {
	case 8:
		return math.Float64frombits(le.Uint64(raw))
	case 4:
		return float64(math.Float32frombits(le.Uint32(raw)))
	}
	return halfOf(le.Uint16(raw))
}

const (
	halfInfinity = 0x7c00
	halfNaN      = 0x7e00
	halfSign     = 0x8000
)

// halfOf is the value of a float of 16 bits.
func halfOf(bits uint16) float64 {
	exponent, fraction, sign := int(bits>>10&31), float64(bits&1023), 1-2*float64(bits>>15)
	switch {
	case exponent == 0:
		return sign * math.Ldexp(fraction, -24)
	case exponent < 31:
		return sign * math.Ldexp(1024+fraction, exponent-25)
	case fraction == 0:
		return math.Inf(int(sign))
	}
	return math.NaN()
}

// halfBits undoes halfOf. Any other x is rounded away from zero.
func halfBits(x float64) uint16 {
	if math.IsNaN(x) {
		return halfNaN
	}
	bits := uint16(sort.Search(halfInfinity, func(bits int) bool { return halfOf(uint16(bits)) >= math.Abs(x) }))
	if math.Signbit(x) {
		bits |= halfSign
	}
	return bits
}

// AppendFloat appends the cell of a float.
func AppendFloat(dst []byte, x float64, bitSize int) []byte {
	switch {
	case x-x == 0:
		return decimal.AppendFloat(dst, x, bitSize)
	case x > 0:
		return append(dst, `"Infinity`...)
	case x < 0:
		return append(dst, `"-Infinity`...)
	}
	return append(dst, `"NaN`...)
}

func (s *scalar) setFloat() {
	width, bitSize := s.width, max(8*s.width, 32)
	s.Kind, s.name = Float, map[int]string{2: "float16", 4: "float", 8: "double"}[width]
	s.spell = func(dst, raw []byte) []byte { return AppendFloat(dst, floatOf(raw), bitSize) }
	if width > 2 {
		s.less = func(a, b []byte) bool { return floatOf(a) < floatOf(b) }
	}
	s.parse = func(dst []byte, text string) ([]byte, error) {
		if whole, frac, scale := codec.ScanPlain(text, '.'); width == 8 && scale != codec.NotPlain && len(text) <= 15 && whole|frac != 0 {
			unit := codec.PowersOfTen[scale] // dividing exact floats rounds correctly
			return le.AppendUint64(dst, math.Float64bits(float64(whole*unit+frac)/float64(unit))), nil
		}
		switch x, err := strconv.ParseFloat(strings.Trim(text, " \t"), bitSize); {
		case err != nil || strings.Contains(text, "0x") || strings.Contains(text, "0X") || strings.Contains(text, "_"):
			return dst, errUnfit
		case width == 8:
			return le.AppendUint64(dst, math.Float64bits(x)), nil
		case width == 4:
			return le.AppendUint32(dst, math.Float32bits(float32(x))), nil
		default:
			return le.AppendUint16(dst, halfBits(x)), nil
		}
	}
}
