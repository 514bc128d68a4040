package harness

import (
	"math/rand/v2"
	"slices"
	"strings"
)

// RandomText is lines of lower-case words, some of them far more common than others. A seed always gives the same text.
func RandomText(seed uint64, lines int) string {
	random := rand.New(rand.NewPCG(seed, 0))
	ranks := rand.NewZipf(random, 1.1, 1, 20_000)
	var text strings.Builder
	for range lines {
		for word := range 1 + random.IntN(12) {
			if word > 0 {
				text.WriteByte(' ')
			}
			for rank := ranks.Uint64()*7919 + 27; rank > 0; rank /= 26 {
				text.WriteByte(byte('a' + rank%26))
			}
		}
		text.WriteByte('\n')
	}
	return text.String()
}

// SortLines is what thresh sort should make of a text.
func SortLines(text string) string {
	lines := strings.Split(strings.TrimSuffix(text, "\n"), "\n")
	slices.Sort(lines)
	return strings.Join(lines, "\n") + "\n"
}
