package table

import (
	"fmt"
	"iter"
	"math/bits"
	"slices"
	"strings"

	"github.com/thresh/thresh"
	"github.com/thresh/thresh/internal/flow"
	"github.com/thresh/thresh/internal/flow/opaque"
	"github.com/thresh/thresh/internal/format"
	"github.com/thresh/thresh/internal/format/cell"
	"github.com/thresh/thresh/internal/format/parquet"
	"github.com/thresh/thresh/internal/memory"
	"github.com/thresh/thresh/internal/plan"
	"github.com/thresh/thresh/internal/table/expr"
	"github.com/thresh/thresh/internal/table/similar"
	"github.com/thresh/thresh/internal/task"
)

// Near says which documents DedupNear drops.
type Near struct {
	Field string // has their text
	similar.Method
	Removed string // a folder in which to list them, or empty
}

// corpus is a table whose rows are documents.
type corpus struct {
	*input
	Near
	// A document's ID is the index of its file, and then so many bits of its offset. So IDs are in input order.
	offsetBits int
}

// DedupNear writes the first document of each cluster of similar ones, in input order. It reads the table twice: for the
// signatures, and then to write all but the documents that package similar has linked to an earlier one.
func DedupNear(job *thresh.Job, options Options, near Near) error {
	in, err := openAlone(job, options)
	if err != nil {
		return err
	}
	c := &corpus{in, near, 64 - bits.Len(uint(in.files.Len()))}
	if err := c.nameOutputs(); err != nil {
		return err
	}
	names, err := in.allColumns(in.passesObjects())
	if err != nil {
		return err
	}
	texts, err := c.readTexts(names)
	if err != nil {
		return err
	}
	lines := c.keepLines(texts)
	stars, err := similar.Clusters(near.Links(c.documents(texts)))
	if err != nil {
		return err
	}
	c.writeRemoved(stars, lines)
	removed := thresh.Keep(thresh.Sort(thresh.Map(stars, func(_ *thresh.Task, link similar.Link, emit func(similar.ID, struct{})) error {
		emit(link.Key, struct{}{})
		return nil
	}), func(r removal) similar.ID { return r.Key }))
	sizes, err := similar.Measure(stars)
	if err != nil {
		return err
	}
	index, err := flow.NewIndex(opaque.Unwrap(removed))
	if err != nil {
		return err
	}
	return c.writeSurvivors(names, index, sizes)
}

// readTexts is the first pass, of which the last column is the text. names is all the table's columns.
func (c *corpus) readTexts(names []string) (*table, error) {
	preview := *c.input
	// A row that the last pass skips must not stand for its cluster. If none may be skipped, the text is enough.
	if preview.previewing = true; env(c.job).Settings.SkipBadRecords == 0 {
		names, preview.stored = nil, nil
	}
	t, err := preview.readWritable(names, c.Field)
	if err != nil {
		return nil, err
	}
	if f := t.columns[len(names)].field; f != nil && f.Kind != parquet.String && f.Kind != parquet.JSON {
		return nil, plan.Usagef("--near needs a column of strings, and %q is %s", c.Field, f)
	}
	return t, nil
}

// readWritable reads some columns, and then one more. It rejects at once the rows that writing those would reject later.
func (in *input) readWritable(names []string, more string) (*table, error) {
	t, err := in.read(append(slices.Clip(names), more))
	if err != nil || env(in.job).Settings.SkipBadRecords == 0 {
		return t, err
	}
	checks := map[int]conversion{}
	for i, c := range t.columns[:len(names)] {
		if !c.spelt && in.target().Format != plan.CSV {
			checks[i] = asType(column{field: parquet.StringType.Field()})
		}
	}
	for _, named := range in.Types {
		if found, missing := format.MatchColumns(names, []string{named.Column}); missing == nil { // writing refuses any other
			c := t.columns[found[0]]
			c.field = named.Type.Field()
			checks[found[0]] = asType(c)
		}
	}
	for i, change := range checks {
		checks[i] = func(dst []byte, value string) ([]byte, error) {
			_, err := change(dst, value)
			return append(dst, value...), err
		}
	}
	return &table{t.convert(checks, false).rows, t.columns}, nil
}

// A removal is the ID of a document that is dropped.
type removal = thresh.Pair[similar.ID, struct{}]

// idOf fails the attempt if the ID has no room for the row's offset.
func (c *corpus) idOf(a *task.Attempt, b *format.Batch, row int) similar.ID {
	offset := uint64(b.Offset(row))
	if offset>>c.offsetBits != 0 {
		a.FailRecord(&format.DataError{Err: fmt.Errorf("among so many files, --near takes none of more than %d bytes", uint64(1)<<c.offsetBits)})
	}
	return similar.ID(b.Input().Range.FileIndex)<<c.offsetBits | offset
}

// checkText refuses a cell that is no document. In CSV, and from a --let, an empty cell is an empty text.
func (c *corpus) checkText(of column, value string) error {
	switch {
	case !of.spelt || value != "" && value[0] == '"', value == "" && c.letOf(c.Field, len(c.Lets)) >= 0:
		return nil
	case value == "":
		return fmt.Errorf("%q is missing or null, and --near needs a text; --skip-bad-records sets such rows aside", c.Field)
	}
	return fmt.Errorf("%q is %.60s, and --near needs a text", c.Field, value)
}

// documents lends each row's text to the public API.
func (c *corpus) documents(texts *table) thresh.Data[similar.Document] {
	last := len(texts.columns) - 1
	of := texts.columns[last]
	return public(flow.Transform(texts.rows, func(t *flow.Task, send func(similar.Document)) func(*format.Batch) {
		var unescaped []byte
		return func(b *format.Batch) {
			for row, text := range b.Columns[last] {
				if err := c.checkText(of, text); err != nil {
					b.Reject(row, err)
					continue
				} else if of.spelt {
					unescaped = cell.AppendUnescaped(memory.Emptied(unescaped), strings.TrimPrefix(text, `"`))
					text = memory.AsString(unescaped)
				}
				send(similar.Document{Key: c.idOf(t.Attempt, b, row), Value: text})
			}
		}
	}))
}

func public[T any](data flow.Data[T]) thresh.Data[T] {
	return opaque.Wrap[thresh.Data[T]](data.OfThisRound())
}

// writeSurvivors reads the table again. Each task walks along the removals of its own split, beside the rows.
func (c *corpus) writeSurvivors(names []string, index *flow.Index[removal], sizes similar.Sizes) error {
	width := len(names)
	t, err := c.readWritable(names, c.Field)
	if err != nil {
		return err
	}
	survivors := flow.Transform(t.rows, func(task *flow.Task, send func(*format.Batch)) func(*format.Batch) {
		s := &sieve{corpus: c, text: t.columns[width], attempt: task.Attempt, index: index, sender: sender{send: send, asRead: true}}
		if task.Attempt.Task().Index == 0 {
			task.Attempt.Count("clusters", sizes.Clusters)
			task.Attempt.Count("largest cluster", sizes.Largest)
		}
		task.AtEnd(func() {
			task.Attempt.Count("documents kept", s.kept)
			task.Attempt.Count("documents removed", s.removed)
		})
		return s.add
	})
	return c.write(&table{survivors, t.columns[:width]})
}

// sieve drops the removed rows of one attempt. The text is the last column of its batches.
type sieve struct {
	*corpus
	text    column
	attempt *task.Attempt
	index   *flow.Index[removal]
	sender
	rows          expr.Selection
	kept, removed int64

	pull func() (removal, bool) // nil until the first row
	next removal
	more bool
}

func (s *sieve) add(b *format.Batch) {
	var faults []error
	width := len(b.Columns) - 1
	s.rows = s.rows[:0]
	for row, text := range b.Columns[width] {
		if err := s.checkText(s.text, text); err != nil {
			faults = noteFault(faults, b.Len, row, err)
		} else if s.isRemoved(s.idOf(s.attempt, b, row)) {
			s.removed++
		} else {
			s.rows, s.kept = append(s.rows, uint16(row)), s.kept+1
		}
	}
	s.sendRows(b, b.Columns[:width], s.rows, faults)
}

// isRemoved must be asked in ascending order.
func (s *sieve) isRemoved(id similar.ID) bool {
	if s.pull == nil {
		var stop func()
		s.pull, stop = iter.Pull(s.index.From(s.attempt, func(r removal) bool { return r.Key < id }))
		s.attempt.Defer(stop)
		s.next, s.more = s.pull()
	}
	for s.more && s.next.Key < id {
		s.next, s.more = s.pull()
	}
	return s.more && s.next.Key == id
}
