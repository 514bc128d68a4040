package format

import (
	"encoding/binary"
	"strings"
	"unsafe"

	"github.com/thresh/thresh/internal/format/cell"
	"github.com/thresh/thresh/internal/vector"
)

const (
	// maxSteps bounds a layout. A scanner has room for as many members, so it can drop them all if a line does not fit.
	maxSteps = 256
	// learnEvery spares a file whose lines all differ the cost of learning each.
	learnEvery = 64
)

// A layout is a line of JSON with its strings, numbers and words left open. One program has usually written all of a file,
// so most lines have the layout of the one before. Such a line is valid if just those values are, and its names,
// punctuation and white space need only be compared.
type layout []layoutStep

type layoutStep struct {
	// Up to 16 bytes that must come as they are: their number, and two words with the masks that select them.
	size         int
	words, masks [2]uint64
	// These say what comes after them, in this order.
	opens, scalar bool   // a wanted member's value starts; a value that is left open
	closes        string // the name of the wanted member whose value ends
	known         int    // as in that Member
}

const stepSize = 16

// withText returns the step with the given bytes.
func (step layoutStep) withText(text string) layoutStep {
	var bytes, mask [stepSize]byte
	step.size = copy(bytes[:], text)
	copy(mask[:], strings.Repeat("\xff", step.size))
	for i := range step.words {
		step.words[i], step.masks[i] = binary.LittleEndian.Uint64(bytes[8*i:]), binary.LittleEndian.Uint64(mask[8*i:])
	}
	return step
}

// fitsLayout reports whether the current line has the layout, and if so has kept its members.
func (s *JSONScanner) fitsLayout() bool {
	if len(s.line)+stepSize > len(s.text) { // it reads ahead, into the next line
		return false
	}
	text, i, value := s.text, s.start, 0
	for n := range s.layout {
		step := &s.layout[n]
		if (vector.Load(text, i)&step.masks[0]^step.words[0])|(vector.Load(text, i+8)&step.masks[1]^step.words[1]) != 0 {
			return false
		}
		if i += step.size; step.opens {
			value, s.escaped, s.nonFinite = i, false, false
		}
		switch {
		case !step.scalar:
		case i >= len(s.line):
			return false
		case text[i] != '"':
			i = s.value(text[i], i, maxJSONDepth)
		default:
			if end := s.stops.next(i + 1); end < len(text) && text[end] == '"' {
				i = end + 1
			} else {
				i = s.string(i)
			}
		}
		if uint(i) > uint(len(s.line)) {
			return false
		}
		if step.closes != "" {
			s.members = s.members[:len(s.members)+1]
			m := &s.members[len(s.members)-1] // append would write it in pieces, and be slow to copy those
			m.Name, m.Value, m.NameEscaped, m.Escaped, m.NonFinite, m.Known = step.closes, s.line[value:i], false, s.escaped, s.nonFinite, step.known
		}
	}
	return i == len(s.line)
}

// learnLayout takes that of the current line, which is valid, unless it is too long or a name has an escape.
func (s *JSONScanner) learnLayout() {
	if len(s.Line()) > maxBlock {
		return
	}
	var steps layout
	var wanted wantedMember
	line, from, depth := strings.Clone(s.Line()), 0, 0
	add := func(at int, step layoutStep) {
		for ; at-from > stepSize; from += stepSize {
			steps = append(steps, layoutStep{}.withText(line[from:at]))
		}
		steps, from = append(steps, step.withText(line[from:at])), at
	}
	for i := 0; i < len(line) && len(steps) < maxSteps; i++ {
		switch c := line[i]; c {
		case '{', '[':
			if depth++; depth == 2 && wanted.whole {
				add(i, layoutStep{opens: true})
			}
		case '}', ']':
			if depth--; depth == 0 {
				add(i+1, layoutStep{})
				s.layout = steps
			} else if depth == 1 && wanted.whole {
				add(i+1, layoutStep{closes: wanted.name, known: wanted.known})
			}
		case ':', ',', ' ', '\t', '\r', '\n':
		default:
			end := s.value(c, s.start+i, 0) - s.start
			switch next, _ := s.token(s.start + end); {
			case next != ':' && depth == 1 && wanted.whole:
				add(i, layoutStep{opens: true, scalar: true, closes: wanted.name, known: wanted.known})
				from = end
			case next != ':' && wanted.within[i] != 0:
				add(i, layoutStep{opens: true, scalar: true, closes: wanted.name, known: wanted.within[i]})
				from = end
			case next != ':':
				add(i, layoutStep{scalar: true})
				from = end
			case strings.Contains(line[i:end], `\`):
				return
			case depth == 1:
				wanted = s.whatIsWanted(line, i, end)
			}
			i = end - 1
		}
	}
}

// wantedMember is what a layout keeps of a member: its whole value, some scalars within that, or nothing.
type wantedMember struct {
	name   string // in its quotes
	whole  bool
	known  int
	within map[int]int // the Known of each such scalar, by its position
}

// whatIsWanted is for the member of a valid line whose name lies from start to end.
func (s *JSONScanner) whatIsWanted(line string, start, end int) wantedMember {
	name := line[start:end]
	var value string
	for m := range cell.Members(line[start:]) {
		value = m.Value
		break
	}
	w, matches := wantedMember{name: name, whole: s.wanted == nil, within: map[int]int{}}, 0
	for i, wanted := range s.wanted {
		if wanted.Name != name[1:len(name)-1] {
			continue
		}
		inner := cell.Field(value, wanted.Path)
		at := int(uintptr(unsafe.Pointer(unsafe.StringData(inner))) - uintptr(unsafe.Pointer(unsafe.StringData(line))))
		switch matches++; {
		case wanted.Path == "":
			w.whole, w.known = true, i+1
		case inner == "":
		case inner[0] == '{' || inner[0] == '[' || w.within[at] != 0:
			w.whole = true
		default:
			w.within[at] = i + 1
		}
	}
	if w.whole {
		w.within = nil
	}
	if matches > 1 {
		w.known = 0
	}
	return w
}
