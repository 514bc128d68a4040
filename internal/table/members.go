package table

import (
	"bytes"
	"encoding/json"
	"fmt"
	"iter"
	"strings"
)

// A JSON value's cell is its text in one spelling, so that equal values have equal cells. Null is the empty cell, and a
// string goes without its closing quote, so that strings sort as their contents do.

// member is one name and value of a JSON object.
type member struct {
	name  string // as a cell
	value string // as written
}

// members lists valid JSON members with commas between them, such as an object without its opening brace.
func members(text string) iter.Seq[member] {
	return func(yield func(member) bool) {
		for {
			start := strings.IndexByte(text, '"')
			if start < 0 {
				return
			}
			end := stringEnd(text, start)
			name := cellOf(text[start:end])
			start = end + strings.IndexByte(text[end:], ':') + 1
			end = valueEnd(text, start)
			if !yield(member{name, strings.TrimSpace(text[start:end])}) {
				return
			}
			text = text[end:]
		}
	}
}

// stringEnd is the position after the string that opens at i.
func stringEnd(text string, i int) int {
	for i++; text[i] != '"'; i++ {
		if text[i] == '\\' {
			i++
		}
	}
	return i + 1
}

// valueEnd is the position of the comma or brace that follows the value at i, or the end of text.
func valueEnd(text string, i int) int {
	for depth := 0; i < len(text); i++ {
		switch c := text[i]; {
		case c == '"':
			i = stringEnd(text, i) - 1
		case c == '{' || c == '[':
			depth++
		case depth == 0 && (c == ',' || c == '}'):
			return i
		case c == '}' || c == ']':
			depth--
		}
	}
	return i
}

// cellOf is the cell of a valid JSON value.
func cellOf(value string) string {
	switch value[0] {
	case 'n':
		return ""
	case '{', '[':
		var compact bytes.Buffer
		_ = json.Compact(&compact, []byte(value))
		return compact.String()
	case '"':
		if strings.IndexByte(value, '\\') >= 0 {
			var text string
			_ = json.Unmarshal([]byte(value), &text)
			// Half a surrogate pair is decoded as U+FFFD, and has no other spelling.
			if strings.Count(text, "\uFFFD") == strings.Count(value, "\uFFFD")+strings.Count(strings.ToLower(value), `\ufffd`) {
				return stringCell(text)
			}
		}
		return value[:len(value)-1]
	}
	return value
}

func stringCells(texts []string) []string {
	cells := make([]string, len(texts))
	for i, text := range texts {
		cells[i] = stringCell(text)
	}
	return cells
}

func stringCell(text string) string {
	cell := []byte{'"'}
	for _, c := range []byte(text) {
		if i := strings.IndexByte("\"\\\n\r\t", c); i >= 0 {
			cell = append(cell, '\\', `"\nrt`[i])
		} else if c < ' ' {
			cell = fmt.Appendf(cell, `\u%04x`, c)
		} else {
			cell = append(cell, c)
		}
	}
	return string(cell)
}

// appendMember appends a member, given as cells, and a comma.
func appendMember(dst []byte, name, value string) []byte {
	dst = append(append(append(dst, name...), `":`...), value...)
	if value == "" {
		dst = append(dst, "null"...)
	} else if value[0] == '"' {
		dst = append(dst, '"')
	}
	return append(dst, ',')
}

// appendTo appends m and a comma.
func (m member) appendTo(dst []byte) []byte {
	return append(append(append(append(dst, m.name...), `":`...), m.value...), ',')
}
