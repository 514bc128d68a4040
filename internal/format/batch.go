package format

import (
	"slices"
	"strings"
	"unsafe"

	"github.com/thresh/thresh/internal/memory"
)

const (
	// BatchRows is the most rows that a Batch has.
	BatchRows = 512
	// batchCells gives a wide table fewer, which bounds the memory of a batch and of what is computed from it.
	batchCells = 4 << 10
)

// Batch is some rows of a table that follow one another in a file, column by column. It has only the columns that were
// asked for. Whoever is handed one may change its columns, but may keep nothing of it: even the text is used again.
type Batch struct {
	Len     int
	Columns [][]string // each has Len cells; an empty one has no value
	// Vectors, unless it is nil, replaces Columns with values that are not yet text. A reader sets it only if asked to.
	Vectors []Vector

	// NoControls says that no cell has any of the bytes 0, 1 and 2.
	NoControls bool
	// BareOf, if it is not zero, is a delimiter that no cell holds. Nor does any then hold a quote or a line end.
	BareOf byte

	in   *Input
	text string // that the rows are in
	base int64  // its offset
	rows [BatchRows]span
	// adjoins says of each column whether, in a bare batch, its cells come straight after those of the one before.
	adjoins  []bool
	endsInCR bool // a span may take in the CR of a CRLF

	// A batch that was made of another has that one's place in the input. picked is its rows there.
	origin *Batch
	picked []uint16
	// OnReject takes the bad rows of a batch that was not read, but computed.
	OnReject func(row int, reason error)
	size     int // of a batch that is not of text
}

// A span is a part of a text.
type span struct{ start, end int }

func newBatch(in *Input, columns int) *Batch {
	return &Batch{in: in, Columns: make([][]string, columns)}
}

// resize gives every column so many cells. It grows them only as needed, since a wide table has few rows in a block.
func (b *Batch) resize(rows int) {
	b.Len = rows
	for i, column := range b.Columns {
		if rows > cap(column) {
			column = append(make([]string, 0, min(2*rows, b.MostRows())), column...)
		}
		b.Columns[i] = column[:rows]
	}
}

// Size is about how many bytes the rows were written in.
func (b *Batch) Size() int {
	switch {
	case b.origin != nil:
		return b.origin.Size()
	case b.in == nil || b.in.ByRow:
		return b.size
	}
	return b.rows[b.Len-1].end - b.rows[0].start
}

// Set makes b so many rows that were not read as text, and that take about size bytes.
func (b *Batch) Set(columns [][]string, rows, size int) {
	b.Columns, b.Len, b.size = columns, rows, size
}

// Pick makes b the given rows of another batch, with the given columns, which have a cell for each row of that. It
// copies no text, so b lasts only as long as those do.
func (b *Batch) Pick(from *Batch, columns [][]string, rows []uint16) {
	b.Len, b.origin, b.picked, b.BareOf, b.NoControls = len(rows), from, rows, 0, false
	b.Columns = slices.Grow(b.Columns[:0], len(columns))[:len(columns)]
	for c, column := range columns {
		cells := slices.Grow(b.Columns[c][:0], len(rows))[:len(rows)]
		for i, row := range rows {
			cells[i] = column[row]
		}
		b.Columns[c] = cells
	}
}

// Release lets go of the text of a batch that was picked, if that is long.
func (b *Batch) Release() {
	if b.Size() > memory.LongRecord {
		for _, column := range b.Columns {
			clear(column)
		}
	}
}

// Offset is the place of a row in its file.
func (b *Batch) Offset(row int) int64 {
	switch {
	case b.origin != nil:
		return b.origin.Offset(int(b.picked[row]))
	case b.in.ByRow:
		return b.base + int64(row)
	}
	return b.base + int64(b.rows[row].start)
}

// Line is the number of the line that a row starts in, if that can be found at a fair cost, and else zero.
func (b *Batch) Line(row int) int64 {
	in := b.Input()
	defer func(offset int64) { in.Cursor.Offset = offset }(in.Cursor.Offset)
	in.Cursor.Offset = b.Offset(row)
	line, _ := in.Line()
	return line
}

// Input is what the rows were read from, or nil.
func (b *Batch) Input() *Input {
	if b.origin != nil {
		return b.origin.Input()
	}
	return b.in
}

// JoinNext makes each cell of a column run on to the end of that of column next, with the delimiters between, if that is
// how the rows were written. The column must already run on to the one before next.
func (b *Batch) JoinNext(column, next int) bool {
	if b.BareOf == 0 || b.adjoins == nil || !b.adjoins[next] {
		return false
	}
	cells, more := b.Columns[column], b.Columns[next]
	for i, cell := range cells {
		cells[i] = memory.StringAt(unsafe.Pointer(unsafe.StringData(cell)), len(cell)+1+len(more[i]))
	}
	return true
}

// MostRows is how many rows b may have.
func (b *Batch) MostRows() int { return min(max(batchCells/max(len(b.Columns), 1), 1), BatchRows) }

// row is the offset of a row, and the row as it was written.
func (b *Batch) row(i int) (offset int64, raw string) {
	if raw = b.text[b.rows[i].start:b.rows[i].end]; b.endsInCR {
		raw = strings.TrimSuffix(raw, "\r")
	}
	return b.base + int64(b.rows[i].start), raw
}

// Reject sets a bad row aside, or fails the task if the job tolerates no more. Rows must be rejected in order.
func (b *Batch) Reject(i int, reason error) {
	switch {
	case b.origin != nil:
		b.origin.Reject(int(b.picked[i]), reason)
	case b.OnReject != nil:
		b.OnReject(i, reason)
	default:
		b.in.Cursor.Offset, b.in.Cursor.Text = b.row(i)
		b.in.Task.Reject(reason)
	}
}

// handTo moves the cursor over the rows, emits the batch, and reports whether to go on.
func (b *Batch) handTo(emit func(*Batch)) bool {
	b.in.Cursor.Records += int64(b.Len - 1) // Next counts one more
	if !b.in.Next(b.row(0)) {
		return false
	}
	emit(b)
	return b.in.Task.Pulse() == nil && !b.in.Enough
}

// forget lets go of the rows, so that a long one does not live on while the next is read.
func (b *Batch) forget() {
	for _, column := range b.Columns {
		clear(column)
	}
	b.text, b.in.Cursor.Text = "", ""
}
