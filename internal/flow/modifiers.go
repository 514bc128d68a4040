package flow

import (
	"github.com/thresh/thresh/internal/codec"
)

// A modifier adds no operator. It marks a Data, for the operator that comes next to obey or to refuse.

// partitioner is how a shuffle is to route keys, if not by the hash or the range of the whole key. One of its functions
// is set, and is called once an attempt.
type partitioner struct {
	chooser func(*Task) func(encoded []byte, partitions int) int
	router  func(*Task) router
}

// router finds the part of a key that decides where it goes. What it returns is valid until its next call.
type router func(encoded []byte) []byte

// Partition has the next shuffle send each key to the partition that choose returns.
func Partition[K, T any](in Data[T], choose func(key K, partitions int) int) Data[T] {
	keys := KeyCodec[K](in.Builder)
	in.partition = &partitioner{chooser: func(t *Task) func([]byte, int) int {
		var key K
		return func(encoded []byte, partitions int) int {
			t.Attempt.Fail(keys.Decode(encoded, &key, &t.pool))
			return choose(key, partitions)
		}
	}}
	return in
}

// PartitionBy has the next shuffle route each key as if it were what part returns.
func PartitionBy[K, R, T any](in Data[T], part func(key K) R) Data[T] {
	keys, routes := KeyCodec[K](in.Builder), KeyCodec[R](in.Builder)
	in.partition = &partitioner{router: func(t *Task) router {
		var key K
		route := &codec.Encoder[R]{Codec: routes}
		return func(encoded []byte) []byte {
			t.Attempt.Fail(keys.Decode(encoded, &key, &t.pool))
			return route.Encode(part(key))
		}
	}}
	return in
}

// valueOrder makes, for one attempt, the function that appends what a record is sorted by within its key.
type valueOrder[T any] func() func(dst []byte, record *T) []byte

// SortValues has the next shuffle put each key's values in order of what by returns.
func SortValues[K, V, S any, P Pair[K, V]](in Data[P], by func(value V) S) Data[P] {
	sortKeys := KeyCodec[S](in.Builder)
	in.order = func() func([]byte, *P) []byte {
		var sortKey S
		return func(dst []byte, record *P) []byte {
			sortKey = by(pair[K, V](*record).Value)
			return sortKeys.Append(dst, &sortKey)
		}
	}
	return in
}

// Subfolders has the next sink put each record in the subfolder that name returns.
func Subfolders[T any](in Data[T], name func(record T) string) Data[T] {
	in.subfolder = name
	return in
}
