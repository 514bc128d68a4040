// Package cell spells the values of JSON Lines and of Parquet as the cells of a table.
//
// A cell is a value's JSON in one spelling, so that equal values have equal cells. Null is the empty cell, and a string
// goes without its closing quote, so that strings sort as their contents do. A cell of CSV is not one of these: it is
// plain text, which says nothing of its type.
package cell

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"iter"
	"math/bits"
	"strings"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/thresh/thresh/internal/memory"
	"github.com/thresh/thresh/internal/vector"
)

// Member is one name and value of a JSON object.
type Member struct {
	Name  string // as a cell
	Value string // as written
}

// Members lists valid JSON members with commas between them, such as an object without its opening brace.
func Members(text string) iter.Seq[Member] {
	return func(yield func(Member) bool) {
		for {
			start := strings.IndexByte(text, '"')
			if start < 0 {
				return
			}
			end := stringEnd(text, start)
			name := Of(text[start:end])
			start = end + strings.IndexByte(text[end:], ':') + 1
			end = valueEnd(text, start)
			if !yield(Member{name, strings.TrimSpace(text[start:end])}) {
				return
			}
			text = text[end:]
		}
	}
}

// Elements lists the values of a valid JSON array, as they were written.
func Elements(array string) iter.Seq[string] {
	return func(yield func(string) bool) {
		for start := 1; start < len(array); {
			end := valueEnd(array, start)
			if value := strings.TrimSpace(array[start:end]); value == "" || !yield(value) {
				return
			}
			start = end + 1
		}
	}
}

// Field returns the value that a path such as "url" or "client.ip" leads to in a valid JSON value, as it was written, or
// "" if there is none. The path is spelt as in a cell. A name with a dot in it comes before a nested field.
func Field(value, path string) (found string) {
	if !strings.HasPrefix(value, "{") {
		return ""
	}
	var nested string
	for m := range Members(value) {
		if rest, ok := strings.CutPrefix(path, m.Name[1:]); ok && rest == "" {
			found = m.Value
		} else if ok && rest[0] == '.' {
			nested = cmp.Or(Field(m.Value, rest[1:]), nested)
		}
	}
	return cmp.Or(found, nested)
}

// FieldInAnyCase is Field, but if need be takes names in another letter case.
func FieldInAnyCase(value, path string) string {
	found := Field(value, path)
	if found != "" || !strings.HasPrefix(value, "{") {
		return found
	}
	first, rest, nested := strings.Cut(path, ".")
	for m := range Members(value) {
		if strings.EqualFold(m.Name[1:], path) {
			return m.Value
		} else if nested && strings.EqualFold(m.Name[1:], first) {
			found = cmp.Or(found, FieldInAnyCase(m.Value, rest))
		}
	}
	return found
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

// valueEnd is the position of the comma or bracket that follows the value at i, or the end of text.
func valueEnd(text string, i int) int {
	for depth := 0; i < len(text); i++ {
		switch c := text[i]; {
		case c == '"':
			i = stringEnd(text, i) - 1
		case c == '{' || c == '[':
			depth++
		case depth == 0 && (c == ',' || c == '}' || c == ']'):
			return i
		case c == '}' || c == ']':
			depth--
		}
	}
	return i
}

// Of is the cell of a valid JSON value.
func Of(value string) string {
	switch value[0] {
	case 'n':
		return ""
	case '{', '[':
		var compact bytes.Buffer
		_ = json.Compact(&compact, memory.AsBytes(value))
		return memory.AsString(compact.Bytes())
	case '"':
		if strings.IndexByte(value, '\\') >= 0 {
			return memory.AsString(AppendRespelt(make([]byte, 0, len(value)), value[:len(value)-1]))
		}
		return value[:len(value)-1]
	}
	return value
}

// OfCompact is Of for a value that has no white space outside its strings, such as one within a cell; or for none.
func OfCompact(value string) string {
	if value == "" || value[0] == '[' || value[0] == '{' {
		return value
	}
	return Of(value)
}

// AppendRespelt appends a cell with escapes, with those that OfText would give it.
func AppendRespelt(dst []byte, cell string) []byte {
	for out, rest := dst, cell; ; {
		at := strings.IndexByte(rest, '\\')
		if at < 0 {
			return append(out, rest...)
		}
		char, size := cutEscape(rest[at:])
		switch out, rest = append(out, rest[:at]...), rest[at+size:]; {
		case char < utf8.RuneSelf:
			out = appendCellByte(out, byte(char))
		case utf16.IsSurrogate(char):
			return append(dst, cell...) // half a surrogate pair has no other spelling
		default:
			out = utf8.AppendRune(out, char)
		}
	}
}

// cutEscape returns the value and the length of the escape, or the pair of them, that text starts with.
func cutEscape(text string) (char rune, size int) {
	const width = len(`\u0000`)
	if text[1] != 'u' {
		return rune("\"\\/\b\f\n\r\t"[strings.IndexByte(`"\/bfnrt`, text[1])]), 2
	}
	if char = escapedRune(text); utf16.IsSurrogate(char) {
		if whole := utf16.DecodeRune(char, escapedRune(text[width:])); whole != utf8.RuneError {
			return whole, 2 * width
		}
	}
	return char, width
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

// OfTexts is OfText for each.
func OfTexts(texts []string) []string {
	cells := make([]string, len(texts))
	for i, text := range texts {
		cells[i] = OfText(text)
	}
	return cells
}

// OfText is the cell of a string.
func OfText(text string) string { return string(AppendOfText(nil, text)) }

// AppendOfText appends the cell of a string.
func AppendOfText(dst []byte, text string) []byte {
	const window = 32
	for dst = append(dst, '"'); text != ""; {
		next := text[:min(len(text), window)]
		specials := vector.Specials(next, ' '-1, '"', '\\')
		if specials == 0 {
			dst, text = append(dst, next...), text[len(next):]
			continue
		}
		plain := bits.TrailingZeros64(specials)
		dst, text = appendCellByte(append(dst, next[:plain]...), next[plain]), text[plain+1:]
	}
	return dst
}

// Text is what a cell says: a string's contents, or else its JSON. It allocates only for a string with escapes.
func Text(cell string) string {
	if cell == "" || cell[0] != '"' {
		return cell
	}
	if cell = cell[1:]; strings.IndexByte(cell, '\\') < 0 {
		return cell
	}
	return memory.AsString(AppendUnescaped(make([]byte, 0, len(cell)), cell))
}

// AppendUnescaped appends the contents of a string, given its cell without the quote.
func AppendUnescaped(text []byte, rest string) []byte {
	for {
		at := strings.IndexByte(rest, '\\')
		if at < 0 {
			return append(text, rest...)
		}
		char, size := cutEscape(rest[at:])
		text, rest = utf8.AppendRune(append(text, rest[:at]...), char), rest[at+size:]
	}
}

func appendCellByte(cell []byte, c byte) []byte {
	if i := strings.IndexByte("\"\\\n\r\t", c); i >= 0 {
		return append(cell, '\\', `"\nrt`[i])
	} else if c < ' ' {
		return fmt.Appendf(cell, `\u%04x`, c)
	}
	return append(cell, c)
}

// AppendMember appends a member, given as cells, and a comma.
func AppendMember(dst []byte, name, value string) []byte {
	return append(AppendJSON(append(append(dst, name...), `":`...), value), ',')
}

// AppendJSON appends the value of a cell.
func AppendJSON(dst []byte, cell string) []byte {
	if dst = append(dst, cell...); cell == "" {
		return append(dst, "null"...)
	} else if cell[0] == '"' {
		return append(dst, '"')
	}
	return dst
}

// AppendTo appends m and a comma.
func (m Member) AppendTo(dst []byte) []byte {
	return append(append(append(append(dst, m.Name...), `":`...), m.Value...), ',')
}
