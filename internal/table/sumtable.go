package table

import (
	"slices"
	"unsafe"

	"github.com/thresh/thresh/internal/memory"
	"github.com/thresh/thresh/internal/shuffle"
)

// Most groupings only add up numbers of a few digits. Their time goes in waiting for rows of the table, so they start
// with rows of shorts, which are small. Tallies take over, for the rest of the task, at a number, a sum or a key that is
// too long; and in a reduce task, at the first record of tallies.

// sumLayout is what a row of shorts holds: the sum of each measure, and then only the counts that the result needs.
type sumLayout struct {
	measures int
	counts   []int // the measure whose cells each one counts, or allRows
	coded    bool  // the key may come as codes
}

const (
	allRows = -1
	// maxShorts bounds the memory of a batch of rows.
	maxShorts = 32
)

// newSumLayout returns nil if the grouping is not one of sums. A count alone gains from shorts only if keys may be coded.
func (g *grouping) newSumLayout(coded bool) *sumLayout {
	l := &sumLayout{measures: len(g.measures), coded: coded}
	for _, a := range g.aggregates {
		switch a.Function {
		case Sum:
		case Mean, Stddev, Corr:
			number(&l.counts, a.measure)
		case Count:
			number(&l.counts, allRows)
		default:
			return nil
		}
	}
	if l.measures == 0 && !coded || l.width() == 0 || l.width() > maxShorts {
		return nil
	}
	return l
}

func (l *sumLayout) width() int { return l.measures + len(l.counts) }

// size is that of a row, in bytes.
func (l *sumLayout) size() int { return l.width() * int(unsafe.Sizeof(short(0))) }

// addTo adds a row to accumulators. Without a mean, their Cells only say whether there was a number.
func (l *sumLayout) addTo(sums *accumulators, row []short) {
	for m, sum := range row[:l.measures] {
		next := sum.tally()
		if i := slices.Index(l.counts, m); i >= 0 {
			next.Cells = row[l.measures+i].units()
		}
		sums.tally(m).add(&next)
	}
	if i := slices.Index(l.counts, allRows); i >= 0 {
		sums.rows += row[l.measures+i].units()
	}
}

// sumTable keeps a row of shorts for each key. Its callers fill its columns with a batch, and then add that.
type sumTable struct {
	*shuffle.Table
	*sumLayout
	put     func(key, value []byte) // takes the records that leave it
	columns [][]short
	// outgrown says that a sum has been too long for its row.
	outgrown bool

	keys   shuffle.Keys
	values []byte           // room for those of a batch
	spare  [maxShorts]short // room for one row
	ends   [shuffle.BatchSize]int
}

func newSumTable(l *sumLayout, space memory.Block, expectedKeys int, put func(key, value []byte)) *sumTable {
	t := &sumTable{sumLayout: l, put: put, columns: make([][]short, l.width())}
	for i := range t.columns {
		t.columns[i] = make([]short, shuffle.BatchSize)
	}
	t.values = make([]byte, shuffle.BatchSize*maxShortValueSize(l.width()))
	t.Table = shuffle.NewTable(space, l.size(), expectedKeys, t.release)
	return t
}

// addRows adds rows of the input, whose cells are in the columns of the measures.
func (t *sumTable) addRows(keys []string) (added bool) {
	t.fillCounts(len(keys))
	return t.add(keys)
}

// fillCounts completes so many rows of the input, given the columns of the measures.
func (t *sumTable) fillCounts(rows int) {
	for j, m := range t.counts {
		counts := t.columns[t.measures+j][:rows]
		for i := range counts {
			if counts[i] = shortOne; m != allRows && t.columns[m][i] == 0 {
				counts[i] = 0
			}
		}
	}
}

// addTallies is addRows for a batch that has been read as tallies.
func (t *sumTable) addTallies(b *tallyBatch) (added bool) {
	for m, tallies := range b.tallies {
		for i := range tallies {
			var fits bool
			if t.columns[m][i], fits = tallies[i].short(); !fits {
				return false
			}
		}
	}
	return t.addRows(b.keys)
}

// addRecords adds records, if all are of shorts.
func (t *sumTable) addRecords(keys []string, values [][]byte) (added bool) {
	for i, value := range values {
		if !isOfShorts(value) {
			return false
		}
		row := t.spare[:len(t.columns)]
		if shortsAt(padded(value, t.values[:maxShortValueSize(len(row))]), row) != len(value) {
			return false
		}
		for c, sum := range row {
			t.columns[c][i] = sum
		}
	}
	return t.add(keys)
}

// add folds the batch into the table, or passes it on. It reports false, having done neither, if it is time for tallies.
func (t *sumTable) add(keys []string) (added bool) {
	skips := t.Skips(len(keys))
	if t.outgrown || !skips && !t.keys.Set(keys) {
		return false
	}
	if skips || len(keys) == 0 || !t.Find(&t.keys) {
		t.pass(keys)
		return true
	}
	for c := range t.columns {
		t.foldColumn(c, t.keys.Rows[:len(keys)])
	}
	return true
}

func (t *sumTable) foldColumn(c int, rows []uint32) {
	first, stride := t.Rows()
	first, column := unsafe.Add(first, uintptr(c)*unsafe.Sizeof(short(0))), t.columns[c][:len(rows)]
	for i, row := range rows {
		if sum := (*short)(unsafe.Add(first, uintptr(row)*stride)); !sum.addAlike(column[i]) && !sum.add(column[i]) {
			t.release(t.Key(row), row) // the sums so far, to which those that follow are added later
			clear(t.row(row))
			*sum, t.outgrown = column[i], true
		}
	}
}

func (t *sumTable) row(row uint32) []short {
	first, stride := t.Rows()
	return unsafe.Slice((*short)(unsafe.Add(first, uintptr(row)*stride)), len(t.columns))
}

// pass makes a record of each row of the batch. It writes all values first, since a processor is slow to read back at
// once what it has written in pieces.
func (t *sumTable) pass(keys []string) {
	at, ends, row := 0, t.ends[:len(keys)], t.spare[:len(t.columns)]
	for i := range ends {
		for c := range row {
			row[c] = t.columns[c][i]
		}
		at = putShorts(t.values, at, row)
		ends[i] = at
	}
	at = 0
	for i, end := range ends {
		t.put(memory.AsBytes(keys[i]), t.values[at:end])
		at = end
	}
}

func (t *sumTable) release(key []byte, row uint32) { t.putRow(key, t.row(row)) }

func (t *sumTable) putRow(key []byte, row []short) {
	t.put(key, t.values[:putShorts(t.values, 0, row)])
}
