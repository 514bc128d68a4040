package printable

import (
	"fmt"
	"io"
	"unicode"
	"unicode/utf8"
)

// JSON returns a writer that passes JSON on to w with the same values. It spells out the control characters that
// encoding/json leaves as they are.
func JSON(w io.Writer) io.Writer { return &jsonWriter{to: w} }

type jsonWriter struct {
	to   io.Writer
	rest []byte // the start of a character that the last write cut
}

func (j *jsonWriter) Write(p []byte) (int, error) {
	var out []byte
	for j.rest = append(j.rest, p...); utf8.FullRune(j.rest); {
		r, size := utf8.DecodeRune(j.rest)
		if r > '~' && unicode.In(r, unicode.Cc, unicode.Bidi_Control) {
			out = fmt.Appendf(out, `\u%04x`, r)
		} else {
			out = append(out, j.rest[:size]...)
		}
		j.rest = j.rest[size:]
	}
	_, err := j.to.Write(out)
	return len(p), err
}
