package thresh

import (
	"github.com/thresh/thresh/internal/flow"
)

// Option adjusts an operator. [Partitions] and [TotalOrder] are for those with a shuffle, and [Using] for those whose
// function has a [Task].
type Option struct{ option flow.Option }

// Partitions sets how many reduce tasks a shuffle has, and so how many parts are written after it. Without it the
// number is --reducers, or else follows from the size of the job's input.
func Partitions(n int) Option { return Option{flow.Option{Partitions: &n}} }

// TotalOrder makes each partition a range of keys, so that the parts, one after another, are in order of key. The
// ranges are chosen by first running the stage before the shuffle on a sample of its input. A shuffle that feeds
// stdout is in total order without it.
func TotalOrder() Option { return Option{flow.Option{TotalOrder: true}} }
