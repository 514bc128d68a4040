package format

import (
	"math"
	"slices"
)

// A Vector is one column of a batch as a columnar file has it. Some work is quicker on that than on cells.
type Vector interface {
	// Cells spells the values.
	Cells() []string
	// Codes returns each row's index into a dictionary of cells, or nil if the column has none. Many batches share a
	// dictionary, which never changes.
	Codes() (codes []uint32, dictionary []string)
	// Decimals fills dst as vector.Decimals would from the cells, and reports whether it could. If mayPad, a fraction
	// may get more zeros at its end.
	Decimals(dst []int64, mayPad bool) bool
}

// CountRows is for a Source whose records are placed by their number, and not by their bytes. It returns a batch for so
// many columns, and how many rows of each block stand for in.Limit.
func (in *Input) CountRows(columns int) (_ *Batch, wanted int64) {
	if wanted = in.Limit / bytesPerRecord; wanted == 0 {
		wanted = math.MaxInt64
	}
	in.ByRow, in.Limit = true, 0
	return newBatch(in, columns), wanted
}

// NoteProgress says that so many of the range's blocks have been read, which need not be a whole number.
func (in *Input) NoteProgress(done float64, blocks int) {
	in.consumed = int64(float64(in.Range.End-in.Range.Start) * done / float64(blocks))
}

// SetVectors makes b so many rows from the one with the given number on, which take about size bytes.
func (b *Batch) SetVectors(vectors []Vector, first int64, rows, size int) {
	b.Vectors, b.base, b.Len, b.size, b.NoControls = vectors, first, rows, size, true
}

// Spell turns any Vectors into Columns.
func (b *Batch) Spell() {
	if b.Vectors == nil {
		return
	}
	b.Columns = slices.Grow(b.Columns[:0], len(b.Vectors))
	for _, v := range b.Vectors {
		b.Columns = append(b.Columns, v.Cells())
	}
	b.Vectors = nil
}
