package builtin

import (
	"math/bits"
	"strings"
	"sync/atomic"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"

	"github.com/thresh/thresh"
	"github.com/thresh/thresh/internal/vector"
)

// wordSplitter finds words: runs of Unicode letters and marks, in normal form C.
type wordSplitter struct{ lower bool }

// emitWords emits each word of a line, with a count of one.
func (w *wordSplitter) emitWords(t *thresh.Task, line string, emit func(string, int)) error {
	if w.lower {
		checkEncoding(t, line)
		line = strings.ToLower(line)
	}
	if rest := emitASCIIWords(line, emit); rest != "" && !emitUnicodeWords(rest, emit) {
		checkEncoding(t, rest)
	}
	return nil
}

func checkEncoding(t *thresh.Task, text string) {
	if !utf8.ValidString(text) {
		t.Warn("the text is not UTF-8, so words are cut at the bytes that are not; name its encoding with --encoding")
	}
}

// emitASCIIWords emits words for as long as the text is ASCII, and returns the rest. It finds the edges of words 64
// bytes at a time, because a loop over bytes mispredicts a branch at every edge.
func emitASCIIWords(text string, emit func(string, int)) (rest string) {
	for text != "" {
		window := text[:min(len(text), 64)]
		letters, ascii := vector.Letters(window)
		if !ascii {
			return text
		}

		starts, ends := letters&^(letters<<1), letters&^(letters>>1)
		done := len(window)
		if len(text) > len(window) {
			// What follows may go on with the last word, or combine with the last character. Either is left for later.
			if done = 64 - max(bits.LeadingZeros64(^letters), 1); done == 0 {
				return text
			}
			starts &= 1<<done - 1
		}
		for ; starts != 0; starts, ends = starts&(starts-1), ends&(ends-1) {
			emit(text[bits.TrailingZeros64(starts):bits.TrailingZeros64(ends)+1], 1)
		}
		text = text[done:]
	}
	return ""
}

// A character's class is a set of these.
const (
	classified = 1 << iota
	inWord
	stable // normalisation leaves it alone, and joins it to nothing before it
)

// classes remembers the class of each character of the basic plane that has been met.
var classes [1 << 16]atomic.Uint32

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

// emitUnicodeWords emits the words of any text. It returns true if the text is certainly valid UTF-8.
func emitUnicodeWords(text string, emit func(string, int)) (valid bool) {
	normalised := false
	start := 0 // of the run of letters, perhaps empty, that ends here
	for at := 0; at < len(text); {
		char, width := rune(text[at]), 1
		if char >= utf8.RuneSelf {
			char, width = utf8.DecodeRuneInString(text[at:])
		}
		class := classes[uint16(char)].Load()
		if class == 0 || int(char) >= len(classes) {
			class = classify(char)
		}
		if class&stable == 0 && !normalised {
			// Start again from the separator before this word, which may be what the character combines with.
			_, before := utf8.DecodeLastRuneInString(text[:start])
			text, start, at, normalised = norm.NFC.String(text[start-before:]), 0, 0, true
			continue
		}
		if class&inWord == 0 {
			if start < at {
				emit(text[start:at], 1)
			}
			start = at + width
		}
		at += width
	}
	if start < len(text) {
		emit(text[start:], 1)
	}
	return !normalised
}
