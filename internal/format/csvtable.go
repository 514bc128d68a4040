package format

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/thresh/thresh/internal/memory"
	"github.com/thresh/thresh/internal/plan"
)

const swallowedRows = "a quoted cell runs on over lines that look like rows, and they are read as part of it; if quotes are data, use --no-quotes"

// CSVTable reads some columns of tables, in batches.
type CSVTable struct {
	Dialect Dialect
	Columns []string
	Exact   bool     // a file may have no other columns
	Nulls   []string // cells that are read as empty, whatever spaces are around them
}

// Access implements Source. A line end may lie within a quoted cell, so tables are surveyed.
func (t *CSVTable) Access() Access {
	return Access{Cutting: plan.CutSurveyed, Survey: func(in *Input) (Survey, error) { return in.SurveyRows(in.Range, t.Dialect) }}
}

// Read implements Source.
func (t *CSVTable) Read(in *Input, emit func(*Batch)) error {
	return t.each(in, true, func(b *Batch) bool { return b.handTo(emit) })
}

// each calls use on every batch, until it returns false. It is for use to move the cursor over the rows. Unless the text
// may be reused, the cells are safe to keep.
func (t *CSVTable) each(in *Input, reuse bool, use func(*Batch) bool) error {
	rows, err := in.OpenRows(t.Dialect)
	if err != nil {
		return err
	}
	defer rows.Close() //nolint:errcheck // it is checked below, unless use panics
	places, err := t.find(rows)
	if err != nil {
		return err
	}
	rows.ReadOnly(places)
	if rows.HeaderSwallowsRows {
		in.Task.Warn(swallowedRows)
	}

	batcher, b := newRowBatcher(rows, places, reuse), newBatch(in, len(places))
	for i, place := range places {
		b.adjoins = append(b.adjoins, i > 0 && place == places[i-1]+1 && !rows.parser.spaced && t.Nulls == nil)
	}
	for goOn := true; goOn; {
		if batcher.next(b) {
			goOn = use(t.emptyNulls(b))
			continue
		}
		if !rows.Next() {
			break
		}
		if in.Cursor.Offset, in.Cursor.Text = rows.Offset, rows.Raw; checkRow(in.Task, rows, places) {
			batcher.setToLastRow(b)
			goOn = use(t.emptyNulls(b))
		} else {
			goOn = in.Next(rows.Offset, rows.Raw)
		}
		if len(rows.Raw) > memory.LongRecord {
			b.forget()
			rows.forget()
		}
	}
	in.EmptyRows += rows.Blank
	return cmp.Or(rows.Err(), rows.Close())
}

// checkRow warns of what is odd about the last row, and reports whether it is fit to be read.
func checkRow(task Task, rows *Rows, places []int) bool {
	if rows.SwallowsRows() { // which may also be why the row is bad
		task.Warn(swallowedRows)
	}
	if err := rows.Check(); err != nil {
		if rows.FitsOnlyHeader() {
			task.Warn("this row fits the header, but the file's first row of data ends in one more delimiter, so all rows must; " +
				"if that row is the faulty one, mend it, or it is kept while good rows are bad records")
		}
		task.Reject(err)
		return false
	}
	if rows.RepeatsHeader() {
		task.Warn("this row repeats the header, and is read as data; give files one by one, not end to end")
	}
	if rows.FollowsStrayCR() {
		task.Warn("a lone CR ends the row above, though not the first row; if it belongs to a cell, that cell must be quoted")
	}
	if slices.ContainsFunc(places, func(i int) bool { return !utf8.ValidString(rows.Cells[i]) }) {
		task.Warn("a cell is not UTF-8, and its bytes are kept as they are; to decode the file, name its --encoding")
	}
	return true
}

func (t *CSVTable) emptyNulls(b *Batch) *Batch {
	for _, null := range t.Nulls {
		null = strings.TrimSpace(null)
		for _, column := range b.Columns {
			for i, cell := range column {
				if strings.TrimSpace(cell) == null {
					column[i] = ""
				}
			}
		}
	}
	return b
}

// find returns where each column is in the file's rows.
func (t *CSVTable) find(rows *Rows) ([]int, error) {
	names := rows.Columns()
	if len(names) == 0 { // nor has it any rows
		return nil, nil
	}
	places, err := rows.Find(t.Columns)
	if err != nil || !t.Exact {
		return places, err
	}
	for _, place := range places {
		names[place] = ""
	}
	if i := slices.IndexFunc(names, func(name string) bool { return name != "" }); i >= 0 {
		return nil, rows.HeaderError(fmt.Errorf("column %q is not in the first file, which has %s", names[i], ListNames(t.Columns)))
	}
	return places, nil
}
