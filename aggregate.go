package thresh

import "github.com/thresh/thresh/internal/flow"

// Aggregate is [Combine] for a result whose type differs from the values', such as a sum with a count, or a set. zero
// returns a new, empty accumulator, add puts a value into one, and merge makes one of two.
//
// A key's values are shared out among any number of accumulators, in any order, and those are merged in any grouping.
// The result must not depend on that. add and merge may change and return an accumulator that they are given, and keep
// what a value holds. Accumulators cross the shuffle, so like values they must be plain data.
func Aggregate[K, V, A any](in Data[Pair[K, V]], zero func() A, add func(A, V) A, merge func(A, A) A, options ...Option) Data[Pair[K, A]] {
	pairs := input("Aggregate", in, flow.Accepts{Partition: true})
	return wrapData(flow.Aggregate[K, V, A, Pair[K, V], Pair[K, A]](pairs, zero, add, merge, unwrapOptions(options)))
}
