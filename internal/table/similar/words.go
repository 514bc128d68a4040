package similar

import (
	"encoding/binary"
	"slices"
	"sync/atomic"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/cases"
	"golang.org/x/text/unicode/norm"

	"github.com/thresh/thresh/internal/memory"
	"github.com/thresh/thresh/internal/vector"
)

// A word is a run of letters, marks and numerals, or one character of a script that has no spaces. Folding a text gives its
// words in one letter case, with one or more zeros between them.

// unspaced is the scripts that are written without spaces between words.
var unspaced = []*unicode.RangeTable{unicode.Han, unicode.Hiragana, unicode.Katakana, unicode.Thai, unicode.Lao, unicode.Khmer, unicode.Myanmar}

// A folding is what a character becomes: up to seven bytes, and in the top byte their number and whether it is unstable.
type folding uint64

const (
	mostFolded = 7
	// unstable says that normalisation may change the character, or join it to the one before.
	unstable folding = 1 << 63
)

func (f folding) size() int { return int(f >> 56 & mostFolded) }

// foldings remembers those of the basic plane and the next, which has the emoji.
var foldings [2 << 16]atomic.Uint64

func foldingOf(char rune) folding {
	if int(char) >= len(foldings) {
		return newFolding(char)
	}
	f := foldings[char].Load()
	if f == 0 {
		f = uint64(newFolding(char))
		foldings[char].Store(f)
	}
	return folding(f)
}

func newFolding(char rune) folding {
	text, folded := string(char), "\x00"
	switch isInWord := unicode.IsLetter(char) || unicode.IsMark(char) || unicode.IsNumber(char); {
	case unicode.Is(unicode.Variation_Selector, char): // it is a mark, but most follow an emoji
	case isInWord && unicode.In(char, unspaced...):
		folded = "\x00" + text + "\x00"
	case isInWord:
		folded = cases.Fold().String(text)
	}
	var bytes [8]byte
	bytes[mostFolded] = byte(copy(bytes[:mostFolded], folded))
	f := folding(binary.LittleEndian.Uint64(bytes[:]))
	if !norm.NFC.PropertiesString(text).BoundaryBefore() || !norm.NFC.IsNormalString(text) {
		f |= unstable
	}
	return f
}

// fold appends the folding of a text. If it meets an unstable character, it says
// that the text may not be in normal form. A byte that is not UTF-8 is taken for a letter, so that texts in another encoding
// are still told apart.
func fold(dst []byte, text string) (_ []byte, mayDiffer bool) {
	const growth = 3 // at most, as from a character of two bytes to six
	end, in, out := len(text), 0, len(dst)
	dst = slices.Grow(dst, growth*end+16)
	room, source := dst[:cap(dst)], memory.AsBytes(text)
	var seen folding
	for in < end {
		var word uint64
		if in+8 <= len(source) {
			word = binary.LittleEndian.Uint64(source[in:])
		} else {
			word = uint64(source[in]) | 0x80<<8 // which ends the run after this byte
		}
		binary.LittleEndian.PutUint64(room[out:], vector.FoldASCII(word))
		if word&vector.HighBits == 0 {
			in, out = in+8, out+8
			continue
		}
		ascii := vector.Lowest(word&vector.HighBits) / 8
		for in, out = in+ascii, out+ascii; in < end && text[in] >= utf8.RuneSelf; {
			char, width := utf8.DecodeRuneInString(text[in:])
			f := folding(text[in]) | 1<<56
			if width > 1 {
				f = foldingOf(char)
			}
			binary.LittleEndian.PutUint64(room[out:], uint64(f))
			in, out, seen = in+width, out+f.size(), seen|f
		}
	}
	return room[:out], seen&unstable != 0
}
