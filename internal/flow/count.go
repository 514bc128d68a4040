package flow

// Count has each task count its records, and one more add up the counts. That one runs even if there are none.
func Count[T any](in Data[T]) Data[int64] {
	type all = struct{}
	counts := pass(in, func(t *Task, _ int, send func(pair[all, int64])) func(T) {
		var count int64
		t.AtEnd(func() { send(pair[all, int64]{Value: count}) })
		return func(T) { count++ }
	})
	s, values := NewShuffle[all](in.Builder, "Count", []Option{{Partitions: new(1)}}), ValueCodec[int64](in.Builder)
	WritePairs(s, counts, values, nil)
	return ReadShuffle(s, func(t *Task, groups *Groups[all], send func(int64)) {
		var total, count int64
		for more := groups.NextKey(); more; more = groups.NextValue() {
			t.Attempt.Fail(values.Decode(groups.Record.Value, &count, &t.pool))
			total += count
		}
		if groups.Complete() {
			send(total)
		}
	})
}
