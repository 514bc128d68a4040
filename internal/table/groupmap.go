package table

import (
	"fmt"

	"github.com/thresh/thresh"
	"github.com/thresh/thresh/internal/codec"
	"github.com/thresh/thresh/internal/codec/decimal"
	"github.com/thresh/thresh/internal/format"
	"github.com/thresh/thresh/internal/memory"
	"github.com/thresh/thresh/internal/shuffle"
	"github.com/thresh/thresh/internal/task"
	"github.com/thresh/thresh/internal/vector"
)

// tallier is the map side of a grouping, for one attempt.
type tallier struct {
	*grouping
	multiplier
	columns [][]string // of the batch, and then its products
	keys    keyMaker
	batch   tallyBatch
	table   *groupTable
	coded   codedSums // is empty once the table holds tallies

	// The cells that no tally can hold become records of their own. Of a group's dates, only the best does. Most tasks meet
	// none, so the combiners wait for the first.
	startCombiners func()
	cells          *shuffle.Combiner[int64, int64]
	dates          *shuffle.Combiner[date, date]
	addCell        func(key []byte, count int64)
	addDate        func(key []byte, d date)
	own            []ownCell // of the current row
	key            []byte
}

type ownCell struct {
	measure int
	text    string
	date    date           // with no cells, unless the text is a date that fits
	number  decimal.Number // in place of the text, for a listing
}

func (g *grouping) newTallier(a *task.Attempt, writer *task.ShuffleWriter) *tallier {
	t, space, expected := &tallier{grouping: g}, writer.Space, writer.ExpectedKeys()
	share := func(operations ...operation) memory.Block {
		if g.uses(operations...) {
			return space.Take(len(space) / 2)
		}
		return space.Take(len(space) / 16)
	}
	t.batch.tallies = make([][]tally, len(g.measures))
	value := make([]byte, maxValueSize(0))
	putCell := func(key []byte, count *int64) {
		writer.AddUnder(memory.AsBytes(groupOf(memory.AsString(key))), key, value[:putNumber(value, 0, *count)])
	}
	var dateKey []byte
	putDate := func(key []byte, d *date) {
		dateKey = append(append(dateKey[:0], key...), d.text[:d.size]...)
		putCell(dateKey, &d.cells)
	}
	cellSpace, dateSpace := share(countingDistinct, listing), share(keepingLeast, keepingGreatest)
	t.startCombiners = func() {
		t.cells = shuffle.NewCombiner(shuffle.CombinerConfig[int64, int64]{
			Start: itself[int64], Fold: thresh.Sum[int64], Release: putCell, Pass: putCell, Flat: true, Dense: true, ExpectedKeys: expected,
		}, cellSpace)
		t.dates = shuffle.NewCombiner(shuffle.CombinerConfig[date, date]{
			Start: itself[date], Fold: betterDate, Release: putDate, Pass: putDate, Flat: true, Dense: true, ExpectedKeys: expected,
		}, dateSpace)
		t.addCell, t.addDate = shuffle.Adder[[]byte](t.cells), shuffle.Adder[[]byte](t.dates)
	}
	if g.layout != nil && g.layout.coded {
		t.coded.space = space.Take(len(space) / 4)
	}
	t.table = g.newGroupTable(space, expected, func(key, value []byte) { writer.Add(key, value) }, a.Fail)
	t.coded.table = t.table.sums
	writer.SetCombiner(t)
	return t
}

func itself[T any](value T) T { return value }

// Flush implements task.Combiner.
func (t *tallier) Flush() {
	t.coded.flush()
	if t.table.Flush(); t.cells != nil {
		t.cells.Flush()
		t.dates.Flush()
	}
}

// Digest implements task.Combiner. No user's code runs here, so the same input always gives the same records.
func (t *tallier) Digest() uint64 { return 0 }

// add takes a batch of rows.
func (t *tallier) add(rows *format.Batch) {
	if rows.Vectors != nil && t.addVectors(rows) {
		return
	}
	rows.Spell()
	t.columns = t.appendProducts(append(t.columns[:0], rows.Columns...), t.grouping, rows.Len)
	if keys := t.keys.of(rows, rows.Columns[:t.keyWidth]); !t.addShorts(keys) {
		t.addTallies(rows, keys)
	}
	if rows.Size() > memory.LongRecord {
		t.keys, t.own, t.key, t.batch.keys = keyMaker{}, nil, nil, nil
	}
}

// addVectors is addShorts for rows that have not been spelt. It spells no number, and no key that has a code.
func (t *tallier) addVectors(rows *format.Batch) (added bool) {
	sums := t.table.sums
	if sums == nil || t.products != nil || rows.Size() > memory.LongRecord {
		return false
	}
	var codes []uint32
	if t.keyWidth == 1 {
		var dictionary []string
		if codes, dictionary = rows.Vectors[0].Codes(); codes != nil && !t.coded.use(dictionary) {
			codes = nil
		}
	}
	for m, measure := range t.measures {
		if !rows.Vectors[measure.column].Decimals(asWords(sums.columns[m]), t.floats[measure.column]) {
			return false
		}
	}
	if codes != nil {
		sums.fillCounts(rows.Len)
		t.coded.add(codes)
		return true
	}
	t.columns = t.columns[:0]
	for _, key := range rows.Vectors[:t.keyWidth] {
		t.columns = append(t.columns, key.Cells())
	}
	return sums.addRows(t.keys.of(rows, t.columns))
}

// addShorts adds the rows if the table holds shorts, and every cell is written as one.
func (t *tallier) addShorts(keys []string) (added bool) {
	sums := t.table.sums
	if sums == nil {
		return false
	}
	for m, measure := range t.measures {
		if !readShorts(sums.columns[m], t.columns[measure.column], t.notation.Point) {
			return false
		}
	}
	return sums.addRows(keys)
}

func (t *tallier) addTallies(rows *format.Batch, keys []string) {
	b := &t.batch
	t.coded.flush()
	b.resize(keys)
	allPlain := true
	for m, measure := range t.measures {
		allPlain = tallyColumn(b.tallies[m], t.columns[measure.column], measure.operation, t.notation.Point) && allPlain
	}
	if !allPlain {
		b.filter(func(i int) bool { return t.finishRow(rows, i) })
	}
	t.table.add(b)
}

// unread marks the tally of a cell that is left for finishRow.
const unread = -1

// tallyColumn tallies the cells that are empty or plain numbers, and reports whether that is all of them.
func tallyColumn(tallies []tally, cells []string, o operation, point byte) (all bool) {
	all, tallies = true, tallies[:len(cells)]
	folds := o != countingDistinct && o != listing
	for i, cell := range cells {
		if folds && vector.CanLoad(cell) { // most are short whole numbers, which need no call
			if word := vector.Load(cell, 0); vector.CountDigits(word) >= len(cell) {
				tallies[i] = tally{Cells: 1, Whole: vector.ValueOfDigits(word, len(cell))}
				continue
			}
		}
		whole, frac, scale := int64(0), int64(0), codec.NotPlain
		if folds {
			whole, frac, scale = codec.ScanPlain(cell, point)
		}
		switch {
		case scale != codec.NotPlain:
			tallies[i] = oneCell(whole, frac, scale)
		case cell == "":
			tallies[i] = tally{}
		default:
			tallies[i], all = tally{Cells: unread}, false
		}
	}
	return all
}

// finishRow reads a row's other cells. If one is bad, it rejects the row, and reports false.
func (t *tallier) finishRow(rows *format.Batch, i int) bool {
	b := &t.batch
	t.own = t.own[:0]
	for m, column := range b.tallies {
		if column[i].Cells != unread {
			continue
		}
		var err error
		if column[i], err = t.tallyCell(m, t.columns[t.measures[m].column][i]); err != nil {
			rows.Reject(i, err)
			return false
		}
	}
	if len(t.own) > 0 && t.cells == nil {
		t.startCombiners()
	}
	for j := range t.own {
		cell := &t.own[j]
		if t.key = append(append(t.key[:0], b.keys[i]...), keyEnd, byte(cell.measure)); cell.date.cells > 0 {
			t.addDate(t.key, cell.date)
			continue
		} else if cell.text == "" {
			t.key = cell.number.AppendKey(t.key)
		}
		t.key = append(t.key, cell.text...)
		t.addCell(t.key, 1)
	}
	return true
}

// tallyCell returns the tally of any cell. That is empty if the cell is blank, or has been noted as one of t.own.
func (t *tallier) tallyCell(m int, cell string) (tally, error) {
	text, o := trimBlanks(t.textOf(cell)), t.measures[m].operation
	if text == "" {
		return tally{}, nil
	}
	if o == countingDistinct {
		t.own = append(t.own, ownCell{measure: m, text: keyCell(cell)})
		return tally{}, nil
	}
	plain := t.notation.Ungroup(text)
	if o == listing {
		if n, err := decimal.Parse(plain, t.notation.Point); err == nil {
			t.own = append(t.own, ownCell{measure: m, number: n})
			return tally{Cells: 1}, nil
		}
	}
	var n decimal.Numeral
	err := n.Scan(plain, t.notation.Point)
	if err == nil && fitsTally(&n) {
		return tallyOf(&n), nil
	} else if err == nil {
		t.own = append(t.own, ownCell{measure: m, text: plain})
		return tally{}, nil
	}
	if when, notDate := codec.ParseTime(text); notDate == nil && o.takesDates() {
		t.own = append(t.own, ownCell{measure: m, text: text, date: newDate(when, text, o)})
		return tally{}, nil
	}
	return tally{}, fmt.Errorf("column %q: %.60q %w%s", t.nameOf(t.measures[m]), text, err, t.advice(text, o))
}
