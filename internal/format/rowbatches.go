package format

import (
	"slices"
	"strings"
	"unicode/utf8"
	"unsafe"

	"github.com/thresh/thresh/internal/memory"
)

// leastWindow is the least text that is indexed at once.
const leastWindow = 256

// rowBatcher reads the ordinary rows of a table many at a time: those about which Rows would have nothing to say. At any
// other it stops, for Rows.Next to read that one. So it changes how fast a table is read, and nothing else.
type rowBatcher struct {
	*Rows
	places []int // of the batch's columns in a row
	// reuse lets it overwrite the text of one batch with that of a later one.
	reuse bool
	// strayBytesKnown says that a cell that is not UTF-8 has been left to Rows, and no other need be.
	strayBytesKnown bool

	index       cellIndex
	width       int       // in cells, with any empty one after a trailing delimiter
	window      int       // how much to index; it is small after an odd row, since another may follow
	blank       [256]bool // the bytes of a row that may be blank
	startsOddly [256]bool // the first bytes of the rows that need a closer look
}

func newRowBatcher(rows *Rows, places []int, reuse bool) *rowBatcher {
	g := rows.parser.grammar
	r := &rowBatcher{Rows: rows, places: places, reuse: reuse, width: rows.first.Width, window: maxBlock}
	r.index = cellIndex{
		delimiter: g.delimiter, rowEnd: g.lf, otherEnd: g.cr, quotes: g.quotes,
		stopAtDataQuote: rows.parser.spaced, stopAtQuotedEnd: rows.mayBeSwallowed(),
	}
	if rows.endsInCR {
		r.index.rowEnd, r.index.otherEnd = g.cr, g.lf
	}
	if rows.trailing {
		r.width++
	}
	for _, c := range []byte{' ', '\t', '"', g.delimiter} {
		r.blank[c] = true
	}
	for c := range r.startsOddly {
		r.startsOddly[c] = r.blank[c] || rows.trailing || byte(c) == g.lf || byte(c) == g.cr || byte(c) == utf8Mark[0]
	}
	return r
}

// next fills b with the rows that come next, and reports false if the first is not an ordinary one, or there is none.
func (r *rowBatcher) next(b *Batch) bool {
	for sc := r.scanner; r.pending == nil && r.width > 0 && sc.offset() < sc.end; {
		if sc.previous() == '\r' && sc.at < len(sc.text) {
			if sc.text[sc.at] == '\n' && r.parser.lf != r.parser.cr {
				sc.at++
				continue
			} else if !r.endsInCR {
				return false
			}
		}
		rest := sc.text[sc.at:]
		text := rest[:min(int64(len(rest)), int64(r.window), sc.max)]
		switch r.index.build(text, b.MostRows(), r.width); {
		case len(r.index.rowEnds) > 0:
			return r.cut(b, text)
		case r.index.stopped:
			r.window = leastWindow
			return false
		case len(text) == r.window && len(text) < len(rest):
			r.window *= 2
		case len(text) < len(rest) || !sc.refill(r.reuse):
			return false
		}
	}
	return false
}

// cut makes a batch of the ordinary rows that the index starts with, and consumes them.
func (r *rowBatcher) cut(b *Batch, text string) bool {
	x := &r.index
	text = text[:x.rowEnds[min(len(x.rowEnds), b.MostRows())-1]+1]
	b.text, b.base, b.NoControls, b.BareOf = text, r.offset(), !x.hasOddBytes, 0
	if b.endsInCR = x.hasCR; !x.hasQuotes && r.parser.lf != r.parser.cr {
		b.BareOf = x.delimiter
	}

	b.resize(r.countOrdinary(b))
	for i, place := range r.places {
		r.fillColumn(b.Columns[i], text, place)
	}
	if x.hasOddBytes && !r.strayBytesKnown && !utf8.ValidString(text) {
		r.stopAtStrayBytes(b)
	}
	if b.Len == 0 {
		r.window = leastWindow
		return false
	}
	used := int(x.rowEnds[b.Len-1]) + 1
	if r.at += used; b.Len < len(x.rowEnds) || x.stopped {
		r.window = max(used+used/8, leastWindow)
	} else {
		r.window = max(r.window, used+used/4)
	}
	return true
}

// countOrdinary notes in b where the rows are, up to the first that is odd or another range's, and returns how many.
func (r *rowBatcher) countOrdinary(b *Batch) int {
	x, text, width := &r.index, b.text, r.width
	rowEnds := x.rowEnds[:min(len(x.rowEnds), (len(x.cellEnds)-1)/width, b.MostRows())]
	if last := r.end - b.base - 1; last < int64(len(text)) { // the range's last row is the one that holds its last byte
		holder, _ := slices.BinarySearch(rowEnds, uint32(last))
		rowEnds = rowEnds[:min(holder+1, len(rowEnds))]
	}
	cellEnds, rows, start, headerSize := x.cellEnds, b.rows[:len(rowEnds)], 0, len(r.first.Raw)
	for i, at := 0, width; i < len(rows); i, at = i+1, at+width {
		end := int(rowEnds[i])
		if rows[i] = (span{start, end}); int(cellEnds[at]) != end {
			return i
		}
		mayBeHeader := uint(end-start-headerSize) <= 1 // it is as long, with or without a CR
		if (r.startsOddly[text[start]] || mayBeHeader) && r.isOdd(b, i) {
			return i
		}
		start = end + 1
	}
	return len(rows)
}

// isOdd takes a closer look at a row of the right width.
func (r *rowBatcher) isOdd(b *Batch, i int) bool {
	_, raw := b.row(i)
	filled := 0
	for filled < len(raw) && r.blank[raw[filled]] {
		filled++
	}
	return filled == len(raw) || hasMark(raw) || r.trailing && raw[len(raw)-1] != r.index.delimiter ||
		!r.dialect.NoHeader && r.first.Width > 1 && raw == r.first.Raw
}

func (r *rowBatcher) fillColumn(cells []string, text string, place int) {
	x, width := &r.index, r.width
	// Slicing would check each cell's bounds, at twice the cost. countOrdinary has seen that the rows lie within text.
	first, ends, stride := unsafe.Pointer(unsafe.StringData(text)), unsafe.Pointer(unsafe.SliceData(x.cellEnds)), 4*width
	for i, at := 0, 4*place; i < len(cells); i, at = i+1, at+stride {
		pair := (*[2]uint32)(unsafe.Add(ends, at))
		cells[i] = memory.StringAt(unsafe.Add(first, pair[0]+1), int(pair[1]-pair[0]-1))
	}
	if x.hasCR && place == width-1 {
		for i, cell := range cells {
			cells[i] = strings.TrimSuffix(cell, "\r")
		}
	}
	if r.parser.spaced && place > 0 {
		for i, cell := range cells {
			cells[i] = strings.TrimLeft(cell, " ")
		}
	}
	if x.hasQuotes && x.quotes {
		for i, cell := range cells {
			if cell == "" || cell[0] != '"' {
				continue
			}
			if cells[i] = cell[1 : len(cell)-1]; x.hasDoubled && strings.IndexByte(cells[i], '"') >= 0 {
				cells[i] = r.parser.unescape(cells[i])
			}
		}
	}
}

// stopAtStrayBytes ends b before the first row with a cell that is not UTF-8.
func (r *rowBatcher) stopAtStrayBytes(b *Batch) {
	for i := range b.Len {
		for _, column := range b.Columns {
			if !utf8.ValidString(column[i]) {
				b.resize(i)
				r.strayBytesKnown = i == 0
				return
			}
		}
	}
}

// setToLastRow makes b the one row that Rows.Next has read.
func (r *rowBatcher) setToLastRow(b *Batch) {
	b.resize(1)
	b.text, b.base, b.rows[0], b.NoControls, b.BareOf, b.endsInCR = r.Raw, r.Offset, span{0, len(r.Raw)}, false, 0, false
	for i, place := range r.places {
		b.Columns[i][0] = r.Cells[place]
	}
}
