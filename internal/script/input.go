package script

import (
	"cmp"
	"slices"
	"strings"

	"github.com/thresh/thresh/internal/format"
	"github.com/thresh/thresh/internal/plan"
	"github.com/thresh/thresh/internal/task"
)

// maxTitleBytes is how far down a file the real header is sought, for a warning.
const maxTitleBytes = 2 << 10

var tableExtensions = []string{".csv", ".tsv", ".tab"}

// access has tables surveyed first, since a line break may lie within a quoted cell.
func (j *Job) access() format.Access {
	if !j.Header {
		return format.Access{Cutting: plan.CutAnywhere}
	}
	return format.Access{Cutting: plan.CutSurveyed, Survey: func(in *format.Input) (format.Survey, error) { return in.SurveyRawRows(in.Range) }}
}

// mapperSource is the mapper as a source: the records of a range are the lines that it prints when it is fed that range.
func (r *runner) mapperSource() format.Source[[]byte] {
	switch j := r.job; {
	case r.sampling:
		return task.Sample[[]byte](sampledMapper{plainMapper{r}})
	case r.attempt.Settings().SkipBadRecords > 0 && j.Map.Command != nil && !j.replay.shows(mapper):
		return &bisector{plainMapper: plainMapper{r}, held: r.attempt.NewSpool()}
	}
	return plainMapper{r}
}

// plainMapper runs the mapper once for each range.
type plainMapper struct{ *runner }

func (m plainMapper) Access() format.Access { return m.job.access() }

func (m plainMapper) Read(in *format.Input, emit func(line []byte)) error {
	c := m.start(mapper, &in.Range, emit)
	defer c.close()
	m.attempt.Fail(task.InFile(in.Range.File.Name, c.feedRange(in)))
	c.finish()
	c.stderr.keep()
	return nil
}

// sampledMapper runs it once for each file, though a sample has many ranges of one. Should the mapper fail, the keys so
// far will do: the task that reads the whole file decides.
type sampledMapper struct{ plainMapper }

func (m sampledMapper) Read(in *format.Input, emit func(line []byte)) error {
	if m.sample == nil || m.sample.input.File != in.Range.File {
		m.finishSample()
		m.sample = m.start(mapper, &in.Range, emit)
		m.sample.onTrial = true
	}
	return m.sample.feedRange(in)
}

func (r *runner) finishSample() {
	if c := r.sample; c != nil {
		r.sample = nil
		defer c.close()
		c.finish()
	}
}

// recordReader is format.Lines or format.RawRows.
type recordReader interface {
	Next() (string, bool)
	Offset() int64
	Err() error
	Close() error
}

// reopen reads a range once more, without counting its records.
func (r *runner) reopen(in *format.Input) (recordReader, error) {
	if r.job.Header {
		return in.OpenRawRows()
	}
	return in.OpenLines()
}

// feedRange gives a mapper the records of a range.
func (c *call) feedRange(in *format.Input) error {
	if c.job.Header {
		return c.feedRows(in)
	}
	cursor := in.Cursor
	err := format.LineSource{}.Read(in, func(line string) { c.feed(cursor.Offset, line) })
	if hadLines := cursor.Offset != format.NoOffset; hadLines && in.Range.Start > 0 {
		c.warnIfTable(in)
	}
	return err
}

func (c *call) feedRows(in *format.Input) error {
	a := c.attempt
	rows, err := in.OpenRawRows()
	if err != nil {
		return err
	}
	defer rows.Close() //nolint:errcheck // it is checked below, unless a write panics
	if rows.HeaderSwallowsRows() {
		a.Warn("a quoted cell of the header runs on over lines that look like rows, and every mapper gets them with it")
	}
	c.feedHeader(rows.Header)
	for {
		row, ok := rows.Next()
		if !ok || !in.Next(rows.Offset(), row) {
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
		c.feed(rows.Offset(), row)
		in.Cursor.Text = "" // or a long row would live on while the next is read
	}
}

// feedHeader gives a mapper its file's header, if there is one, and only once: a sample has several ranges of a file.
func (c *call) feedHeader(header string) {
	if header != "" && c.header == "" {
		c.header = header
		c.feed(0, header)
	}
}

// warnIfTable is called when a mapper is given lines of a file that are not its first.
func (r *runner) warnIfTable(in *format.Input) {
	if r.job.WarnOfCutTables && slices.Contains(tableExtensions, format.Extension(in.Range.File)) {
		in.WarnOfFile("the file is split among several runs of the mapper, and only one gets its first line; " +
			"if that line is a header, use --header")
	}
}
