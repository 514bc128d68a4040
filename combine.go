package thresh

import "github.com/thresh/thresh/internal/flow"

// Combine folds each key's values into one, and gives the pairs in order of key within each partition.
//
// It folds before the shuffle as well as after, in any grouping, so combine must be associative and commutative. It may
// change and return either argument. It is fastest for values without pointers, such as numbers and structs of them. For
// a result of another type than the values', see [Aggregate].
func Combine[K, V any](in Data[Pair[K, V]], combine func(V, V) V, options ...Option) Data[Pair[K, V]] {
	return wrapData(flow.Combine(input("Combine", in, flow.Accepts{Partition: true}), combine, unwrapOptions(options)))
}

// Sum adds integers, for [Combine]. Like Go's own addition, it wraps around on overflow. It takes no floats, because
// their sum depends on the order of adding, which depends on how a job is run.
func Sum[N ~int | ~int8 | ~int16 | ~int32 | ~int64 | ~uint | ~uint8 | ~uint16 | ~uint32 | ~uint64](a, b N) N {
	return a + b
}
