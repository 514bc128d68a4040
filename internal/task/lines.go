package task

import (
	"cmp"

	"github.com/thresh/thresh/internal/format"
	"github.com/thresh/thresh/internal/plan"
)

// ReadLines hands each line of the current range to use. It warns of a file that does not seem to be lines of text.
func (a *Attempt) ReadLines(r plan.Range, use func(line string)) error {
	lines, err := format.OpenLines(a.ctx, a.env.FS, r, a.Settings().Format)
	if err != nil {
		return err
	}
	defer lines.Close() //nolint:errcheck // it is checked below, unless use panics
	if p := lines.Packing(); p.Name != "" {
		a.Warn("the file seems to be " + p.Name + ", and is read as raw bytes: " + p.Advice)
	}
	a.Consuming(lines.Consumed)
	for {
		line, ok := lines.Next()
		if !ok || !a.NextRecord(lines.Offset(), line) {
			return a.endLines(lines)
		}
		if _, marked := format.CutMark(line); marked {
			a.Warn("this line starts with a byte-order mark, which is kept as part of it; give files one by one, not end to end")
		}
		use(line)
		a.text = "" // or a long line would live on while the next is read
	}
}

// ReadJSONLines hands each line of the current range that is not blank to use, without the white space around it or a
// byte-order mark before it. It refuses a file that is not text.
func (a *Attempt) ReadJSONLines(r plan.Range, use func(line string)) error {
	lines, err := format.OpenLines(a.ctx, a.env.FS, r, a.Settings().Format)
	if err != nil {
		return err
	}
	defer lines.Close() //nolint:errcheck // it is checked below, unless use panics
	if err := lines.RefusePacked(); err != nil {
		return err
	}
	a.Consuming(lines.Consumed)
	for {
		line, ok := lines.Next()
		if !ok || !a.NextRecord(lines.Offset(), line) {
			return a.endLines(lines)
		}
		if line = format.TrimJSONLine(line); line == "" {
			a.CountEmptyRows(1)
		} else if lines.IsFirst() && format.OpensArray(line) { // skipping bad records would leave only its last element
			a.FailRecord(&BadRecordError{format.JSONSyntaxError(line)})
		} else {
			use(line)
		}
		a.text = ""
	}
}

func (a *Attempt) endLines(lines *format.Lines) error {
	if doubt := lines.DoubtOfLineEnds(); doubt != "" {
		a.Warn(doubt)
	}
	return cmp.Or(lines.Err(), lines.Close())
}

// CountEmptyRows adds to the rows of tables that were left out for being blank.
func (a *Attempt) CountEmptyRows(rows int64) {
	if !a.Sampling() { // those rows are read again
		a.stats.EmptyRows += rows
	}
}
