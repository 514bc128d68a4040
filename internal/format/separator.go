package format

import (
	"encoding/binary"
	"math/bits"
	"strings"

	"github.com/thresh/thresh/internal/memory"
	"github.com/thresh/thresh/internal/plan"
	"github.com/thresh/thresh/internal/vector"
)

// finder returns what finds the end of a line under these options.
func (o Options) finder() finder {
	switch {
	case o.Separator != "":
		return func(text string, _ bool) (end, next int) {
			if i := strings.Index(text, o.Separator); i >= 0 {
				return i, i + len(o.Separator)
			}
			return max(0, len(text)-len(o.Separator)+1), -1
		}
	case o.LoneCR:
		return findAnyLineEnd
	}
	return findLineEnd
}

// findLineEnd is the finder for LF and CRLF.
func findLineEnd(text string, _ bool) (end, next int) {
	end, next = len(text), -1
	if i := strings.IndexByte(text, '\n'); i >= 0 {
		end, next = i, i+1
	}
	if end > 0 && text[end-1] == '\r' {
		end--
	}
	return end, next
}

var lineEnds = newByteSet('\n', '\r', '\r')

// findAnyLineEnd is the finder for LF, CRLF and CR.
func findAnyLineEnd(text string, final bool) (end, next int) {
	end = lineEnds.index(text, 0)
	switch rest := text[end:]; {
	case rest == "", rest == "\r" && !final:
		return end, -1
	case strings.HasPrefix(rest, "\r\n"):
		return end, end + 2
	}
	return end, end + 1
}

// scanStart returns an offset before r from which a search finds the same separators as one from the start of the
// file, among them any that ends just where r starts.
//
// Any offset will do unless the separator can overlap itself, as "aa" does: whether "xaaay" has a separator at its
// third byte depends on what came before. Then it takes an offset that no occurrence lies across.
func (o Opener) scanStart(r plan.Range) (int64, error) {
	separator := o.Options.Separator
	from := r.Start - int64(max(1, len(separator)))
	if !overlapsItself(separator) {
		return max(from, 0), nil
	}
	reach := int64(len(separator) - 1)
	for step := int64(256); from > 0; step = min(4*step, 1<<20) {
		base := max(0, from-step-reach)
		text, err := o.readAt(r.File, base, from+reach-base)
		if err != nil {
			return 0, err
		}
		for stop := max(0, from-step); from > stop; from-- {
			around := text[min(max(0, from-reach-base), int64(len(text))):min(from+reach-base, int64(len(text)))]
			if !strings.Contains(around, separator) {
				return from, nil
			}
		}
	}
	return 0, nil
}

func overlapsItself(separator string) bool {
	for i := 1; i < len(separator); i++ {
		if strings.HasPrefix(separator, separator[i:]) {
			return true
		}
	}
	return false
}

// byteSet finds any of three bytes, eight positions at a time. Each field is one of them, eight times over.
type byteSet struct{ a, b, c uint64 }

func newByteSet(a, b, c byte) byteSet {
	return byteSet{vector.Ones * uint64(a), vector.Ones * uint64(b), vector.Ones * uint64(c)}
}

// index returns the first position from i on that holds one of the bytes, or len(text).
func (s *byteSet) index(text string, i int) int {
	for ; i+8 <= len(text); i += 8 {
		word := binary.LittleEndian.Uint64(memory.AsBytes(text)[i:])
		// Subtracting one sets the high bit of a zero byte. Its borrow can only mark later bytes.
		a, b, c := word^s.a, word^s.b, word^s.c
		if found := ((a-vector.Ones)&^a | (b-vector.Ones)&^b | (c-vector.Ones)&^c) & vector.HighBits; found != 0 {
			return i + bits.TrailingZeros64(found)/8
		}
	}
	for i < len(text) && text[i] != byte(s.a) && text[i] != byte(s.b) && text[i] != byte(s.c) {
		i++
	}
	return i
}
