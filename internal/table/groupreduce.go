package table

import (
	"fmt"
	"strings"
	"unsafe"

	"github.com/thresh/thresh"
	"github.com/thresh/thresh/internal/codec/decimal"
	"github.com/thresh/thresh/internal/memory"
	"github.com/thresh/thresh/internal/task"
)

// totaller is the reduce side of a grouping, for one attempt. It turns the sorted records of each group into its row.
type totaller struct {
	*grouping
	attempt *task.Attempt
	records *task.Groups

	bareNumbers bool // see takesNumbersAsTheyAre

	reader valueReader
	space  []byte // for the accumulators of one key

	rows        int64
	totals      []total // by measure
	cell, strip []byte
}

func (g *grouping) writeGroups(a *task.Attempt, records *task.Groups, send func(result)) {
	t := &totaller{grouping: g, attempt: a, records: records, totals: make([]total, len(g.measures))}
	t.reader, t.space = g.newValueReader(), make([]byte, accumulatorsSize(len(g.measures)))
	t.bareNumbers = g.spelling.takesNumbersAsTheyAre(g.notation.Point)
	a.DescribeKey(func() (string, bool) { return groupOf(memory.AsString(records.Key)), true })
	for records.NextKey() && t.readTallies() {
		group := memory.AsString(records.Key)
		if t.cellFollows(group) {
			if !records.KeyIsFree {
				group = strings.Clone(group)
			}
			if !t.readCells(group) {
				return
			}
		}
		if err := t.spellTotals(); err != nil {
			a.FailRecord(err)
			return
		}
		send(result{key: group, left: memory.AsString(t.strip)})
	}
}

// sum adds up the records of the current key, and reports whether to go on.
func (t *totaller) sum() (sums *accumulators, ok bool) {
	record := t.records.Record
	if record.RowWidth() == len(t.space) { // they are rows of tallies in a table
		sums = accumulatorsIn(record.Value)
		for t.records.NextValue() { // only keys whose hashes collide have several rows
			more := accumulatorsIn(record.Value)
			t.reader.addTo(sums, more.encode(make([]byte, maxValueSize(len(t.measures))), len(t.measures)))
		}
		return sums, t.records.Complete()
	}
	clear(t.space)
	sums = accumulatorsIn(t.space)
	for more := true; more; more = t.records.NextValue() {
		if record.RowWidth() > 0 {
			t.layout.addTo(sums, unsafe.Slice((*short)(unsafe.Pointer(&record.Value[0])), t.layout.width()))
		} else if !t.reader.addTo(sums, record.Value) {
			t.attempt.Fail(errDamaged)
		}
	}
	return sums, t.records.Complete()
}

// readTallies starts a group's totals from the records under its own key, and reports whether to go on.
func (t *totaller) readTallies() bool {
	sums, ok := t.sum()
	t.rows = sums.rows
	for m := range t.totals {
		t.totals[m] = total{small: *sums.tally(m)}
	}
	return ok
}

// cellFollows reports whether the next record is of one of the group's cells. No other can have keyEnd in that place.
func (t *totaller) cellFollows(group string) bool {
	next := t.records.Record.Key
	return t.records.More() && len(next) > len(group) && next[len(group)] == keyEnd
}

// readCells adds the cells that have records of their own, and reports whether to go on.
func (t *totaller) readCells(group string) bool {
	for t.cellFollows(group) {
		if !t.records.NextKey() {
			return false
		}
		count, ok := t.sum()
		if !ok {
			return false
		}
		rest := memory.AsString(t.records.Key[len(group)+1:])
		m := t.measures[rest[0]]
		if err := t.totals[rest[0]].addCell(m.operation, rest[1:], count.rows, t.notation.Point); err != nil {
			t.attempt.Fail(thresh.BadRecord(fmt.Errorf("column %q, where %s: %w", t.columns[m.column], t.describe(group), err)))
			return false
		}
	}
	return true
}

// spellTotals makes t.strip the group's aggregates.
func (t *totaller) spellTotals() (err error) {
	t.strip = t.strip[:0]
	for i, a := range t.aggregates {
		isDate := a.Function != Count && t.totals[t.measureOf[i]].date != ""
		if t.bareNumbers && !isDate {
			t.strip = t.appendAggregate(append(t.strip, t.spelling.dialect.Delimiter), i)
			continue
		}
		if t.cell = t.cell[:0]; isDate && t.json {
			t.cell = append(t.cell, '"')
		}
		t.cell = t.appendAggregate(t.cell, i)
		if t.strip, err = t.spelling.appendCell(t.strip, t.names[i], memory.AsString(t.cell)); err != nil {
			return err
		}
	}
	return nil
}

func (t *totaller) appendAggregate(dst []byte, i int) []byte {
	if f := t.aggregates[i].Function; f != Count {
		return t.totals[t.measureOf[i]].appendResult(dst, f, t.notation.Point)
	}
	return decimal.AppendInt(dst, t.rows)
}

// describe says which group has the given key, in the user's terms.
func (g *grouping) describe(group string) string {
	cells := make([]string, g.keyWidth)
	splitKey(cells, group)
	for i, cell := range cells {
		cells[i] = fmt.Sprintf("%s is %.60q", g.columns[i], g.textOf(cell))
	}
	return strings.Join(cells, " and ")
}
