package thresh

import "github.com/thresh/thresh/internal/flow"

// Filter is the records for which keep returns true, in their order. For a test that can fail, or that needs a [Task],
// use [FlatMap].
func Filter[T any](in Data[T], keep func(record T) bool) Data[T] {
	return wrapData(flow.Filter(input("Filter", in, flow.Accepts{}), keep))
}
