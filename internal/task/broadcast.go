package task

import (
	"slices"

	"github.com/thresh/thresh/internal/plan"
	"github.com/thresh/thresh/internal/shuffle"
)

// Broadcast is a small shuffle that every task of a stage needs whole: a side input, the sample for key ranges, or a
// survey. A worker loads it once, into a V that its attempts then share.
type Broadcast[V any] struct {
	load func(*Records) (V, error)
}

// NewBroadcast returns a Broadcast that is loaded by load.
func NewBroadcast[V any](load func(*Records) (V, error)) *Broadcast[V] { return &Broadcast[V]{load} }

// AnyBroadcast is a *Broadcast of any type.
type AnyBroadcast interface {
	loadShared(*Records) (pointer any, err error)
}

func (b *Broadcast[V]) loadShared(records *Records) (any, error) {
	value, err := b.load(records)
	return &value, err
}

// Get returns what b loaded, and false if the attempt's stage does not read b.
func (b *Broadcast[V]) Get(a *Attempt) (value V, ok bool) {
	i := slices.Index(a.code.Broadcasts, AnyBroadcast(b))
	if i < 0 || i >= len(a.broadcasts) {
		return value, false
	}
	return *a.broadcasts[i].(*V), true
}

func (a *Attempt) loadBroadcasts() error {
	graph := &a.env.Plan.Graph
	for i, b := range a.code.Broadcasts {
		index := a.stage.Broadcasts[i]
		var version uint64
		for _, edge := range graph.Shuffles[index].Writers {
			version = shuffle.Mix(version, a.version(edge.Stage))
		}
		value, err := a.env.broadcasts.get(a, index, version, func() (any, error) {
			// A long chain of stages would otherwise keep the side input of each.
			a.env.broadcasts.forget(func(old int) bool {
				return !slices.ContainsFunc(graph.Stages[a.Task().Stage:], func(s plan.Stage) bool { return slices.Contains(s.Broadcasts, old) })
			})
			return b.loadShared(&Records{Attempt: a, shuffle: index})
		})
		if err != nil {
			return err
		}
		a.broadcasts = append(a.broadcasts, value)
	}
	return nil
}

// Once calls prepare, unless another of the worker's attempts has done so with success. A round has one such function.
func (a *Attempt) Once(prepare func() error) error {
	_, err := a.env.prepared.get(a, 0, 0, func() (struct{}, error) { return struct{}{}, prepare() })
	return err
}
