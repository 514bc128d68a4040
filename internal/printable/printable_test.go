package printable

import (
	"strings"
	"testing"
	"unicode"
	"unicode/utf8"

	"pgregory.net/rapid"
)

func TestLine(t *testing.T) {
	for text, want := range map[string]string{
		`naïve "日本" \ <b> �`:    `naïve "日本" \ <b> �`,
		"a\x00\x1b]0;x\a\r\n":   `a\x00\x1b]0;x\a\r\n`,
		"\xc3 \u009b \u202etxt": `\xc3 \u009b \u202etxt`,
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
