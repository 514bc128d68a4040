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

// KeptNotUTF8 is the warning for a row that is read though a cell of it is not text.
const KeptNotUTF8 = "a cell is not UTF-8, and its bytes are kept as they are; to decode the file, name its --encoding"

// PaddedTitle is the warning for a header that may be a title.
const PaddedTitle = "only its first column has a name; if a title is above the header, use --skip-rows N"

// CSVTable reads some columns of tables, in batches.
type CSVTable struct {
	Dialect Dialect
	Columns []string
	Exact   bool     // a file may have no other columns
	Nulls   []string // cells that are read as empty, whatever spaces are around them
	Hive    bool     // folders give columns too
	// Union says that a column that a file lacks is empty there. Otherwise Several has the refusal say that it could be.
	Union, Several bool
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
	supply, err := t.supply(in, rows)
	if err != nil {
		return err
	}
	places, err := t.find(rows, supply.Rest())
	if err != nil {
		return err
	}
	goOn := true
	take := func(b *Batch) { goOn = use(b) }
	rows.ReadOnly(places)
	if rows.HeaderSwallowsRows {
		in.Task.Warn(swallowedRows)
	}
	if rows.hasPaddedTitle() {
		in.WarnOfFile(PaddedTitle)
	}

	batcher, b := newRowBatcher(rows, places, reuse), newBatch(in, len(places))
	for i, place := range places {
		b.adjoins = append(b.adjoins, i > 0 && place == places[i-1]+1 && !rows.parser.spaced && t.Nulls == nil)
	}
	for goOn {
		if batcher.next(b) {
			supply.Lend(t.emptyNulls(b), take)
			continue
		}
		if !rows.Next() {
			break
		}
		if in.Cursor.Offset, in.Cursor.Text = rows.Offset, rows.Raw; checkRow(in.Task, rows, places) {
			batcher.setToLastRow(b)
			supply.Lend(t.emptyNulls(b), take)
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
		task.Warn(KeptNotUTF8)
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

func (t *CSVTable) supply(in *Input, rows *Rows) (*Supply, error) {
	supply := NewSupply(t.Columns)
	if t.Hive {
		spell := func(text string) string { return t.emptyNulls(&Batch{Columns: [][]string{{text}}}).Columns[0][0] }
		if err := supply.SetHive(in.Range.File.Name, spell); err != nil {
			return nil, err
		}
	}
	if t.Union {
		names := rows.Columns()
		for i, name := range t.Columns {
			if !supply.Has(i) && Lacks(names, name) {
				supply.Set(i, "")
			}
		}
	}
	return supply, nil
}

// find returns where each of the wanted columns is in the file's rows.
func (t *CSVTable) find(rows *Rows, wanted []string) ([]int, error) {
	names := rows.Columns()
	if len(names) == 0 { // nor has it any rows
		return nil, nil
	}
	places, err := rows.Find(wanted)
	if IsMissing(err) && t.Several {
		return nil, dataErrorf("%w%s", err, SuggestUnion)
	} else if err != nil || !t.Exact {
		return places, err
	}
	for _, place := range places {
		names[place] = ""
	}
	if i := slices.IndexFunc(names, func(name string) bool { return name != "" && (!t.Hive || Lacks(t.Columns, name)) }); i >= 0 {
		return nil, rows.HeaderError(ExtraColumnError(names[i], t.Columns))
	}
	return places, nil
}

// ExtraColumnError is for a column that would be lost, because the result has those of the first file.
func ExtraColumnError(name string, first []string) error {
	return fmt.Errorf("column %q is not in the first file, which has %s; to take the columns of all, use --union-by-name", name, ListNames(first))
}
