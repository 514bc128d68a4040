package table

import (
	"encoding/binary"
	"errors"
	"unsafe"

	"github.com/thresh/thresh/internal/memory"
	"github.com/thresh/thresh/internal/shuffle"
)

// tallyBatch is a batch of what group adds up: for each of some keys, a number of rows, and a tally of each measure.
type tallyBatch struct {
	keys    []string
	rows    []int64
	tallies [][]tally // by measure
}

// resize makes the batch as long as its keys. It grows only as needed, since there may be many measures.
func (b *tallyBatch) resize(keys []string) {
	if len(keys) > cap(b.rows) {
		b.rows = make([]int64, min(2*len(keys), shuffle.BatchSize))
		for m := range b.tallies {
			b.tallies[m] = make([]tally, cap(b.rows))
		}
	}
	b.keys, b.rows = keys, b.rows[:len(keys)]
	for m, column := range b.tallies {
		b.tallies[m] = column[:len(keys)]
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
			b.keys[kept], b.rows[kept] = b.keys[i], b.rows[i]
			for _, column := range b.tallies {
				column[kept] = column[i]
			}
		}
		kept++
	}
	b.resize(b.keys[:kept])
}

// groupTable keeps one row for each key, with all of its accumulators: the number of rows, and then a tally of each
// measure. It serves as the combiner of a map task, and as the aggregator of a reduce task.
type groupTable struct {
	*shuffle.Table
	measures []measure
	put      func(key, value []byte) // takes the records that leave it
	fail     func(error)

	batch   tallyBatch
	keys    shuffle.Keys
	encoded []byte
}

func newGroupTable(measures []measure, space memory.Block, expectedKeys int, put func(key, value []byte), fail func(error)) *groupTable {
	t := &groupTable{measures: measures, put: put, fail: fail, batch: tallyBatch{tallies: make([][]tally, len(measures))}}
	t.Table = shuffle.NewTable(space, talliesAt+len(measures)*tallySize, expectedKeys, t.release)
	return t
}

const (
	talliesAt = 8
	tallySize = int(unsafe.Sizeof(tally{}))
)

// foldBatch adds the batch to the table, or passes it on.
func (t *groupTable) foldBatch() {
	b := &t.batch
	for !t.keys.Set(b.keys) {
		b.filter(func(i int) bool { return len(b.keys[i]) <= shuffle.MaxTabledKey || !t.pass(i) })
	}
	if len(b.keys) == 0 || !t.Find(&t.keys) {
		for i := range b.keys {
			t.pass(i)
		}
		return
	}

	first, stride := t.Rows()
	rows := t.keys.Rows[:len(b.rows)]
	for i, row := range rows {
		*(*int64)(unsafe.Add(first, uintptr(row)*stride)) += b.rows[i]
	}
	for m, column := range b.tallies {
		first, column := unsafe.Add(first, talliesAt+m*tallySize), column[:len(rows)]
		switch o := t.measures[m].operation; o {
		case adding:
			for i, row := range rows {
				(*tally)(unsafe.Add(first, uintptr(row)*stride)).add(&column[i])
			}
		case keepingLeast, keepingGreatest:
			for i, row := range rows {
				(*tally)(unsafe.Add(first, uintptr(row)*stride)).keep(o, &column[i])
			}
		}
	}
}

// pass makes a record of one entry of the batch. A record's value is the number of rows, and then the tallies.
func (t *groupTable) pass(i int) bool {
	rows := t.batch.rows[i]
	t.encoded = binary.AppendUvarint(t.encoded[:0], uint64(rows))
	for _, column := range t.batch.tallies {
		t.encoded = column[i].encode(t.encoded, rows)
	}
	t.put(memory.AsBytes(t.batch.keys[i]), t.encoded)
	return true
}

func (t *groupTable) release(key []byte, row uint32) {
	first, stride := t.Rows()
	at := unsafe.Add(first, uintptr(row)*stride)
	rows := *(*int64)(at)
	t.encoded = binary.AppendUvarint(t.encoded[:0], uint64(rows))
	for m := range t.measures {
		t.encoded = (*tally)(unsafe.Add(at, talliesAt+m*tallySize)).encode(t.encoded, rows)
	}
	t.put(key, t.encoded)
}

var errDamaged = errors.New("damaged record")

// Fold implements shuffle.Aggregator.
func (t *groupTable) Fold(keys, values []string) {
	b := &t.batch
	b.resize(keys)
	for i, text := range values {
		rows, rest := cutUvarint(memory.AsBytes(text))
		b.rows[i] = int64(rows)
		for _, column := range b.tallies {
			rest = column[i].decode(rest, int64(rows))
		}
		if rest == nil || len(rest) > 0 {
			t.fail(errDamaged)
		}
	}
	t.foldBatch()
}

// cutUvarint returns the number that data starts with, and what follows it. That is nil if there is no number.
func cutUvarint(data []byte) (value uint64, rest []byte) {
	for i, digit := range data {
		if value |= uint64(digit&0x7f) << (7 * i & 63); digit < 0x80 {
			return value, data[i+1:]
		}
	}
	return 0, nil
}
