package thresh

import (
	"github.com/thresh/thresh/internal/flow"
	"github.com/thresh/thresh/internal/flow/opaque"
)

// FromSlice is the given records, in order. It copies them, so like values they must be plain data. One task reads
// them all, unless [Partitions] asks for more.
//
// Every process of the job must give the same records. For ones that are random or slow to get, see [Decide].
func FromSlice[T any](job *Job, records []T, options ...Option) Data[T] {
	return wrapData(flow.FromSlice(opaque.Unwrap(job), records, unwrapOptions(options)))
}
