package script

import (
	"cmp"
	"slices"
	"strings"

	"github.com/thresh/thresh/internal/flow"
	"github.com/thresh/thresh/internal/format"
	"github.com/thresh/thresh/internal/plan"
	"github.com/thresh/thresh/internal/task"
)

// maxTitleBytes is how far down a file the real header is sought, for a warning.
const maxTitleBytes = 2 << 10

var tableExtensions = []string{".csv", ".tsv", ".tab"}

// readFiles returns the map stage. Tables are surveyed first, since a line break may lie within a quoted cell.
func (j *Job) readFiles(b *flow.Builder) *flow.Stage {
	if !j.Header {
		return b.ReadFiles(b.Env().Inputs, plan.CutAnywhere)
	}
	maps := b.ReadFiles(b.Env().Inputs, plan.CutSurveyed)
	j.survey = maps.Survey(func(a *task.Attempt, r plan.Range) ([]byte, error) {
		found, err := format.SurveyRawRows(a.Context(), a.Env().FS, r, a.Settings().Format)
		return found[:], err
	})
	return maps
}

// recordReader is format.Lines or format.RawRows.
type recordReader interface {
	Next() (string, bool)
	Offset() int64
	Err() error
	Close() error
}

// open reads a range once more, without counting its records.
func (r *runner) open(input plan.Range) (recordReader, error) {
	if r.job.Header {
		return r.openRows(input)
	}
	a := r.attempt
	return format.OpenLines(a.Context(), a.Env().FS, input, a.Settings().Format)
}

func (r *runner) openRows(input plan.Range) (*format.RawRows, error) {
	a := r.attempt
	var earlier []format.Survey
	for _, found := range r.job.survey.Before(a, input) {
		earlier = append(earlier, format.Survey(found))
	}
	return format.OpenRawRows(a.Context(), a.Env().FS, input, a.Settings().Format, earlier)
}

// feedRange gives a mapper the records of the attempt's current range.
func (c *call) feedRange(input plan.Range) error {
	if c.job.Header {
		return c.feedRows(input)
	}
	a := c.attempt
	err := a.ReadLines(input, c.feedCurrent)
	if hadLines := a.Offset() != task.NoOffset; hadLines && input.Start > 0 {
		c.warnIfTable(input.File)
	}
	return err
}

func (c *call) feedRows(input plan.Range) error {
	a := c.attempt
	rows, err := c.openRows(input)
	if err != nil {
		return err
	}
	a.Consuming(rows.Consumed)
	a.CountLines(input.File, a.Settings().Format.ForRows())
	if rows.HeaderSwallowsRows() {
		a.Warn("a quoted cell of the header runs on over lines that look like rows, and every mapper gets them with it")
	}
	c.feedHeader(rows.Header)
	for {
		row, ok := rows.Next()
		if !ok || !a.NextRecord(rows.Offset(), row) {
			return cmp.Or(rows.Err(), rows.Close())
		}
		switch {
		case rows.Unclosed:
			a.Warn("this row opens a quote that is never closed, so the rest of the file is taken for part of it")
		case strings.TrimPrefix(row, "\uFEFF") == rows.Header:
			a.Warn("this row repeats the header, and is passed on as data; give files one by one, not end to end")
		case rows.Offset() < maxTitleBytes && rows.SeemsBelowTitle(row):
			a.Warn("this row has several cells, but the file's first row has one; if that is a title, " +
				"it is what every mapper gets as the header")
		case strings.HasPrefix(row, "\uFEFF"):
			a.Warn("this row starts with a byte-order mark, which is passed on as part of it; give files one by one, not end to end")
		}
		c.feedCurrent(row)
		a.SetRecord(rows.Offset(), "") // or a long row would live on while the next is read
	}
}

// feedHeader gives a mapper its file's header, if there is one, and only once: a sample has several ranges of a file.
func (c *call) feedHeader(header string) {
	if header != "" && c.header == "" {
		c.header = header
		c.feed(0, header)
	}
}

// warnIfTable is called when a mapper is given lines of f that are not its first.
func (r *runner) warnIfTable(f plan.File) {
	if r.job.WarnOfCutTables && slices.Contains(tableExtensions, format.Extension(f)) {
		r.attempt.SetRecord(task.NoOffset, "") // the doubt is about the whole file
		r.attempt.Warn("the file is split among several runs of the mapper, and only one gets its first line; " +
			"if that line is a header, use --header")
	}
}
