package thresh

import (
	"github.com/thresh/thresh/internal/flow"
	"github.com/thresh/thresh/internal/plan"
)

// Option adjusts an operator. [Partitions] and [TotalOrder] are for those with a shuffle, and [Using] for those whose
// function has a [Task].
type Option struct {
	partitions *int
	totalOrder bool
	using      bool
	side       *flow.Side
}

// Partitions sets how many reduce tasks a shuffle has, and so how many parts are written after it. Without it the
// number is --reducers, or else follows from the size of the job's input.
func Partitions(n int) Option { return Option{partitions: &n} }

// TotalOrder makes each partition a range of keys, so that the parts, one after another, are in order of key. The
// ranges are chosen by first running the step before the shuffle on a sample of its input. A shuffle that feeds
// stdout is in total order without it.
func TotalOrder() Option { return Option{totalOrder: true} }

// options is all that an operator was given.
type options struct {
	shuffle flow.Shuffle
	sides   []*flow.Side
}

func (j *Job) options(operator string, shuffles bool, given []Option) options {
	o := options{shuffle: flow.Shuffle{Routing: plan.ByKey}}
	for _, option := range given {
		switch {
		case option.side != nil:
			o.sides = append(o.sides, option.side)
		case option.using:
			j.misuse("%s is Using a Side that did not come from SideInput", operator)
		case option == Option{}:
		case !shuffles:
			j.misuse("%s has no shuffle, so it takes neither Partitions nor TotalOrder", operator)
		case option.totalOrder:
			o.shuffle.Routing = plan.ByRange
		case *option.partitions < 1 || *option.partitions > plan.MaxPartitions:
			j.misuse("Partitions(%d): the number must be from 1 to %d", *option.partitions, plan.MaxPartitions)
		default:
			o.shuffle.Partitions = *option.partitions
		}
	}
	return o
}
