package builtin

import (
	"math"
	"strings"

	"github.com/thresh/thresh/internal/codec/sortkey"
)

// lineOrder says how sort compares lines: by the first key, then by the second, and so on.
type lineOrder struct {
	keys      []sortKey
	separator string // one byte; empty for blanks
}

// sortKey is one -k: the text from start to end, both included, and how to compare it.
type sortKey struct {
	start, end          keyPosition
	kind                keyKind
	ignoreCase, reverse bool
}

// keyPosition is a byte of a line. Both numbers count from 1, and char may reach past the end of its field.
type keyPosition struct {
	field, char int
	skipBlanks  bool // char counts from after the blanks that the field starts with
}

// The field and the char of an end that -k leaves open.
const (
	toLineEnd  = math.MaxInt
	toFieldEnd = 0
)

// keyKind is what a key's text is read as. Its value is the letter that asks for it.
type keyKind rune

const (
	textKey   keyKind = 0
	numberKey keyKind = 'n'
	floatKey  keyKind = 'g'
	sizeKey   keyKind = 'h'
)

// isPlain reports whether lines compare as their own bytes do.
func (o lineOrder) isPlain() bool {
	return len(o.keys) == 1 && o.keys[0] == sortKey{start: keyPosition{field: 1, char: 1}, end: keyPosition{field: toLineEnd}}
}

// appendKey appends bytes that compare as the line does.
func (o lineOrder) appendKey(dst []byte, line string) []byte {
	for i := range o.keys {
		key := &o.keys[i]
		start, text := len(dst), o.keyText(line, key)
		switch {
		case key.kind == numberKey:
			dst = sortkey.AppendNumber(dst, text[skipBlanks(text, 0):])
		case key.kind == sizeKey:
			dst = sortkey.AppendSize(dst, text[skipBlanks(text, 0):], key.ignoreCase)
		case key.kind == floatKey:
			dst = sortkey.AppendFloat(dst, text)
		case key.ignoreCase:
			dst = sortkey.AppendUpper(dst, text)
		default:
			dst = sortkey.AppendText(dst, text)
		}
		if key.reverse {
			sortkey.Reverse(dst[start:])
		}
	}
	return dst
}

// keyText is the part of the line that the key covers. It is empty if the key ends before it starts.
func (o lineOrder) keyText(line string, key *sortKey) string {
	firstField := o.skipFields(line, 0, key.start.field-1)
	start := min(key.start.origin(line, firstField)+key.start.char-1, len(line))
	if key.end.field == toLineEnd {
		return line[start:]
	}

	var lastField, end int
	if key.end.field >= key.start.field {
		lastField = o.skipFields(line, firstField, key.end.field-key.start.field)
	} else {
		lastField = o.skipFields(line, 0, key.end.field-1)
	}
	if key.end.char == toFieldEnd {
		end = o.fieldEnd(line, lastField)
	} else {
		end = min(key.end.origin(line, lastField)+key.end.char, len(line))
	}
	return line[start:max(start, end)]
}

// origin is the offset that char counts from, given that of the position's field.
func (p keyPosition) origin(line string, fieldStart int) int {
	if p.skipBlanks {
		return skipBlanks(line, fieldStart)
	}
	return fieldStart
}

// skipFields is the offset of the field that comes count fields after the one at start.
func (o lineOrder) skipFields(line string, start, count int) int {
	for ; count > 0 && start < len(line); count-- {
		start = min(o.fieldEnd(line, start)+len(o.separator), len(line))
	}
	return start
}

// fieldEnd is where the field that starts at start ends. Without a separator, a field begins with its blanks.
func (o lineOrder) fieldEnd(line string, start int) int {
	if o.separator != "" {
		if i := strings.IndexByte(line[start:], o.separator[0]); i >= 0 {
			return start + i
		}
		return len(line)
	}
	end := skipBlanks(line, start)
	for end < len(line) && !isBlank(line[end]) {
		end++
	}
	return end
}

func skipBlanks(line string, start int) int {
	for start < len(line) && isBlank(line[start]) {
		start++
	}
	return start
}

func isBlank(char byte) bool { return char == ' ' || char == '\t' }
