package thresh

import "github.com/thresh/thresh/internal/flow"

// Count is a collection of one record: how many records in has. To count by key, use [Combine] with [Sum].
func Count[T any](in Data[T]) Data[int64] {
	return wrapData(flow.Count(input("Count", in, flow.Accepts{})))
}
