package format

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/thresh/thresh/internal/format/cell"
	"github.com/thresh/thresh/internal/format/parquet"
	"github.com/thresh/thresh/internal/plan"
)

// ParquetColumn is where a column is in a Parquet file: a field, or a path within the JSON of one.
type ParquetColumn struct {
	*parquet.Field
	Path string // spelt as in a cell
}

// FindInParquet looks for a column among some fields. A name such as req.url is of a nested one, unless a field has it whole.
func FindInParquet(fields []*parquet.Field, name string) (found ParquetColumn, err error) {
	names := make([]string, len(fields))
	for i, field := range fields {
		names[i] = field.Name
	}
	for end := len(name); end > 0; end = strings.LastIndexByte(name[:end], '.') {
		places, _ := MatchColumns(names, []string{name[:end]})
		if places == nil {
			continue
		}
		switch field, rest := fields[places[0]], name[min(end+1, len(name)):]; {
		case end == len(name):
			return ParquetColumn{Field: field}, nil
		case field.Fields() != nil:
			if found, err = FindInParquet(field.Fields(), rest); err == nil {
				return found, nil
			}
			for _, inner := range field.Fields() {
				names = append(names, field.Name+"."+inner.Name)
			}
		case field.Kind == parquet.JSON || field.IsMap():
			return ParquetColumn{field, cell.OfText(rest)[1:]}, nil
		}
	}
	return found, &MissingColumnError{name, names}
}

// exactFile asks storage for just the bytes that are read.
type exactFile struct {
	Opener
	file plan.File
}

func (f exactFile) ReadAt(p []byte, offset int64) (int, error) {
	body, err := f.FS.Open(f.Context, f.file, offset, int64(len(p)))
	if err != nil {
		return 0, err
	}
	n, err := readFull(body, p)
	if closeErr := body.Close(); closeErr != nil {
		return 0, closeErr
	}
	return n, err
}

// ParquetFooter reads that of a file.
func (o Opener) ParquetFooter(f plan.File) (*parquet.Footer, error) {
	if IsCompressed(f) {
		return nil, dataErrorf("%s: a Parquet file cannot be read while it is compressed as a whole: unpack it first", f.Name)
	}
	footer, err := parquet.ReadFooter(exactFile{o, f}, f.Size, o.Options.maxRecord())
	return footer, blameFile(f, err)
}

func blameFile(f plan.File, err error) error {
	if errors.As(err, new(*parquet.Fault)) {
		return dataErrorf("%s: %w", f.Name, err)
	}
	return err
}

// ParquetTable reads some columns of Parquet files, in batches, whose cells are spelt as package cell says.
type ParquetTable struct {
	Columns []string
	// These are as in a CSVTable.
	Exact, Hive, Union, Several bool
	// Check, if it is set, may refuse what a file has for a column.
	Check func(column int, found ParquetColumn) error
	// MayHold, if it is set, says whether a row group is worth reading.
	MayHold func(bounds func(column string) (least, most string, kind parquet.Kind, known bool)) bool

	// The tasks of a worker mostly read one file after another, so the last footer is kept.
	mutex  sync.Mutex
	file   plan.File
	footer *parquet.Footer
}

// Access implements Source.
func (*ParquetTable) Access() Access { return Access{Cutting: plan.CutSeekable, Binary: true} }

func (t *ParquetTable) footerOf(in *Input) (*parquet.Footer, error) {
	t.mutex.Lock()
	file, footer := t.file, t.footer
	t.mutex.Unlock()
	if file == in.Range.File {
		return footer, nil
	}
	footer, err := in.ParquetFooter(in.Range.File)
	if err == nil {
		t.mutex.Lock()
		t.file, t.footer = in.Range.File, footer
		t.mutex.Unlock()
	}
	return footer, err
}

// Read implements Source.
func (t *ParquetTable) Read(in *Input, emit func(*Batch)) error {
	return t.Each(in, func(b *Batch) bool {
		in.Cursor.Records += int64(b.Len - 1) // Next counts one more
		if !in.Next(b.base, "") {
			return false
		}
		emit(b)
		return in.Task.Pulse() == nil && !in.Enough
	})
}

// Each calls use on every batch, until it returns false. It is for use to move the cursor over the rows.
func (t *ParquetTable) Each(in *Input, use func(*Batch) bool) error {
	file := in.Range.File
	footer, err := t.footerOf(in)
	if err != nil {
		return err
	}
	supply := NewSupply(t.Columns)
	columns, err := t.find(footer, supply, file)
	if err != nil {
		return dataErrorf("%s: %w", file.Name, err)
	}
	fields := make([]*parquet.Field, len(columns))
	for i, c := range columns {
		fields[i] = c.Field
	}
	b := newBatch(in, len(fields))
	reader, goOn := footer.NewReader(exactFile{in.Opener, file}, fields, b.mostRows()), true
	b.OnReject = func(row int, reason error) {
		in.Cursor.Offset, in.Cursor.Text = b.Offset(row), t.describe(b, row)
		in.Task.Reject(reason)
	}

	// A sample's limit is in bytes, and rows are to stand for those.
	wanted, groups := in.Limit/bytesPerRecord, footer.Groups(in.Range.Start, in.Range.End)
	in.ByRow, in.Limit = true, 0
	take := func(b *Batch) { goOn = use(b) }
	for i, group := range groups {
		in.consumed = (in.Range.End - in.Range.Start) * int64(i) / int64(len(groups))
		if !goOn || t.MayHold != nil && !t.MayHold(t.boundsIn(footer, group, supply)) {
			continue
		}
		reader.Start(group)
		for b.base = group.FirstRow; goOn && (wanted == 0 || b.base < group.FirstRow+wanted); b.base += int64(b.Len) {
			rows, err := reader.Next()
			if err != nil {
				in.Cursor.Offset = NoOffset
				return blameFile(file, err)
			} else if rows == 0 {
				break
			}
			b.Set(reader.Columns, rows, reader.Size())
			b.NoControls = true
			followPaths(b, columns)
			supply.Lend(b, take)
		}
	}
	return nil
}

func followPaths(b *Batch, columns []ParquetColumn) {
	for i, c := range columns {
		for row := 0; row < b.Len && c.Path != ""; row++ {
			if b.Columns[i][row] = cell.Field(b.Columns[i][row], c.Path); b.Columns[i][row] != "" {
				b.Columns[i][row] = cell.Of(b.Columns[i][row])
			}
		}
	}
}

// find returns the columns that are to be read from a file, and supplies the others.
func (t *ParquetTable) find(footer *parquet.Footer, supply *Supply, file plan.File) (columns []ParquetColumn, _ error) {
	if t.Hive {
		supply.SetHive(file.Name, cell.OfText)
	}
	for i, name := range t.Columns {
		if supply.Has(i) {
			continue
		}
		found, err := FindInParquet(footer.Fields, name)
		switch missing, _ := errors.AsType[*MissingColumnError](err); {
		case missing != nil && t.Union:
			supply.Set(i, "")
			continue
		case missing != nil:
			return nil, fmt.Errorf("%w%s%s", err, Suggest(name, missing.Among, file.Name), map[bool]string{true: SuggestUnion}[t.Several])
		case t.Check != nil:
			err = t.Check(i, found)
		}
		if columns = append(columns, found); err != nil {
			return nil, err
		}
	}
	for i := 0; i < len(footer.Fields) && t.Exact; i++ {
		if name := footer.Fields[i].Name; !slices.Contains(t.Columns, name) && Lacks(t.Columns, name) {
			return nil, ExtraColumnError(name, t.Columns)
		}
	}
	return columns, nil
}

func (t *ParquetTable) boundsIn(footer *parquet.Footer, group parquet.Group, supply *Supply) func(string) (string, string, parquet.Kind, bool) {
	return func(column string) (least, most string, kind parquet.Kind, known bool) {
		found, err := FindInParquet(footer.Fields, column)
		if err != nil || found.Path != "" || supply.Has(slices.Index(t.Columns, column)) {
			return "", "", 0, false
		}
		least, most, known = group.Bounds(found.Field)
		return cell.Text(least), cell.Text(most), found.Kind, known
	}
}

// describe is the cells of a row that have been read, as JSON.
func (t *ParquetTable) describe(b *Batch, row int) string {
	object := []byte{'{'}
	for i, name := range t.Columns {
		object = cell.AppendMember(object, cell.OfText(name), b.Columns[i][row])
	}
	return string(append(object[:max(len(object)-1, 1)], '}'))
}
