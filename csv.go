package thresh

import (
	"cmp"
	"slices"
	"strconv"

	"github.com/thresh/thresh/internal/codec"
	"github.com/thresh/thresh/internal/flow"
	"github.com/thresh/thresh/internal/flow/opaque"
	"github.com/thresh/thresh/internal/format"
	"github.com/thresh/thresh/internal/plan"
)

// CSV says how a table is written. The zero value is RFC 4180 with a header. Messages name a field by the thresh
// command's flag for it, such as --no-header.
type CSV struct {
	// Columns names the columns of a []string, or names those of a struct in place of its fields.
	Columns []string
	// Delimiter divides cells. Zero is a comma, but a tab when reading a file named .tsv or .tab.
	Delimiter byte
	// NoHeader says that the first row is data. Columns are then named "1", "2" and so on.
	NoHeader bool
	// NoQuotes says that a quote is a character like any other.
	NoQuotes bool
	// DecimalComma says that floats are written as 1,5.
	DecimalComma bool
	// Thousands divides the digits of the numbers that are read, as ',' does in 1,250.5. None is written.
	Thousands rune
	// Null lists the cells, such as "NA", that are read as empty, whatever spaces or quotes are around them.
	Null []string
	// SkipRows is the number of rows above the table in each file that is read, blank ones included.
	SkipRows int
	// Hive says that a folder such as day=2026-01-01, in the name of a file that is read, gives a column.
	Hive bool
	// UnionByName says that a column which a file lacks is empty there. Some file must still have it.
	UnionByName bool
	// ReuseRecord says that the job keeps no []string that it is handed, though it may keep the strings. All rows can
	// then share one slice, which is faster.
	ReuseRecord bool
}

func (c CSV) dialect(b *flow.Builder) format.Dialect {
	d := format.Dialect{Delimiter: c.Delimiter, NoQuotes: c.NoQuotes, NoHeader: c.NoHeader, SkipRows: c.SkipRows}
	if err := cmp.Or(d.Validate(), c.notation().Validate()); err != nil {
		b.Misuse("%w", err)
	}
	return d
}

func (c CSV) notation() codec.Notation { return codec.NewNotation(c.DecimalComma, c.Thousands) }

// ReadCSV is the rows of tables, each as a struct or as a []string. A large file is read by many tasks at once.
//
// A struct's fields are filled from the columns of the same names, or of the names in their `csv:"name"` tags. A field
// is a string, a number, a bool, a time in the order of ISO 8601, an [encoding.TextUnmarshaler], or a struct of such
// fields; an empty cell needs a string or a pointer. The tag `csv:"-"` leaves a field out. Without a header, fields take
// the columns in order, unless a tag gives a number.
//
// A []string is for columns that are known only when the job runs. It holds those of [CSV.Columns] or, if there are
// none, all of [ReadCSVHeader], which must then be all that each file has.
//
// Columns are found file by file, in any order, and if need be without regard to letter case and spaces. Rows with
// only blank cells are left out and counted, but in a table of one column "" is a row. If a file's first row of data
// ends in a delimiter that its header lacks, all its rows must. A row with too many or too few cells, or a cell that
// its field cannot hold, is a bad record. A cell that is not UTF-8, and a row that repeats the header, are read as they
// are, with a warning. A file that is not text, such as an archive, fails the job.
func ReadCSV[T any](job *Job, options CSV, inputs ...string) Data[T] {
	b := opaque.Unwrap(job)
	dialect := options.dialect(b)
	columns, fields := csvColumns[T](b, options)
	if i := slices.IndexFunc(fields, func(f codec.Column[T]) bool { return f.Parse == nil }); i >= 0 {
		b.Misuse("the field for column %q cannot be read; give it an UnmarshalText method", columns[i])
	}
	all := len(columns) == 0
	if all {
		var err error
		columns, err = ReadCSVHeader(job, options, inputs...)
		b.Fail(err)
	} else if options.UnionByName {
		names, err := ReadCSVHeader(job, options, inputs...)
		if err == nil && names != nil {
			_, err = format.MatchColumns(names, columns)
		}
		b.Fail(err)
	}

	table := format.CSVTable{
		Dialect: dialect, Columns: columns, Exact: all, Nulls: slices.Clone(options.Null), Hive: options.Hive, Union: options.UnionByName,
	}
	source := &format.CSVSource[T]{CSVTable: table, Fields: fields, Reuse: options.ReuseRecord, Flat: codec.IsFlat[T]()}
	return wrapData(flow.Read[T](b, source, inputs))
}

// ReadCSVHeader returns the column names of the first of the inputs that has any, and that --skip-bad-files does not
// leave out; or with UnionByName, those of all. Any of Hive folders come last. Unlike a source, it reads at once.
func ReadCSVHeader(job *Job, options CSV, inputs ...string) ([]string, error) {
	b := opaque.Unwrap(job)
	env, dialect := b.Env(), options.dialect(b)
	files, err := env.List(inputs)
	if err != nil {
		return nil, err
	}
	return format.ColumnsOf(files, options.Hive, options.UnionByName, func(f plan.File) ([]string, error) {
		if skipped, err := env.Skips(f); err != nil || skipped {
			return nil, err
		}
		return env.Opener().Header(f, dialect)
	})
}

// WriteCSV writes each record, a struct or a []string as for [ReadCSV], as a row. Unless there is to be no header,
// one starts each part, and is written once on stdout; for a []string it is [CSV.Columns].
func WriteCSV[T any](in Data[T], options CSV, dir string) {
	data := input("WriteCSV", in, flow.Accepts{Subfolders: true})
	b := data.Builder
	dialect := options.dialect(b)
	dialect.Delimiter = cmp.Or(dialect.Delimiter, ',')
	columns, fields := csvColumns[T](b, options)
	var header []byte
	if !options.NoHeader {
		var err error
		if header, err = dialect.AppendHeader(nil, columns); err != nil {
			b.Misuse("%w", err)
		} else if len(columns) == 0 {
			b.Misuse("WriteCSV needs Columns or NoHeader to write a []string")
		}
	}
	sink := flow.Write[T](data, &format.CSVSink[T]{Dialect: dialect, Top: string(header), Width: len(columns), Fields: fields}, dir)
	sink.Table = dialect.Table(options.DecimalComma)
}

// csvColumns returns the names of T's columns and, unless T is []string, its fields.
func csvColumns[T any](b *flow.Builder, options CSV) ([]string, []codec.Column[T]) {
	names := slices.Clone(options.Columns)
	if _, ok := any(new(T)).(*[]string); ok {
		return names, nil
	}
	fields, err := codec.ForColumns[T](options.notation())
	if err != nil {
		b.Misuse("%w", err)
	}
	if len(names) > 0 && len(names) != len(fields) {
		b.Misuse("%d Columns were given for a struct of %d", len(names), len(fields))
		return nil, nil
	}
	for i := len(names); i < len(fields); i++ {
		name := fields[i].Name
		if _, err := strconv.Atoi(name); options.NoHeader && err != nil {
			name = strconv.Itoa(i + 1)
		}
		names = append(names, name)
	}
	return names, fields
}
