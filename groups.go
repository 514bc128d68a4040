package thresh

import (
	"bytes"

	"github.com/thresh/thresh/internal/codec"
	"github.com/thresh/thresh/internal/memory"
	"github.com/thresh/thresh/internal/shuffle"
)

// groups walks a sorted partition key by key:
//
//	for g.nextKey() {
//		for more := true; more; more = g.nextValue() {
//			use(g.records.Value)
//		}
//		if g.complete() { ... g.key ... }
//	}
type groups[K any] struct {
	key     K
	records *shuffle.Sorted

	task    *Task
	x       *exchange[K]
	stored  []byte // what every record of the current key starts with, or is
	buffer  []byte
	plain   []byte
	count   int64
	pending bool // records is at the first record of the next key
}

func (x *exchange[K]) groups(t *Task) (*groups[K], error) {
	records, err := t.attempt.SortedInput()
	if err != nil {
		return nil, err
	}
	g := &groups[K]{records: records, task: t, x: x}
	t.attempt.SetKeyText(func() string { return textOf(g.key)() })
	g.pending = records.Next()
	return g, records.Err()
}

func (g *groups[K]) nextKey() bool {
	if !g.pending || g.task.attempt.Failed() {
		return false
	}
	stored := g.records.Key
	if len(stored) > memory.LongRecord {
		g.stored = nil
		forget(g.task, &g.key)
	}
	encoded := stored
	if g.x.sortedValues {
		stored = stored[:codec.CutDelimited(stored)]
		g.plain = codec.Undelimit(g.plain[:0], stored)
		encoded = g.plain
	}
	if err := g.x.keys.Decode(encoded, &g.key, &g.task.pool); err != nil {
		g.task.attempt.Fail(err)
		return false
	}
	if g.x.keys.Raw && !g.x.sortedValues {
		g.stored = rawBytes(&g.key) // user code sees it only once the group is read
	} else {
		g.buffer = append(g.buffer[:0], stored...)
		g.stored = g.buffer
	}
	g.count = 1
	return true
}

func (g *groups[K]) nextValue() bool {
	if g.pending = g.records.Next(); !g.pending {
		g.task.attempt.Fail(g.records.Err())
		return false
	}
	if next := g.records.Key; !g.records.Repeats {
		if g.x.sortedValues {
			next = next[:min(len(next), len(g.stored))]
		}
		if !bytes.Equal(next, g.stored) {
			return false
		}
	}
	g.count++
	return g.task.attempt.Pulse() == nil
}

// complete reports whether all of the key's values were read, and the task is to go on.
func (g *groups[K]) complete() bool { return g.task.attempt.NextGroup(g.count) }

// forget frees the last record before a long one is decoded.
func forget[T any](t *Task, last *T) {
	var zero T
	*last, t.pool = zero, codec.Pool{}
	memory.MakeRoom()
}
