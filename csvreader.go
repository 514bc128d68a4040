package thresh

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/thresh/thresh/internal/codec"
	"github.com/thresh/thresh/internal/flow"
	"github.com/thresh/thresh/internal/format"
	"github.com/thresh/thresh/internal/plan"
	"github.com/thresh/thresh/internal/task"
)

// cellsAtOnce is how many cells of []string records share an allocation.
const cellsAtOnce = 512

const swallowedRows = "a quoted cell runs on over lines that look like rows, and they are read as part of it; if quotes are data, use --no-quotes"

// csvSource is what all the tasks of a ReadCSV share.
type csvSource[T any] struct {
	dialect format.Dialect
	survey  flow.Survey
	columns []string
	fields  []codec.Column[T] // parallel to columns; nil if T is []string
	all     bool              // a file may have no other columns
	reuse   bool
	nulls   []string // without spaces around them
}

// csvReader reads the ranges of one attempt.
type csvReader[T any] struct {
	*csvSource[T]
	attempt *task.Attempt
	record  T
	unused  []string // for the next records, if T is []string
}

func (c *csvReader[T]) read(r plan.Range, push func(T)) error {
	a := c.attempt
	var earlier []format.Survey
	for _, found := range c.survey.Before(a, r) {
		earlier = append(earlier, format.Survey(found))
	}
	rows, err := format.OpenRows(a.Context(), a.Env().FS, r, a.Settings().Format, c.dialect, earlier)
	if err != nil {
		return err
	}
	defer rows.Close() //nolint:errcheck // it is checked below, unless push panics
	places, err := c.find(rows)
	if err != nil {
		return err
	}
	rows.ReadOnly(places)
	a.Consuming(rows.Consumed)
	a.CountLines(r.File, a.Settings().Format.ForRows())
	if rows.HeaderSwallowsRows {
		a.Warn(swallowedRows)
	}
	pushCells, _ := any(push).(func([]string))
	for rows.Next() && a.NextRecord(rows.Offset, rows.Raw) {
		if rows.SwallowsRows() { // which may also be why the row is bad
			a.Warn(swallowedRows)
		}
		if err := rows.Check(); err != nil {
			if rows.FitsOnlyHeader() {
				a.Warn("this row fits the header, but the file's first row of data ends in one more delimiter, so all rows must; " +
					"if that row is the faulty one, mend it, or it is kept while good rows are bad records")
			}
			a.Reject(err, nil)
			continue
		}
		if rows.RepeatsHeader() {
			a.Warn("this row repeats the header, and is read as data; give files one by one, not end to end")
		}
		if rows.FollowsStrayCR() {
			a.Warn("a lone CR ends the row above, though not the first row; if it belongs to a cell, that cell must be quoted")
		}
		if !rows.IsUTF8() && slices.ContainsFunc(places, func(i int) bool { return !utf8.ValidString(rows.Cells[i]) }) {
			a.Warn("a cell is not UTF-8, and its bytes are kept as they are; to decode the file, name its --encoding")
		}
		if c.nulls != nil {
			c.emptyNulls(rows.Cells, places)
		}
		if pushCells != nil {
			pushCells(c.pick(rows.Cells, places))
		} else if err := c.parse(rows.Cells, places); err != nil {
			a.Reject(err, nil)
		} else {
			push(c.record)
		}
	}
	a.CountEmptyRows(rows.Blank)
	return cmp.Or(rows.Err(), rows.Close())
}

func (c *csvReader[T]) emptyNulls(cells []string, places []int) {
	for _, place := range places {
		if slices.Contains(c.nulls, strings.TrimSpace(cells[place])) {
			cells[place] = ""
		}
	}
}

// find returns where each column is in the file's rows.
func (c *csvReader[T]) find(rows *format.Rows) ([]int, error) {
	names := rows.Columns()
	if len(names) == 0 { // nor has it any rows
		return nil, nil
	}
	places, err := rows.Find(c.columns)
	if err != nil || !c.all {
		return places, err
	}
	for _, place := range places {
		names[place] = ""
	}
	if i := slices.IndexFunc(names, func(name string) bool { return name != "" }); i >= 0 {
		return nil, rows.HeaderError(fmt.Errorf("column %q is not in the first file, which has %s", names[i], format.ListNames(c.columns)))
	}
	return places, nil
}

func (c *csvReader[T]) pick(cells []string, places []int) []string {
	n := len(places)
	if len(c.unused) < n {
		c.unused = make([]string, max(n, cellsAtOnce))
	}
	record := c.unused[:n:n]
	if !c.reuse {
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
		if err := c.fields[i].Parse(cells[place], &c.record); err != nil {
			return fmt.Errorf("column %q: %.60q %w", c.columns[i], cells[place], err)
		}
	}
	return nil
}
