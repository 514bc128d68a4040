package format

import "strings"

const (
	// maxSteps bounds a layout. It is also how many members a scanner holds, so none is visited before a layout has fitted.
	maxSteps = 256
	// learnEvery spares a file whose lines all differ the cost of learning each.
	learnEvery = 64
)

// A layout is a line of JSON with its strings, numbers and words left open. One program has usually written all of a file,
// so most lines have the layout of the one before. Such a line is valid if just those values are, and its names,
// punctuation and white space need only be compared.
type layout []layoutStep

type layoutStep struct {
	text string // as it must be written
	// These say what comes after the text, in this order.
	opens, scalar bool   // a wanted member's value starts; a value that is left open
	closes        string // the name of the wanted member whose value ends
}

// fitsLayout reports whether the current line has the layout, and if so has kept its members.
func (s *JSONScanner) fitsLayout() bool {
	line, i, value := s.line, s.start, 0
	for n := range s.layout {
		step := &s.layout[n]
		if !strings.HasPrefix(line[i:], step.text) {
			return false
		}
		if i += len(step.text); step.opens {
			value, s.escaped, s.nonFinite = i, false, false
		}
		if step.scalar {
			if first := s.at(i); first != '"' {
				i = s.value(first, i, maxJSONDepth)
			} else if end := s.stops.next(i + 1); end < len(line) && line[end] == '"' {
				i = end + 1
			} else {
				i = s.string(i)
			}
			if i == invalid {
				return false
			}
		}
		if step.closes != "" {
			s.members = append(s.members, Member{step.closes, line[value:i], false, s.escaped, s.nonFinite})
		}
	}
	return i == len(line)
}

// learnLayout takes that of the current line, which is valid, unless it is too long or a name has an escape.
func (s *JSONScanner) learnLayout() {
	if len(s.Line()) > maxBlock {
		return
	}
	var steps layout
	line, from, depth, wanted := strings.Clone(s.Line()), 0, 0, ""
	add := func(at int, step layoutStep) {
		step.text, from = line[from:at], at
		steps = append(steps, step)
	}
	for i := 0; i < len(line) && len(steps) < maxSteps; i++ {
		switch c := line[i]; c {
		case '{', '[':
			if depth++; depth == 2 && wanted != "" {
				add(i, layoutStep{opens: true})
			}
		case '}', ']':
			if depth--; depth == 0 {
				add(i+1, layoutStep{})
				s.layout = steps
			} else if depth == 1 && wanted != "" {
				add(i+1, layoutStep{closes: wanted})
			}
		case ':', ',', ' ', '\t', '\r', '\n':
		default:
			end := s.value(c, s.start+i, 0) - s.start
			switch next, _ := s.token(s.start + end); {
			case next != ':' && depth == 1:
				add(i, layoutStep{opens: wanted != "", scalar: true, closes: wanted})
				from = end
			case next != ':':
				add(i, layoutStep{scalar: true})
				from = end
			case strings.Contains(line[i:end], `\`):
				return
			case depth == 1:
				if wanted = ""; s.mayBeWanted(line[i:end]) {
					wanted = line[i:end]
				}
			}
			i = end - 1
		}
	}
}
