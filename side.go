package thresh

import (
	"encoding/binary"
	"iter"
	"slices"
	"sync/atomic"

	"github.com/thresh/thresh/internal/codec"
	"github.com/thresh/thresh/internal/flow"
	"github.com/thresh/thresh/internal/plan"
	"github.com/thresh/thresh/internal/task"
)

// Side is a small collection that every task of an operator can look into. See [SideInput].
type Side[S any] struct {
	side *flow.Side
}

// SideInput makes a collection available whole. Each worker calls load once, on the records in order, and shares what
// it returns among its tasks, which must not change it. That lies outside the memory budget, so keep it small.
//
// An operator that needs it is given [Using], and its function calls [Side.Get].
func SideInput[T, S any](in Data[T], load func(records iter.Seq[T]) S) Side[S] {
	in.check("SideInput", takes{})
	values := valueCodec[T](in.job)
	side := flow.NewSide(func(a *task.Attempt, shuffle int) (any, error) {
		var pool codec.Pool
		var record T
		var returned atomic.Bool
		defer returned.Store(true)
		loaded := load(func(yield func(T) bool) {
			if returned.Load() {
				panic("thresh: a side input's records were read after its load function had returned")
			}
			a.Fail(a.ReadBroadcast(shuffle, func(_, value []byte) bool {
				a.Fail(values.Decode(value, &record, &pool))
				return !a.Failed() && yield(record)
			}))
		})
		return &loaded, a.Err()
	})
	for _, f := range in.flows {
		writeUnsorted(f, &side.Shuffle, values, func(*task.Attempt) func() []byte { return func() []byte { return nil } })
	}
	return Side[S]{side}
}

// Using lets an operator's function get a side input. The operator waits until that is complete.
func Using[S any](side Side[S]) Option { return Option{using: true, side: side.side} }

// Get returns what load made of the collection.
func (s Side[S]) Get(t *Task) S {
	loaded, ok := t.attempt.Broadcast(&s.side.Broadcast).(*S)
	if !ok {
		panic("thresh: Side.Get was called by an operator that was not given Using(side)")
	}
	return *loaded
}

// writeUnsorted sends a flow to a shuffle that keeps the order of records. Their keys are free to carry something else.
func writeUnsorted[T any](f *node[T], to *flow.Shuffle, values codec.Codec[T], newKeys func(*task.Attempt) func() []byte) {
	port := f.stage.WriteShuffle(to)
	f.tap(func(t *Task) receiver[T] {
		emitter := t.attempt.Port(port)
		if emitter == nil {
			return receiver[T]{}
		}
		nextKey := newKeys(t.attempt)
		var scratch T
		var encoded []byte
		return receiver[T]{push: func(record T) {
			scratch = record
			encoded = values.Append(encoded[:0], &scratch)
			emitter.Add(nextKey(), encoded)
		}}
	})
}

// withSides returns the flow's records in a stage that has the sides. That is the flow's own stage, unless a side is
// computed from that stage, which then cannot wait for it.
func withSides[T any](job *Job, f *node[T], sides []*flow.Side) *node[T] {
	if slices.ContainsFunc(sides, func(side *flow.Side) bool { return side.DependsOn(f.stage) }) {
		f = forward(job, f)
	}
	for _, side := range sides {
		f.stage.ReadSide(side)
	}
	return f
}

// forward stores a flow's records, and starts a new stage that reads them back, task for task. Each record's key is
// its offset, and then the name of its file if that is not the last record's.
func forward[T any](job *Job, f *node[T]) *node[T] {
	values := valueCodec[T](job)
	stored := &flow.Shuffle{Routing: plan.Forward, Partitions: 1}
	writeUnsorted(f, stored, values, func(a *task.Attempt) func() []byte {
		var key []byte
		var file string
		return func() []byte {
			if key = binary.AppendVarint(key[:0], a.Offset()); a.File() != file {
				file = a.File()
				key = append(append(key, 0), file...)
			}
			return key
		}
	})
	return feedFlow(flow.ReadShuffle(stored), func(t *Task, push func(T)) error {
		a := t.attempt
		var record T
		return a.ReadForwarded(func(key, value []byte) bool {
			offset, n := binary.Varint(key)
			if n < len(key) {
				a.SetFile(string(key[n+1:]))
			}
			if a.Fail(values.Decode(value, &record, &t.pool)); !a.NextRecord(offset, "") {
				return false
			}
			push(record)
			return true
		})
	})
}
