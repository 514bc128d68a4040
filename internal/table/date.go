package table

import (
	"bytes"
	"cmp"
	"time"
)

// A date is the least or the greatest of some cells that are dates, with its text. It holds no pointers.
type date struct {
	cells, seconds int64
	nanoseconds    int32
	operation      operation
	size           uint8
	text           [42]byte
}

// newDate returns the date of one cell, or one without cells if the text is too long.
func newDate(when time.Time, text string, o operation) (d date) {
	if len(text) <= len(d.text) {
		d = date{cells: 1, seconds: when.Unix(), nanoseconds: int32(when.Nanosecond()), operation: o, size: uint8(len(text))}
		copy(d.text[:], text)
	}
	return d
}

// betterDate is associative and commutative. Of two ways to write one instant it keeps the first in byte order, as a
// total does.
func betterDate(a, b date) date {
	cells, order := a.cells+b.cells, cmp.Or(cmp.Compare(b.seconds, a.seconds), cmp.Compare(b.nanoseconds, a.nanoseconds))
	if a.operation.prefers(order, order == 0 && bytes.Compare(b.text[:b.size], a.text[:a.size]) < 0) {
		a = b
	}
	a.cells = cells
	return a
}
