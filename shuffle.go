package thresh

import "github.com/thresh/thresh/internal/flow"

// Shuffle is the records in random order. As for [Sample], the seed and the input decide it, however the job is run.
// The parts, one after another, are in the same order whatever their number.
func Shuffle[T any](in Data[T], seed uint64, options ...Option) Data[T] {
	return wrapData(flow.Permute(input("Shuffle", in, flow.Accepts{}), seed, append(unwrapOptions(options), TotalOrder().option)))
}
