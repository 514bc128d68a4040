package thresh

import "github.com/thresh/thresh/internal/flow"

// The first byte of a stored value says which input of a CoGroup it is from.
const (
	fromLeft byte = iota
	fromRight
)

// CoGroup calls fn once for each key that either input has, with its values from both, and gathers what it emits. It is
// how two collections are joined. Order is as in [Reduce]. Either input may come from [SortValues], and one from
// [Partition].
func CoGroup[K, L, R, Out any](
	left Data[Pair[K, L]], right Data[Pair[K, R]],
	fn func(t *Task, key K, left *Values[L], right *Values[R], emit func(Out)) error,
	options ...Option,
) Data[Out] {
	operator, accepts := flow.Operator(), flow.Accepts{Partition: true, SortValues: true}
	leftPairs, rightPairs := input(operator, left, accepts), input(operator, right, accepts)
	b := leftPairs.Builder
	shuffle := flow.NewShuffle[K](b, operator, unwrapOptions(options), leftPairs.Modifiers(), rightPairs.Modifiers())
	leftCodec, rightCodec := flow.ValueCodec[L](b), flow.ValueCodec[R](b)
	flow.WritePairs(shuffle, leftPairs, leftCodec, []byte{fromLeft})
	flow.WritePairs(shuffle, rightPairs, rightCodec, []byte{fromRight})
	shuffle.AllowDivision(flow.BetweenKeys)

	return wrapData(flow.ReadShuffle(shuffle, func(t *flow.Task, groups *flow.Groups[K], send func(Out)) {
		task, lease := flow.Public(t, wrapTask), flow.NewLease(t, send)
		leftSpool, leftHandles := flow.NewSpool(t, leftCodec), flow.NewHandles[Values[L]](t)
		rightSpool, rightHandles := flow.NewSpool(t, rightCodec), flow.NewHandles[Values[R]](t)
		for groups.NextKey() {
			leftSpool.Reset()
			rightSpool.Reset()
			for more := true; more; more = groups.NextValue() {
				if tagged := groups.Record.Value; tagged[0] == fromLeft {
					leftSpool.Add(tagged[1:])
				} else {
					rightSpool.Add(tagged[1:])
				}
			}
			lefts, rights := leftHandles.Next(), rightHandles.Next()
			if lefts.values, rights.values = leftSpool.Seal(), rightSpool.Seal(); !groups.Complete() {
				return
			}
			if err := fn(task, groups.Key, lefts, rights, lease.Emit()); err != nil {
				t.Attempt.FailRecord(err)
			}
		}
	}))
}
