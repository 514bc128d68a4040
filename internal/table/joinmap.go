package table

import (
	"slices"

	"github.com/thresh/thresh/internal/format"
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
	writer   *task.ShuffleWriter

	keys                    keyMaker
	keyColumns, restColumns [][]string
	value                   []byte
}

func (p *rowPacker) add(b *format.Batch) {
	p.pickColumns(b)
	keyless := int64(0)
	for i, key := range p.keys.of(b, p.keyColumns) {
		switch {
		case !p.Unmatched && hasEmptyCell(key, len(p.key)):
			keyless++
		case p.spelling.json && b.Size() > memory.LongRecord:
			p.writer.AddLong(memory.AsBytes(key), memory.AsBytes(key), []byte{p.flags}, memory.AsBytes(p.restColumns[0][i]))
		default:
			p.writer.Add(memory.AsBytes(key), p.pack(b, i))
		}
	}
	if keyless > 0 {
		p.attempt.Count(p.counters.unmatched, keyless)
	}
	if b.Size() > memory.LongRecord {
		p.keys, p.value = keyMaker{}, nil
	}
}

// pickColumns also makes one column of neighbours that can be written as they were read.
func (p *rowPacker) pickColumns(b *format.Batch) {
	p.keyColumns, p.restColumns = p.keyColumns[:0], p.restColumns[:0]
	for _, column := range p.key {
		p.keyColumns = append(p.keyColumns, b.Columns[column])
	}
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
	case s.json:
		p.value = append(p.value, p.restColumns[0][row]...)
	case b.BareOf == s.dialect.Delimiter:
		p.value = appendCells(p.value, p.restColumns, row, b.BareOf)
	default:
		p.value = slices.Grow(p.value, b.Size()/b.Len+len(p.rest))
		for _, column := range p.restColumns {
			var err error
			if p.value, err = s.cells.AppendNext(p.value, column[row]); err != nil {
				return append([]byte{p.flags | unwritable}, err.Error()...)
			}
		}
	}
	return p.value
}
