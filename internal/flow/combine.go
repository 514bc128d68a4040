package flow

import (
	"github.com/zeebo/xxh3"

	"github.com/thresh/thresh/internal/codec"
	"github.com/thresh/thresh/internal/memory"
	"github.com/thresh/thresh/internal/shuffle"
	"github.com/thresh/thresh/internal/task"
)

// Combine adds a shuffle that folds each key's values twice: in each map task, so that fewer records cross the shuffle,
// and then in the reduce task, which finishes the job.
func Combine[K, V any, P Pair[K, V]](in Data[P], combine func(V, V) V, given []Option) Data[P] {
	s := NewShuffle[K](in.Builder, "Combine", given, in.Modifiers())
	values := ValueCodec[V](in.Builder)
	combine = audited(in.Builder, values, combine)

	writeShuffle(s, in, true, func(t *Task, writer *task.ShuffleWriter, router *router) func(K, V) {
		return openCombiner(t, writer, router, s.keys, values, combine)
	})

	combined := ReadShuffle(s, func(t *Task, groups *Groups[K], send func(P)) {
		var value V
		for groups.NextKey() {
			t.Attempt.Fail(values.Decode(groups.Record.Value, &value, &t.pool))
			total := value
			for groups.NextValue() {
				t.Attempt.Fail(values.Decode(groups.Record.Value, &value, &t.pool))
				total = combine(total, value)
			}
			if groups.Complete() {
				send(P{groups.Key, total})
			}
		}
	})
	combined.nodes[0].borrowed = false // each pair is freshly decoded, and never used again here
	return combined
}

// openCombiner puts a combiner in front of writer, and returns the function that adds a pair to it.
func openCombiner[K, V any](
	t *Task, writer *task.ShuffleWriter, router *router, keys codec.Codec[K], values codec.Codec[V], combine func(V, V) V,
) func(K, V) {
	var encoded []byte
	config := shuffle.CombinerConfig[V]{Combine: combine, Flat: values.Flat, Dense: values.Dense}
	config.Hash = func(value *V) uint64 {
		encoded = values.Append(encoded[:0], value)
		return xxh3.Hash(encoded)
	}
	config.Release = func(key []byte, value *V) {
		route := key
		if encoded = values.Append(encoded[:0], value); router != nil {
			route = router.ofEncoded(key)
		}
		writer.AddUnder(route, key, encoded)
	}
	config.Pass = func(key string, value *V) {
		route := memory.AsBytes(key)
		if encoded = values.Append(encoded[:0], value); router != nil && keys.Raw && keys.Immutable {
			route = router.ofString(key)
		} else if router != nil {
			route = router.ofEncoded(route)
		}
		writer.AddUnder(route, memory.AsBytes(key), encoded)
	}
	table := task.NewCombiner(writer, config)

	if keys.Raw && values.Flat { // the usual case: nothing stands between a user's emit and the table
		return shuffle.Adder[K](table)
	}
	add, key := shuffle.Adder[[]byte](table), &codec.Encoder[K]{Codec: keys}
	if values.Flat {
		return func(k K, v V) { add(key.Encode(k), v) }
	}
	return addCopies(t, table, key, values)
}

const (
	// Values with pointers lie on the Go heap, where only their encoded size is known. The table is emptied each time
	// that values of this size in all have entered it.
	heldValueBytes = 256 << 10
	valueOverhead  = 8
)

// addCopies adds values with pointers to a table: they are copied, and their memory is bounded.
func addCopies[K, V any](t *Task, table *shuffle.Combiner[V], key *codec.Encoder[K], values codec.Codec[V]) func(K, V) {
	add, value := shuffle.Adder[[]byte](table), &codec.Encoder[V]{Codec: values}
	var copied V
	held := 0
	return func(k K, v V) {
		encoded := value.Encode(v)
		t.Attempt.FailRecord(values.Decode(encoded, &copied, &t.pool))
		add(key.Encode(k), copied)
		if held += len(encoded) + valueOverhead; held > heldValueBytes {
			table.Flush()
			held = 0
		}
	}
}
