package format

import (
	"cmp"
	"errors"
	"strings"
	"unicode/utf8"

	"github.com/thresh/thresh/internal/vector"
)

const (
	// maxJSONDepth is where encoding/json stops too.
	maxJSONDepth = 10_000
	// invalid stands in for a position, once the text has turned out not to be JSON.
	invalid = -1
)

// JSONScanner validates a line of JSON and picks out its members, in one pass. It accepts what encoding/json does, and
// also the bare NaN, Infinity and -Infinity that Python writes.
//
// Most of a line is strings. It crosses each in one step, by a bitmap of the bytes that a string cannot just hold.
type JSONScanner struct {
	text  string // of many lines
	utf8  bool   // all of it is
	stops vector.Bitmap
	spare vector.Bitmap

	line  string // text, up to the end of the current line
	start int    // of that line

	escaped, nonFinite bool // such a thing has been met since these were cleared
}

// Member is one name and value of a JSON object, as they were written.
type Member struct {
	Name, Value string
	// Escaped says that either has an escape, and NonFinite that the value has a bare NaN or Infinity, at any depth.
	Escaped, NonFinite bool
}

func (s *JSONScanner) setText(text string) {
	s.text, s.utf8 = text, !s.spare.Mark(text, utf8.RuneSelf, 0xff) || utf8.ValidString(text)
	s.stops.Mark(text, '"', '"')
	for _, stops := range [][2]byte{{'\\', '\\'}, {0, ' ' - 1}} {
		if s.spare.Mark(text, stops[0], stops[1]) {
			for i, word := range s.spare {
				s.stops[i] |= word
			}
		}
	}
	s.stops[len(text)/64] |= 1 << (len(text) % 64)
}

// setLine chooses a part of the text, which has no white space around it.
func (s *JSONScanner) setLine(start, end int) { s.line, s.start = s.text[:end], start }

// Line is the current line.
func (s *JSONScanner) Line() string { return s.line[s.start:] }

// Members calls visit on each member of the current line, and then reports why that is not a JSON object, if it is not.
func (s *JSONScanner) Members(visit func(Member)) error {
	if (s.utf8 || utf8.ValidString(s.Line())) && s.at(s.start) == '{' && s.object(s.start, 1, visit) == len(s.line) {
		return nil
	}
	return cmp.Or(CheckObject(s.Line()), errors.New("the line is not JSON"))
}

// at is the byte at i, or zero if there is none.
func (s *JSONScanner) at(i int) byte {
	if uint(i) < uint(len(s.line)) {
		return s.line[i]
	}
	return 0
}

// token skips white space, and returns the next byte with its position.
func (s *JSONScanner) token(i int) (byte, int) {
	for ; uint(i) < uint(len(s.line)); i++ {
		if c := s.line[i]; c > ' ' || c != ' ' && c != '\t' && c != '\n' && c != '\r' {
			return c, i
		}
	}
	return 0, invalid
}

// The methods below are given the position of something's first byte, and return the position after it.

func (s *JSONScanner) object(i, depth int, visit func(Member)) int {
	c, i := s.token(i + 1)
	if c == '}' {
		return i + 1
	}
	for c == '"' {
		if visit != nil {
			s.escaped, s.nonFinite = false, false
		}
		name, nameEnd := i, s.stops.Next(i+1)+1
		if s.at(nameEnd-1) != '"' {
			nameEnd = s.string(i)
		}
		if c, i = s.token(nameEnd); c != ':' {
			break
		}
		var value int
		c, value = s.token(i + 1)
		if c != '"' {
			i = s.value(c, value, depth)
		} else if i = s.stops.Next(value+1) + 1; s.at(i-1) != '"' {
			i = s.string(value)
		}
		if visit != nil && i != invalid {
			visit(Member{s.line[name:nameEnd], s.line[value:i], s.escaped, s.nonFinite})
		}
		if c, i = s.token(i); c == '}' {
			return i + 1
		} else if c != ',' {
			break
		}
		c, i = s.token(i + 1)
	}
	return invalid
}

func (s *JSONScanner) array(i, depth int) int {
	c, i := s.token(i + 1)
	if c == ']' {
		return i + 1
	}
	for {
		if c, i = s.token(s.value(c, i, depth)); c == ']' {
			return i + 1
		} else if c != ',' {
			return invalid
		}
		c, i = s.token(i + 1)
	}
}

// value is also given the first byte, and how many objects and arrays are around it.
func (s *JSONScanner) value(first byte, i, depth int) int {
	switch {
	case first-'0' <= 9:
		return s.number(i)
	case first == '"':
		return s.string(i)
	case first == '{' && depth < maxJSONDepth:
		return s.object(i, depth+1, nil)
	case first == '[' && depth < maxJSONDepth:
		return s.array(i, depth+1)
	case first == '-' && s.at(i+1)-'0' <= 9:
		return s.number(i + 1)
	}
	word := jsonWords[first]
	if word == "" || !strings.HasPrefix(s.line[i:], word) {
		return invalid
	}
	s.nonFinite = s.nonFinite || first < 'a'
	return i + len(word)
}

// jsonWords is the values that are words, by their first byte.
var jsonWords = [256]string{'t': "true", 'f': "false", 'n': "null", 'N': "NaN", 'I': "Infinity", '-': "-Infinity"}

func (s *JSONScanner) string(i int) int {
	for i++; ; s.escaped = true {
		i = s.stops.Next(i)
		switch c, next := s.at(i), s.at(i+1); {
		case c == '"':
			return i + 1
		case c == '\\' && shortEscapes[next]:
			i += len(`\n`)
		case c == '\\' && next == 'u' && isHex(s.at(i+2)) && isHex(s.at(i+3)) && isHex(s.at(i+4)) && isHex(s.at(i+5)):
			i += len(`\u0000`)
		default:
			return invalid
		}
	}
}

var shortEscapes = [256]bool{'"': true, '\\': true, '/': true, 'b': true, 'f': true, 'n': true, 'r': true, 't': true}

func isHex(c byte) bool { return c-'0' <= 9 || c|0x20-'a' <= 'f'-'a' }

// number is given the position of its first digit.
func (s *JSONScanner) number(i int) int {
	if s.at(i) == '0' {
		i++
	} else {
		i = s.digits(i)
	}
	if s.at(i) == '.' {
		i = s.digits(i + 1)
	}
	if s.at(i)|0x20 == 'e' {
		if sign := s.at(i + 1); sign == '+' || sign == '-' {
			i++
		}
		i = s.digits(i + 1)
	}
	return i
}

// digits wants at least one.
func (s *JSONScanner) digits(from int) int {
	i := from
	for s.at(i)-'0' <= 9 {
		i++
	}
	if i == from {
		return invalid
	}
	return i
}
