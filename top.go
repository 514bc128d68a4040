package thresh

import "github.com/thresh/thresh/internal/flow"

// Top is the n records for which by returns the most, greatest first, in one part. by may return any type that a key
// can be; for the least of some numbers, negate them.
//
// Records that tie are ordered by their own contents, ascending if they could be keys, so the result does not depend
// on the order of the input.
func Top[T, S any](in Data[T], n int, by func(record T) S) Data[T] {
	type all = struct{}
	keyed := flow.Convert(input("Top", in, flow.Accepts{}), func(record T) Pair[all, T] { return Pair[all, T]{Value: record} })
	top := flow.Top(keyed, n, by, []flow.Option{Partitions(1).option})
	return wrapData(flow.Convert(top, func(pair Pair[all, T]) T { return pair.Value }))
}

// TopPerKey is [Top] for the values of each key. Keys ascend within a partition.
func TopPerKey[K, V, S any](in Data[Pair[K, V]], n int, by func(value V) S, options ...Option) Data[Pair[K, V]] {
	return wrapData(flow.Top(input("TopPerKey", in, flow.Accepts{Partition: true}), n, by, unwrapOptions(options)))
}
