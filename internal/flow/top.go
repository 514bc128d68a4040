package flow

import (
	"container/heap"
	"encoding/binary"
	"maps"
	"slices"

	"github.com/thresh/thresh/internal/codec"
	"github.com/thresh/thresh/internal/memory"
	"github.com/thresh/thresh/internal/task"
)

// A value's rank is bytes that sort the best value first. It has three pieces: the value's score, delimited and then
// inverted; the value as a key, delimited, which is empty if it cannot be one; and the value's own encoding. So only
// equal values tie.

// maxLeaderBytes is how much a task holds of its best ranks so far. With more, it sends them on and starts afresh.
const maxLeaderBytes = 1 << 20

// Top is the n values of each key for which by returns the most. Each task sends on only its own best, the shuffle
// sorts those by rank, and the first n of each key are the result.
func Top[K, V, S any, P Pair[K, V]](in Data[P], n int, by func(V) S, given []Option) Data[P] {
	b, operator := in.Builder, Operator()
	if n < 0 {
		b.Misuse("%s was asked for %d records", operator, n)
	}
	s := NewShuffle[K](b, operator, given, Modifiers{partition: in.partition, sortsValues: true})
	ranking := ranking[V, S]{by: by, scores: KeyCodec[S](b), values: ValueCodec[V](b)}
	if asKey, err := codec.ForKey[V](); err == nil {
		ranking.asKey = &asKey
	}

	writeShuffle(s, in, false, func(t *Task, writer *task.ShuffleWriter, route router) Receiver[P] {
		best := leaders{n: n, byKey: map[string]*ranks{}, writer: writer, route: route}
		t.AtEnd(best.flush)
		keys, ranker := &codec.Encoder[K]{Codec: s.keys}, ranking
		return pairFunc[K, V, P](func(k K, v V) {
			if t.Attempt.Failed() || n == 0 {
				return
			}
			// Most values lose by their score alone, and are never encoded.
			held := best.of(keys.Encode(k))
			if score := ranker.score(v); held.Len() < n || string(score) < (*held)[0] {
				best.offer(held, ranker.rank(v))
			}
		})
	})
	return ReadShuffle(s, func(t *Task, groups *Groups[K], send func(P)) {
		var value V
		for groups.NextKey() {
			for taken, more := 0, true; more; taken, more = taken+1, groups.NextValue() {
				if taken >= n {
					continue
				}
				if t.Attempt.Fail(ranking.values.Decode(groups.Record.Value, &value, &t.pool)); !t.Attempt.Failed() {
					send(P{groups.Key, value})
				}
			}
			if !groups.Complete() {
				return
			}
		}
	})
}

// ranking makes ranks. Each attempt has a copy, with buffers of its own.
type ranking[V, S any] struct {
	by     func(V) S
	scores codec.Codec[S]
	asKey  *codec.Codec[V] // nil if a V cannot be a key
	values codec.Codec[V]

	scored         S
	value          V
	piece, encoded []byte
}

// score returns the first piece of a value's rank.
func (r *ranking[V, S]) score(value V) []byte {
	r.scored = r.by(value)
	r.piece = r.scores.Append(r.piece[:0], &r.scored)
	r.encoded = codec.AppendDelimited(r.encoded[:0], r.piece)
	for i := range r.encoded {
		r.encoded[i] ^= 0xff
	}
	return r.encoded
}

// rank completes the rank of the value that was last scored. It ends with the length of the value's encoding, for
// valueOf.
func (r *ranking[V, S]) rank(value V) string {
	if r.value, r.piece = value, r.piece[:0]; r.asKey != nil {
		r.piece = r.asKey.Append(r.piece, &r.value)
	}
	r.encoded = codec.AppendDelimited(r.encoded, r.piece)
	start := len(r.encoded)
	r.encoded = r.values.Append(r.encoded, &r.value)
	return string(binary.BigEndian.AppendUint32(r.encoded, uint32(len(r.encoded)-start)))
}

// valueOf is the encoded value within a rank.
func valueOf(rank []byte) []byte {
	end := len(rank) - 4
	return rank[end-int(binary.BigEndian.Uint32(rank[end:])) : end]
}

// leaders is the best n ranks that a task has seen for each key.
type leaders struct {
	n      int
	byKey  map[string]*ranks // by encoded key
	bytes  int               // roughly, of all that
	writer *task.ShuffleWriter
	route  router
}

// entryBytes is about what it costs to hold a key or a rank, besides its own bytes.
const entryBytes = 48

func (l *leaders) of(key []byte) *ranks {
	held := l.byKey[string(key)]
	if held == nil {
		held = new(ranks)
		l.byKey[string(key)] = held
		l.bytes += len(key) + entryBytes
	}
	return held
}

func (l *leaders) offer(held *ranks, rank string) {
	if held.Len() < l.n {
		l.bytes += len(rank) + entryBytes
		heap.Push(held, rank)
	} else if worst := (*held)[0]; rank < worst {
		l.bytes += len(rank) - len(worst)
		(*held)[0] = rank
		heap.Fix(held, 0)
	}
	if l.bytes > maxLeaderBytes {
		l.flush()
	}
}

// flush goes in order of key, so that every attempt at a task writes the same.
func (l *leaders) flush() {
	var stored []byte
	for _, key := range slices.Sorted(maps.Keys(l.byKey)) {
		route := memory.AsBytes(key)
		stored = codec.AppendDelimited(stored[:0], route)
		if l.route != nil {
			route = l.route(route)
		}
		for _, rank := range *l.byKey[key] {
			l.writer.AddUnder(route, append(stored, rank...), valueOf(memory.AsBytes(rank)))
		}
	}
	clear(l.byKey)
	l.bytes = 0
}

// ranks is a heap with the worst on top.
type ranks []string

func (r *ranks) Len() int           { return len(*r) }
func (r *ranks) Less(i, j int) bool { return (*r)[i] > (*r)[j] }
func (r *ranks) Swap(i, j int)      { (*r)[i], (*r)[j] = (*r)[j], (*r)[i] }
func (r *ranks) Push(rank any)      { *r = append(*r, rank.(string)) }
func (r *ranks) Pop() any           { panic("a rank is replaced, and never popped") }
