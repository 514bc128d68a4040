package format

import (
	"cmp"
	"encoding/binary"
	"errors"
	"math/bits"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/thresh/thresh/internal/memory"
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
	stops stopBits
	marks vector.Bitmap

	line  string // text, up to the end of the current line
	start int    // of that line

	escaped, nonFinite bool // such a thing has been met since these were cleared

	wanted []Wanted
	// names is a rough filter of those that are wanted: by their length, a bit for their last byte.
	names   [64]uint64
	members []Member // of the current line, until they are handed over
	visit   func([]Member)

	layout  layout
	misfits int // lines that have not had it
}

// stopBits has a bit for each quote, backslash and control character, and one for the end of the text.
type stopBits []byte

// next is the position of the first stop from i on, which must not be past the end.
// It reads the bits from any byte, so that it seldom has to loop.
func (b stopBits) next(i int) int {
	for ; ; i += 56 {
		if ahead := vector.Load(memory.AsString(b), i>>3) >> (i & 7); ahead != 0 {
			return i + bits.TrailingZeros64(ahead)
		}
	}
}

// Wanted is a member of an object or, if there is a path, a value within that member.
type Wanted struct {
	Name string
	Path string // as cell.Field takes it
}

// NewJSONScanner returns a scanner that gives visit the wanted members, a few at a time, and perhaps others. If none is
// named, it is given all.
func NewJSONScanner(wanted []Wanted, visit func([]Member)) *JSONScanner {
	s := &JSONScanner{wanted: wanted, visit: visit, members: make([]Member, 0, maxSteps)}
	for i := 0; i < len(s.names) && wanted == nil; i++ {
		s.names[i] = ^uint64(0)
	}
	for _, w := range wanted {
		s.names[(len(w.Name)+2)%64] |= 1 << ((`"` + w.Name)[len(w.Name)] % 64)
	}
	return s
}

// Member is one name and value of a JSON object, as they were written.
type Member struct {
	Name, Value string
	// NameEscaped says that the name has an escape, and Escaped that either has.
	NameEscaped, Escaped bool
	// NonFinite says that the value has a bare NaN or Infinity, at any depth.
	NonFinite bool
	// Known, if it is not zero, says that this is the value of wanted[Known-1], and of no other. It then stands in for any
	// member that it lies within, and Escaped may be set without cause.
	Known int
}

func (s *JSONScanner) setText(text string) {
	s.text, s.utf8 = text, s.marks.MarkSpecials(text, ' '-1, '"', '\\') || utf8.ValidString(text)
	size := 8 * (len(s.marks) + 1) // with a word to spare for next
	s.stops = slices.Grow(s.stops[:0], size)[:size]
	for i, word := range s.marks {
		binary.LittleEndian.PutUint64(s.stops[8*i:], word)
	}
	s.stops[len(text)/8] |= 1 << (len(text) % 8)
}

// forget lets go of a long text.
func (s *JSONScanner) forget() {
	clear(s.members[:cap(s.members)])
	*s = JSONScanner{wanted: s.wanted, names: s.names, members: s.members, visit: s.visit}
}

// setLine chooses a part of the text, which has no white space around it.
func (s *JSONScanner) setLine(start, end int) { s.line, s.start = s.text[:end], start }

// Line is the current line.
func (s *JSONScanner) Line() string { return s.line[s.start:] }

// Scan visits the members of the current line, and then reports why that is not a JSON object, if it is not.
func (s *JSONScanner) Scan() error {
	if (s.utf8 || utf8.ValidString(s.Line())) && s.isObject() {
		s.visit(s.members)
		return nil
	}
	return cmp.Or(CheckObject(s.Line()), errors.New("the line is not JSON"))
}

func (s *JSONScanner) isObject() bool {
	if s.members = s.members[:0]; s.fitsLayout() {
		return true
	}
	s.members, s.escaped, s.nonFinite = s.members[:0], false, false
	if s.at(s.start) != '{' || s.object(s.start, 1) != len(s.line) {
		return false
	}
	if s.misfits++; s.misfits%learnEvery == 1 {
		s.learnLayout()
	}
	return true
}

// mayBeWanted is given a name in its quotes.
func (s *JSONScanner) mayBeWanted(name string) bool {
	return s.names[len(name)&63]>>(name[len(name)-2]&63)&1 != 0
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

// object has a short cut at each step for what nearly always comes: no white space, and a string without escapes.
func (s *JSONScanner) object(i, depth int) int {
	line, stops := s.line, s.stops
	c, i := s.token(i + 1)
	if c == '}' {
		return i + 1
	}
	for c == '"' {
		name, nameEnd, nameEscaped := i, stops.next(i+1)+1, false
		value := nameEnd + 1
		if value < len(line) && line[nameEnd-1:value] == `":` && line[value] > ' ' {
			c = line[value]
		} else if nameEnd, nameEscaped, c, value = s.nameAndColon(name); value == invalid {
			break
		}

		if c != '"' {
			i = s.value(c, value, depth)
		} else if i = stops.next(value+1) + 1; i > len(line) || line[i-1] != '"' {
			i = s.string(value)
		}
		if uint(i) >= uint(len(line)) {
			break
		}
		if depth == 1 {
			if s.mayBeWanted(line[name:nameEnd]) || nameEscaped {
				s.keep(Member{line[name:nameEnd], line[value:i], nameEscaped, s.escaped, s.nonFinite, 0})
			}
			s.escaped, s.nonFinite = false, false
		}

		if i+1 < len(line) && line[i:i+2] == `,"` {
			c, i = '"', i+1
		} else if c, i = s.token(i); c == ',' {
			c, i = s.token(i + 1)
		} else if c == '}' {
			return i + 1
		} else {
			break
		}
	}
	return invalid
}

// nameAndColon also says whether the name has an escape, and returns the first byte of the value, with its position.
func (s *JSONScanner) nameAndColon(name int) (nameEnd int, escaped bool, first byte, value int) {
	nameEnd = s.string(name)
	if c, colon := s.token(nameEnd); c == ':' {
		first, value = s.token(colon + 1)
		return nameEnd, s.stops.next(name+1)+1 != nameEnd, first, value
	}
	return 0, false, 0, invalid
}

func (s *JSONScanner) keep(m Member) {
	if len(s.members) == cap(s.members) {
		s.visit(s.members)
		s.members = s.members[:0]
	}
	s.members = append(s.members, m)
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
		return s.object(i, depth+1)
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
	for i++; ; s.escaped = true { // an escape is within the line, so i never passes the end
		i = s.stops.next(i)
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
	if i != invalid && i+8 <= len(s.line) { // a loop would mispredict the end of most numbers
		if i += vector.CountDigits(vector.Load(s.line, i)); i > from && i < from+8 {
			return i
		}
	}
	for s.at(i)-'0' <= 9 {
		i++
	}
	if i == from {
		return invalid
	}
	return i
}
