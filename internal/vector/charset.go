package vector

import (
	"math/bits"
	"sync/atomic"
)

// A CharSet is a set of characters that take two or three bytes of UTF-8. It is safe for concurrent use.
//
// It finds a character without decoding it: the first two bytes choose a word, and the third a bit. A character of two
// bytes has all the bits of its word.
type CharSet [1 << 16]atomic.Uint64

func (s *CharSet) wordOf(char string) *atomic.Uint64 { return &s[uint16(char[0])<<8|uint16(char[1])] }

// Add adds a character.
func (s *CharSet) Add(char string) {
	thirds := ^uint64(0)
	if len(char) > 2 {
		thirds = 1 << (char[2] & 63)
	}
	s.wordOf(char).Or(thirds)
}

// Lacks says which characters of a text of 1 to 64 bytes are not in the set, out of those that start at the bits of
// leads. Each of those must have as many bytes after it as it calls for, up to two.
func (s *CharSet) Lacks(text string, leads uint64) uint64 { return lacks(s, text, leads) }

func lacksPortably(s *CharSet, text string, leads uint64) (lacking uint64) {
	for ; leads != 0; leads &= leads - 1 {
		char := text[bits.TrailingZeros64(leads):]
		if word := s.wordOf(char).Load(); word != ^uint64(0) && (len(char) == 2 || word>>(char[2]&63)&1 == 0) {
			lacking |= leads & -leads
		}
	}
	return lacking
}
