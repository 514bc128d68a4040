// Package sortkey encodes the fields of a text record so that comparing the bytes compares the fields, as text or as
// numbers, forwards or backwards. Each encoding ends itself, so several can follow one another.
package sortkey

import (
	"encoding/binary"
	"strings"

	"github.com/thresh/thresh/internal/codec"
	"github.com/thresh/thresh/internal/memory"
)

// AppendText appends text, which compares byte by byte.
func AppendText(dst []byte, text string) []byte {
	return codec.AppendDelimited(dst, memory.AsBytes(text))
}

// AppendUpper is AppendText with the lower-case letters of ASCII taken as upper case.
func AppendUpper(dst []byte, text string) []byte {
	start := len(dst)
	dst = AppendText(dst, text) // which neither adds nor changes a letter
	for i, char := range dst[start:] {
		dst[start+i] = upper(char)
	}
	return dst
}

func upper(char byte) byte {
	if 'a' <= char && char <= 'z' {
		return char - 'a' + 'A'
	}
	return char
}

const (
	negative byte = iota + 1
	zero
	positive

	longNumber = 0xff // stands before a count of digits that needs more than a byte
)

// AppendNumber appends the number that text starts with: a minus sign, digits, a point and more digits, each optional
// and of any length. Text that starts with no number is zero.
func AppendNumber(dst []byte, text string) []byte {
	text, minus := strings.CutPrefix(text, "-")
	whole, rest := cutDigits(text)
	var fraction string
	if rest, point := strings.CutPrefix(rest, "."); point {
		fraction, _ = cutDigits(rest)
	}
	whole, fraction = strings.TrimLeft(whole, "0"), strings.TrimRight(fraction, "0")
	if whole == "" && fraction == "" {
		return append(dst, zero)
	}

	dst = append(dst, positive)
	start := len(dst)
	if len(whole) < longNumber {
		dst = append(dst, byte(len(whole)))
	} else {
		dst = binary.BigEndian.AppendUint32(append(dst, longNumber), uint32(len(whole)))
	}
	dst = append(append(append(dst, whole...), fraction...), 0)
	if minus {
		dst[start-1] = negative
		Reverse(dst[start:])
	}
	return dst
}

// sizeUnits is the suffixes of a size, from kilo upwards.
const sizeUnits = "KMGTPEZYRQ"

// AppendSize appends the size that text starts with: a number as for AppendNumber, and perhaps a unit, as in 1.5G.
// Sizes compare by sign, then by unit and then by number, so 2000K is less than 1M. Without anyCase, k is the only unit
// that may be in lower case.
func AppendSize(dst []byte, text string, anyCase bool) []byte {
	unsigned, minus := strings.CutPrefix(text, "-")
	whole, fraction, rest := cutMantissa(unsigned, cutDigits)
	rank := 0
	if isZero := strings.Trim(whole, "0") == "" && strings.Trim(fraction, "0") == ""; !isZero && rest != "" {
		unit := rest[0]
		if anyCase || unit == 'k' {
			unit = upper(unit)
		}
		rank = strings.IndexByte(sizeUnits, unit) + 1
	}
	if minus {
		rank = -rank
	}
	return AppendNumber(append(dst, byte(len(sizeUnits)+rank)), text)
}

// cutMantissa cuts off the digits that text starts with, and a point and more digits if they follow.
func cutMantissa(text string, cutDigits func(string) (digits, rest string)) (whole, fraction, rest string) {
	whole, rest = cutDigits(text)
	if afterPoint, point := strings.CutPrefix(rest, "."); point {
		fraction, rest = cutDigits(afterPoint)
	}
	return whole, fraction, rest
}

func cutDigits(text string) (digits, rest string) {
	n := 0
	for n < len(text) && text[n]-'0' <= 9 {
		n++
	}
	return text[:n], text[n:]
}

// Reverse turns the order of an encoded field round, in place.
func Reverse(encoded []byte) {
	for i := range encoded {
		encoded[i] = ^encoded[i]
	}
}
