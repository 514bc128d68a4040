package thresh

import (
	"iter"

	"github.com/thresh/thresh/internal/codec"
	"github.com/thresh/thresh/internal/memory"
	"github.com/thresh/thresh/internal/shuffle"
)

// Reduce calls fn once for each key, with all of its values, and gathers what it emits. Keys ascend within a partition.
// A key's values come in input order (inputs as listed, then by offset; after a shuffle, by partition) unless
// [SortValues] says otherwise.
func Reduce[K, V, R any](in Data[Pair[K, V]], fn func(t *Task, key K, values *Values[V], emit func(R)) error, options ...Option) Data[R] {
	in.check("Reduce", takes{partition: true, order: true})
	x := newExchange[K]("Reduce", in.job, in.partition, in.order != nil, options)
	valuesCodec := valueCodec[V](in.job)
	writePairs(x, in, valuesCodec, nil)
	return emitted(readShuffle(x, func(t *Task, push func(R)) error {
		values := newValues(t, valuesCodec)
		g, err := x.groups(t)
		if err != nil {
			return err
		}
		for g.nextKey() {
			values.spool.Reset()
			for more := true; more; more = g.nextValue() {
				values.add(g.records.Value)
			}
			if values.seal(); !g.complete() {
				break
			}
			if err := fn(t, g.key, values, push); err != nil {
				t.attempt.FailRecord(err)
			}
		}
		return nil
	}))
}

// Values is the values of one key, which may be far more than fit in memory. It is valid until the function that it
// was given to returns.
type Values[V any] struct {
	task    *Task
	codec   codec.Codec[V]
	spool   *shuffle.Spool
	decoded V
}

func newValues[V any](t *Task, c codec.Codec[V]) *Values[V] {
	return &Values[V]{task: t, codec: c, spool: t.attempt.NewSpool()}
}

func (v *Values[V]) add(encoded []byte) {
	if err := v.spool.Add(encoded); err != nil {
		v.task.attempt.Fail(err)
	}
}

func (v *Values[V]) seal() {
	if err := v.spool.Seal(); err != nil {
		v.task.attempt.Fail(err)
	}
}

// Len is the number of values.
func (v *Values[V]) Len() int { return int(v.spool.Len()) }

// All is the values, in order. They can be ranged over any number of times, one loop inside another too.
func (v *Values[V]) All() iter.Seq[V] {
	return func(yield func(V) bool) {
		cursor := v.spool.Cursor()
		for v.next(&cursor) && yield(v.decoded) { //nolint:revive // the condition is the whole loop
		}
		cursor.Close()
	}
}

// next fails the task if the values cannot be read, so a loop that ends early never passes for a complete one.
func (v *Values[V]) next(cursor *shuffle.Cursor) bool {
	encoded, ok := cursor.Next()
	err := cursor.Err()
	if ok {
		if len(encoded) > memory.LongRecord {
			forget(v.task, &v.decoded)
		}
		err = v.codec.Decode(encoded, &v.decoded, &v.task.pool)
	}
	if err != nil {
		v.task.attempt.Fail(err)
	}
	return ok && v.task.attempt.Pulse() == nil
}
