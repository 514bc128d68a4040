package table

import (
	"slices"

	"github.com/thresh/thresh/internal/format"
	"github.com/thresh/thresh/internal/format/cell"
	"github.com/thresh/thresh/internal/memory"
	"github.com/thresh/thresh/internal/task"
)

// A row crosses the shuffle under its key. The value is a byte of these flags, and then the strip of its other cells.
const (
	fromRight = 1 << iota
	// unwritable has the reason in place of the strip. That matters only if the row is to be written.
	unwritable
)

// rowPacker is the map side of one table of a join, for one attempt.
type rowPacker struct {
	*side
	spelling *spelling
	attempt  *task.Attempt
	names    []string // of the rest, as cells of JSON

	keys                    keyMaker
	keyColumns, restColumns [][]string
	value                   []byte
}

func (s *side) newPacker(spelling *spelling, a *task.Attempt) *rowPacker {
	return &rowPacker{side: s, spelling: spelling, attempt: a, names: cell.OfTexts(namesOf(pick(s.columns, s.rest)))}
}

// each calls use for the rows of a batch that may be written, or may match. It counts the others.
func (p *rowPacker) each(b *format.Batch, use func(row int, key string)) {
	p.pickColumns(b)
	keyless := int64(0)
	for i, key := range p.keys.of(b, p.keyColumns) {
		if !p.unmatched && hasEmptyCell(key, len(p.key)) {
			keyless++
		} else {
			use(i, key)
		}
	}
	if keyless > 0 {
		p.attempt.Count(p.counters.unmatched, keyless)
	}
	if b.Size() > memory.LongRecord {
		p.keys, p.value = keyMaker{}, nil
	}
}

func (p *rowPacker) shuffle(b *format.Batch, writer *task.ShuffleWriter) {
	if p.spelling.json && len(p.rest) == 1 && b.Size() > memory.LongRecord { // the objects' other members need no copy
		p.each(b, func(row int, key string) {
			writer.AddLong(memory.AsBytes(key), memory.AsBytes(key), []byte{p.flags}, memory.AsBytes(p.restColumns[0][row]))
		})
		return
	}
	p.each(b, func(row int, key string) { writer.Add(memory.AsBytes(key), p.pack(b, row)) })
}

// pickColumns also makes one column of neighbours that can be written as they were read.
func (p *rowPacker) pickColumns(b *format.Batch) {
	p.keyColumns, p.restColumns = appendPicked(p.keyColumns[:0], b.Columns, p.key), p.restColumns[:0]
	first := 0 // of the last neighbours
	for i, column := range p.rest {
		if i == 0 || column != p.rest[i-1]+1 || b.BareOf != p.spelling.dialect.Delimiter || !b.JoinNext(first, column) {
			p.restColumns, first = append(p.restColumns, b.Columns[column]), column
		}
	}
}

// pack returns the value of a row.
func (p *rowPacker) pack(b *format.Batch, row int) []byte {
	p.value = append(p.value[:0], p.flags)
	switch s := p.spelling; {
	case s.cells != nil && b.BareOf == s.dialect.Delimiter:
		p.value = appendCells(p.value, p.restColumns, row, b.BareOf)
	default:
		p.value = slices.Grow(p.value, b.Size()/b.Len+len(p.rest))
		for i, column := range p.restColumns {
			var err error
			if p.value, err = s.appendCell(p.value, p.names[i], column[row]); err != nil {
				return append([]byte{p.flags | unwritable}, err.Error()...)
			}
		}
	}
	return p.value
}
