//go:build !amd64 || purego

package vector

import "math/bits"

func markWords(words []uint64, text string, low, span byte) {
	markPortably(words, text, low, span)
}

func positions(dst []uint32, words []uint64) int { return positionsPortably(dst, words) }

func markLetters(text string) (letters, high uint64) { return lettersPortably(text) }

func markLeads(text string) (twoOrMore, threeOrMore uint64) { return leadsPortably(text) }

func markSpecials(text string, most, a, b byte) uint64 { return specialsPortably(text, most, a, b) }

func holds(text string, a, b, least byte) (hasA, hasB, hasOutlier bool) {
	return holdsPortably(text, a, b, least)
}

func decimals(dst []int64, cells []string, point byte) int {
	return decimalsPortably(dst, cells, point)
}

func markSpecialWords(words []uint64, text string, most, a, b byte) (ascii bool) {
	return markSpecialsPortably(words, text, most, a, b)
}

func lowest(word uint64) int { return bits.TrailingZeros64(word) }

func lacks(s *CharSet, text string, leads uint64) uint64 { return lacksPortably(s, text, leads) }

func minHash(minima, factors *[Minima]uint32, values []uint32) {
	minHashPortably(minima, factors, values)
}
