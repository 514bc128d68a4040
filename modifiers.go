package thresh

import (
	"github.com/thresh/thresh/internal/flow"
)

// Partition has the shuffle that comes next send each key to the partition that choose returns, from 0 to
// partitions-1, in place of one chosen by hash. Output to stdout is in order of key, so there the shuffle has only one
// partition; [PartitionBy] has no such cost.
func Partition[K, V any](in Data[Pair[K, V]], choose func(key K, partitions int) int) Data[Pair[K, V]] {
	return wrapData(flow.Partition(input("Partition", in, flow.Accepts{SortValues: true}), choose))
}

// PartitionBy has the shuffle that comes next partition keys by what part returns, so that keys with the same part
// reach the same task. Unlike [Partition], it holds for [TotalOrder] and stdout too, which are then in order of key
// provided that the part is the key's start: its first fields, or a prefix of its text.
func PartitionBy[K, V, P any](in Data[Pair[K, V]], part func(key K) P) Data[Pair[K, V]] {
	return wrapData(flow.PartitionBy(input("PartitionBy", in, flow.Accepts{SortValues: true}), part))
}

// SortValues has the [Reduce] or [CoGroup] that comes next deliver each key's values in order of what by returns,
// which may be of any type that a key can. Values that tie stay in input order. The shuffle does the sorting, so a key
// may have more values than fit in memory.
func SortValues[K, V, S any](in Data[Pair[K, V]], by func(value V) S) Data[Pair[K, V]] {
	return wrapData(flow.SortValues(input("SortValues", in, flow.Accepts{Partition: true}), by))
}
