package parquet

import (
	"io"

	"github.com/thresh/thresh/internal/format"
	"github.com/thresh/thresh/internal/format/cell"
	"github.com/thresh/thresh/internal/memory"
)

const (
	// readAheadBytes is shared among a Reader's chunks, so that a bucket is not asked for each small page.
	readAheadBytes = 2 << 20
	// batchBytes ends a batch of nested values. A batch of any others lies within one page.
	batchBytes = 256 << 10
)

// Reader reads some fields of one row group after another, in batches.
type Reader struct {
	// Vectors has the last batch, by field. It lasts until the next.
	Vectors []format.Vector

	footer    *Footer
	file      io.ReaderAt
	columns   []batchColumn
	hasNested bool
	mostRows  int
	rowsLeft  int64
	readAhead int

	text, packed, spelt []byte
	shared              int // the most text of pages and dictionaries that the batch may refer to
}

// NewReader returns a Reader of up to so many rows at a time. Each field is one of the file's, or lies in a struct.
func (f *Footer) NewReader(file io.ReaderAt, fields []*Field, rows int) *Reader {
	r := &Reader{Vectors: make([]format.Vector, len(fields)), footer: f, file: file, columns: make([]batchColumn, len(fields)), mostRows: rows}
	leaves := 0
	for i, field := range fields {
		column := &r.columns[i]
		*column = batchColumn{reader: r, field: field, cells: make([]string, rows), codes: make([]uint32, rows)}
		for _, leaf := range f.leaves[field.first:field.end] {
			column.chunks = append(column.chunks, chunk{reader: r, leaf: leaf})
		}
		r.Vectors[i], r.hasNested, leaves = column, r.hasNested || field.shape != scalarShape, leaves+len(column.chunks)
	}
	r.readAhead = min(max(readAheadBytes/max(leaves, 1), 4<<10), 256<<10)
	return r
}

// Start moves to the start of a row group.
func (r *Reader) Start(g Group) {
	r.rowsLeft = g.meta.NumRows
	for _, column := range r.columns {
		for i := range column.chunks {
			column.chunks[i].start(&g.meta.Columns[column.chunks[i].leaf.first])
		}
	}
}

// Size is about how many bytes the last batch has brought.
func (r *Reader) Size() int { return len(r.text) + r.shared }

// Next reads a batch, and returns how many rows it has: none at the end of the row group.
func (r *Reader) Next() (rows int, err error) {
	defer catch(&err)
	if rows = int(min(r.rowsLeft, int64(r.mostRows))); rows == 0 {
		return 0, nil
	}
	r.text = memory.Emptied(r.text)
	longest := 0
	for i := range r.columns {
		if c := &r.columns[i].chunks[0]; r.columns[i].field.shape == scalarShape {
			c.levels()
			rows, longest = min(rows, c.size-c.entry), longest+c.dictionary.longest
		}
	}
	// A cell that is in a dictionary costs nothing here, but later steps copy it for each row.
	if rows = min(rows, 1+batchBytes/max(longest, 1)); r.hasNested {
		rows = r.readNested(rows)
	}
	r.rowsLeft, r.shared = r.rowsLeft-int64(rows), rows*longest
	for i := range r.columns {
		if column := &r.columns[i]; column.field.shape == scalarShape {
			column.read(rows)
		} else {
			column.cells = column.cells[:rows]
		}
	}
	return rows, nil
}

// readNested reads up to so many rows of the fields that are not leaves, and returns how many.
func (r *Reader) readNested(rows int) int {
	for row := range rows {
		for i := range r.columns {
			column, start := &r.columns[i], len(r.text)
			if column.field.shape == scalarShape {
				continue
			}
			r.appendValue(column.field, column.chunks)
			for c := range column.chunks {
				if column.chunks[c].nextRepeats() > 0 { // what is left of the row would be taken for the next
					check(damagef("the parts of column %q do not agree on where a row ends", column.field.Name))
				}
			}
			if column.cells[:rows][row] = memory.AsString(r.text[start:]); r.text[start] == 'n' {
				column.cells[:rows][row] = ""
			}
		}
		if len(r.text) > batchBytes {
			return row + 1
		}
	}
	return rows
}

// appendValue appends the JSON of a field's next value, given the chunks of its leaves. The first of them tells whether
// it is null, and where a list ends. A null or an empty list has one entry in each.
func (r *Reader) appendValue(f *Field, chunks []chunk) {
	defined, _ := chunks[0].levels()
	brackets := [...]string{structShape: "{}", listShape: "[]", mapShape: "{}"}[f.shape]
	switch {
	case defined < f.defined:
		r.skip(f, chunks, "null")
	case f.shape == scalarShape:
		var value [1]string
		r.spelt = chunks[0].readValues(r.spelt[:0], value[:])
		r.text = cell.AppendJSON(r.text, value[0])
		chunks[0].entry++
	case f.shape != structShape && defined == f.defined:
		r.skip(f, chunks, brackets)
	default:
		r.text = append(r.text, brackets[0])
		r.appendInner(f, chunks)
		r.text[len(r.text)-1] = brackets[1]
	}
}

// skip passes over a null or an empty list. For a null array of a fixed size, DuckDB writes an entry for each element.
func (r *Reader) skip(f *Field, chunks []chunk, value string) {
	outer := f.repeats
	if f.shape == listShape || f.shape == mapShape {
		outer--
	}
	for i := range chunks {
		c := &chunks[i]
		c.levels()
		for c.entry++; c.nextRepeats() > outer; {
			c.entry++
		}
	}
	r.text = append(r.text, value...)
}

// appendInner appends the fields of a struct, or the entries of a list or a map, each with a comma after it.
func (r *Reader) appendInner(f *Field, chunks []chunk) {
	for more := true; more; {
		for i, child := range f.children {
			if f.shape == structShape {
				r.text = append(append(r.text, child.member...), `":`...)
			}
			start := len(r.text)
			r.appendValue(child, chunks[child.first-f.first:child.end-f.first])
			if isKey := f.shape == mapShape && i == 0; !isKey {
				r.text = append(r.text, ',')
			} else if r.text[start] == '"' {
				r.text = append(r.text, ':')
			} else { // JSON has no other keys than strings
				r.text = append(cell.AppendOfText(r.text[:start], string(r.text[start:])), `":`...)
			}
		}
		r.footer.checkSize("a row", int64(max(len(r.text)-batchBytes, 0)))
		more = f.shape != structShape && chunks[0].nextRepeats() == f.repeats
	}
}
