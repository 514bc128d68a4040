package thresh

import "github.com/thresh/thresh/internal/flow"

// Collect runs all that the job has described so far, and returns the records of in, part after part. Every process of
// the job gets the same. Like values they must be plain data, and may take 16 MiB encoded, or 256 MiB in all calls
// together. For more, use [Keep].
//
// Collect ends a round. The job can then describe another, by what it has learnt: to loop until nothing changes, say.
// In that one, no [Data] or [Side] from before the call can be used, except what Keep returned. Sinks are written in the
// round that adds them, but their folders appear only when the whole job has succeeded.
//
// An error means that the job has failed. Return it.
func Collect[T any](in Data[T]) ([]T, error) {
	return flow.Collect(input("Collect", in, flow.Accepts{}))
}
