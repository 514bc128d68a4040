package table

import (
	"cmp"
	"slices"

	"github.com/thresh/thresh/internal/flow"
	"github.com/thresh/thresh/internal/format"
	"github.com/thresh/thresh/internal/format/parquet"
	"github.com/thresh/thresh/internal/plan"
	"github.com/thresh/thresh/internal/task"
)

// target is the format of a result.
type target struct {
	plan.Table
	dialect   format.Dialect // if it is CSV
	extension string
}

// target is the format that --to names, or else that of the first file.
func (in *input) target() target {
	first := in.first()
	to := target{Table: plan.Table{Format: cmp.Or(in.To, in.formatOf(first))}}
	if to.Format == plan.CSV || to.Format == tsv {
		own := in.dialectOf(first)
		switch in.To {
		case "":
			to.dialect = format.Dialect{Delimiter: own.DelimiterOf(first), NoQuotes: own.NoQuotes}
		case tsv:
			to.dialect.Delimiter = '\t'
		default:
			to.dialect.Delimiter = ','
		}
		to.dialect.NoHeader = own.NoHeader && in.formatOf(first) == plan.CSV
		to.Table = to.dialect.Table(in.notation().Point == ',')
	}
	if in.To != "" || in.Extension || to.Format == plan.Parquet {
		to.extension = "." + map[bool]string{true: tsv, false: to.Format}[to.dialect.Delimiter == '\t']
	}
	return to
}

// header is the text that starts each part.
func (to target) header(names []string) (string, error) {
	if to.Format != plan.CSV || to.NoHeader || len(names) == 0 {
		return "", nil
	}
	top, err := to.dialect.AppendHeader(nil, names)
	return string(top), err
}

func (to target) describe(sink *flow.Sink) { sink.Table, sink.Extension = to.Table, to.extension }

// shuffleOptions is those for a shuffle whose keys have so many cells, and which gives the result its order.
func (in *input) shuffleOptions(keyWidth int) []flow.Option {
	if keyWidth == 0 {
		return []flow.Option{{Partitions: new(1)}}
	}
	// The engine sees to this itself, unless a round comes between the shuffle and stdout.
	return []flow.Option{{TotalOrder: in.job.Output() == "" && in.target().Format == plan.JSONLines}}
}

// writing is the plan for writing a table.
type writing struct {
	Output
	to           target
	columns      []column
	own, folders []int // the columns that are in the files, and those that name their folders
	arrowSchema  string
}

// write ends the job with a table.
func (in *input) write(t *table) (err error) {
	w := &writing{Output: in.Output, to: in.target()}
	if w.folders, err = t.find("--partition-by", in.PartitionBy); err != nil {
		return err
	}
	w.own = slices.DeleteFunc(upTo(len(t.columns)), func(i int) bool { return slices.Contains(w.folders, i) })
	if w.folders != nil && len(w.own) == 0 {
		return plan.Usagef("--partition-by names every column, which leaves none for the files")
	}
	if w.to.Format != plan.CSV {
		for i, name := range format.NumberNameless(namesOf(t.columns)) {
			t.columns[i].name = name
		}
		makeNamesDistinct(t.columns, 0, "_2")
		if t, err = in.giveTypes(t, w.own); err != nil {
			return err
		}
	}
	w.columns, w.arrowSchema = t.columns, in.arrowSchemaOf(pick(t.columns, w.own))

	if w.folders != nil {
		t.rows = w.byFolder(t.rows)
	}

	names := namesOf(pick(t.columns, w.own))
	for i := 0; i < len(names) && w.EscapeFormulas; i++ {
		names[i] = escapeFormula(names[i])
	}
	header, err := w.to.header(names)
	edge := task.SinkEdge{Lazy: w.folders != nil, Series: w.PartSize > 0, Pages: w.to.Format == plan.Parquet}
	edge.Divisible = edge == task.SinkEdge{}
	sink := flow.WriteParts(t.rows, in.job.Output(), header, edge, func(t *flow.Task, parts *task.SinkWriter) func(*format.Batch) {
		return w.newWriter(t.Attempt, parts).add
	})
	if w.to.describe(sink); w.folders == nil { // a folder's rows all reach one task anyway
		sink.PartSize = w.PartSize
	}
	return err
}

// find returns where the columns are that a flag names.
func (t *table) find(flag string, names []string) ([]int, error) {
	if names == nil {
		return nil, nil
	}
	own := namesOf(t.columns)
	places, err := format.MatchColumns(own, names)
	for _, name := range names {
		if format.Lacks(own, name) {
			return nil, plan.Usagef("%s: the result has no column %q, but %s%s", flag, name, format.ListNames(own), format.Suggest(name, own, ""))
		}
	}
	return places, err
}

// arrowSchemaOf returns the first file's Arrow schema, if the columns are still just that file's. It holds what Parquet's
// own types do not say, such as a time zone.
func (in *input) arrowSchemaOf(columns []column) string {
	isField := func(c column, field *parquet.Field) bool { return c.field == field && c.name == field.Name }
	if footer := in.firstFooter; footer != nil && slices.EqualFunc(columns, footer.Fields, isField) {
		return footer.ArrowSchema()
	}
	return ""
}
