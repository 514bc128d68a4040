package table

import (
	"bytes"
	"fmt"
	"slices"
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
	quantiles   []quantile
	cell, strip []byte
}

func (g *grouping) writeGroups(a *task.Attempt, records *task.Groups, send func(result)) {
	t := &totaller{grouping: g, attempt: a, records: records, totals: make([]total, len(g.measures))}
	t.reader, t.space = g.newValueReader(), make([]byte, accumulatorsSize(len(g.measures)))
	t.bareNumbers = g.spelling.takesNumbersAsTheyAre(g.notation.Point)
	a.DescribeKey(func() (string, bool) { return keyInWords(groupOf(memory.AsString(records.Key)), g.json), true })
	if g.uses(countingDistinct, listing) {
		records.SameRoute = func() bool { return t.cellFollows(groupOf(memory.AsString(records.Key))) }
	}
	for i, a := range g.aggregates {
		if operations[a.Function] == listing {
			t.quantiles = append(t.quantiles, quantile{aggregate: &g.aggregates[i]})
		}
	}
	if g.keyWidth == 0 && !records.More() && t.spellTotals() == nil { // no rows are still one group
		send(result{left: memory.AsString(t.strip)})
	}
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
	for i := range t.quantiles {
		t.quantiles[i].start(t.totals[t.quantiles[i].measure].small.Cells)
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
		if m.operation == listing {
			for i := range t.quantiles {
				if t.quantiles[i].measure == int(rest[0]) {
					t.quantiles[i].add(memory.AsBytes(rest[1:]), count.rows)
				}
			}
		} else if err := t.totals[rest[0]].addCell(m.operation, rest[1:], count.rows, t.notation.Point); err != nil {
			t.attempt.Fail(thresh.BadRecord(fmt.Errorf("column %q%s: %w", t.nameOf(m), t.describe(group), err)))
			return false
		}
	}
	return true
}

// spellTotals makes t.strip the group's aggregates.
func (t *totaller) spellTotals() (err error) {
	t.strip = t.strip[:0]
	for i := range t.aggregates {
		a := &t.aggregates[i] // copying it would be slow where there are millions of groups
		isDate := a.Function != Count && t.totals[a.measure].date != ""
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
	var text string
	switch a := &t.aggregates[i]; a.Function {
	case Count:
		return decimal.AppendInt(dst, t.rows)
	case Median, Quantile:
		text = t.quantiles[slices.IndexFunc(t.quantiles, func(q quantile) bool { return q.aggregate == a })].result()
	case Stddev:
		text = deviation(pick(t.totals, a.moments))
	case Corr:
		text = correlation(pick(t.totals, a.moments))
	default:
		start := len(dst)
		dst = t.totals[a.measure].appendResult(dst, a.Function, t.notation.Point)
		if a.Function == Sum && t.floats[t.measures[a.measure].column] && slices.Contains(dst[start:], '.') {
			return bytes.TrimSuffix(bytes.TrimRight(dst, "0"), []byte("."))
		}
		return dst
	}
	return append(dst, strings.Replace(text, ".", string(rune(t.notation.Point)), 1)...)
}

// describe says which group has the given key, in the user's terms.
func (g *grouping) describe(group string) string {
	if g.keyWidth == 0 {
		return ""
	}
	cells := make([]string, g.keyWidth)
	splitKey(cells, group)
	for i, cell := range cells {
		cells[i] = fmt.Sprintf("%s is %.60q", g.columns[i], g.textOf(cell))
	}
	return ", where " + strings.Join(cells, " and ")
}
