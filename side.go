package thresh

import (
	"iter"

	"github.com/thresh/thresh/internal/flow"
	"github.com/thresh/thresh/internal/task"
)

// Side is a small collection that every task of an operator can look into. See [SideInput].
type Side[S any] struct {
	side      *flow.Side
	broadcast *task.Broadcast[S]
}

// SideInput makes a collection available whole. Each worker calls load once, on the records in order, and shares what
// it returns among its tasks, which must not change it. That lies outside the memory budget, so keep it small.
//
// An operator that needs it is given [Using], and its function calls [Side.Get].
func SideInput[T, S any](in Data[T], load func(records iter.Seq[T]) S) Side[S] {
	side, broadcast := flow.SideInput(input("SideInput", in, flow.Accepts{}), load)
	return Side[S]{side, broadcast}
}

// Using lets an operator's function get a side input. The operator waits until that is complete.
func Using[S any](side Side[S]) Option { return Option{flow.Option{Using: true, Side: side.side}} }

// Get returns what load made of the collection.
func (s Side[S]) Get(t *Task) S {
	loaded, ok := s.broadcast.Get(t.attempt)
	if !ok {
		panic("thresh: Side.Get was called by an operator that was not given Using(side)")
	}
	return loaded
}
