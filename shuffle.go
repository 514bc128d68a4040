package thresh

import (
	"unsafe"

	"github.com/thresh/thresh/internal/codec"
	"github.com/thresh/thresh/internal/flow"
	"github.com/thresh/thresh/internal/plan"
	"github.com/thresh/thresh/internal/task"
)

// partitioner is how a shuffle is to route keys, if not by the whole key.
type partitioner struct {
	install func(*Task, *task.Emitter) // once an attempt
	chooses bool                       // it picks the partition itself, which rules out key ranges
}

// valueOrder makes, for one attempt, the function that appends what a record is sorted by within its key.
type valueOrder[T any] func() func(dst []byte, record *T) []byte

// Partition has the shuffle that comes next send each key to the partition that choose returns, from 0 to
// partitions-1, in place of one chosen by hash. Output to stdout is in order of key, so there the shuffle has only one
// partition; [PartitionBy] has no such cost.
func Partition[K, V any](in Data[Pair[K, V]], choose func(key K, partitions int) int) Data[Pair[K, V]] {
	in.check("Partition", takes{order: true})
	keys := keyCodec[K](in.job)
	in.partition = &partitioner{chooses: true, install: func(t *Task, emitter *task.Emitter) {
		var key K
		emitter.Partition = func(encoded []byte, partitions int) int {
			t.attempt.Fail(keys.Decode(encoded, &key, &t.pool))
			return choose(key, partitions)
		}
	}}
	return in
}

// PartitionBy has the shuffle that comes next partition keys by what part returns, so that keys with the same part
// reach the same task. Unlike [Partition], it holds for [TotalOrder] and stdout too, which are then in order of key
// provided that the part is the key's start: its first fields, or a prefix of its text.
func PartitionBy[K, V, P any](in Data[Pair[K, V]], part func(key K) P) Data[Pair[K, V]] {
	in.check("PartitionBy", takes{order: true})
	keys, parts := keyCodec[K](in.job), keyCodec[P](in.job)
	in.partition = &partitioner{install: func(t *Task, emitter *task.Emitter) {
		var key K
		route := &encoder[P]{Codec: parts}
		emitter.Route = func(encoded []byte) []byte {
			t.attempt.Fail(keys.Decode(encoded, &key, &t.pool))
			return route.encode(part(key))
		}
		emitter.RouteText, _ = any(part).(func(string) string)
	}}
	return in
}

// SortValues has the [Reduce] or [CoGroup] that comes next deliver each key's values in order of what by returns,
// which may be of any type that a key can. Values that tie stay in input order. The shuffle does the sorting, so a key
// may have more values than fit in memory.
func SortValues[K, V, S any](in Data[Pair[K, V]], by func(value V) S) Data[Pair[K, V]] {
	in.check("SortValues", takes{partition: true})
	sortKeys := keyCodec[S](in.job)
	in.order = func() func([]byte, *Pair[K, V]) []byte {
		var sortKey S
		return func(dst []byte, record *Pair[K, V]) []byte {
			sortKey = by(record.Value)
			return sortKeys.Append(dst, &sortKey)
		}
	}
	return in
}

func keyCodec[K any](job *Job) codec.Codec[K] {
	keys, err := codec.ForKey[K]()
	if err != nil {
		job.misuse("%w", err)
	}
	return keys
}

func valueCodec[V any](job *Job) codec.Codec[V] {
	values, err := codec.ForValue[V]()
	if err != nil {
		job.misuse("%w", err)
	}
	return values
}

// encoder encodes one value at a time. It holds the value itself, since a pointer to a variable would escape.
type encoder[T any] struct {
	codec.Codec[T]
	value  T
	buffer []byte
}

// encode returns bytes that are valid until the next call, and are not to be changed.
func (e *encoder[T]) encode(value T) []byte {
	if e.Raw {
		return rawBytes(&value)
	}
	e.value = value
	e.buffer = e.Append(e.buffer[:0], &e.value)
	return e.buffer
}

// rawString is the contents of a string or a byte slice, whose headers both start with a pointer and a length.
func rawString[T any](value *T) string { return *(*string)(unsafe.Pointer(value)) }

func rawBytes[T any](value *T) []byte {
	text := rawString(value)
	return unsafe.Slice(unsafe.StringData(text), len(text))
}

// exchange is a shuffle with keys of type K, as its writers and its reader must agree on it.
type exchange[K any] struct {
	job       *Job
	shuffle   *flow.Shuffle
	sides     []*flow.Side
	keys      codec.Codec[K]
	partition *partitioner
	// With sortedValues, a record is stored under its key in delimited form, followed by what its value sorts by.
	sortedValues bool
}

func newExchange[K any](operator string, job *Job, partition *partitioner, sortedValues bool, given []Option) *exchange[K] {
	options := job.options(operator, true, given)
	options.shuffle.Chosen = partition != nil && partition.chooses
	if options.shuffle.Chosen && options.shuffle.Routing == plan.ByRange {
		job.misuse("%s was given both Partition and TotalOrder, and can follow only one", operator)
	}
	return &exchange[K]{job, &options.shuffle, options.sides, keyCodec[K](job), partition, sortedValues}
}

// writeShuffle gives each flow of in a port. connect sets up, for one attempt, the function that writes a pair to it.
func writeShuffle[K, V any](x *exchange[K], in Data[Pair[K, V]], combined bool, connect func(*Task, *task.Emitter) func(K, V)) {
	for _, f := range in.flows {
		port := f.stage.WriteShuffle(x.shuffle)
		port.Combined = combined
		f.tap(func(t *Task) receiver[Pair[K, V]] {
			emitter := t.attempt.Port(port)
			if emitter == nil {
				return receiver[Pair[K, V]]{}
			}
			if x.partition != nil {
				x.partition.install(t, emitter)
			}
			emit := connect(t, emitter)
			return receiver[Pair[K, V]]{push: func(p Pair[K, V]) { emit(p.Key, p.Value) }, pair: emit}
		})
	}
}

// writePairs writes every pair of in to the shuffle, with tag before each value.
func writePairs[K, V any](x *exchange[K], in Data[Pair[K, V]], values codec.Codec[V], tag []byte) {
	writeShuffle(x, in, false, func(_ *Task, emitter *task.Emitter) func(K, V) {
		key, value := &encoder[K]{Codec: x.keys}, &encoder[V]{Codec: values}
		if !x.sortedValues && tag == nil {
			return func(k K, v V) { emitter.Add(key.encode(k), value.encode(v)) }
		}

		appendOrder := func(dst []byte, _ *Pair[K, V]) []byte { return dst }
		if in.order != nil {
			appendOrder = in.order()
		}
		var record Pair[K, V]
		var sortKey, tagged []byte
		return func(k K, v V) {
			record = Pair[K, V]{k, v}
			route := key.encode(k)
			stored := route
			if x.sortedValues {
				sortKey = appendOrder(codec.AppendDelimited(sortKey[:0], route), &record)
				stored = sortKey
			}
			tagged = values.Append(append(tagged[:0], tag...), &record.Value)
			emitter.AddUnder(route, stored, tagged)
		}
	})
}

// readShuffle adds the stage that reads the shuffle. reduce runs once an attempt.
func readShuffle[K, R any](x *exchange[K], reduce func(t *Task, push func(R)) error) Data[R] {
	stage := flow.ReadShuffle(x.shuffle)
	for _, side := range x.sides {
		stage.ReadSide(side)
	}
	return single(x.job, startFlow(stage, reduce))
}
