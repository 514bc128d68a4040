package flow

import "github.com/thresh/thresh/internal/plan"

// Option is one of the things that an operator can be given. At most one of its kinds is set.
type Option struct {
	Partitions *int
	TotalOrder bool
	Using      bool
	Side       *Side // if Using
}

// options is all that an operator was given.
type options struct {
	shuffle Shuffle
	sides   []*Side
}

// settle gathers the options of an operator, and refuses those that make no sense for it.
func (b *Builder) settle(operator string, shuffles bool, given []Option) options {
	o := options{shuffle: Shuffle{Routing: plan.ByKey}}
	for _, option := range given {
		switch {
		case option.Side != nil:
			b.checkRound(operator, "a side input", option.Side.round)
			o.sides = append(o.sides, option.Side)
		case option.Using:
			b.Misuse("%s is Using a Side that did not come from SideInput", operator)
		case option == Option{}:
		case !shuffles:
			b.Misuse("%s has no shuffle, so it takes neither Partitions nor TotalOrder", operator)
		case option.TotalOrder:
			o.shuffle.Routing = plan.ByRange
		case *option.Partitions < 1 || *option.Partitions > plan.MaxPartitions:
			b.Misuse("Partitions(%d): the number must be from 1 to %d", *option.Partitions, plan.MaxPartitions)
		default:
			o.shuffle.Partitions = *option.Partitions
		}
	}
	return o
}
