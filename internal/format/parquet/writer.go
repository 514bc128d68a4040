package parquet

import (
	"errors"
	"fmt"
	"io"

	"github.com/parquet-go/parquet-go/encoding/thrift"
	pq "github.com/parquet-go/parquet-go/format"

	"github.com/thresh/thresh/internal/format/cell"
)

const (
	// groupRows keeps row groups small enough for readers to share a file out.
	groupRows = 1 << 20
	// heapBytes is what a file's open pages may take, and half of what its dictionaries may.
	heapBytes = 2 << 20
)

// Column is one that is to be written.
type Column struct {
	Type  Type // with its name
	Plain bool // its cells are plain text, and not in the spelling of package cell
}

// Pool is the memory of the files that one goroutine writes, one after another. A row group's pages wait there until it is
// complete, which is at the latest when the pool is full.
type Pool struct {
	space    []byte
	used     int // may pass the end of space, by pages that are on the heap
	codec    pq.CompressionCodec
	compress func(dst, page []byte) []byte

	page, encoded, packed []byte
}

// NewPool returns a Pool in the given space. Pages are compressed with "gzip" or "zstd", or else Snappy.
func NewPool(space []byte, compression string) *Pool {
	p := &Pool{space: space}
	p.codec, p.compress = compressor(compression)
	return p
}

// take returns an empty slice with room for size bytes.
func (p *Pool) take(size int) []byte {
	if p.used += size; p.used > len(p.space) {
		return make([]byte, 0, size)
	}
	return p.space[p.used-size : p.used-size : p.used]
}

// Writer writes one file.
type Writer struct {
	pool    *Pool
	out     io.Writer
	fields  []*Field
	columns []column // by leaf
	marks   []openPage
	meta    pq.FileMetaData

	written, rows int64 // bytes so far, and the rows of the open row group
}

// NewWriter starts a file, once any other is closed. arrowSchema, unless it is empty, must be that of a file with just these columns.
func (p *Pool) NewWriter(out io.Writer, columns []Column, arrowSchema string) *Writer {
	w := &Writer{pool: p, out: out, meta: pq.FileMetaData{Version: 1, CreatedBy: "Thresh", RowGroups: []pq.RowGroup{}}}
	w.meta.Schema = []pq.SchemaElement{{Name: "schema", NumChildren: thrift.New(int32(len(columns)))}}
	for _, c := range columns {
		w.meta.Schema = append(w.meta.Schema, c.Type...)
	}
	var leaves []*Field
	w.fields, leaves = parseSchema(w.meta.Schema)
	for i, field := range w.fields {
		for _, leaf := range leaves[field.first:field.end] {
			w.columns = append(w.columns, column{leaf: leaf, plain: columns[i].Plain && leaf == field, pool: p})
			w.columns[leaf.first].reset()
			w.meta.ColumnOrders = append(w.meta.ColumnOrders, pq.ColumnOrder{Value: &pq.TypeDefinedOrder{}})
		}
	}
	if arrowSchema != "" {
		w.meta.KeyValueMetadata = []pq.KeyValue{{Key: arrowSchemaKey, Value: arrowSchema}}
	}
	w.marks = make([]openPage, len(leaves))
	return w
}

// UnfitError is a cell that its column's type cannot hold.
type UnfitError struct {
	Row int // of the batch. An earlier one may be unfit too, in a later column
	Err error
}

func (e *UnfitError) Error() string { return e.Err.Error() }

func unfit(f *Field, text string, why error) error {
	if errors.Is(why, errUnfit) {
		return fmt.Errorf("%.60q does not fit the type %s", text, f)
	}
	return fmt.Errorf("%.60q %w", text, why)
}

// Respell appends the cell that a text would be read back as, had it been written as a field that is a leaf.
func (f *Field) Respell(dst []byte, text string) ([]byte, error) {
	var room [32]byte
	raw, err := f.parse(room[:0], text)
	if err != nil {
		return dst, unfit(f, text, err)
	}
	return f.spell(dst, raw), nil
}

// Add adds a batch of rows, given its cells by column. After an *UnfitError it has added none of them.
func (w *Writer) Add(columns [][]string, rows int) error {
	for i := range w.columns {
		w.marks[i] = w.columns[i].openPage
	}
	for i, field := range w.fields {
		for row, value := range columns[i][:rows] {
			var err error
			if field.shape == scalarShape && value != "" {
				err = w.columns[field.first].add(value, 0)
			} else {
				err = w.shred(field, value, 0, 0)
			}
			if err != nil {
				for i := range w.columns {
					w.columns[i].openPage = w.marks[i]
				}
				return &UnfitError{row, fmt.Errorf("column %q: %w", field.Name, err)}
			}
		}
	}
	w.rows += int64(rows)
	return w.tidy()
}

// shred adds a cell to the columns of a field's leaves. If it is null, they are defined only as far as outer. Their first
// entries repeat at the given level.
func (w *Writer) shred(f *Field, value string, outer, repeats uint8) error {
	isEmpty := value == "[]" && f.shape == listShape || value == "{}" && f.shape == mapShape
	switch {
	case isEmpty, value == "" && (f.nullable || f.shape == listShape):
		if isEmpty {
			outer = f.defined
		}
		for i := f.first; i < f.end; i++ {
			w.columns[i].addNull(outer, repeats)
		}
		return nil
	case value == "":
		return fmt.Errorf("%q is empty, which its type does not allow", f.Name)
	case f.shape == scalarShape:
		return w.columns[f.first].add(value, repeats)
	case f.shape == listShape && value[0] == '[':
		for element := range cell.Elements(value) {
			if err := w.shred(f.children[0], cell.OfCompact(element), f.defined+1, repeats); err != nil {
				return err
			}
			repeats = f.repeats
		}
		return nil
	case f.shape == listShape || value[0] != '{':
		return unfit(f, cell.Text(value), errUnfit)
	case f.shape == mapShape:
		return w.shredMap(f, value, repeats)
	}
	return w.shredStruct(f, value, repeats)
}

func (w *Writer) shredMap(f *Field, object string, repeats uint8) error {
	for m := range cell.Members(object) {
		if key := f.children[0]; key.shape != scalarShape {
			m.Name = cell.Text(m.Name)
		}
		if err := errors.Join(w.shred(f.children[0], m.Name, f.defined+1, repeats), w.shred(f.children[1], cell.OfCompact(m.Value), f.defined+1, repeats)); err != nil {
			return err
		}
		repeats = f.repeats
	}
	return nil
}

// shredStruct takes an object with the struct's fields, in their order, as a Reader gives it.
func (w *Writer) shredStruct(f *Field, object string, repeats uint8) error {
	next := 0
	for m := range cell.Members(object) {
		if next == len(f.children) || m.Name != f.children[next].member {
			return unfit(f, object, errUnfit)
		}
		if err := w.shred(f.children[next], cell.OfCompact(m.Value), f.defined, repeats); err != nil {
			return err
		}
		next++
	}
	if next < len(f.children) {
		return unfit(f, object, errUnfit)
	}
	return nil
}

// tidy finishes the pages and the row groups that are large enough, or that there is no more room for.
func (w *Writer) tidy() error {
	for i := range w.columns {
		w.columns[i].tidy()
	}
	open, dictionaries := w.held()
	if open > heapBytes {
		for i := range w.columns {
			w.columns[i].finishPage()
		}
		open = 0
	}
	if dictionaries >= 2*heapBytes { // else a wide table would get row groups of a few rows
		for i := range w.columns {
			if w.columns[i].isMostlyNew(5) {
				w.columns[i].dropDictionary()
			}
		}
		_, dictionaries = w.held()
	}
	if w.pool.used+open/2 < len(w.pool.space) && dictionaries < 2*heapBytes && w.rows < groupRows {
		return nil
	}
	return w.finishGroup()
}

// held is about how much of the heap the columns take.
func (w *Writer) held() (open, dictionaries int) {
	for i := range w.columns {
		own, dictionary := w.columns[i].held()
		open, dictionaries = open+own, dictionaries+dictionary
	}
	return open, dictionaries
}

// Size is about that of the file, were it closed now.
func (w *Writer) Size() int64 {
	open, _ := w.held()
	size := w.written + int64(open/2)
	for i := range w.columns {
		size += w.columns[i].meta.TotalCompressedSize + int64(len(w.columns[i].dictionaryPage)/2)
	}
	return size
}

func (w *Writer) write(pieces ...[]byte) error {
	if w.written == 0 {
		pieces = append([][]byte{[]byte(magic)}, pieces...)
	}
	for _, piece := range pieces {
		if _, err := w.out.Write(piece); err != nil {
			return err
		}
		w.written += int64(len(piece))
	}
	return nil
}

func (w *Writer) finishGroup() error {
	if w.rows == 0 {
		return nil
	}
	group := pq.RowGroup{NumRows: w.rows, FileOffset: max(w.written, int64(len(magic))), Ordinal: int16(len(w.meta.RowGroups))}
	for i := range w.columns {
		pages, chunk := w.columns[i].finish(group.FileOffset + group.TotalCompressedSize)
		if err := w.write(pages...); err != nil {
			return err
		}
		group.Columns = append(group.Columns, chunk)
		group.TotalByteSize += chunk.MetaData.TotalUncompressedSize
		group.TotalCompressedSize += chunk.MetaData.TotalCompressedSize
		w.columns[i].reset()
	}
	w.meta.RowGroups, w.meta.NumRows, w.rows = append(w.meta.RowGroups, group), w.meta.NumRows+w.rows, 0
	w.pool.used = 0
	return nil
}

// Close writes the last row group, and the footer.
func (w *Writer) Close() error {
	if err := w.finishGroup(); err != nil {
		return err
	}
	footer, err := thrift.Marshal(new(thrift.CompactProtocol), &w.meta)
	if err != nil {
		return err
	}
	return w.write(footer, append(le.AppendUint32(nil, uint32(len(footer))), magic...))
}
