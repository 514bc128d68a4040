package builtin

import (
	"sync/atomic"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"
)

// A character's class is a set of these.
const (
	classified = 1 << iota
	inWord
	stable // normalisation leaves it alone, and joins it to nothing before it

	stableLetter = classified | inWord | stable
)

// classes remembers the class of each character of the basic plane that has been met.
var classes [1 << 16]atomic.Uint32

func classOf(char rune) uint32 {
	if class := classes[uint16(char)].Load(); class != 0 && int(char) < len(classes) {
		return class
	}
	return classify(char)
}

func classify(char rune) uint32 {
	class, text := uint32(classified), string(char)
	if unicode.IsLetter(char) || unicode.IsMark(char) {
		class |= inWord
	}
	if char != utf8.RuneError && norm.NFC.PropertiesString(text).BoundaryBefore() && norm.NFC.IsNormalString(text) {
		class |= stable
	}
	if int(char) < len(classes) {
		classes[char].Store(class)
	}
	return class
}

// prefixClasses remembers, for the first two bytes of a character, the class that all with those bytes have in common.
// That is one character, or 64 of three bytes, and spares decoding most letters.
var prefixClasses [1 << 16]atomic.Uint32

func classOfPrefix(first, second byte) *atomic.Uint32 {
	return &prefixClasses[uint16(first)<<8|uint16(second)]
}

func learnPrefix(first, second byte) {
	if classOfPrefix(first, second).Load() != 0 {
		return
	}
	common := uint32(stableLetter)
	for last := range byte(64) { // a character of two bytes ends before this one
		char, _ := utf8.DecodeRune([]byte{first, second, 0x80 | last})
		common &= classOf(char)
	}
	classOfPrefix(first, second).Store(common)
}
