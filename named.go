package thresh

import (
	"github.com/thresh/thresh/internal/flow"
	"github.com/thresh/thresh/internal/flow/opaque"
)

// Named is in, and names the step that computes it. A step is all the operators between two shuffles, and without a
// name it is called "map", "reduce", "reduce 2" and so on. Errors, logs, the progress bars and the status page show the
// name, which is at most 60 bytes of text on one line. A step that is given several has them all.
func Named[T any](in Data[T], name string) Data[T] {
	return wrapData(flow.Named(opaque.Unwrap(in), name))
}
