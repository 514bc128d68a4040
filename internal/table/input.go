package table

import (
	"cmp"
	"path"
	"strings"

	"github.com/thresh/thresh"
	"github.com/thresh/thresh/internal/codec"
	"github.com/thresh/thresh/internal/format"
	"github.com/thresh/thresh/internal/format/parquet"
	"github.com/thresh/thresh/internal/output"
	"github.com/thresh/thresh/internal/plan"
)

const (
	tsv = "tsv"
	// mixed is the format of an input whose files are in several.
	mixed     = "mixed"
	anyFormat = ""
)

var formatsByExtension = map[string]string{
	".csv": plan.CSV, ".tsv": tsv, ".tab": tsv,
	".jsonl": plan.JSONLines, ".ndjson": plan.JSONLines, ".json": plan.JSONLines,
	".parquet": plan.Parquet, ".pq": plan.Parquet, ".parq": plan.Parquet,
}

// input is some files that are one table.
type input struct {
	Options
	job   *thresh.Job
	names []string
	files plan.FileList

	format    string                // that of all the files, or mixed
	hasCSV    bool                  // some file is, or there are none
	manifests map[string]plan.Table // by the folder of a part
	// firstFooter is the first that was read, since that is often asked for again. It is of the file at firstPath.
	firstFooter *parquet.Footer
	firstPath   string
	// hidden is the lets that allColumns leaves out.
	hidden []string
	// allColumns sets these: the columns that the files have, and the fields that otherMembers leaves out.
	stored, omitted []string
	previewing      bool // this is an extra pass before the real one, and leaves warnings and skipped records to that
	scouting        bool // the pass looks for the fields of JSON Lines, and skips other files
	pruneOnly       bool // --where skips Hive folders, but filters no rows
	// verbatim says that otherMembers is all of an object, as it was written.
	verbatim bool
	// takesVectors says that the command can work on batches that have not been spelt.
	takesVectors bool
}

// open settles the format of the named inputs.
func open(job *thresh.Job, options Options, names []string) (*input, error) {
	files, err := env(job).List(names)
	if err != nil {
		return nil, err
	}
	in := &input{Options: options, job: job, names: names, files: files, manifests: map[string]plan.Table{}}
	if options.Format == tsv {
		in.Delimiter = cmp.Or(in.Delimiter, '\t')
	}
	for _, f := range files.All() {
		in.readManifest(f)
		named := formatsByExtension[format.Extension(f)]
		if options.Format == plan.CSV && named == tsv {
			in.Delimiter = cmp.Or(in.Delimiter, ',')
		}
		// With a header, a wrong guess finds no columns. Without one, it would go unnoticed.
		if cmp.Or(options.Format, in.manifestOf(f).Format, named) == "" && options.NoHeader && options.Delimiter == 0 {
			return nil, plan.Usagef("%s: the name does not say what kind of table this is; give --format csv, tsv, jsonl or parquet", f.Name)
		}
		own := in.formatOf(f)
		if in.format, in.hasCSV = cmp.Or(in.format, own), in.hasCSV || own == plan.CSV; own != in.format {
			in.format = mixed
		}
	}
	if files.Len() == 0 {
		in.format = in.formatOf(plan.File{})
		in.hasCSV = in.format == plan.CSV
	}
	in.DecimalComma = in.DecimalComma || in.manifestOf(in.first()).DecimalComma
	return in, nil
}

// openAlone is open for a command that has one table: the job's inputs.
func openAlone(job *thresh.Job, options Options) (*input, error) {
	in, err := open(job, options, job.Inputs())
	if err != nil {
		return nil, err
	}
	return in, options.check(job, in)
}

// check refuses flags that mean nothing for a job's inputs or for its output, whose format is that of the first.
func (o Options) check(job *thresh.Job, inputs ...*input) error {
	hasCSV := false
	for _, in := range inputs {
		hasCSV = hasCSV || in.hasCSV
	}
	switch to := inputs[0].target().Format; {
	case !hasCSV && (o.Delimiter != 0 || o.NoHeader || o.NoQuotes || o.DecimalComma || o.SkipRows > 0):
		return plan.Usagef("--delimiter, --no-header, --no-quotes, --decimal-comma and --skip-rows are not for JSON Lines or Parquet")
	case job.Output() == "" && to == plan.Parquet:
		return plan.Usagef("the result is Parquet, which needs -o; to print it, give --to csv or --to jsonl")
	case job.Output() == "" && (o.PartitionBy != nil || o.PartSize > 0):
		return plan.Usagef("--partition-by and --part-size need -o")
	case o.Types != nil && to == plan.CSV:
		return plan.Usagef("--types is for a result in Parquet or JSON Lines; CSV has no types")
	case o.EscapeFormulas && to != plan.CSV:
		return plan.Usagef("--escape-formulas is for a result in CSV or TSV")
	}
	return nil
}

// first is the first file, or else one without a name.
func (in *input) first() plan.File {
	if in.files.Len() == 0 {
		return plan.File{}
	}
	return in.files.At(0)
}

// outputFolder is that of the output which f would be a part of, or empty if f is not named like a part.
func outputFolder(f plan.File) string {
	folder, name := path.Split(f.Path)
	if !strings.HasPrefix(name, "part-") {
		return ""
	}
	return folder
}

// readManifest looks for that of a part: beside it, or above its Hive folders.
func (in *input) readManifest(f plan.File) {
	folder := outputFolder(f)
	if _, known := in.manifests[folder]; known || folder == "" || in.Format != "" {
		return
	}
	for e, top := env(in.job), folder; ; {
		top = strings.TrimSuffix(top, "/")
		notes, found := output.NotesOf(e.Context, e.FS, top)
		var name string
		if top, name = path.Split(top); found || !strings.Contains(name, "=") {
			in.manifests[folder] = notes.Table
			return
		}
	}
}

func (in *input) manifestOf(f plan.File) plan.Table { return in.manifests[outputFolder(f)] }

// formatOf is plan.CSV, plan.JSONLines or plan.Parquet.
func (in *input) formatOf(f plan.File) string {
	if name := cmp.Or(in.Format, in.manifestOf(f).Format, formatsByExtension[format.Extension(f)], plan.CSV); name != tsv {
		return name
	}
	return plan.CSV
}

// dialectOf is that of a file of CSV. Its delimiter is zero if that is left to the file's name.
func (in *input) dialectOf(f plan.File) format.Dialect {
	noted := in.manifestOf(f)
	d := format.Dialect{Delimiter: in.Delimiter, NoQuotes: in.NoQuotes || noted.NoQuotes, NoHeader: in.NoHeader || noted.NoHeader, SkipRows: in.SkipRows}
	if d.Delimiter == 0 && len(noted.Delimiter) == 1 {
		d.Delimiter = noted.Delimiter[0]
	}
	return d
}

// spelt reports whether cells are as package cell spells them. Those of mixed formats are all read as their text.
func (in *input) spelt() bool { return in.format == plan.JSONLines || in.format == plan.Parquet }

// notation is that of the numbers in the cells.
func (in *input) notation() codec.Notation {
	return codec.NewNotation(in.DecimalComma && in.hasCSV, in.Thousands)
}

// filesIn is those that are in the given format, and that a condition on their folders does not rule out.
func (in *input) filesIn(name string) plan.FileList {
	pruner := in.newPruner()
	return in.files.Filter(func(i int) bool {
		f := in.files.At(i)
		return (name == anyFormat || in.formatOf(f) == name) && !pruner.rulesOut(f)
	})
}

// IsTable reports whether the name of the job's first file, or its manifest, says that it is one.
func IsTable(job *thresh.Job) (bool, error) {
	in, err := open(job, Options{}, job.Inputs())
	if err != nil {
		return false, err
	}
	return cmp.Or(in.manifestOf(in.first()).Format, formatsByExtension[format.Extension(in.first())]) != "", nil
}
