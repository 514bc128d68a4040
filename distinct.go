package thresh

import "github.com/thresh/thresh/internal/flow"

// Distinct is one of each record, ascending within each partition. Records are compared as keys are, so they must be
// of a type that a key can be.
func Distinct[T any](in Data[T], options ...Option) Data[T] {
	type present = struct{}
	keyed := flow.Convert(input("Distinct", in, flow.Accepts{}), func(record T) Pair[T, present] { return Pair[T, present]{Key: record} })
	once := flow.Combine(keyed, func(present, present) present { return present{} }, unwrapOptions(options))
	return wrapData(flow.Convert(once, func(pair Pair[T, present]) T { return pair.Key }))
}
