// Package parquet reads and writes Parquet files as columns of cells, in the spelling of package cell.
//
// A file is row groups and then a footer, which has the schema and says where everything is. A row group has a chunk for
// each leaf of the schema, and a chunk is pages: perhaps a dictionary, and then values, with the levels that place them
// among nulls and lists. A reader holds one page of each chunk that it needs, however large the row group is.
//
// parquet-go supplies the Thrift encoding, most structures, and the RLE and delta encodings. Its own readers trust the sizes that a file states,
// and hand out values one by one, so the loop over pages is written here.
//
//	file.go, metadata.go  the footer
//	schema.go             its fields as a tree
//	scalar.go, time.go    a leaf's values as cells, and back
//	reader.go, chunk.go   rows from chunks, and a chunk from its pages
//	vector.go             a column of a batch, before it is spelt
//	source.go, find.go    the columns that a job names, from its files
//	writer.go, column.go  rows into chunks and pages
package parquet

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"runtime"

	"github.com/parquet-go/parquet-go/encoding/thrift"
	pq "github.com/parquet-go/parquet-go/format"
)

const (
	magic          = "PAR1"
	encryptedMagic = "PARE"
	tailSize       = 4 + 4 // the footer's length, and the magic
)

// Fault is what is wrong with a file, as opposed to the storage that it lies in. It does not name the file.
type Fault struct{ Reason string }

func (f *Fault) Error() string { return f.Reason }

func damagef(format string, args ...any) *Fault {
	return &Fault{"the Parquet file is damaged: " + fmt.Sprintf(format, args...)}
}

var errEncrypted = &Fault{"the Parquet file is encrypted, which Thresh cannot read"}

// abort carries an error out of deep recursion, to catch.
type abort struct{ err error }

func check(err error) {
	if err != nil {
		panic(abort{err})
	}
}

// catch ends every call that decodes a file. What is damaged can lead any index, here or in a library, out of range.
func catch(err *error) {
	switch cause := recover().(type) {
	case nil:
	case abort:
		*err = cause.err
	case runtime.Error:
		*err = damagef("a size or an index in it is out of range")
	default:
		*err = damagef("%v", cause)
	}
}

// Footer is all that a file says of itself. It never changes, and may be shared.
type Footer struct {
	Fields []*Field // the columns

	meta   fileMeta
	leaves []*Field
	start  int64 // of the footer, and so the end of the pages
	limit  int64
}

// ReadFooter reads that of a file of the given size. No footer, page or cell may be larger than limit.
func ReadFooter(file io.ReaderAt, size, limit int64) (f *Footer, err error) {
	defer catch(&err)
	tail := make([]byte, tailSize)
	if size >= int64(len(magic)+tailSize) {
		readFull(file, tail, size-tailSize)
	}
	switch string(tail[4:]) {
	case magic:
	case encryptedMagic:
		return nil, errEncrypted
	default:
		return nil, whyNoFooter(file)
	}
	length := int64(binary.LittleEndian.Uint32(tail))
	f = &Footer{start: size - tailSize - length, limit: limit}
	if f.start < int64(len(magic)) {
		return nil, damagef("its footer would be larger than the file")
	}
	f.checkSize("its footer", length)
	encoded := make([]byte, length)
	readFull(file, encoded, f.start)
	if err := thrift.NewDecoder(new(thrift.CompactProtocol).NewReaderFromBytes(encoded)).Decode(&f.meta); err != nil {
		return nil, damagef("its footer cannot be decoded: %v", err)
	}
	if f.meta.EncryptionAlgorithm.Value != nil {
		return nil, errEncrypted
	}
	f.Fields, f.leaves = parseSchema(f.meta.Schema)
	for i := range f.meta.RowGroups {
		f.checkGroup(&f.meta.RowGroups[i])
	}
	return f, nil
}

func whyNoFooter(file io.ReaderAt) error {
	head := make([]byte, len(magic))
	switch _, err := file.ReadAt(head, 0); {
	case err != nil && !errors.Is(err, io.EOF):
		return err
	case string(head) == magic:
		return &Fault{"the Parquet file has no footer: it is cut short, or is still being written"}
	}
	return &Fault{"the file is not Parquet"}
}

func readFull(file io.ReaderAt, into []byte, offset int64) {
	if n, err := file.ReadAt(into, offset); n < len(into) && errors.Is(err, io.EOF) {
		check(damagef("it ends too soon"))
	} else if n < len(into) {
		check(err)
	}
}

func (f *Footer) checkSize(what string, size int64) {
	if size < 0 {
		check(damagef("%s has a negative size", what))
	} else if size > f.limit {
		check(&Fault{fmt.Sprintf("%s unpacks to %d bytes, which is more than --max-record (%d)", what, size, f.limit)})
	}
}

func (f *Footer) checkGroup(group *groupMeta) {
	if len(group.Columns) != len(f.leaves) || group.NumRows < 0 || len(f.leaves) == 0 && group.NumRows > 0 {
		check(damagef("a row group does not fit the schema"))
	}
	for i := range group.Columns {
		switch chunk := &group.Columns[i]; {
		case group.NumRows == 0:
		case chunk.FilePath != "":
			check(&Fault{"the file only sums up other Parquet files; name those"})
		case chunk.MetaData.NumValues < group.NumRows || startOf(chunk) <= 0 || startOf(chunk) >= f.start:
			check(damagef("a chunk of column %q is not where its footer says", f.leaves[i].Name))
		}
	}
}

func startOf(chunk *chunkMeta) int64 {
	data, dictionary := chunk.MetaData.DataPageOffset, chunk.MetaData.DictionaryPageOffset
	if dictionary > 0 && (dictionary < data || data == 0) {
		return dictionary
	}
	return data
}

// Group is one of a file's row groups.
type Group struct {
	FirstRow int64 // counts from 0
	footer   *Footer
	meta     *groupMeta
}

// Groups lists the row groups that start in a range of the file's bytes, less the empty ones.
func (f *Footer) Groups(start, end int64) (groups []Group) {
	var row, offset int64
	for i := range f.meta.RowGroups {
		if group := &f.meta.RowGroups[i]; group.NumRows > 0 {
			offset = max(offset, startOf(&group.Columns[0])) // which keeps the rows in order, however the file is cut
			if start <= offset && offset < end {
				groups = append(groups, Group{row, f, group})
			}
			row += group.NumRows
		}
	}
	return groups
}

// Bounds returns two cells between which all those of a field lie, if its statistics tell. Numbers are bounded by
// value, and others by their text.
func (g Group) Bounds(field *Field) (least, most string, known bool) {
	orders := g.footer.meta.ColumnOrders
	if field.shape != scalarShape || field.less == nil || field.first >= len(orders) {
		return "", "", false
	}
	stats := &g.meta.Columns[field.first].MetaData.Statistics
	_, ordered := orders[field.first].Value.(*pq.TypeDefinedOrder)
	fits := func(raw []byte) bool { return len(raw) > 0 && (field.width == 0 || len(raw) == field.width) }
	if !ordered || !fits(stats.MinValue) || !fits(stats.MaxValue) {
		return "", "", false
	}
	least, most = string(field.spell(nil, stats.MinValue)), string(field.spell(nil, stats.MaxValue))
	if field.Kind.IsTime() {
		return timeBounds(least, most)
	}
	return least, most, true
}

// arrowSchemaKey holds what Arrow knows of a file's types beyond Parquet's, such as the names of time zones.
const arrowSchemaKey = "ARROW:schema"

// ArrowSchema is that, or empty.
func (f *Footer) ArrowSchema() string {
	for _, pair := range f.meta.KeyValueMetadata {
		if pair.Key == arrowSchemaKey {
			return pair.Value
		}
	}
	return ""
}
