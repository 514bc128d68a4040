// Package vector looks at many bytes of text at once.
//
// A loop over bytes mispredicts a branch at the end of nearly every cell or word. The readers avoid that in two steps:
// [Bitmap.Mark] turns text into a bitmap, with bit i%64 of word i/64 for byte i, and [Bitmap.Positions] lists the bits
// that are set.
// In between, they combine bitmaps with ordinary arithmetic.
//
// Each routine that is in amd64 assembly has a portable twin that gives the same results.
package vector

import (
	"encoding/binary"
	"math/bits"
	"slices"
	"strings"

	"github.com/thresh/thresh/internal/memory"
)

// A Bitmap has a bit for each byte of a text.
type Bitmap []uint64

// Mark makes b the bitmap of the bytes of text from low to high. There is always a last word with at least one bit beyond
// the text.
func (b *Bitmap) Mark(text string, low, high byte) {
	whole, tail := b.prepare(text)
	markWords((*b)[:whole], text, low, high-low)
	markWords((*b)[whole:], memory.AsString(tail[:]), low, high-low)
	(*b)[whole] &= 1<<(len(text)%64) - 1
}

// MarkSpecials makes b the bitmap of the bytes of text that Specials would find, and reports whether all are ASCII. Its
// length is as after Mark.
func (b *Bitmap) MarkSpecials(text string, most, first, second byte) (ascii bool) {
	whole, tail := b.prepare(text)
	ascii = markSpecialWords((*b)[:whole], text, most, first, second)
	ascii = markSpecialWords((*b)[whole:], memory.AsString(tail[:]), most, first, second) && ascii
	(*b)[whole] &= 1<<(len(text)%64) - 1
	return ascii
}

// prepare sizes b for a text. It returns how many words that fills, and the rest of it, padded with zeros.
func (b *Bitmap) prepare(text string) (whole int, tail [64]byte) {
	whole = len(text) / 64
	*b = slices.Grow((*b)[:0], whole+1)[:whole+1]
	copy(tail[:], text[64*whole:])
	return whole, tail
}

// Holds reports whether text has the byte a, whether it has b, and whether it has any that is not ASCII or is less than
// least, which is below 128. It takes less time than one Mark.
func Holds(text string, a, b, least byte) (hasA, hasB, hasOutlier bool) {
	return holds(text, a, b, least)
}

// Slack is the room that Positions needs beyond those that are wanted.
const Slack = 64 + 16

// Positions fills dst with those of the set bits, in order, and returns how many it has stored. It stops at a word for
// which less than Slack is left of dst. It may write beyond what it returns.
func (b Bitmap) Positions(dst []uint32) int { return positions(dst, b) }

// Letters says which bytes of a text of 1 to 64 are ASCII letters, and which are not ASCII.
func Letters(text string) (letters, high uint64) { return markLetters(text) }

// Leads says which bytes of a text of 1 to 64 start a character of UTF-8 that has two or more, and which three or more.
func Leads(text string) (twoOrMore, threeOrMore uint64) { return markLeads(text) }

// Specials is the bitmap of the bytes of a text of 1 to 32 that are a, or b, or no more than most, which is below 128.
func Specials(text string, most, a, b byte) uint64 { return markSpecials(text, most, a, b) }

// Lowest is bits.TrailingZeros64, for a loop that calls it many times.
func Lowest(word uint64) int { return lowest(word) }

// The eight lanes of a word.
const (
	Ones     = 0x0101010101010101
	HighBits = 0x80 * Ones
	gather   = 0x0002040810204081 // multiplying by it moves the high bit of each lane into the top byte
)

// CountDigits is how many decimal digits eight bytes start with.
func CountDigits(word uint64) int {
	word ^= '0' * Ones
	return bits.TrailingZeros64((word+(0x80-10)*Ones|word)&HighBits) / 8
}

// ValueOfDigits is the number that the first count of eight bytes spell. They must be digits, and at least one.
func ValueOfDigits(word uint64, count int) int64 {
	// With the digits in the last lanes, three multiplications join them in pairs, the pairs in fours, and the fours.
	word = word & (0x0f * Ones) << (-8 * count & 63)
	word = word * (10<<8 + 1) >> 8 & 0x00ff00ff00ff00ff
	word = word * (100<<16 + 1) >> 16 & 0x0000ffff0000ffff
	return int64(word * (10000<<32 + 1) >> 32)
}

// FoldASCII is eight bytes with letters in lower case, digits as they are, and zero for all others. It is right only up to the
// first that is not ASCII.
func FoldASCII(word uint64) uint64 {
	lower := word | 0x20*Ones
	kept := ((lower+(0x80-'a')*Ones)&^(lower+(0x7f-'z')*Ones) | (word+(0x80-'0')*Ones)&^(word+(0x7f-'9')*Ones)) & HighBits
	return lower & (kept - kept>>7)
}

// below sets the high bit of each lane that is less than limit, which is at most 128.
func below(word uint64, limit byte) uint64 {
	return ^(word&^HighBits + (0x80-uint64(limit))*Ones | word) & HighBits
}

// markPortably fills words with the bitmap of the bytes that are at most span above low. text has 64 bytes for each.
func markPortably(words []uint64, text string, low, span byte) {
	if span == 0 && strings.IndexByte(text[:64*len(words)], low) < 0 {
		clear(words)
		return
	}
	lows, spans, data := uint64(low)*Ones, uint64(span)*Ones, memory.AsBytes(text)
	for i := range words {
		var word uint64
		for lanes := range 8 {
			bytes := binary.LittleEndian.Uint64(data[64*i+8*lanes:])
			// Each lane subtracts on its own: its high bit is set to absorb the borrow, and then put right.
			above := (bytes | HighBits - lows&^HighBits) ^ (bytes^^lows)&HighBits
			within := spans&^above | ^(spans^above)&(spans|HighBits-above&^HighBits)
			word = word>>8 | (within&HighBits)*gather&(0xff<<56)
		}
		words[i] = word
	}
}

func positionsPortably(dst []uint32, words []uint64) (count int) {
	for i := 0; i < len(words) && len(dst)-count >= Slack; i++ {
		for word := words[i]; word != 0; word &= word - 1 {
			dst[count] = uint32(64*i + bits.TrailingZeros64(word))
			count++
		}
	}
	return count
}

// LoadReach is how far from the start of a string Load may read.
const LoadReach = 24

// lettersPortably is Letters.
func lettersPortably(text string) (letters, high uint64) {
	for at := 0; at < len(text); at += 8 {
		bytes := lastBytes(text[:min(at+8, len(text))], min(8, len(text)-at))
		lower := bytes&^HighBits | 0x20*Ones
		letters |= (lower + (0x80-'a')*Ones) &^ (lower + (0x7f-'z')*Ones) & HighBits * gather >> 56 << (at & 63)
		high |= bytes & HighBits * gather >> 56 << (at & 63)
	}
	return letters &^ high, high
}

func leadsPortably(text string) (twoOrMore, threeOrMore uint64) {
	for at := 0; at < len(text); at += 8 {
		bytes := lastBytes(text[:min(at+8, len(text))], min(8, len(text)-at))
		leads := bytes & (bytes << 1) & HighBits
		twoOrMore |= leads * gather >> 56 << (at & 63)
		threeOrMore |= leads & (bytes << 2) * gather >> 56 << (at & 63)
	}
	return twoOrMore, threeOrMore
}

func holdsPortably(text string, a, b, least byte) (hasA, hasB, hasOutlier bool) {
	var outliers uint64
	rest := memory.AsBytes(text)
	for ; len(rest) >= 8; rest = rest[8:] {
		bytes := binary.LittleEndian.Uint64(rest)
		outliers |= bytes | (bytes - uint64(least)*Ones) // only an outlier can borrow from the next lane
	}
	for _, c := range rest {
		outliers |= uint64(c | (c - least))
	}
	return strings.IndexByte(text, a) >= 0, strings.IndexByte(text, b) >= 0, outliers&HighBits != 0
}

func specialsPortably(text string, most, a, b byte) (specials uint64) {
	for at := 0; at < len(text); at += 8 {
		bytes := lastBytes(text[:min(at+8, len(text))], min(8, len(text)-at))
		specials |= specialLanes(bytes, most, a, b) * gather >> 56 << (at & 63)
	}
	return specials & (1<<len(text) - 1)
}

func markSpecialsPortably(words []uint64, text string, most, a, b byte) (ascii bool) {
	var seen uint64
	for i := range words {
		var word uint64
		for lanes := range 8 {
			bytes := binary.LittleEndian.Uint64(memory.AsBytes(text)[64*i+8*lanes:])
			word, seen = word>>8|specialLanes(bytes, most, a, b)*gather&(0xff<<56), seen|bytes
		}
		words[i] = word
	}
	return seen&HighBits == 0
}

func specialLanes(bytes uint64, most, a, b byte) uint64 {
	return below(bytes, most+1) | below(bytes^uint64(a)*Ones, 1) | below(bytes^uint64(b)*Ones, 1)
}

// lastBytes is the last n bytes of text, up to eight, as a word.
func lastBytes(text string, n int) uint64 {
	if len(text) >= 8 {
		return binary.LittleEndian.Uint64(memory.AsBytes(text)[len(text)-8:]) >> ((64 - 8*n) & 63)
	}
	var padded [8]byte
	copy(padded[:], text)
	return binary.LittleEndian.Uint64(padded[:])
}
