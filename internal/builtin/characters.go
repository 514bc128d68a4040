package builtin

import (
	"sync/atomic"
	"unicode"
	"unicode/utf8"

	"github.com/thresh/thresh/internal/vector"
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

// knownLetters is the stable letters beyond ASCII that have been met, and need not be decoded again.
var knownLetters vector.CharSet
