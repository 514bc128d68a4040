package needle

import (
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

// few draws from few bytes, so that near misses are common. Some differ only in the case bit, and are not letters.
func few(t *rapid.T, label string, least, most int) string {
	return string(rapid.SliceOfN(rapid.SampledFrom([]byte("aAbB@`")), least, most).Draw(t, label))
}

func TestFindsWhatContainsDoes(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		text := few(t, "text", 1, 20)
		line := few(t, "before", 0, 60) + rapid.SampledFrom([]string{"", text, strings.ToUpper(text), text[1:]}).Draw(t, "planted") + few(t, "after", 0, 40)
		exact, folded := New(text, false), New(text, true)
		for start := range len(line) + 1 {
			for _, line := range []string{line[start:], line[:start]} {
				if got := exact.In(line); got != strings.Contains(line, text) {
					t.Fatalf("%q in %q: %v", text, line, got)
				}
				if got := folded.In(line); got != strings.Contains(strings.ToLower(line), strings.ToLower(text)) {
					t.Fatalf("%q in %q, ignoring case: %v", text, line, got)
				}
				if got, want := folded.index(line), folded.indexPlain(line); got != want {
					t.Fatalf("the probe of %q is at %d in %q, not %d", text, want, line, got)
				}
			}
		}
	})
}

func TestSetOffersEveryPlace(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		texts := make([]string, rapid.IntRange(1, 40).Draw(t, "count"))
		for i := range texts {
			texts[i] = few(t, "text", 1, 5)
		}
		line := few(t, "before", 0, 20) + texts[0] + few(t, "after", 0, 20)
		var got, want [][2]int
		for start := range len(line) {
			for end := start; end <= len(line); end++ {
				if slices.Contains(texts, line[start:end]) {
					want = append(want, [2]int{start, end})
				}
			}
		}
		found := NewSet(texts).In(line, func(_ string, start, end int) bool {
			got = append(got, [2]int{start, end})
			return false
		})
		if found || !slices.Equal(got, want) {
			t.Fatalf("%q in %q: %v at %v, want %v", texts, line, found, got, want)
		}
	})
}
