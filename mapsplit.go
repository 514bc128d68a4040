package thresh

import (
	"iter"

	"github.com/thresh/thresh/internal/flow"
	"github.com/thresh/thresh/internal/flow/opaque"
)

// MapSplit calls fn once a task, with all of the task's records. It is the place for set-up and clean-up, such as a
// connection, and for scratch space. fn may range over the records once, and may stop early.
//
// Which records share a task depends on how the job is run, so for a repeatable result, what fn emits for a record
// should not depend on the others. After a shuffle, though, a task's records are exactly one partition, in order.
func MapSplit[T, U any](in Data[T], fn func(t *Task, records iter.Seq[T], emit func(U)) error, options ...Option) Data[U] {
	return wrapData(flow.MapSplit(opaque.Unwrap(in), unwrapOptions(options), fn, wrapTask))
}
