package thresh

import "github.com/thresh/thresh/internal/flow"

// Sort is the records in ascending order of what by returns, which may be of any type that a key can. Records that tie
// stay in input order. The result is in [TotalOrder].
func Sort[T, K any](in Data[T], by func(record T) K, options ...Option) Data[T] {
	keyed := flow.Convert(input("Sort", in, flow.Accepts{}), func(record T) Pair[K, T] { return Pair[K, T]{by(record), record} })
	return wrapData(flow.SortByKey(keyed, append(unwrapOptions(options), TotalOrder().option)))
}
