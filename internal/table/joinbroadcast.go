package table

import (
	"fmt"
	"hash/maphash"
	"iter"
	"math/bits"
	"strings"

	"github.com/dustin/go-humanize"

	"github.com/thresh/thresh/internal/flow"
	"github.com/thresh/thresh/internal/format"
	"github.com/thresh/thresh/internal/memory"
	"github.com/thresh/thresh/internal/protocol"
)

// broadcast looks up each left row in a copy of the right table, which each worker loads once.
func (j *joining) broadcast() flow.Data[result] {
	// No task of this join sorts, so the arenas lie mostly untouched, and the table can have their share of the memory.
	budget := j.left.rows.Builder.Env().Budget
	limit := budget.Slots * budget.Arena / 2
	records := flow.Transform(j.right.rows, func(t *flow.Task, send func(string)) func(*format.Batch) {
		packer, size := j.right.newPacker(j.spelling, t.Attempt), 0
		var record []byte
		return func(b *format.Batch) {
			held := int64(0)
			packer.each(b, func(row int, key string) {
				record = append(appendPacked(record[:0], key), packer.pack(b, row)...)
				held, size = held+1, size+len(record)+heldRowSize
				send(memory.AsString(record))
			})
			if t.Attempt.Count(rightRowsHeld, held); size > limit { // there is no need to read on
				t.Attempt.Fail(tooLargeToHold(limit))
			}
		}
	})
	side, shared := flow.SideInput(records, func(records iter.Seq[string]) *heldTable { return hold(records, limit) })
	return flow.Transform(j.left.rows, func(t *flow.Task, send func(result)) func(*format.Batch) {
		a := t.Attempt
		rights, _ := shared.Get(a)
		if rights == nil {
			a.Fail(tooLargeToHold(limit))
			return func(*format.Batch) {}
		}
		packer := j.left.newPacker(j.spelling, a)
		var counts matchCounts
		t.AtEnd(func() { leftRows.count(a, counts) })
		return func(b *format.Batch) {
			packer.each(b, func(row int, key string) {
				match := rights.next(key, rights.first(key))
				switch counts.add(1, match != 0); {
				case j.filters() && (match != 0) == (j.kind == Semi):
					send(result{left: stripOf(packer.pack(b, row), a)})
				case j.filters():
				case match == 0 && j.left.unmatched:
					send(result{key, stripOf(packer.pack(b, row), a), j.right.blank})
				case match != 0:
					left := stripOf(packer.pack(b, row), a)
					for ; match != 0; match = rights.next(key, rights.chain[match]) {
						_, value := cutPacked(rights.records[match])
						send(result{key, left, stripOf(memory.AsBytes(value), a)})
					}
				}
			})
		}
	}, side)
}

func tooLargeToHold(limit int) error {
	return &protocol.Failure{Permanent: true, Message: fmt.Sprintf(
		"RIGHT is too large for --broadcast, which may use %s of this --memory; raise that, or leave --broadcast out", humanize.IBytes(uint64(limit)))}
}

// heldTable is a hash table of records, each a packed key and then a value. They are numbered from 1.
type heldTable struct {
	records []string
	heads   []uint32 // by hash: the first record
	chain   []uint32 // by record: the next with such a hash, in input order
	seed    maphash.Seed
}

// heldRowSize is about what a record costs beside its own bytes, with room for the slice of records to grow.
const heldRowSize = 48

// hold returns nil if the records take more than limit bytes.
func hold(records iter.Seq[string], limit int) *heldTable {
	const blockSize = 256 << 10
	t, size := &heldTable{records: []string{""}, seed: maphash.MakeSeed()}, 0
	var block strings.Builder
	for record := range records {
		if size += len(record) + heldRowSize; size > limit {
			return nil
		}
		if block.Len()+len(record) > block.Cap() {
			block.Reset()
			block.Grow(max(blockSize, len(record)))
		}
		block.WriteString(record)
		t.records = append(t.records, block.String()[block.Len()-len(record):])
	}
	t.heads, t.chain = make([]uint32, 1<<bits.Len(uint(len(t.records)))), make([]uint32, len(t.records))
	for i := len(t.records) - 1; i > 0; i-- {
		key, _ := cutPacked(t.records[i])
		t.chain[i], *t.head(key) = *t.head(key), uint32(i)
	}
	return t
}

func (t *heldTable) head(key string) *uint32 {
	return &t.heads[maphash.String(t.seed, key)&uint64(len(t.heads)-1)]
}

// first is the first record that may have a key.
func (t *heldTable) first(key string) uint32 { return *t.head(key) }

// next is the first record from the given one on that has a key, or zero.
func (t *heldTable) next(key string, record uint32) uint32 {
	for ; record != 0; record = t.chain[record] {
		if own, _ := cutPacked(t.records[record]); own == key {
			break
		}
	}
	return record
}
