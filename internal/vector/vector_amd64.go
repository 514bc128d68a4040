//go:build !purego

package vector

import (
	"math/bits"

	"golang.org/x/sys/cpu"
)

var hasAVX2 = cpu.X86.HasAVX2 && cpu.X86.HasBMI1 && cpu.X86.HasBMI2 && cpu.X86.HasPOPCNT

// lowest avoids BSF, which the compiler uses for bits.TrailingZeros64, and which is slow on AMD's processors.
func lowest(word uint64) int { return bits.OnesCount64((word - 1) &^ word) }

func markWords(words []uint64, text string, low, span byte) {
	if hasAVX2 {
		markAVX2(words, text, low, span)
	} else {
		markPortably(words, text, low, span)
	}
}

// bitsOfByte lists the bits that are set in each byte.
var bitsOfByte = func() (lists [256][8]byte) {
	for value := range lists {
		for i, rest := 0, uint8(value); rest != 0; i, rest = i+1, rest&(rest-1) {
			lists[value][i] = byte(bits.TrailingZeros8(rest))
		}
	}
	return lists
}()

func positions(dst []uint32, words []uint64) int {
	if hasAVX2 {
		return positionsAVX2(dst, words, &bitsOfByte)
	}
	return positionsPortably(dst, words)
}

func markLetters(text string) (letters, high uint64) {
	if hasAVX2 && inOnePage(text, 64) {
		return lettersAVX2(text)
	}
	return lettersPortably(text)
}

func markLeads(text string) (twoOrMore, threeOrMore uint64) {
	if hasAVX2 && inOnePage(text, 64) {
		return leadsAVX2(text)
	}
	return leadsPortably(text)
}

func lacks(s *CharSet, text string, leads uint64) uint64 {
	if hasAVX2 && inOnePage(text, 64+2) {
		return lacksBMI(s, text, leads)
	}
	return lacksPortably(s, text, leads)
}

func holds(text string, a, b, least byte) (hasA, hasB, hasOutlier bool) {
	if hasAVX2 && len(text) >= 32 {
		return holdsAVX2(text, a, b, least)
	}
	return holdsPortably(text, a, b, least)
}

func markSpecials(text string, most, a, b byte) uint64 {
	if hasAVX2 && inOnePage(text, 32) {
		return specialsAVX2(text, most, a, b)
	}
	return specialsPortably(text, most, a, b)
}

func markSpecialWords(words []uint64, text string, most, a, b byte) (ascii bool) {
	if hasAVX2 {
		return markSpecialsAVX2(words, text, most, a, b)
	}
	return markSpecialsPortably(words, text, most, a, b)
}

//go:noescape
func markSpecialsAVX2(words []uint64, text string, most, a, b byte) (ascii bool)

//go:noescape
func specialsAVX2(text string, most, a, b byte) (specials uint64)

//go:noescape
func lettersAVX2(text string) (letters, high uint64)

//go:noescape
func leadsAVX2(text string) (twoOrMore, threeOrMore uint64)

//go:noescape
func holdsAVX2(text string, a, b, least byte) (hasA, hasB, hasOutlier bool)

//go:noescape
func markAVX2(words []uint64, text string, low, span byte)

//go:noescape
func positionsAVX2(dst []uint32, words []uint64, bitsOfByte *[256][8]byte) (count int)

//go:noescape
func lacksBMI(s *CharSet, text string, leads uint64) (lacking uint64)
