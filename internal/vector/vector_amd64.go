//go:build !purego

package vector

import "golang.org/x/sys/cpu"

var hasAVX2 = cpu.X86.HasAVX2 && cpu.X86.HasBMI1 && cpu.X86.HasBMI2 && cpu.X86.HasPOPCNT

func markWords(words []uint64, text string, low, span byte) bool {
	if hasAVX2 {
		return markAVX2(words, text, low, span)
	}
	return markPortably(words, text, low, span)
}

func positions(dst []uint32, words []uint64) int {
	if hasAVX2 {
		return positionsBMI(dst, words)
	}
	return positionsPortably(dst, words)
}

func markLetters(text string) (uint64, bool) {
	if hasAVX2 && inOnePage(text, 64) {
		return lettersAVX2(text)
	}
	return lettersPortably(text)
}

func markSpecials(text string, most, a, b byte) uint64 {
	if hasAVX2 && inOnePage(text, 32) {
		return specialsAVX2(text, most, a, b)
	}
	return specialsPortably(text, most, a, b)
}

//go:noescape
func specialsAVX2(text string, most, a, b byte) (specials uint64)

//go:noescape
func lettersAVX2(text string) (letters uint64, ascii bool)

//go:noescape
func markAVX2(words []uint64, text string, low, span byte) (found bool)

//go:noescape
func positionsBMI(dst []uint32, words []uint64) (count int)
