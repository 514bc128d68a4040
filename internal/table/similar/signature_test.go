package similar

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/cases"
	"golang.org/x/text/unicode/norm"
)

func naiveWords(text string) []string {
	var spaced strings.Builder
	for text = norm.NFC.String(text); text != ""; {
		char, width := utf8.DecodeRuneInString(text)
		switch {
		case width == 1 && char == utf8.RuneError:
			spaced.WriteByte(text[0])
		case !unicode.In(char, unicode.L, unicode.M, unicode.N) || unicode.Is(unicode.Variation_Selector, char):
			spaced.WriteByte(' ')
		case unicode.In(char, unspaced...):
			spaced.WriteString(" " + string(char) + " ")
		default:
			spaced.WriteString(cases.Fold().String(string(char)))
		}
		text = text[width:]
	}
	return strings.FieldsFunc(spaced.String(), func(char rune) bool { return char == ' ' })
}

// naiveMinima hashes each run of words afresh.
func naiveMinima(words []string, ngram int) (least [minima]uint32) {
	for i := range least {
		least[i] = math.MaxUint32
	}
	for start := 0; start+ngram <= len(words); start++ {
		var run uint64
		for _, word := range words[start : start+ngram] {
			hash := make([]uint64, 1)
			hashWords(hash, append([]byte(word), make([]byte, shortWord)...), []uint32{0, uint32(len(word))})
			run = run*runFactor + hash[0]
		}
		for i := range least {
			least[i] = min(least[i], factors[i]*(uint32(run>>32)|1))
		}
	}
	return least
}

func checkSignature(t *testing.T, s *signer, text string) {
	s.sign(text)
	words := naiveWords(text)
	if s.words != len(words) || s.minima != naiveMinima(words, s.ngram) {
		t.Fatalf("%.200q has %d words, and its signature counts %d or has other minima", text, len(words), s.words)
	}
	if want := strings.Join(append(words, ""), "\x00"); len(words) < s.ngram && string(s.start) != want {
		t.Fatalf("%.200q has the words %.200q, want %.200q", text, s.start, want)
	}
}

func TestSignatureMatchesANaiveOne(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	pieces := []string{" ", " ", "\n", "\x00", "the", "Quick", "2024", "’", "É", "e\u0301", "ß", "ΐ", "東京", "กิน", "🙂\ufe0f", "\xe9", "𐐀", "𠀀", strings.Repeat("long", 5)}
	for _, ngram := range []int{1, 2, 5, 13} {
		s := newSigner(ngram)
		for range 60 {
			var text strings.Builder
			some := pieces[:4+random.IntN(len(pieces)-3)]
			for range random.IntN([]int{8, 100, 7000}[random.IntN(3)]) {
				text.WriteString(some[random.IntN(len(some))])
			}
			if random.IntN(10) == 0 {
				text.WriteString(strings.Repeat("x", 3*blockSize) + " end")
			}
			checkSignature(t, s, text.String())
		}
	}
}

func FuzzSignature(f *testing.F) {
	f.Add("One two, three é e\u0301 東京 \xff 6", uint8(2), uint16(0))
	f.Add("ΐΐΐΐΐΐΐΐΐΐΐΐΐΐΐΐΐ", uint8(5), uint16(blockSize-3))
	f.Fuzz(func(t *testing.T, text string, ngram uint8, spaces uint16) {
		checkSignature(t, newSigner(1+int(ngram%8)), strings.Repeat(" ", int(spaces))+text)
	})
}

func TestEveryCharacterFoldsWithinItsRoom(t *testing.T) {
	for char := range rune(len(foldings)) {
		if size := len(cases.Fold().String(string(char))); size > mostFolded || newFolding(char).size() > 3*len(string(char)) {
			t.Fatalf("%U folds to %d bytes", char, size)
		}
	}
}

func TestBandsFollowFromTheThreshold(t *testing.T) {
	for threshold, want := range map[float64][2]int{0.8: {8, 79}, 1: {112, 112}, 0.5: {3, 43}, 0.2: {1, 12}} {
		if m := (Method{Threshold: threshold}); [2]int{m.bandSize(), m.leastAgreeing()} != want {
			t.Errorf("%v gives bands of %d, and %d that must agree", threshold, m.bandSize(), m.leastAgreeing())
		}
	}
}

// The hash functions are only products, so this holds them to what independent ones would do.
func TestPairsAreFoundAsOftenAsTheirSimilaritySays(t *testing.T) {
	const pairs, union = 4000, 100
	m := Method{Threshold: 0.8, Ngram: 1}
	a, b := &sketcher{signer: newSigner(1), bandSize: m.bandSize()}, &sketcher{signer: newSigner(1), bandSize: m.bandSize()}
	for shared, want := range map[int][2]float64{90: {0.998, 1}, 80: {0.90, 0.94}, 50: {0, 0.001}} {
		found := 0
		for pair := range pairs {
			words := make([]string, union)
			for i := range words {
				words[i] = fmt.Sprint(pair*union + i)
			}
			own := (union - shared) / 2
			x, y := a.of(Document{Value: strings.Join(words[own:], " ")}), b.of(Document{Value: strings.Join(words[:union-own], " ")})
			if slices.ContainsFunc(x.Bands, func(band uint64) bool { return slices.Contains(y.Bands, band) }) && alike(x.Check, y.Check, m.leastAgreeing()) {
				found++
			}
		}
		if share := float64(found) / pairs; share < want[0] || share > want[1] {
			t.Errorf("pairs of similarity 0.%d are found in a share of %v, want %v", shared, share, want)
		}
	}
}
