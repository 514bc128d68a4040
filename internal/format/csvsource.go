package format

import (
	"fmt"

	"github.com/thresh/thresh/internal/codec"
	"github.com/thresh/thresh/internal/memory"
)

// cellsAtOnce is how many cells of []string records share an allocation.
const cellsAtOnce = 512

// CSVSource reads the rows of tables, each as a struct or as a []string.
type CSVSource[T any] struct {
	CSVTable
	Fields []codec.Column[T] // parallel to Columns; nil if T is []string
	Reuse  bool              // all []string records may share one slice
	Flat   bool              // a T holds no pointers, and so none of the text
}

// csvReader is the state of one Read.
type csvReader[T any] struct {
	*CSVSource[T]
	record T
	unused []string // for the next records, if T is []string
}

// Read implements Source.
func (s *CSVSource[T]) Read(in *Input, emit func(T)) error {
	c, cursor := &csvReader[T]{CSVSource: s}, in.Cursor
	emitCells, _ := any(emit).(func([]string))
	return s.each(in, s.Flat, func(b *Batch) bool {
		for i := range b.Len {
			if !cursor.Advance(b.row(i)) && !in.attend() {
				return false
			}
			if emitCells != nil {
				emitCells(c.pick(b, i))
			} else if err := c.parse(b, i); err != nil {
				in.Task.Reject(err)
			} else {
				emit(c.record)
			}
		}
		if b.Size() > memory.LongRecord {
			*c = csvReader[T]{CSVSource: s}
		}
		return true
	})
}

func (c *csvReader[T]) pick(b *Batch, row int) []string {
	n := len(b.Columns)
	if len(c.unused) < n {
		c.unused = make([]string, max(n, cellsAtOnce))
	}
	record := c.unused[:n:n]
	if !c.Reuse {
		c.unused = c.unused[n:]
	}
	for i, column := range b.Columns {
		record[i] = column[row]
	}
	return record
}

func (c *csvReader[T]) parse(b *Batch, row int) error {
	var zero T
	c.record = zero
	for i, column := range b.Columns {
		if err := c.Fields[i].Parse(column[row], &c.record); err != nil {
			return fmt.Errorf("column %q: %.60q %w", c.Columns[i], column[row], err)
		}
	}
	return nil
}
