package flow

import (
	"unsafe"

	"github.com/zeebo/xxh3"

	"github.com/thresh/thresh/internal/codec"
	"github.com/thresh/thresh/internal/memory"
	"github.com/thresh/thresh/internal/shuffle"
	"github.com/thresh/thresh/internal/task"
)

// folding is how values of type V are folded into an accumulator of type A, and accumulators into one another.
type folding[V, A any] struct {
	start func(V) A
	add   func(A, V) A
	merge func(A, A) A
	// allocates says that start and add make accumulators of their own, which may be far larger than the values.
	allocates bool

	values  codec.Codec[V]
	totals  codec.Codec[A]
	keyText func(encoded []byte) string // for messages
}

// merging is the folding whose values are accumulators already.
func merging[A any](totals codec.Codec[A], merge func(A, A) A) *folding[A, A] {
	return &folding[A, A]{start: func(first A) A { return first }, add: merge, merge: merge, values: totals, totals: totals}
}

// Combine adds a shuffle that folds each key's values into one of the same type.
func Combine[K, V any, P Pair[K, V]](in Data[P], combine func(V, V) V, given []Option) Data[P] {
	s := NewShuffle[K](in.Builder, Operator(), given, in.Modifiers())
	values := ValueCodec[V](in.Builder)
	return fold[K, V, V, P, P](s, in, merging(values, audited(in.Builder, "the function given to Combine", values, combine)))
}

// Aggregate adds a shuffle that folds each key's values into an accumulator.
func Aggregate[K, V, A any, P Pair[K, V], R Pair[K, A]](in Data[P], zero func() A, add func(A, V) A, merge func(A, A) A, given []Option) Data[R] {
	b := in.Builder
	s := NewShuffle[K](b, "Aggregate", given, in.Modifiers())
	f := &folding[V, A]{allocates: true, values: ValueCodec[V](b), totals: ValueCodec[A](b)}
	f.start = func(first V) A { return add(zero(), first) }
	f.merge = audited(b, "the merge given to Aggregate", f.totals, merge)
	f.add = auditedAdd(b, f, add)
	return fold[K, V, A, P, R](s, in, f)
}

// fold folds each key's values three times. A table in each map task lets fewer records cross the shuffle, and one in
// the reduce task lets fewer be sorted. Tables may be too small, so the walk over the sorted groups finishes the job.
func fold[K, V, A any, P Pair[K, V], R Pair[K, A]](s *KeyedShuffle[K], in Data[P], f *folding[V, A]) Data[R] {
	f.keyText = func(encoded []byte) string {
		var key K
		_ = s.keys.Decode(encoded, &key, new(codec.Pool)) // it was encoded here
		return textOf(key)()
	}
	merge := merging(f.totals, f.merge)
	merge.keyText = f.keyText
	writeShuffle(s, in, true, func(t *Task, writer *task.ShuffleWriter, route router) Receiver[P] {
		return pairFunc[K, V, P](openCombiner(t, writer, route, s.keys, f))
	})
	aggregate := func(a *task.Attempt, space memory.Block, put func(key, value []byte)) shuffle.Aggregator {
		table := newCountedCombiner(a, merge, merge.config(put), space)
		a.DescribeKey(table.describeFolding)
		return aggregator[A]{table}
	}
	combined := ReadAggregated(s, aggregate, func(t *Task, groups *Groups[K], send func(R)) {
		var value A
		read := func() A {
			if groups.Record.RowWidth() > 0 {
				return *(*A)(unsafe.Pointer(&groups.Record.Value[0]))
			}
			t.Attempt.Fail(f.totals.Decode(groups.Record.Value, &value, &t.pool))
			return value
		}
		for groups.NextKey() {
			total := read()
			for groups.NextValue() {
				total = f.merge(total, read())
			}
			if groups.Complete() {
				send(R{groups.Key, total})
			}
		}
	})
	combined.nodes[0].borrowed = false // each pair is freshly decoded, and never used again here
	return combined
}

// config sets up a combiner that encodes what leaves it, and gives that to put.
func (f *folding[V, A]) config(put func(key, value []byte)) shuffle.CombinerConfig[V, A] {
	var encoded []byte
	var started A // a pointer to a variable would escape
	config := shuffle.CombinerConfig[V, A]{Start: f.start, Fold: f.add, Dense: f.values.Dense, Flat: f.totals.Flat}
	config.Release = func(key []byte, total *A) {
		encoded = f.totals.Append(encoded[:0], total)
		put(key, encoded)
	}
	config.Pass = func(key []byte, value *V) {
		started = f.start(*value)
		encoded = f.totals.Append(encoded[:0], &started)
		put(key, encoded)
	}
	return config
}

// openCombiner puts a combiner in front of writer, and returns the function that adds a pair to it.
func openCombiner[K, V, A any](t *Task, writer *task.ShuffleWriter, route router, keys codec.Codec[K], f *folding[V, A]) func(K, V) {
	put := func(key, value []byte) { writer.Add(key, value) }
	if route != nil {
		put = func(key, value []byte) { writer.AddUnder(route(key), key, value) }
	}
	config, value := f.config(put), &codec.Encoder[V]{Codec: f.values}
	config.Hash = func(v *V) uint64 { return xxh3.Hash(value.Encode(*v)) }
	config.ExpectedKeys = writer.ExpectedKeys()
	table := newCountedCombiner(t.Attempt, f, config, writer.Space)
	writer.SetCombiner(table)

	key := &codec.Encoder[K]{Codec: keys}
	switch flat := f.values.Flat && f.totals.Flat; {
	case flat && keys.Raw: // the usual case: nothing stands between a user's emit and the table
		return shuffle.Adder[K](table.Combiner)
	case flat:
		add := shuffle.Adder[[]byte](table.Combiner)
		return func(k K, v V) { add(key.Encode(k), v) }
	}
	// The caller may change its value once emit returns, so the table gets a copy.
	return func(k K, v V) { t.Attempt.FailRecord(table.addEncoded(key.Encode(k), value.Encode(v))) }
}

// aggregator is the table of a reduce task.
type aggregator[A any] struct {
	*countedCombiner[A, A]
}

// Fold implements shuffle.Aggregator.
func (g aggregator[A]) Fold(keys []string, values [][]byte) {
	for i, key := range keys {
		if err := g.addEncoded(memory.AsBytes(key), values[i]); err != nil {
			g.attempt.Fail(err)
		}
	}
}
