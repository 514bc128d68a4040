package decimal

import (
	"bytes"
	"encoding/binary"
	"strings"

	"github.com/thresh/thresh/internal/codec/sortkey"
)

// A number's key is bytes that sort as the numbers do, are the same for equal ones, and show where they end. For
// 0.DIGITS × 10^exponent, it is a byte for the exponent, then the digits two to a byte, and then a zero. A negative
// number's is that of its magnitude, inverted.
const (
	zeroKey = 0x80
	// An exponent that is near enough to zero is added to midExponent. Any other follows one of these two, in two bytes.
	lowExponent, midExponent, highExponent = 0x81, 0xc0, 0xff
)

// AppendKey appends n's key.
func (n Number) AppendKey(dst []byte) []byte {
	var room [32]byte
	digits, start := room[:0], len(dst)
	switch {
	case n.Sign() == 0:
		return append(dst, zeroKey)
	case n.big == nil:
		digits = AppendInt(digits, max(n.units, -n.units))
	default:
		digits = bytes.TrimPrefix(n.big.Units.Append(nil, 10), []byte("-"))
	}
	if exponent := len(digits) - n.scale; midExponent+exponent <= lowExponent {
		dst = binary.BigEndian.AppendUint16(append(dst, lowExponent), uint16(exponent+1<<15))
	} else if midExponent+exponent >= highExponent {
		dst = binary.BigEndian.AppendUint16(append(dst, highExponent), uint16(exponent+1<<15))
	} else {
		dst = append(dst, byte(midExponent+exponent))
	}
	for digits[len(digits)-1] == '0' {
		digits = digits[:len(digits)-1]
	}
	for digits = append(digits, '0'); len(digits) >= 2; digits = digits[2:] {
		dst = append(dst, 1+10*(digits[0]-'0')+digits[1]-'0')
	}
	if dst = append(dst, 0); n.Sign() < 0 {
		sortkey.Reverse(dst[start:])
	}
	return dst
}

// OfKey undoes AppendKey. The number's fraction ends in no zero.
func OfKey(key []byte) Number {
	if key[0] == zeroKey {
		return Number{}
	}
	if key[0] < zeroKey {
		key = bytes.Clone(key)
		sortkey.Reverse(key)
		return OfKey(key).Neg()
	}
	exponent, pairs := int(key[0])-midExponent, key[1:len(key)-1]
	if key[0] == lowExponent || key[0] == highExponent {
		exponent, pairs = int(binary.BigEndian.Uint16(pairs))-1<<15, pairs[2:]
	}
	var digits []byte
	for _, pair := range pairs {
		digits = append(digits, '0'+(pair-1)/10, '0'+(pair-1)%10)
	}
	text := strings.TrimRight(string(digits), "0")
	return (&Numeral{Frac: Digits{Text: text}, Exponent: exponent}).Big().Number()
}
