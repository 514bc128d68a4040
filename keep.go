package thresh

import (
	"github.com/thresh/thresh/internal/flow"
	"github.com/thresh/thresh/internal/flow/opaque"
)

// Keep is in, for use in this round and in every later one: see [Collect]. The records must be plain data. They are
// stored in --shuffle, or else beside the output, or else in --workdir, until [Drop] or the end of the job. A later
// round reads them part after part, and prints them in that order too.
func Keep[T any](in Data[T]) Data[T] { return wrapData(flow.Keep(input("Keep", in, flow.Accepts{}))) }

// Drop deletes what [Keep] returned, once this round is over. Operators that were already given it still read it,
// but no more may be.
func Drop[T any](kept Data[T]) { flow.Drop(opaque.Unwrap(kept)) }
