package format

import (
	"slices"

	"github.com/thresh/thresh/internal/vector"
)

// leastOrdinaryByte is the first that Batch.NoControls allows.
const leastOrdinaryByte = 3

// cellIndex finds where the cells and rows of a text end, by bitmaps. It agrees with the grammar for as long as the text
// is well formed, and stops short of anything else, which is left to the rowParser.
type cellIndex struct {
	delimiter byte
	rowEnd    byte
	// otherEnd is what the grammar takes for a row's end too, or else rowEnd. A CR is let pass before an LF.
	otherEnd byte
	quotes   bool
	// These name two things that are well formed, but that the rowParser must see since it may object.
	stopAtDataQuote, stopAtQuotedEnd bool

	// What build has found. cellEnds starts with the end of a cell just before the text.
	cellEnds, rowEnds            []uint32
	hasQuotes, hasDoubled, hasCR bool
	hasOddBytes                  bool // that are not ASCII, or are less than leastOrdinaryByte
	stopped                      bool // short of the text's end, at something odd

	delimiters, ends, others, quoteBits vector.Bitmap
}

// build indexes at least so many rows of the given width, if there are that many. text starts where a row does.
func (x *cellIndex) build(text string, rows, width int) {
	x.delimiters.Mark(text, x.delimiter, x.delimiter)
	x.ends.Mark(text, x.rowEnd, x.rowEnd)
	x.hasCR, x.hasQuotes, x.hasOddBytes = vector.Holds(text, x.otherEnd, '"', leastOrdinaryByte)
	x.hasCR = x.hasCR && x.otherEnd != x.rowEnd
	if x.hasDoubled, x.stopped = false, false; x.hasCR || x.hasQuotes && x.quotes {
		markIf(x.hasCR, &x.others, text, x.otherEnd)
		markIf(x.hasQuotes && x.quotes, &x.quoteBits, text, '"')
		x.maskQuoted()
	}
	for i, ends := range x.ends {
		x.delimiters[i] |= ends
	}

	room := min(rows*width, len(text)) + vector.Slack
	x.cellEnds = slices.Grow(x.cellEnds[:0], 1+room)[:1+room]
	x.cellEnds[0] = ^uint32(0)
	x.cellEnds = x.cellEnds[:1+x.delimiters.Positions(x.cellEnds[1:])]
	x.rowEnds = slices.Grow(x.rowEnds[:0], rows+vector.Slack)[:rows+vector.Slack]
	x.rowEnds = x.rowEnds[:x.ends.Positions(x.rowEnds)]
}

// markIf makes b the bitmap of c if that is wanted, and else one of zeros.
func markIf(wanted bool, b *vector.Bitmap, text string, c byte) {
	if wanted {
		b.Mark(text, c, c)
	} else {
		*b = append((*b)[:0], make(vector.Bitmap, len(text)/64+1)...)
	}
}

// maskQuoted clears the delimiters and ends that lie within quotes, and all of them from the first fault on.
func (x *cellIndex) maskQuoted() {
	// These carry from one word to the next. wasInside is all ones or all zeros; the others are the lowest bit.
	var wasInside, wasClosed, wasCR uint64
	mayOpen, doubled := uint64(1), uint64(0)
	for i, quotes := range x.quoteBits {
		ends, others := x.ends[i], x.others[i]
		separators := x.delimiters[i] | ends | others

		// A quote opens a cell only at its start, or straight after a closing one, which makes a doubled quote. Any other
		// that seems to open one is data, and without it the later quotes pair up differently.
		var inside, closing, faults uint64
		for {
			inside = prefixXor(quotes) ^ wasInside // from an opening quote up to before the closing one
			closing = quotes &^ inside
			data := quotes & inside &^ ((separators&^inside|closing)<<1 | mayOpen)
			if data == 0 {
				break
			}
			if quotes &^= data & -data; x.stopAtDataQuote {
				faults |= data & -data
			}
		}
		afterClosing, loneCRs := closing<<1|wasClosed, others&^inside
		doubled |= afterClosing & quotes
		faults |= afterClosing&^(separators|quotes) | (loneCRs<<1|wasCR)&^ends
		if x.otherEnd == '\n' {
			faults |= loneCRs
		}
		if x.stopAtQuotedEnd && x.otherEnd == x.rowEnd { // then LF and CR are not marked
			faults |= inside
		} else if x.stopAtQuotedEnd {
			faults |= (ends | others) & inside
		}

		kept := ^inside & (faults&-faults - 1)
		x.delimiters[i], x.ends[i] = x.delimiters[i]&kept, ends&kept
		if faults != 0 {
			x.delimiters, x.ends, x.stopped = x.delimiters[:i+1], x.ends[:i+1], true
			break
		}
		wasInside, wasClosed, wasCR = uint64(int64(inside)>>63), closing>>63, loneCRs>>63
		mayOpen = (separators&^inside | closing) >> 63
	}
	x.hasDoubled = doubled != 0
}

// prefixXor sets each bit at or below which an odd number of bits are set.
func prefixXor(word uint64) uint64 {
	word ^= word << 1
	word ^= word << 2
	word ^= word << 4
	word ^= word << 8
	word ^= word << 16
	return word ^ word<<32
}
