package table

import (
	"iter"

	"github.com/thresh/thresh"
	"github.com/thresh/thresh/internal/codec"
	"github.com/thresh/thresh/internal/memory"
)

// scratch lets one task make strings without an allocation for each. With a nil one, they are allocated.
type scratch struct {
	bytes []byte
	cells []string
	pool  codec.Pool
}

func (s *scratch) buffer() []byte {
	if s == nil {
		return nil
	}
	return s.bytes[:0]
}

// keep returns built, which was appended to s.buffer(), as a string.
func (s *scratch) keep(built []byte) string {
	s.bytes = built
	return s.pool.String(built)
}

// keepCells is keep for what is built of the input's cells, and so may be long. Then the buffer is given away.
func (s *scratch) keepCells(built []byte) string {
	if s != nil && len(built) <= memory.LongRecord {
		return s.keep(built)
	}
	if s != nil {
		s.bytes = nil
	}
	return memory.AsString(built)
}

// withScratch pairs each record with its task's scratch space. Only MapSplit knows where a task starts, and only Map
// and FlatMap can set a bad record aside.
func withScratch[T any](in thresh.Data[T]) thresh.Data[equipped[T]] {
	return thresh.MapSplit(in, func(_ *thresh.Task, records iter.Seq[T], emit func(equipped[T])) error {
		s := new(scratch)
		for record := range records {
			emit(equipped[T]{record, s})
		}
		return nil
	})
}

type equipped[T any] struct {
	record T
	*scratch
}
