package flow

import (
	"unsafe"

	"github.com/thresh/thresh/internal/codec"
	"github.com/thresh/thresh/internal/memory"
	"github.com/thresh/thresh/internal/shuffle"
	"github.com/thresh/thresh/internal/task"
)

const (
	// valueOverhead is counted for each value, so that even those which allocate nothing lead to a measurement.
	valueOverhead = 8
	firstInterval = 1 << 10
	// maxWaiting bounds the values in the batch, where it is only they that hold pointers.
	maxWaiting = 256 << 10
	// unknownBatch bounds how many accumulators of unknown size can be started before any is counted.
	unknownBatch = 8
	// heapLookEvery is how many values come in between two looks at the whole heap.
	heapLookEvery = 64
)

// countedCombiner is a combiner that keeps count of what its values and accumulators take of the Go heap.
//
// Nobody can see what a user's function allocates or lets go of. But decoding counts what it allocates, so every value
// is decoded on its way in, and now and then every accumulator is encoded and decoded again. That measures them, and
// also frees the blocks of older strings that a few survivors would keep alive. The table is emptied only if they really
// are large, so the greatest of many times or strings stays one record.
//
// How soon it measures again follows from how fast they have grown. They may also grow in a jump, as a sketch does when it
// turns dense, so it measures too when the whole heap has grown.
type countedCombiner[V, A any] struct {
	*shuffle.Combiner[V, A]
	*folding[V, A]
	attempt *task.Attempt
	adder   func(key []byte, value V)

	pool     codec.Pool // its Allocated is what has come in since the last measurement
	interval int        // how much may come in before the next
	live     int        // what the last one found
	limit    int
	heap     int  // memory.LiveHeap at its least since then
	added    uint // values

	value   V // a pointer to a variable would escape
	total   A
	encoded []byte
}

func newCountedCombiner[V, A any](a *task.Attempt, f *folding[V, A], config shuffle.CombinerConfig[V, A], space memory.Block) *countedCombiner[V, A] {
	c := &countedCombiner[V, A]{folding: f, attempt: a, interval: firstInterval}
	if !f.totals.Flat {
		c.limit, c.heap = space.TradeForHeap(), memory.LiveHeap()
		config.Start = c.startCounted
		if f.allocates {
			config.Batch = unknownBatch
		}
	}
	c.Combiner = shuffle.NewCombiner(config, space)
	c.adder = shuffle.Adder[[]byte](c.Combiner)
	a.Defer(c.Close)
	return c
}

// placeSize is the room that an accumulator takes in the combiner's slice, which grows by doubling.
func (c *countedCombiner[V, A]) placeSize() int { return 2 * int(unsafe.Sizeof(c.total)) }

func (c *countedCombiner[V, A]) startCounted(first V) A {
	c.pool.Allocated += c.placeSize()
	if c.total = c.start(first); c.allocates {
		c.renew(&c.total)
	}
	return c.total
}

// renew replaces an accumulator with a copy, which the pool counts.
func (c *countedCombiner[V, A]) renew(total *A) {
	c.encoded = c.totals.Append(c.encoded[:0], total)
	c.attempt.Fail(c.totals.Decode(c.encoded, total, &c.pool))
}

// addEncoded decodes a value, and folds it into its key's accumulator.
func (c *countedCombiner[V, A]) addEncoded(key, value []byte) error {
	if err := c.values.Decode(value, &c.value, &c.pool); err != nil {
		return err
	}
	if c.adder(key, c.value); c.values.Flat && c.totals.Flat {
		return nil
	}
	c.added++
	switch c.pool.Allocated += valueOverhead; {
	case c.totals.Flat && c.pool.Allocated > maxWaiting:
		c.FoldWaiting()
		c.pool.Allocated = 0
	case c.totals.Flat:
	case c.pool.Allocated > c.interval, c.added%heapLookEvery == 0 && c.heapHasGrown():
		c.measure()
	}
	return nil
}

func (c *countedCombiner[V, A]) heapHasGrown() bool {
	heap := memory.LiveHeap()
	c.heap = min(c.heap, heap)
	return heap-c.heap > c.limit/2
}

// measure empties the table if it has more than half of its limit, and decides when to measure again.
func (c *countedCombiner[V, A]) measure() {
	totals := c.Totals()
	incoming := c.pool.Allocated
	c.pool.Allocated = len(totals) * c.placeSize()
	for i := 0; i < len(totals) && c.pool.Allocated <= c.limit/2; i++ { // from there on, the answer is known
		c.renew(&totals[i])
	}
	live := c.pool.Allocated
	growth := max((live-c.live)/incoming, 0) + 1 // for each byte that came in
	if live > c.limit/2 {
		c.Combiner.Flush()
		live, growth = 0, 2*growth // they were not all measured
	}
	c.pool.Allocated, c.live, c.heap, c.interval = 0, live, memory.LiveHeap(), min(4*incoming, (c.limit-live)/growth)
}

// Flush is for the end of the input, where there is no record to place a panic at but the key that is being folded.
func (c *countedCombiner[V, A]) Flush() {
	c.attempt.DescribeKey(c.describeFolding)
	c.Combiner.Flush()
}

func (c *countedCombiner[V, A]) describeFolding() (string, bool) {
	if key, ok := c.Folding(); ok {
		return c.keyText(key), true
	}
	return "", false
}
