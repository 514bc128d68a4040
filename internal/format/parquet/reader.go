package parquet

import (
	"io"
	"slices"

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
	// Columns has the cells of the last batch, by field. They last until the next.
	Columns [][]string

	footer    *Footer
	file      io.ReaderAt
	fields    []*Field
	chunks    [][]chunk // by field and leaf
	rowsLeft  int64
	readAhead int

	text, packed, spelt []byte
	indexes             []uint32
}

// NewReader returns a Reader of up to so many rows at a time. Each field is one of the file's, or lies in a struct.
func (f *Footer) NewReader(file io.ReaderAt, fields []*Field, rows int) *Reader {
	r := &Reader{footer: f, file: file, fields: fields, indexes: make([]uint32, rows)}
	leaves := 0
	for _, field := range fields {
		var chunks []chunk
		for _, leaf := range f.leaves[field.first:field.end] {
			chunks = append(chunks, chunk{reader: r, leaf: leaf})
		}
		r.chunks, r.Columns, leaves = append(r.chunks, chunks), append(r.Columns, make([]string, rows)), leaves+len(chunks)
	}
	r.readAhead = min(max(readAheadBytes/max(leaves, 1), 4<<10), 256<<10)
	return r
}

// Start moves to the start of a row group.
func (r *Reader) Start(g Group) {
	r.rowsLeft = g.meta.NumRows
	for _, chunks := range r.chunks {
		for i := range chunks {
			chunks[i].start(&g.meta.Columns[chunks[i].leaf.first])
		}
	}
}

// Size is about how many bytes the last batch has brought.
func (r *Reader) Size() int { return len(r.text) }

// Next reads a batch, and returns how many rows it has: none at the end of the row group.
func (r *Reader) Next() (rows int, err error) {
	defer catch(&err)
	if rows = int(min(r.rowsLeft, int64(len(r.indexes)))); rows == 0 {
		return 0, nil
	}
	if r.text = r.text[:0]; cap(r.text) > memory.LongRecord {
		r.text = nil
	}
	for i, field := range r.fields {
		if c := &r.chunks[i][0]; field.shape == scalarShape {
			c.levels()
			rows = min(rows, c.size-c.entry)
		}
	}
	rows = r.readNested(rows)
	for i, field := range r.fields {
		if r.Columns[i] = r.Columns[i][:rows]; field.shape == scalarShape {
			r.text = r.chunks[i][0].readCells(r.text, r.Columns[i])
		}
	}
	r.rowsLeft -= int64(rows)
	return rows, nil
}

// readNested reads up to so many rows of the fields that are not leaves, and returns how many.
func (r *Reader) readNested(rows int) int {
	if !slices.ContainsFunc(r.fields, func(f *Field) bool { return f.shape != scalarShape }) {
		return rows
	}
	for row := range rows {
		for i, field := range r.fields {
			if field.shape == scalarShape {
				continue
			}
			start := len(r.text)
			r.appendValue(field, r.chunks[i])
			if r.Columns[i][:rows][row] = memory.AsString(r.text[start:]); r.text[start] == 'n' {
				r.Columns[i][:rows][row] = ""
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
		r.skip(chunks, "null")
	case f.shape == scalarShape:
		var value [1]string
		r.spelt = chunks[0].readValues(r.spelt[:0], value[:])
		r.text = cell.AppendJSON(r.text, value[0])
		chunks[0].entry++
	case f.shape != structShape && defined == f.defined:
		r.skip(chunks, brackets)
	default:
		r.text = append(r.text, brackets[0])
		r.appendInner(f, chunks)
		r.text[len(r.text)-1] = brackets[1]
	}
}

func (r *Reader) skip(chunks []chunk, value string) {
	for i := range chunks {
		chunks[i].levels()
		chunks[i].entry++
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
		if more = f.shape != structShape && chunks[0].more(); more {
			_, repeats := chunks[0].levels()
			more = repeats == f.repeats
		}
	}
}
