//go:build !amd64 || purego

package vector

func markWords(words []uint64, text string, low, span byte) bool {
	return markPortably(words, text, low, span)
}

func positions(dst []uint32, words []uint64) int { return positionsPortably(dst, words) }

func markLetters(text string) (uint64, bool) { return lettersPortably(text) }

func markSpecials(text string, most, a, b byte) uint64 { return specialsPortably(text, most, a, b) }
