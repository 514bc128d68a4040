// Package table is the group and join commands. They see a row of any format as a []string, in which an empty cell
// has no value, and they handle records through the public API. Only the reader of JSON Lines goes beneath it.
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
	in.options.ReuseRecord = true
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

// read returns the given columns of each row.
func (in *input) read(columns []string) (thresh.Data[[]string], error) {
	if in.json {
		return in.readObjects(columns, false)
	}
	options := in.options
	options.Columns = columns
	return thresh.ReadCSV[[]string](in.job, options, in.names...), nil
}

// write writes rows in the input's format.
func (in *input) write(rows thresh.Data[[]string], header []string) {
	if in.json {
		thresh.Write(rows, in.job.Output(), newObjectWriter(header).append)
		return
	}
	options := in.options
	options.Columns = header
	if in.files.Len() > 0 {
		options.Delimiter = format.Dialect{Delimiter: options.Delimiter}.DelimiterOf(in.files.At(0))
	}
	thresh.WriteCSV(rows, options, in.job.Output())
}
