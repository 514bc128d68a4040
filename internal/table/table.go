// Package table is the group and join commands.
//
// They read a table of any format as batches of columns (format.Batch), in which an empty cell has no value, and each
// step of their work is a loop over a batch. They encode their own records, and so go beneath the public API; but the
// readers, the hash tables and the shuffle are those that a user's job gets.
//
//	group   rows ─► keys, tallies ─► groupTable ─► shuffle ─► groupTable ─► sort ─► totals ─► result
//	join    rows ─► keys, other cells as they will be written ─► shuffle ─► sort ─► pairs ─► result
package table

import (
	"cmp"

	"github.com/thresh/thresh"
	"github.com/thresh/thresh/internal/flow"
	"github.com/thresh/thresh/internal/flow/opaque"
	"github.com/thresh/thresh/internal/format"
	"github.com/thresh/thresh/internal/plan"
)

// Options is how the input is written.
type Options struct {
	Format string // "csv", "tsv", "jsonl", or empty to go by the files' names
	thresh.CSV
}

var formatsByExtension = map[string]string{
	".csv": "csv", ".tsv": "tsv", ".tab": "tsv", ".jsonl": "jsonl", ".ndjson": "jsonl", ".json": "jsonl",
}

// input is some files that are one table.
type input struct {
	job     *thresh.Job
	names   []string
	files   plan.FileList
	json    bool
	options thresh.CSV
}

func env(job *thresh.Job) *flow.Env { return opaque.Unwrap(job).Env() }

// open settles the format of the named inputs.
func open(job *thresh.Job, options Options, names []string) (*input, error) {
	files, err := env(job).List(names)
	if err != nil {
		return nil, err
	}
	in := &input{job: job, names: names, files: files, json: options.Format == "jsonl", options: options.CSV}
	if options.Format == "tsv" {
		in.options.Delimiter = cmp.Or(in.options.Delimiter, '\t')
	}
	for i, f := range files.All() {
		named := formatsByExtension[format.Extension(f)]
		switch {
		case options.Format == "csv" && named == "tsv":
			in.options.Delimiter = cmp.Or(in.options.Delimiter, ',')
		case options.Format != "":
		case named == "" && options.NoHeader && options.Delimiter == 0: // with a header, a wrong guess finds no columns
			return nil, plan.Usagef("%s: the name does not say what kind of table this is; give --format csv, tsv or jsonl", f.Name)
		case i == 0:
			in.json = named == "jsonl"
		case in.json != (named == "jsonl"):
			return nil, mixedFormats(files.At(0).Name, f.Name)
		}
	}
	if o := options; in.json && (o.Delimiter != 0 || o.NoHeader || o.NoQuotes || o.DecimalComma || o.SkipRows > 0) {
		return nil, plan.Usagef("--delimiter, --no-header, --no-quotes, --decimal-comma and --skip-rows are not for JSON Lines")
	}
	return in, nil
}

func mixedFormats(a, b string) error {
	return plan.Usagef("of %s and %s, only one is named as JSON Lines; all must be JSON Lines or none, and --format says which", a, b)
}

// rows is a table that is being read.
type rows = flow.Data[*format.Batch]

func (in *input) dialect() format.Dialect {
	o := in.options
	return format.Dialect{Delimiter: o.Delimiter, NoQuotes: o.NoQuotes, NoHeader: o.NoHeader, SkipRows: o.SkipRows}
}

// read returns the given columns of each row.
func (in *input) read(columns []string) (rows, error) {
	if in.json {
		return in.readObjects(columns, false)
	}
	return in.readCSV(columns, false), nil
}

// readCSV is read for CSV. If exact, a file may have no other columns.
func (in *input) readCSV(columns []string, exact bool) rows {
	source := &format.CSVTable{Dialect: in.dialect(), Columns: columns, Exact: exact, Nulls: in.options.Null}
	return flow.Read[*format.Batch](opaque.Unwrap(in.job), source, in.names)
}

// spelling is how a result is written: in the input's format, with the first file's delimiter.
func (in *input) spelling() *spelling {
	if in.json {
		return &spelling{json: true}
	}
	dialect := in.dialect()
	if in.files.Len() > 0 {
		dialect.Delimiter = dialect.DelimiterOf(in.files.At(0))
	}
	dialect.Delimiter = cmp.Or(dialect.Delimiter, ',')
	return &spelling{dialect: dialect, cells: format.NewCellWriter(dialect)}
}
