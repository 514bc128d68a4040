package task

import (
	"bytes"

	"github.com/thresh/thresh/internal/format"
	"github.com/thresh/thresh/internal/shuffle"
)

// For total order, each partition must be a range of keys. A sample stage chooses the ranges: it runs the code of the
// stage that writes the shuffle on a little of that stage's input, and broadcasts the keys that come out.

// sampleBytes is as much of one range of a file as a sample reads.
const sampleBytes = 128 << 10

// Sample wraps a source so that it reads only the start of each range.
func Sample[T any](source format.Source[T]) format.Source[T] { return sample[T]{source} }

type sample[T any] struct{ format.Source[T] }

func (s sample[T]) Read(in *format.Input, emit func(T)) error {
	in.SetLimit(sampleBytes)
	return s.Source.Read(in, emit)
}

// NewKeyRanges returns the broadcast that cuts key ranges from a sample.
func NewKeyRanges() *Broadcast[*shuffle.Ranges] {
	return NewBroadcast(func(sampled *Records) (*shuffle.Ranges, error) {
		var keys [][]byte
		err := sampled.Each(func(key, _ []byte) bool {
			keys = append(keys, bytes.Clone(key))
			return true
		})
		layout := &sampled.Attempt.env.Plan
		return shuffle.NewRanges(keys, layout.Partitions[layout.Sampled(sampled.shuffle)]), err
	})
}
