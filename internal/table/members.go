package table

import (
	"bytes"
	"encoding/binary"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"iter"
	"strings"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/thresh/thresh/internal/memory"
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
		_ = json.Compact(&compact, memory.AsBytes(value))
		return memory.AsString(compact.Bytes())
	case '"':
		if strings.IndexByte(value, '\\') >= 0 {
			return memory.AsString(appendRespelt(make([]byte, 0, len(value)), value[:len(value)-1]))
		}
		return value[:len(value)-1]
	}
	return value
}

// appendRespelt appends a cell with escapes, with those that stringCell would give it.
func appendRespelt(dst []byte, cell string) []byte {
	const width = len(`\u0000`)
	for out, rest := dst, cell; ; {
		at := strings.IndexByte(rest, '\\')
		if at < 0 {
			return append(out, rest...)
		}
		out, rest = append(out, rest[:at]...), rest[at:]
		if rest[1] != 'u' {
			out, rest = appendCellByte(out, "\"\\/\b\f\n\r\t"[strings.IndexByte(`"\/bfnrt`, rest[1])]), rest[2:]
			continue
		}
		char := escapedRune(rest)
		if rest = rest[width:]; utf16.IsSurrogate(char) {
			if char = utf16.DecodeRune(char, escapedRune(rest)); char == utf8.RuneError {
				return append(dst, cell...) // half a surrogate pair has no other spelling
			}
			rest = rest[width:]
		}
		if char < utf8.RuneSelf {
			out = appendCellByte(out, byte(char))
		} else {
			out = utf8.AppendRune(out, char)
		}
	}
}

// escapedRune is the value of the \u escape that text starts with, or zero if there is none.
func escapedRune(text string) rune {
	if !strings.HasPrefix(text, `\u`) {
		return 0
	}
	var value [2]byte
	_, _ = hex.Decode(value[:], memory.AsBytes(text[2:6])) // the string is valid
	return rune(binary.BigEndian.Uint16(value[:]))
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
		cell = appendCellByte(cell, c)
	}
	return string(cell)
}

func appendCellByte(cell []byte, c byte) []byte {
	if i := strings.IndexByte("\"\\\n\r\t", c); i >= 0 {
		return append(cell, '\\', `"\nrt`[i])
	} else if c < ' ' {
		return fmt.Appendf(cell, `\u%04x`, c)
	}
	return append(cell, c)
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
