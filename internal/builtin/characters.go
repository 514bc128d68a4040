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

// knownLetters has a bit for each stable letter that has been met, found by its bytes, which spares decoding it again. The
// first two choose a word, and the third a bit. A letter of two bytes has all the bits of its word.
var knownLetters [1 << 16]atomic.Uint64

// isKnownLetter is for the character at text[at], which has two bytes or more.
func isKnownLetter(text string, at int) bool {
	third := text[min(at+2, len(text)-1)]
	return knownLetters[uint16(text[at])<<8|uint16(text[at+1])].Load()>>(third&63)&1 != 0
}

// noteLetter takes a stable letter of two or three bytes.
func noteLetter(letter string) {
	thirds := ^uint64(0)
	if len(letter) == 3 {
		thirds = 1 << (letter[2] & 63)
	}
	knownLetters[uint16(letter[0])<<8|uint16(letter[1])].Or(thirds)
}
