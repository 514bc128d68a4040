package parquet

import (
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/thresh/thresh/internal/format"
	"github.com/thresh/thresh/internal/format/cell"
	"github.com/thresh/thresh/internal/plan"
)

// OpenFooter reads that of an input file.
func OpenFooter(o format.Opener, f plan.File) (*Footer, error) {
	if format.IsCompressed(f) {
		return nil, blameFile(f, &Fault{"a Parquet file cannot be read while it is compressed as a whole: unpack it first"})
	}
	footer, err := ReadFooter(o.ExactReader(f), f.Size, o.Options.LongestRecord())
	return footer, blameFile(f, err)
}

func blameFile(f plan.File, err error) error {
	if errors.As(err, new(*Fault)) {
		return &format.DataError{Err: fmt.Errorf("%s: %w", f.Name, err)}
	}
	return err
}

// Table reads some columns of Parquet files, in batches, whose cells are spelt as package cell says.
type Table struct {
	Columns []string
	// These are as in a format.CSVTable.
	Exact, Hive, Union, Several bool
	// HiveIfLacking is Hive for only the columns that a file does not have itself.
	HiveIfLacking bool
	// AnyCase says that names within JSON are found as those of columns are, without regard to letter case.
	AnyCase bool
	// Unspelt says that a batch may have Vectors in place of its cells.
	Unspelt bool
	// Check, if it is set, may refuse what a file has for a column.
	Check func(column int, found Place) error
	// MayHold, if it is set, says whether a row group is worth reading.
	MayHold func(bounds func(column string) (least, most string, kind Kind, known bool)) bool

	// The tasks of a worker mostly read one file after another, so the last footer is kept.
	mutex  sync.Mutex
	file   plan.File
	footer *Footer
}

// Access implements Source.
func (*Table) Access() format.Access { return format.Access{Cutting: plan.CutSeekable, Binary: true} }

func (t *Table) footerOf(in *format.Input) (*Footer, error) {
	t.mutex.Lock()
	file, footer := t.file, t.footer
	t.mutex.Unlock()
	if file == in.Range.File {
		return footer, nil
	}
	footer, err := OpenFooter(in.Opener, in.Range.File)
	if err == nil {
		t.mutex.Lock()
		t.file, t.footer = in.Range.File, footer
		t.mutex.Unlock()
	}
	return footer, err
}

// Read implements Source.
func (t *Table) Read(in *format.Input, emit func(*format.Batch)) error {
	return t.Each(in, t.Check, func(b *format.Batch) bool {
		in.Cursor.Records += int64(b.Len - 1) // Next counts one more
		if !in.Next(b.Offset(0), "") {
			return false
		}
		emit(b)
		return in.Task.Pulse() == nil && !in.Enough
	})
}

// Each calls check as it would t.Check, and then use on every batch, until that returns false. It is for use to move the
// cursor over the rows.
func (t *Table) Each(in *format.Input, check func(int, Place) error, use func(*format.Batch) bool) error {
	file := in.Range.File
	footer, err := t.footerOf(in)
	if err != nil {
		return err
	}
	supply := format.NewSupply(t.Columns)
	places, err := t.find(footer, supply, file, check)
	if err != nil {
		return blameFile(file, &Fault{err.Error()})
	}
	fields, unspelt := make([]*Field, len(places)), t.Unspelt && len(places) == len(t.Columns)
	for i, place := range places {
		fields[i], unspelt = place.Field, unspelt && place.Path == ""
	}
	b, wanted := in.CountRows(len(fields))
	b.OnReject = func(row int, reason error) {
		in.Cursor.Offset, in.Cursor.Text = b.Offset(row), t.describe(b, row)
		in.Task.Reject(reason)
	}
	reader, goOn := footer.NewReader(in.ExactReader(file), fields, b.MostRows()), true
	take := func(b *format.Batch) { goOn = use(b) }
	groups := footer.Groups(in.Range.Start, in.Range.End)
	for i, group := range groups {
		if !goOn || t.MayHold != nil && !t.MayHold(t.boundsIn(footer, group, supply)) {
			continue
		}
		reader.Start(group)
		for read := int64(0); goOn && read < min(group.meta.NumRows, wanted); read += int64(b.Len) {
			in.NoteProgress(float64(i)+float64(read)/float64(group.meta.NumRows), len(groups))
			rows, err := reader.Next()
			if err != nil {
				in.Cursor.Offset = format.NoOffset
				return blameFile(file, err)
			}
			if b.SetVectors(reader.Vectors, group.FirstRow+read, rows, reader.Size()); !unspelt {
				b.Spell()
				t.followPaths(b, places)
			}
			supply.Lend(b, take)
		}
	}
	return nil
}

func (t *Table) followPaths(b *format.Batch, columns []Place) {
	follow := cell.Field
	if t.AnyCase {
		follow = cell.FieldInAnyCase
	}
	for i, c := range columns {
		for row := 0; row < b.Len && c.Path != ""; row++ {
			if b.Columns[i][row] = follow(b.Columns[i][row], c.Path); b.Columns[i][row] != "" {
				b.Columns[i][row] = cell.Of(b.Columns[i][row])
			}
		}
	}
}

// find returns the columns that are to be read from a file, and supplies the others.
func (t *Table) find(footer *Footer, supply *format.Supply, file plan.File, check func(int, Place) error) (columns []Place, _ error) {
	for i, name := range t.Columns {
		found, err := Find(footer.Fields, name)
		missing, _ := errors.AsType[*format.MissingColumnError](err)
		if t.Hive || missing != nil && t.HiveIfLacking {
			if err := supply.SetFromFolder(i, file.Name, cell.OfText); err != nil {
				return nil, err
			}
		}
		switch {
		case supply.Has(i):
			continue
		case missing != nil && t.Union:
			supply.Set(i, "")
			continue
		case missing != nil:
			return nil, fmt.Errorf("%w%s%s", err, format.Suggest(name, missing.Among, file.Name), map[bool]string{true: format.SuggestUnion}[t.Several])
		case err == nil && check != nil:
			err = check(i, found)
		}
		if columns = append(columns, found); err != nil {
			return nil, err
		}
	}
	for i := 0; i < len(footer.Fields) && t.Exact; i++ {
		if name := footer.Fields[i].Name; !slices.Contains(t.Columns, name) && format.Lacks(t.Columns, name) {
			return nil, format.ExtraColumnError(name, t.Columns)
		}
	}
	return columns, nil
}

func (t *Table) boundsIn(footer *Footer, group Group, supply *format.Supply) func(string) (string, string, Kind, bool) {
	return func(column string) (least, most string, kind Kind, known bool) {
		found, err := Find(footer.Fields, column)
		if err != nil || found.Path != "" || supply.Has(slices.Index(t.Columns, column)) {
			return "", "", 0, false
		}
		least, most, known = group.Bounds(found.Field)
		return cell.Text(least), cell.Text(most), found.Kind, known
	}
}

// describe is the cells of a row that have been read, as JSON.
func (t *Table) describe(b *format.Batch, row int) string {
	object := []byte{'{'}
	for i, name := range t.Columns {
		object = cell.AppendMember(object, cell.OfText(name), b.Columns[i][row])
	}
	return string(append(object[:max(len(object)-1, 1)], '}'))
}
