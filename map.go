package thresh

import (
	"github.com/thresh/thresh/internal/flow"
	"github.com/thresh/thresh/internal/flow/opaque"
)

// Map calls fn on each record, and gathers the pairs that it emits. emit copies, so fn may use its buffers again.
func Map[T, K, V any](in Data[T], fn func(t *Task, record T, emit func(K, V)) error, options ...Option) Data[Pair[K, V]] {
	return wrapData(flow.Map("Map", opaque.Unwrap(in), unwrapOptions(options), fn, wrapTask, flow.EmitPairs[K, V, Pair[K, V]]))
}

// FlatMap calls fn on each record, and gathers the records that it emits: none to filter, one to transform, or many.
func FlatMap[T, U any](in Data[T], fn func(t *Task, record T, emit func(U)) error, options ...Option) Data[U] {
	return wrapData(flow.Map("FlatMap", opaque.Unwrap(in), unwrapOptions(options), fn, wrapTask, flow.Receiver[U].Func))
}
