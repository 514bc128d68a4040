package flow

import (
	"iter"
	"slices"
	"sync/atomic"

	"github.com/thresh/thresh/internal/codec"
	"github.com/thresh/thresh/internal/plan"
	"github.com/thresh/thresh/internal/task"
)

// SideInput broadcasts in. Each worker calls load once, and its tasks get the result from the returned Broadcast.
func SideInput[T, S any](in Data[T], load func(records iter.Seq[T]) S) (*Side, *task.Broadcast[S]) {
	values := ValueCodec[T](in.Builder)
	broadcast := task.NewBroadcast(func(records *task.Records) (S, error) {
		a := records.Attempt
		var pool codec.Pool
		var record T
		var returned atomic.Bool
		defer returned.Store(true)
		loaded := load(func(yield func(T) bool) {
			if returned.Load() {
				panic("thresh: a side input's records were read after its load function had returned")
			}
			a.Fail(records.Each(func(_, value []byte) bool {
				a.Fail(values.Decode(value, &record, &pool))
				return !a.Failed() && yield(record)
			}))
		})
		return loaded, a.Err()
	})
	side := newSide(broadcast)
	side.round = in.Builder.round
	for _, from := range in.nodes {
		writeUnsorted(from, &side.Shuffle, values, func(writer *task.ShuffleWriter) func([]byte) {
			return func(value []byte) { writer.Add(nil, value) }
		})
	}
	return side, broadcast
}

// writeUnsorted sends a node's records to a shuffle that keeps their order. open returns what adds an encoded one.
func writeUnsorted[T any](from *node[T], to *Shuffle, values codec.Codec[T], open func(*task.ShuffleWriter) func([]byte)) {
	edge := from.stage.WriteShuffle(to)
	from.addConsumer(func(t *Task) Receiver[T] {
		writer := t.outputs.Shuffle(edge, nil)
		if writer == nil {
			return nil
		}
		add, value := open(writer), &codec.Encoder[T]{Codec: values}
		return recordFunc[T](func(record T) { add(value.Encode(record)) })
	})
}

// withSides returns the node's records in a stage that has the sides. That is the node's own stage, unless a side is
// computed from that stage, which then cannot wait for it.
func withSides[T any](b *Builder, n *node[T], sides []*Side) *node[T] {
	if slices.ContainsFunc(sides, func(side *Side) bool { return side.dependsOn(n.stage) }) {
		n = forward(b, n)
	}
	for _, side := range sides {
		n.stage.ReadSide(side)
	}
	return n
}

// forward stores a node's records, and starts a new stage that reads them back, task for task.
func forward[T any](b *Builder, from *node[T]) *node[T] {
	values := ValueCodec[T](b)
	stored := &Shuffle{Routing: plan.Forward, Partitions: 1}
	writeUnsorted(from, stored, values, func(writer *task.ShuffleWriter) func([]byte) { return (&task.Forwarder{Writer: writer}).Add })

	first := &node[T]{stage: stored.Reader()}
	first.stage.Run = func(a *task.Attempt) error {
		return task.Forward(a, func(in *task.Forwarded, out *task.Outputs) error {
			return first.run(out, func(t *Task, send func(T)) error {
				var record T
				return in.Each(func(value []byte) {
					if a.Fail(values.Decode(value, &record, &t.pool)); !a.Failed() {
						send(record)
					}
				})
			})
		})
	}
	return first
}
