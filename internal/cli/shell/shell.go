// Package shell writes commands for people to paste into a POSIX shell.
package shell

import (
	"fmt"
	"regexp"
	"strings"
	"unicode/utf8"

	"github.com/thresh/thresh/internal/cli/printable"
)

var (
	plain    = regexp.MustCompile(`^[\w@%+=:,./-]+$`)
	flagName = regexp.MustCompile(`^--[\w-]+=`)
)

// Join returns a command line that a shell splits into exactly the given words.
func Join(words []string) string {
	quoted := make([]string, len(words))
	for i, word := range words {
		if quoted[i] = word; !plain.MatchString(word) {
			name := flagName.FindString(word)
			quoted[i] = name + quote(word[len(name):])
		}
	}
	return strings.Join(quoted, " ")
}

// quote has printf make what cannot be shown, so that the word survives being printed and pasted.
func quote(word string) string {
	var out strings.Builder
	for word != "" {
		_, size := utf8.DecodeRuneInString(word)
		switch char := word[:size]; {
		case char == "'":
			out.WriteString(`'\''`)
		case printable.Lines(char) == char:
			out.WriteString(char)
		default:
			for _, b := range []byte(char) {
				fmt.Fprintf(&out, `'"$(printf '\%03o')"'`, b)
			}
		}
		word = word[size:]
	}
	return "'" + out.String() + "'"
}
