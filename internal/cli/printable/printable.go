// Package printable keeps users' text from commanding a terminal.
package printable

import (
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

// Line makes users' bytes fit to show. Bytes that are not UTF-8, and characters that would command a terminal or turn
// the text around, are spelled as in a Go string: \xff, \n, \u202e.
func Line(text string) string { return escape(text, "") }

// Lines is Line for text with a layout of its own, such as a stack.
func Lines(text string) string { return escape(strings.ReplaceAll(text, "\r\n", "\n"), "\n\t") }

// Quote is Line in quotes, for a text whose ends must show.
func Quote(text string) string { return `"` + Line(quoting.Replace(text)) + `"` }

var quoting = strings.NewReplacer(`\`, `\\`, `"`, `\"`)

func escape(text, keep string) string {
	var out strings.Builder
	out.Grow(len(text))
	afterASCII := true // or after what has been spelled in ASCII
	for len(text) > 0 {
		r, n := utf8.DecodeRuneInString(text)
		char := text[:n]
		fit := strconv.IsGraphic(r) || strings.Contains(keep, char) || isJoiner(r) && !afterASCII
		if invalid := r == utf8.RuneError && n == 1; invalid || !fit {
			char = strings.Trim(strconv.Quote(char), `"`)
		}
		out.WriteString(char)
		text, afterASCII = text[n:], char[0] < utf8.RuneSelf
	}
	return out.String()
}

// isJoiner reports whether r is invisible, but shapes what stands before it, as in a Persian word, the emoji of a family
// or the flag of Scotland. After ASCII it shapes nothing, and would only make two texts look the same.
func isJoiner(r rune) bool {
	const firstTag, lastTag = 0xE0020, 0xE007F
	return unicode.Is(unicode.Join_Control, r) || firstTag <= r && r <= lastTag
}
