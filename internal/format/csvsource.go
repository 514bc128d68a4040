package format

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/thresh/thresh/internal/codec"
	"github.com/thresh/thresh/internal/memory"
	"github.com/thresh/thresh/internal/plan"
)

// cellsAtOnce is how many cells of []string records share an allocation.
const cellsAtOnce = 512

const swallowedRows = "a quoted cell runs on over lines that look like rows, and they are read as part of it; if quotes are data, use --no-quotes"

// CSVSource reads the rows of tables, each as a struct or as a []string.
type CSVSource[T any] struct {
	Dialect Dialect
	Columns []string
	Fields  []codec.Column[T] // parallel to Columns; nil if T is []string
	Exact   bool              // a file may have no other columns
	Reuse   bool              // all []string records may share one slice
	Nulls   []string          // cells that are read as empty, without spaces around them
}

// Access implements Source. A line end may lie within a quoted cell, so tables are surveyed.
func (s *CSVSource[T]) Access() Access {
	return Access{Cutting: plan.CutSurveyed, Survey: func(in *Input) (Survey, error) { return in.SurveyRows(in.Range, s.Dialect) }}
}

// csvReader is the state of one Read.
type csvReader[T any] struct {
	*CSVSource[T]
	record T
	unused []string // for the next records, if T is []string
}

// Read implements Source.
func (s *CSVSource[T]) Read(in *Input, emit func(T)) error {
	rows, err := in.OpenRows(s.Dialect)
	if err != nil {
		return err
	}
	defer rows.Close() //nolint:errcheck // it is checked below, unless emit panics
	c := &csvReader[T]{CSVSource: s}
	places, err := c.find(rows)
	if err != nil {
		return err
	}
	rows.ReadOnly(places)
	task, cursor := in.Task, in.Cursor
	if rows.HeaderSwallowsRows {
		task.Warn(swallowedRows)
	}
	emitCells, _ := any(emit).(func([]string))
	for rows.Next() && (cursor.Advance(rows.Offset, rows.Raw) || in.attend()) {
		if rows.isDoubtful() && !checkRow(task, rows, places) {
			continue
		}
		if s.Nulls != nil {
			c.emptyNulls(rows.Cells, places)
		}
		if emitCells != nil {
			emitCells(c.pick(rows.Cells, places))
		} else if err := c.parse(rows.Cells, places); err != nil {
			task.Reject(err)
		} else {
			emit(c.record)
		}
		if len(rows.Raw) > memory.LongRecord {
			*c, cursor.Text = csvReader[T]{CSVSource: s}, ""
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
	if !rows.IsUTF8() && slices.ContainsFunc(places, func(i int) bool { return !utf8.ValidString(rows.Cells[i]) }) {
		task.Warn("a cell is not UTF-8, and its bytes are kept as they are; to decode the file, name its --encoding")
	}
	return true
}

func (c *csvReader[T]) emptyNulls(cells []string, places []int) {
	for _, place := range places {
		if slices.Contains(c.Nulls, strings.TrimSpace(cells[place])) {
			cells[place] = ""
		}
	}
}

// find returns where each column is in the file's rows.
func (c *csvReader[T]) find(rows *Rows) ([]int, error) {
	names := rows.Columns()
	if len(names) == 0 { // nor has it any rows
		return nil, nil
	}
	places, err := rows.Find(c.Columns)
	if err != nil || !c.Exact {
		return places, err
	}
	for _, place := range places {
		names[place] = ""
	}
	if i := slices.IndexFunc(names, func(name string) bool { return name != "" }); i >= 0 {
		return nil, rows.HeaderError(fmt.Errorf("column %q is not in the first file, which has %s", names[i], ListNames(c.Columns)))
	}
	return places, nil
}

func (c *csvReader[T]) pick(cells []string, places []int) []string {
	n := len(places)
	if len(c.unused) < n {
		c.unused = make([]string, max(n, cellsAtOnce))
	}
	record := c.unused[:n:n]
	if !c.Reuse {
		c.unused = c.unused[n:]
	}
	for i, place := range places {
		record[i] = cells[place]
	}
	return record
}

func (c *csvReader[T]) parse(cells []string, places []int) error {
	var zero T
	c.record = zero
	for i, place := range places {
		if err := c.Fields[i].Parse(cells[place], &c.record); err != nil {
			return fmt.Errorf("column %q: %.60q %w", c.Columns[i], cells[place], err)
		}
	}
	return nil
}
