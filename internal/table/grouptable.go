package table

import (
	"slices"
	"unsafe"

	"github.com/thresh/thresh/internal/memory"
	"github.com/thresh/thresh/internal/shuffle"
)

// tallyBatch is a batch of rows as group sees them: each has a key, and a tally of each measure.
type tallyBatch struct {
	keys    []string
	tallies [][]tally // by measure
}

// resize makes the batch as long as its keys. It grows only as needed, since there may be many measures.
func (b *tallyBatch) resize(keys []string) {
	b.keys = keys
	for m, column := range b.tallies {
		b.tallies[m] = slices.Grow(column[:min(len(column), len(keys))], max(len(keys)-len(column), 0))[:len(keys)]
	}
}

// filter keeps the entries for which keep is true. It asks in order, and before it has moved the entry in question.
func (b *tallyBatch) filter(keep func(i int) bool) {
	kept := 0
	for i := range b.keys {
		if !keep(i) {
			continue
		}
		if kept < i {
			b.keys[kept] = b.keys[i]
			for _, column := range b.tallies {
				column[kept] = column[i]
			}
		}
		kept++
	}
	b.resize(b.keys[:kept])
}

// accumulators is the start of a row of a groupTable. A tally of each measure follows it.
type accumulators struct{ rows int64 }

func accumulatorsSize(measures int) int {
	return int(unsafe.Sizeof(accumulators{})) + measures*int(unsafe.Sizeof(tally{}))
}

// accumulatorsIn is those that data starts with.
func accumulatorsIn(data []byte) *accumulators { return (*accumulators)(unsafe.Pointer(&data[0])) }

func (a *accumulators) tally(measure int) *tally {
	return (*tally)(unsafe.Add(unsafe.Pointer(a), accumulatorsSize(measure)))
}

// groupTable keeps one row for each key, with all of its accumulators. It serves as the combiner of a map task, and as
// the aggregator of a reduce task.
type groupTable struct {
	*shuffle.Table
	valueReader
	put  func(key, value []byte) // takes the records that leave it
	fail func(error)

	// While sums is set, the Table is that one's, and its rows are of shorts.
	sums                   *sumTable
	space                  memory.Block
	expectedKeys, reserved int

	keys  shuffle.Keys
	value []byte // room for one
}

func (g *grouping) newGroupTable(space memory.Block, expectedKeys int, put func(key, value []byte), fail func(error)) *groupTable {
	t := &groupTable{valueReader: g.newValueReader(), put: put, fail: fail, space: space, expectedKeys: expectedKeys}
	t.value = make([]byte, maxValueSize(len(g.measures)))
	if g.layout == nil {
		t.useTallies()
	} else {
		t.sums = newSumTable(g.layout, space, expectedKeys, put)
		t.Table = t.sums.Table
	}
	return t
}

// useTallies releases any rows of shorts, and starts on rows of tallies in the same memory.
func (t *groupTable) useTallies() {
	if t.sums != nil {
		t.sums.Flush()
	}
	t.sums, t.Table = nil, shuffle.NewTable(t.space, accumulatorsSize(len(t.measures)), t.expectedKeys, t.release)
	t.Table.Reserve(t.reserved)
}

// Reserve implements shuffle.Aggregator.
func (t *groupTable) Reserve(keys int) {
	t.reserved = keys
	t.Table.Reserve(keys)
}

// add folds a batch into the table, or passes it on.
func (t *groupTable) add(b *tallyBatch) {
	if t.sums != nil {
		if t.sums.addTallies(b) {
			return
		}
		t.useTallies()
	}
	skips := t.Skips(len(b.keys))
	for !skips && !t.keys.Set(b.keys) {
		t.passLongKeys(b)
	}
	if skips || len(b.keys) == 0 || !t.Find(&t.keys) {
		for i := range b.keys {
			t.pass(b, i)
		}
		return
	}

	first, stride := t.Rows()
	rows := t.keys.Rows[:len(b.keys)]
	for _, row := range rows {
		(*accumulators)(unsafe.Add(first, uintptr(row)*stride)).rows++
	}
	for m, column := range b.tallies {
		foldColumn(unsafe.Add(first, accumulatorsSize(m)), stride, rows, column, t.measures[m].operation)
	}
}

// foldColumn folds each tally into that of its row, which lies at a multiple of stride from first.
func foldColumn(first unsafe.Pointer, stride uintptr, rows []uint32, column []tally, o operation) {
	switch column = column[:len(rows)]; o {
	case adding:
		for i, row := range rows {
			if column[i].Cells == 0 { // which spares a sparse table most of its cache misses
				continue
			}
			t := (*tally)(unsafe.Add(first, uintptr(row)*stride))
			if t.addParts(&column[i]); t.overflows() {
				t.carryOver()
			}
		}
	case keepingLeast, keepingGreatest, listing:
		for i, row := range rows {
			(*tally)(unsafe.Add(first, uintptr(row)*stride)).keep(o, &column[i])
		}
	}
}

// passLongKeys takes the rows out of b whose keys are too long for the table.
func (t *groupTable) passLongKeys(b *tallyBatch) {
	b.filter(func(i int) bool {
		fits := len(b.keys[i]) <= shuffle.MaxTabledKey
		if !fits {
			t.pass(b, i)
		}
		return fits
	})
}

// pass makes a record of one row of a batch.
func (t *groupTable) pass(b *tallyBatch, i int) {
	size := putNumber(t.value, 0, 1)
	for _, column := range b.tallies {
		size = column[i].put(t.value, size, 1)
	}
	t.put(memory.AsBytes(b.keys[i]), t.value[:size])
}

func (t *groupTable) release(key []byte, row uint32) {
	first, stride := t.Rows()
	t.put(key, (*accumulators)(unsafe.Add(first, uintptr(row)*stride)).encode(t.value, len(t.measures)))
}

// Fold implements shuffle.Aggregator.
func (t *groupTable) Fold(keys []string, values [][]byte) {
	if t.sums != nil {
		if t.sums.addRecords(keys, values) {
			return
		}
		t.useTallies()
	}
	if !t.keys.Set(keys) || !t.Find(&t.keys) {
		for i, key := range keys {
			t.put(memory.AsBytes(key), values[i])
		}
		return
	}
	first, stride := t.Rows()
	for i, row := range t.keys.Rows[:len(values)] {
		if !t.addTo((*accumulators)(unsafe.Add(first, uintptr(row)*stride)), values[i]) {
			t.fail(errDamaged)
		}
	}
}

// Whole implements shuffle.Aggregator.
func (t *groupTable) Whole() *shuffle.Table { return t.Table }
