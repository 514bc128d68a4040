package thresh

import (
	"github.com/thresh/thresh/internal/flow"
)

// Data is a collection of records that the job will compute. One that is used twice is computed once, and both uses
// may be handed the same records, so neither should change what a record points to.
type Data[T any] struct{ hidden[flow.Data[T]] }

// Pair is a record with a key, which is what a shuffle needs.
type Pair[K, V any] struct {
	Key   K
	Value V
}

// Union is the records of all its inputs: those of the first, then those of the second, and so on. It moves no data.
func Union[T any](first Data[T], rest ...Data[T]) Data[T] {
	union := input("Union", first, flow.Accepts{})
	for _, in := range rest {
		union = union.Union(input("Union", in, flow.Accepts{}))
	}
	return wrapData(union)
}
