package task

import (
	"io"
	"iter"

	"github.com/thresh/thresh/internal/shuffle"
)

const presortBuffer = 256 << 10

// Presort runs produce, and returns the records that it added in order of key. It is for a combiner that cannot be
// called a record at a time, and takes the place of a Combiner. What does not fit in memory goes to scratch files.
func (w *ShuffleWriter) Presort(produce func(add func(key, value []byte)) error) (*shuffle.Sorted, error) {
	a, space := w.attempt, w.Space
	buffer := space.Take(min(len(space)/4, presortBuffer))
	// A writer pushes its blocks and a sorter pulls them, so produce runs as a coroutine of the sorter.
	next, stop := iter.Pull(func(yield func([]byte) bool) {
		writer := shuffle.NewWriter(handOver(yield), 1, buffer)
		a.Fail(produce(func(key, value []byte) {
			if a.err == nil {
				a.Fail(writer.Add(0, key, value))
			}
		}))
		if a.err == nil {
			a.Fail(writer.Close())
		}
	})
	defer stop()
	sorter := shuffle.NewSorter(&a.scratch, space)
	a.Defer(sorter.Close)
	if a.Fail(sorter.Add(&blockPuller{next: next}, 0)); a.err != nil {
		return nil, a.err
	}
	return sorter.Sort()
}

// handOver is a shuffle.Destination that yields what it is given.
type handOver func([]byte) bool

func (handOver) EndSpill() error { return nil }

func (yield handOver) Write(_ int, data []byte) error {
	yield(data) // the sorter stops after the last block, or has failed the attempt
	return nil
}

type blockPuller struct {
	next func() ([]byte, bool)
	rest []byte
}

func (b *blockPuller) Read(p []byte) (int, error) {
	for len(b.rest) == 0 {
		block, more := b.next()
		if !more {
			return 0, io.EOF
		}
		b.rest = block
	}
	n := copy(p, b.rest)
	b.rest = b.rest[n:]
	return n, nil
}
