package printable

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"
	"unicode"
	"unicode/utf8"

	"pgregory.net/rapid"
)

func TestLine(t *testing.T) {
	for text, want := range map[string]string{
		`naïve "日本" \ <b> �`:             `naïve "日本" \ <b> �`,
		"a\x00\x1b]0;x\a\r\n":            `a\x00\x1b]0;x\a\r\n`,
		"\xc3 \u009b \u202etxt":          `\xc3 \u009b \u202etxt`,
		"می\u200cخواهم":                  "می\u200cخواهم",
		"👩\u200d💻 🏴\U000e0067\U000e007f": "👩\u200d💻 🏴\U000e0067\U000e007f",
		"\u200da\u200cb\xff\u200d":       `\u200da\u200cb\xff\u200d`,
	} {
		if got := Line(text); got != want {
			t.Errorf("Line(%q) = %s, want %s", text, got, want)
		}
	}
	rapid.Check(t, func(t *rapid.T) {
		got := Line(string(rapid.SliceOf(rapid.Byte()).Draw(t, "bytes")) + rapid.String().Draw(t, "text"))
		if !utf8.ValidString(got) || strings.ContainsFunc(got, unicode.IsControl) {
			t.Fatalf("not fit to show: %q", got)
		}
	})
}

func TestJSONKeepsValuesHoweverItIsWritten(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		want := rapid.String().Draw(t, "text") + "\x7f\u009b\u202e"
		encoded, _ := json.Marshal(want)
		var shown strings.Builder
		w := JSON(&shown)
		for piece := range slices.Chunk(encoded, rapid.IntRange(1, 5).Draw(t, "size")) {
			if _, err := w.Write(piece); err != nil {
				t.Fatal(err)
			}
		}
		var got string
		if err := json.Unmarshal([]byte(shown.String()), &got); err != nil || got != want || strings.ContainsAny(shown.String(), "\x7f\u009b\u202e") {
			t.Fatalf("%q reads as %q, %v", shown.String(), got, err)
		}
	})
}
