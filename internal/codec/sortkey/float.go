package sortkey

import (
	"encoding/binary"
	"math/big"
	"strconv"
	"strings"
)

// The first byte of an encoded float.
const (
	noFloat byte = iota + 1
	notANumber
	negativeInfinity
	negativeFloat
	zeroFloat
	positiveFloat
	positiveInfinity
)

// Beyond these exponents a number counts as infinite, or as zero. Both are far past the range of C's long double.
const (
	maxDecimalExponent = 1e9
	maxBinaryExponent  = 20_000
)

// AppendFloat appends the number that text starts with, in the syntax of C's strtod: decimal or hexadecimal, with an
// optional sign and exponent, or inf or nan. Text that starts with no number comes first, and then all NaNs.
//
// Decimal numbers are not rounded. A float64 would take 1e-400 for zero, and two times in nanoseconds for the same.
func AppendFloat(dst []byte, text string) []byte {
	text, minus := cutSign(strings.TrimLeft(text, " \t\n\v\f\r"))
	switch {
	case hasPrefixFold(text, "nan"):
		return append(dst, notANumber)
	case hasPrefixFold(text, "inf"):
		return appendInfinity(dst, minus)
	case hasPrefixFold(text, "0x"):
		text = hexToDecimal(text[len("0x"):])
	}
	whole, fraction, rest := cutMantissa(text, cutDigits)
	if whole == "" && fraction == "" {
		return append(dst, noFloat)
	}

	// Bring the number to the form 0.digits × 10^exponent, with no zero at either end of the digits.
	exponent := leadingExponent(rest, "e")
	if whole = strings.TrimLeft(whole, "0"); whole == "" {
		significant := strings.TrimLeft(fraction, "0")
		exponent, fraction = exponent-int64(len(fraction)-len(significant)), significant
	}
	exponent += int64(len(whole))
	if fraction = strings.TrimRight(fraction, "0"); fraction == "" {
		whole = strings.TrimRight(whole, "0")
	}
	switch {
	case whole == "" && fraction == "" || exponent < -maxDecimalExponent:
		return append(dst, zeroFloat)
	case exponent > maxDecimalExponent:
		return appendInfinity(dst, minus)
	}

	dst = append(dst, positiveFloat)
	start := len(dst)
	dst = binary.BigEndian.AppendUint32(dst, uint32(exponent+maxDecimalExponent))
	dst = append(append(append(dst, whole...), fraction...), 0)
	if minus {
		dst[start-1] = negativeFloat
		Reverse(dst[start:])
	}
	return dst
}

func appendInfinity(dst []byte, minus bool) []byte {
	if minus {
		return append(dst, negativeInfinity)
	}
	return append(dst, positiveInfinity)
}

// hexToDecimal rewrites the number that follows a 0x. It keeps 128 bits.
func hexToDecimal(text string) string {
	whole, fraction, rest := cutMantissa(text, cutHexDigits)
	digits, ok := new(big.Int).SetString(whole+fraction, 16)
	if !ok || digits.Sign() == 0 { // without digits, the number is the 0 before the x
		return "0"
	}
	// Writing the decimal digits takes time that grows with the exponent, hence the limit.
	exponent := leadingExponent(rest, "p") - 4*int64(len(fraction))
	switch magnitude := exponent + int64(digits.BitLen()); {
	case magnitude < -maxBinaryExponent:
		return "0"
	case magnitude > maxBinaryExponent:
		return "1e" + strconv.Itoa(maxDecimalExponent)
	}
	number := new(big.Float).SetPrec(128).SetInt(digits)
	return number.SetMantExp(number, int(exponent)).Text('e', -1)
}

// leadingExponent is the signed number after the letter that text starts with, or 0 if there is none.
func leadingExponent(text, letter string) int64 {
	if !hasPrefixFold(text, letter) {
		return 0
	}
	text, minus := cutSign(text[len(letter):])
	digits, _ := cutDigits(text)
	exponent, _ := strconv.ParseInt(digits, 10, 48) // 0 without digits, and the greatest value for too many
	if minus {
		return -exponent
	}
	return exponent
}

func cutSign(text string) (rest string, minus bool) {
	if rest, plus := strings.CutPrefix(text, "+"); plus {
		return rest, false
	}
	return strings.CutPrefix(text, "-")
}

func cutHexDigits(text string) (digits, rest string) {
	rest = strings.TrimLeft(text, "0123456789abcdefABCDEF")
	return text[:len(text)-len(rest)], rest
}

func hasPrefixFold(text, prefix string) bool {
	return len(text) >= len(prefix) && strings.EqualFold(text[:len(prefix)], prefix)
}
