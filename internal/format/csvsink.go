package format

import (
	"fmt"

	"github.com/thresh/thresh/internal/codec"
	"github.com/thresh/thresh/internal/memory"
)

// CSVSink writes each record, a struct or a []string, as a row of a table.
type CSVSink[T any] struct {
	Dialect Dialect
	Top     string            // the header, with its line end; may be empty
	Width   int               // how many cells a []string must have; zero for any number
	Fields  []codec.Column[T] // nil if T is []string
}

// Header implements Sink.
func (s *CSVSink[T]) Header() string { return s.Top }

// NewEncoder implements Sink.
func (s *CSVSink[T]) NewEncoder(out *Output) (Encoder[T], error) {
	rows := &rowEncoder{CellWriter: NewCellWriter(s.Dialect), out: out, width: s.Width}
	if direct, isCells := Encoder[[]string](rows).(Encoder[T]); isCells {
		return direct, nil
	}
	return &structEncoder[T]{rows: rows, fields: s.Fields, cells: make([]string, len(s.Fields))}, nil
}

type rowEncoder struct {
	noFooter
	*CellWriter
	out   *Output
	width int
}

func (e *rowEncoder) Encode(cells []string) (err error) {
	if len(cells) != e.width && e.width > 0 {
		return fmt.Errorf("the row %.60q has %d cells, for %d columns", cells, len(cells), e.width)
	}
	size := 0
	for _, cell := range cells {
		size += len(cell)
	}
	switch {
	case size <= shortRow && len(cells) > 1 && e.appendPlain(cells):
		return nil
	case size > memory.LongRecord:
		return e.encodeLong(cells)
	}
	e.out.Buffer, err = e.dialect.AppendRow(e.out.Buffer, cells)
	return err
}

// shortRow is the size up to which a look at each byte is quicker than AppendRow's calls of vector code.
const shortRow = 40

// appendPlain appends a row of several cells, unless one of them may need quotes.
func (e *rowEncoder) appendPlain(cells []string) bool {
	row, awkward := e.out.Buffer, uint8(0)
	for _, cell := range cells {
		for i := range len(cell) {
			awkward |= e.awkward[cell[i]]
		}
		row = append(append(row, cell...), e.dialect.Delimiter)
	}
	if awkward == 0 {
		row[len(row)-1] = '\n'
		e.out.Buffer = row
	}
	return awkward == 0
}

// encodeLong writes what AppendRow would, without holding the row a second time.
func (e *rowEncoder) encodeLong(cells []string) error {
	err := e.WriteStart(e.out, cells, len(cells))
	e.out.Buffer = append(e.out.Buffer, '\n')
	return err
}

type structEncoder[T any] struct {
	noFooter
	rows   *rowEncoder
	fields []codec.Column[T]

	record T // a pointer to the argument would escape
	text   []byte
	cells  []string
}

func (e *structEncoder[T]) Encode(record T) error {
	e.record, e.text = record, e.text[:0]
	for i, field := range e.fields {
		// Should text move as it grows, the earlier cells stay behind, unchanged.
		start := len(e.text)
		e.text = field.Append(e.text, &e.record)
		e.cells[i] = memory.AsString(e.text[start:])
	}
	return e.rows.Encode(e.cells)
}
