package builtin_test

import (
	"cmp"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"unicode"

	"golang.org/x/text/unicode/norm"

	"github.com/thresh/thresh/internal/driver"
)

var (
	// The neighbours of the letters in ASCII are here, and words that are longer than a machine word or a cache line.
	asciiPieces = []string{
		" ", " ", " ", " ", "a", "z", "A", "Z", "e", "the", "The", "@", "[", "`", "{", "0", "_", "'", "\t", "\x00", "\x7f", "<", "=",
		"abcdefgh", strings.Repeat("w", 63), strings.Repeat(" ", 61),
	}
	unicodePieces = []string{
		"\u00e9", "\u00c9", "\u0301", "\u0323", "\u0307", // composed, and marks that compose or change places
		"\u0338",                     // makes a symbol of "<" or "=", and so leaves the word
		"\u2adc",                     // a symbol that normalises to a symbol and a mark
		"\u212b", "\u212a", "\u0130", // become other letters when normalised or lowered
		"\u1100", "\u1161", "\u11a8", "\uac00", // Hangul, which composes without marks
		"\u0915", "\u093f", "\u0958", "\u03a3", "\u00df", "\u6f22", "\u2014", "\u00a0", "\ufffd",
		"\U00010400", "\U00010020", "\U0001f600", "\U0002f800", // beyond the basic plane
	}
	// Normalising leaves these alone. Some share their first two bytes with characters of another class.
	stablePieces = []string{
		"\u00e9", "\u00d7", "\u0434", "\u3041", "\u3040", "\u3002", "\u3005", "\u2014", "\uac00", strings.Repeat("\u6f22", 21), strings.Repeat("\u0434", 31),
	}
	invalidPieces = []string{"\xff", "\xc3", "\xe2\x82", "\x80", "\xed\xa0\x80", "\xc1\x81", "\xe0\x81\x81", "\xf0\x90\x90", "\xe6\xbc"}
)

func randomProse(random *rand.Rand) string {
	pieces := slices.Repeat(asciiPieces, pick(random, 1, 20))
	pieces = append(pieces, pick(random, nil, unicodePieces, slices.Concat(unicodePieces, invalidPieces))...)
	pieces = append(pieces, slices.Repeat(stablePieces, pick(random, 0, 2, 50))...)
	return "\n" + randomLines(random, pick(random, 1, 300), pick(random, 3, 60), pieces)
}

func naiveWords(text string) []string {
	text = norm.NFC.String(strings.ToValidUTF8(text, " "))
	return strings.FieldsFunc(text, func(char rune) bool { return !unicode.IsLetter(char) && !unicode.IsMark(char) })
}

func naiveWordcount(text string, top int) string {
	counts := map[string]int{}
	for _, word := range naiveWords(text) {
		counts[word]++
	}
	words := slices.Sorted(maps.Keys(counts))
	if top > 0 {
		slices.SortStableFunc(words, func(a, b string) int { return cmp.Compare(counts[b], counts[a]) })
		words = words[:min(top, len(words))]
	}
	var result strings.Builder
	for _, word := range words {
		fmt.Fprintf(&result, "%s\t%d\n", word, counts[word])
	}
	return result.String()
}

func TestWordcountMatchesNaiveCount(t *testing.T) {
	forSeeds(t, func(t *testing.T, random *rand.Rand) {
		first, second := randomProse(random), randomProse(random)
		args := append([]string{"wordcount"}, writeInputs(t, first, second)...)
		wantOutput(t, naiveWordcount(first+second, 0), randomSettings(random), args...)
		wantOutput(t, naiveWordcount(strings.ToLower(first+second), 0), randomSettings(random), append(args, "--lower")...)
		top := pick(random, 1, 10, 100_000)
		wantOutput(t, naiveWordcount(first+second, top), randomSettings(random), append(args, fmt.Sprint("--top=", top))...)
	})
}

func TestWordcountFindsAnEdgeAtEveryOffset(t *testing.T) {
	var text strings.Builder
	for offset := range 200 {
		for _, filler := range []string{"x", " ", "ab ", "\u0434", "\u6f22", "\u3002", "\u6f22\u2014"} {
			for _, tail := range []string{"", "y", " y", "e\u0301y", "=\u0338y", "\u00e9", "\xffy", "\xe6\xbc", "\x80", "\u3002y", "\u2190\u0338", "\uac00\u11a8", "\U00010400y"} {
				text.WriteString(strings.Repeat("x", offset%len(filler)) + strings.Repeat(filler, offset/len(filler)) + tail + "\n")
			}
		}
	}
	wantOutput(t, naiveWordcount(text.String(), 0), driver.Config{}, "wordcount", writeInputs(t, text.String())[0])
}

func TestWhatAWordIs(t *testing.T) {
	for text, want := range map[string]string{
		"":                               "",
		"it's 4x4_b":                     "b\t1\nit\t1\ns\t1\nx\t1\n",
		"The the":                        "The\t1\nthe\t1\n",
		"caf\u00e9 cafe\u0301":           "caf\u00e9\t2\n",
		"\u0939\u093f\u0902\u0926\u0940": "\u0939\u093f\u0902\u0926\u0940\t1\n",
		"caf\xe9s":                       "caf\t1\ns\t1\n",
	} {
		wantOutput(t, want, driver.Config{}, "wordcount", writeInputs(t, text)[0])
	}
}

func TestInvalidUTF8DrawsOneWarningAFile(t *testing.T) {
	inputs := writeInputs(t, "caf\xe9\n\xff\n", "caf\u00e9 e\u0301 \ufffd\n", strings.Repeat("word ", 40)+"\xc3")
	for _, command := range [][]string{{"wordcount"}, {"wordcount", "--lower"}, {"index"}} {
		_, log, err := runCommand(t, driver.Config{}, append(command, inputs...)...)
		if err != nil || !strings.Contains(log, "--encoding") {
			t.Fatalf("%s: error %v, and log:\n%s", command, err, log)
		}
		for i, want := range []int{1, 0, 1} {
			if got := strings.Count(log, inputs[i]); got != want {
				t.Errorf("%s: %d warnings of %s, want %d:\n%s", command, got, inputs[i], want, log)
			}
		}
	}
}

func TestIndexMatchesNaiveIndex(t *testing.T) {
	forSeeds(t, func(t *testing.T, random *rand.Rand) {
		texts := []string{randomProse(random), "", randomProse(random), randomProse(random)}
		inputs := writeInputs(t, texts...)
		files := map[string][]string{}
		for i, text := range texts {
			for _, word := range naiveWords(text) {
				files[word] = append(files[word], inputs[i])
			}
		}
		var want strings.Builder
		for _, word := range slices.Sorted(maps.Keys(files)) {
			names := slices.Compact(slices.Sorted(slices.Values(files[word])))
			fmt.Fprintf(&want, "%s\t%d\t%s\n", word, len(names), strings.Join(names, "\t"))
		}
		wantOutput(t, want.String(), randomSettings(random), append([]string{"index"}, inputs...)...)
	})
}
