package thresh

import "github.com/thresh/thresh/internal/flow"

// Sample takes each record with the given probability, from 0 to 1. The seed and the input decide which, however the
// job is run, and with the same seed a larger fraction takes all that a smaller one does. Records must be plain data.
//
// Equal records are told apart by their places: the offset and the file's path within the input, or the key that was
// being reduced. Records that come from [MapSplit], an earlier round or a format of the user's own have no such place. They
// cross a shuffle first, and so lose their order.
func Sample[T any](in Data[T], fraction float64, seed uint64) Data[T] {
	return wrapData(flow.Sample(input("Sample", in, flow.Accepts{}), fraction, seed))
}
