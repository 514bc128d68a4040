// Package printable keeps users' text from commanding a terminal.
package printable

import (
	"strconv"
	"strings"
	"unicode/utf8"
)

// Line makes users' bytes fit to show. Bytes that are not UTF-8, and characters that would command a terminal or turn
// the text around, are spelled as in a Go string: \xff, \n, \u202e.
func Line(text string) string { return escape(text, "") }

// Lines is Line for text with a layout of its own, such as a stack.
func Lines(text string) string { return escape(strings.ReplaceAll(text, "\r\n", "\n"), "\n\t") }

func escape(text, keep string) string {
	var out strings.Builder
	out.Grow(len(text))
	for len(text) > 0 {
		r, n := utf8.DecodeRuneInString(text)
		char := text[:n]
		if invalid := r == utf8.RuneError && n == 1; invalid || !strconv.IsGraphic(r) && !strings.Contains(keep, char) {
			char = strings.Trim(strconv.Quote(char), `"`)
		}
		out.WriteString(char)
		text = text[n:]
	}
	return out.String()
}
