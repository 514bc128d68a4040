package shuffle

import (
	"bytes"
	"math/bits"
	"unsafe"

	"github.com/thresh/thresh/internal/codec"
	"github.com/thresh/thresh/internal/memory"
)

// maxBatchBytes bounds the values that wait in a batch, and so the accumulators that one batch can start.
const maxBatchBytes = 64 << 10

// CombinerConfig is what a Combiner needs to know of its values, of type V, and of their accumulators, of type A.
type CombinerConfig[V, A any] struct {
	// Start makes the accumulator of a key's first value, and Fold adds each of the others.
	Start func(V) A
	Fold  func(A, V) A
	// Release takes the accumulators that leave the table, and Pass the values that never enter it. The key is valid only
	// during the call.
	Release func(key []byte, total *A)
	Pass    func(key []byte, value *V)
	// Hash digests a value. It is nil if no Digest is wanted.
	Hash func(value *V) uint64
	// Dense says that V holds neither pointers nor padding, and Flat that A holds no pointers.
	Dense, Flat bool
	// Batch, if it is not zero, is the most values that may wait to be folded.
	Batch int
	// ExpectedKeys is as for NewTable.
	ExpectedKeys int
}

// Combiner folds the values of repeated keys, in a Table.
type Combiner[V, A any] struct {
	config CombinerConfig[V, A]
	table  *Table
	heap   []A // by row, if accumulators hold pointers, and so cannot lie in the table

	keys     Keys
	values   []V    // parallel to keys; the batch is folded when it has filled them
	longKeys []byte // the batch's
	folding  uint32 // the row that is being folded, or zero
	digest   uint64
}

// NewCombiner returns a Combiner that uses space, and a little of the heap unless accumulators hold pointers.
func NewCombiner[V, A any](config CombinerConfig[V, A], space memory.Block) *Combiner[V, A] {
	var value V
	var total A
	batch := min(maxBatchBytes/max(int(unsafe.Sizeof(value)), int(unsafe.Sizeof(total)), 1), BatchSize)
	if config.Batch > 0 {
		batch = min(batch, config.Batch)
	}
	c, width := &Combiner[V, A]{config: config, values: make([]V, max(batch, 1))}, 0
	if config.Flat {
		width = int(unsafe.Sizeof(total))
	}
	c.table = NewTable(space, max(width, 1), config.ExpectedKeys, func(key []byte, row uint32) {
		first, stride := c.totals()
		total := (*A)(unsafe.Add(first, uintptr(row)*stride))
		if config.Release(key, total); !config.Flat {
			clear(unsafe.Slice(total, 1))
		}
	})
	return c
}

// totals is where the accumulator of row 0 is, and how far apart two are.
func (c *Combiner[V, A]) totals() (first unsafe.Pointer, stride uintptr) {
	if c.config.Flat {
		return c.table.Rows()
	}
	if missing := c.table.Len() + 1 - len(c.heap); missing > 0 {
		c.heap = append(c.heap, make([]A, missing)...)
	}
	return unsafe.Pointer(&c.heap[0]), unsafe.Sizeof(c.heap[0])
}

// Adder returns the function that folds a value into its key's. The value is kept as it is, but the key is copied.
// K's kind must be string or []byte, so that the function can be a job's emit itself.
//
// As a method value, it would cost two more calls a record; and were Adder inlined, nothing would be inlined in it.
//
//go:noinline
func Adder[K, V, A any](c *Combiner[V, A]) func(key K, value V) {
	return func(rawKey K, value V) {
		key, i := codec.RawString(&rawKey), c.keys.Len
		c.values[i] = value
		if packsQuickly(key) {
			c.keys.packed[uint(i)%BatchSize].packQuickly(key)
		} else if !c.holdKey(i, key) {
			return
		}
		if c.keys.Len = i + 1; i+1 == len(c.values) {
			c.foldBatch()
		}
	}
}

// holdKey copies any key into the batch. If it is too long for that, it passes the record on and reports false.
func (c *Combiner[V, A]) holdKey(i int, key string) bool {
	if len(key) > MaxTabledKey {
		var packed packedKey
		packed.pack(key)
		c.addToDigest([]uint64{packed.hash()}, c.values[i:])
		c.config.Pass(memory.AsBytes(key), &c.values[i])
		return false
	}
	if len(key) > maxPackedKey { // should longKeys move as it grows, the earlier keys stay behind, unchanged
		c.longKeys = appendLong(c.longKeys, key)
		key = memory.AsString(c.longKeys[len(c.longKeys)-len(key):])
	}
	c.keys.setSlowly(i, key)
	return true
}

func (c *Combiner[V, A]) foldBatch() {
	b, values := &c.keys, c.values[:c.keys.Len]
	found := c.table.Find(b)
	if !found && c.config.Hash != nil {
		b.hash()
	}
	c.addToDigest(b.hashes[:len(values)], values)
	b.Len, b.longBytes, c.longKeys = 0, 0, c.longKeys[:0] // first, since the user's function may panic and recover
	if found {
		c.fold(b.Rows[:len(values)], values)
	} else {
		for i := range values {
			c.config.Pass(b.key(i), &values[i])
		}
	}
	if !c.config.Dense {
		clear(values)
	}
}

func (c *Combiner[V, A]) fold(rows []uint32, values []V) {
	first, stride := c.totals()
	fold, nextNew := c.config.Fold, c.keys.FirstNew
	for i, row := range rows[:len(values)] {
		total := (*A)(unsafe.Add(first, uintptr(row)*stride))
		if c.folding = row; row == nextNew {
			*total = c.config.Start(values[i])
			nextNew++
		} else {
			*total = fold(*total, values[i])
		}
	}
	c.folding = 0
}

// addToDigest sums up records, given the hashes of their keys.
func (c *Combiner[V, A]) addToDigest(hashes []uint64, values []V) {
	digest, values := c.digest, values[:len(hashes)]
	switch {
	case c.config.Hash == nil:
	case unsafe.Alignof(values[0]) != 8 || !c.config.Dense:
		for i, hash := range hashes {
			digest += Mix(hash, c.config.Hash(&values[i]))
		}
	case unsafe.Sizeof(values[0]) == 8: // most counts
		for i, hash := range hashes {
			high, low := bits.Mul64(hash, hash^*(*uint64)(unsafe.Pointer(&values[i])))
			digest += high ^ low
		}
	default:
		for i, hash := range hashes {
			for _, word := range unsafe.Slice((*uint64)(unsafe.Pointer(&values[i])), unsafe.Sizeof(values[i])/8) {
				hash = Mix(hash, word)
			}
			digest += hash
		}
	}
	c.digest = digest
}

// FoldWaiting folds the batch, though it is not full.
func (c *Combiner[V, A]) FoldWaiting() {
	if c.keys.Len > 0 {
		c.foldBatch()
	}
}

// Totals folds the batch, and returns the accumulators of a Combiner whose A is not flat. The caller may replace them.
func (c *Combiner[V, A]) Totals() []A {
	c.FoldWaiting()
	return c.heap[min(1, len(c.heap)):min(1+c.table.Len(), len(c.heap))]
}

// Whole implements Aggregator.
func (c *Combiner[V, A]) Whole() *Table {
	if c.FoldWaiting(); !c.config.Flat {
		return nil
	}
	return c.table
}

// Reserve is that of the Combiner's Table.
func (c *Combiner[V, A]) Reserve(rows int) { c.table.Reserve(rows) }

// Len is the number of records that the Combiner holds.
func (c *Combiner[V, A]) Len() int { return c.table.Len() + c.keys.Len }

// Folding returns the key whose values were being folded when the user's function panicked, if it did.
func (c *Combiner[V, A]) Folding() (key []byte, ok bool) {
	if c.folding == 0 {
		return nil, false
	}
	return bytes.Clone(c.table.Key(c.folding)), true
}

// Flush releases every record.
func (c *Combiner[V, A]) Flush() {
	c.FoldWaiting()
	c.table.Flush()
	c.heap = nil
}

// Close lets go of the table, whose memory is about to be another task's. A record that is added later is passed on.
func (c *Combiner[V, A]) Close() {
	c.table.Close()
	c.heap, c.values, c.keys.Len, c.folding = nil, c.values[:1], 0, 0
}

// Digest sums up the records that were added before the last Flush, whatever their order and the table's size.
func (c *Combiner[V, A]) Digest() uint64 { return c.digest }
