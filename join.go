package thresh

// Joined is a value from each input of a join. A side that may be missing is a pointer, which is then nil.
type Joined[L, R any] struct {
	Left  L
	Right R
}

// Join pairs each value of left with each value of right that has the same key, and leaves out the keys that only one
// of them has. A key may have more values than fit in memory. Order, and what the inputs may be, are as for [CoGroup].
func Join[K, L, R any](left Data[Pair[K, L]], right Data[Pair[K, R]], options ...Option) Data[Pair[K, Joined[L, R]]] {
	return join(left, right, options, func(lefts *Values[L], rights *Values[R], emit func(L, R)) {
		for l := range lefts.All() {
			for r := range rights.All() {
				emit(l, r)
			}
		}
	})
}

// LeftJoin is [Join], but also has the values of left that match nothing.
func LeftJoin[K, L, R any](left Data[Pair[K, L]], right Data[Pair[K, R]], options ...Option) Data[Pair[K, Joined[L, *R]]] {
	return join(left, right, options, func(lefts *Values[L], rights *Values[R], emit func(L, *R)) {
		for l := range lefts.All() {
			eachOrNil(rights, func(r *R) { emit(l, r) })
		}
	})
}

// OuterJoin is [Join], but also has the values of either input that match nothing.
func OuterJoin[K, L, R any](left Data[Pair[K, L]], right Data[Pair[K, R]], options ...Option) Data[Pair[K, Joined[*L, *R]]] {
	return join(left, right, options, func(lefts *Values[L], rights *Values[R], emit func(*L, *R)) {
		eachOrNil(lefts, func(l *L) {
			eachOrNil(rights, func(r *R) { emit(l, r) })
		})
	})
}

// join has match pair up the values of each key.
func join[K, L, R, A, B any](
	left Data[Pair[K, L]], right Data[Pair[K, R]], options []Option,
	match func(lefts *Values[L], rights *Values[R], emit func(A, B)),
) Data[Pair[K, Joined[A, B]]] {
	type row = Pair[K, Joined[A, B]]
	return CoGroup(left, right, func(_ *Task, key K, lefts *Values[L], rights *Values[R], emit func(row)) error {
		match(lefts, rights, func(a A, b B) { emit(row{key, Joined[A, B]{a, b}}) })
		return nil
	}, options...)
}

// eachOrNil calls use with each of the values, or once with nil if there are none.
func eachOrNil[V any](values *Values[V], use func(*V)) {
	if values.Len() == 0 {
		use(nil)
	}
	for value := range values.All() {
		use(&value)
	}
}
