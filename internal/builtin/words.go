package builtin

import (
	"math/bits"
	"strings"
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
	if rest := emitStableWords(line, emit); rest != "" && !emitUnicodeWords(rest, emit) {
		checkEncoding(t, rest)
	}
	return nil
}

func checkEncoding(t *thresh.Task, text string) {
	if !utf8.ValidString(text) {
		t.Warn("the text is not UTF-8, so words are cut at the bytes that are not; name its encoding with --encoding")
	}
}

// emitStableWords emits words for as long as the text is valid and needs no normalising, and returns the rest. It finds
// the edges of words 64 bytes at a time, because a loop over characters mispredicts a branch at every edge.
func emitStableWords(text string, emit func(string, int)) (rest string) {
	for text != "" {
		window := windowOf(text)
		letters, high := vector.Letters(window)
		if high != 0 {
			others, ok := nonASCIILetters(window, high)
			if letters |= others; !ok {
				return text
			}
		}

		starts, ends := letters&^(letters<<1), letters&^(letters>>1)
		done := len(window)
		if len(text) > len(window) {
			// What follows may go on with the last word, or combine with the last character. Either is left for later.
			if done = bits.Len64(^letters & (1<<done - 1)); done == len(window) {
				done = startOfCharacter(window, done-1)
			} else if done == 0 {
				if done = lengthOfWord(text); done == 0 {
					return text
				}
				emit(text[:done], 1)
				starts = 0
			}
			starts &= 1<<done - 1
		}
		for ; starts != 0; starts, ends = starts&(starts-1), ends&(ends-1) {
			emit(text[vector.Lowest(starts):vector.Lowest(ends)+1], 1)
		}
		text = text[done:]
	}
	return ""
}

// windowOf is as many whole characters of text as fit in 64 bytes.
func windowOf(text string) string {
	if len(text) <= 64 {
		return text
	}
	return text[:startOfCharacter(text, 64)]
}

// startOfCharacter is that of the one that holds text[at], if it is valid.
func startOfCharacter(text string, at int) int {
	for least := at - (utf8.UTFMax - 1); at > least && !utf8.RuneStart(text[at]); {
		at--
	}
	return at
}

// lengthOfWord is that of the word that text starts with, or zero if a character in it or near it is not stable.
func lengthOfWord(text string) (length int) {
	for length < len(text) {
		window := windowOf(text[length:])
		letters, high := vector.Letters(window)
		others, ok := nonASCIILetters(window, high)
		if !ok {
			return 0
		}
		run := bits.TrailingZeros64(^(letters | others))
		if length += run; run < len(window) {
			break
		}
	}
	return length
}

// nonASCIILetters is those of a window's high bytes that belong to words. It reports false unless they all make up
// stable characters of the basic plane.
func nonASCIILetters(window string, high uint64) (letters uint64, ok bool) {
	leads, longLeads := vector.Leads(window)
	// Each lead must be followed by its one or two further bytes, and no other high byte may come.
	if high&^leads != leads<<1|longLeads<<2 || leads>>63|longLeads>>62 != 0 {
		return 0, false
	}
	letters = high
	for unknown := knownLetters.Lacks(window, leads); unknown != 0; unknown &= unknown - 1 {
		at := bits.TrailingZeros64(unknown)
		char, width := utf8.DecodeRuneInString(window[at:])
		switch class := classOf(char); {
		case class&stable == 0:
			return 0, false
		case class&inWord == 0:
			letters &^= (1<<width - 1) << at
		default:
			knownLetters.Add(window[at : at+width])
		}
	}
	return letters, true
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
		class := classOf(char)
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
