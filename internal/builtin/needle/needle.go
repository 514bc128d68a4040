// Package needle looks for a fixed text in lines. Lines are short, and strings.Contains goes through short text a byte
// at a time; this looks for three of the text's bytes at many places at once, and compares the rest only where they stand.
package needle

import "strings"

const lanes = 16 // bytes in a vector

// Needle is a text to look for.
type Needle struct {
	text string
	fold bool
	probe
}

// probe is three bytes of a needle: the first, one in the middle and the last.
type probe struct {
	bytes        [3][lanes]byte // each repeated, to fill a vector
	caseBit      [lanes]byte    // set in every byte before comparing, if case is ignored
	middle, last int            // offsets from the first
}

// New returns a Needle for a text that is not empty. With fold it ignores the case of ASCII letters, and text must be ASCII.
func New(text string, fold bool) *Needle {
	n := &Needle{text: text, fold: fold, probe: probe{middle: len(text) / 2, last: len(text) - 1}}
	for lane := range n.caseBit {
		if fold {
			n.caseBit[lane] = 'a' - 'A'
		}
		for i, offset := range []int{0, n.middle, n.last} {
			n.bytes[i][lane] = text[offset] | n.caseBit[lane]
		}
	}
	return n
}

// In reports whether line contains the text.
func (n *Needle) In(line string) bool {
	for {
		at := n.index(line)
		if at < 0 {
			return false
		}
		if found := line[at : at+len(n.text)]; found == n.text || n.fold && strings.EqualFold(found, n.text) {
			return true
		}
		line = line[at+1:]
	}
}

// indexPlain is the first place in text where the probe's bytes stand, or -1.
func (p *probe) indexPlain(text string) int {
	bit := p.caseBit[0]
	for at := range len(text) - p.last {
		if (text[at]|bit^p.bytes[0][0])|(text[at+p.middle]|bit^p.bytes[1][0])|(text[at+p.last]|bit^p.bytes[2][0]) == 0 {
			return at
		}
	}
	return -1
}
