package flow

import "slices"

// pass is fuse for an operator of Thresh's own, which neither keeps nor changes a record, and so needs no copy of it.
// open is also told which of in's nodes it is reading.
func pass[T, U any](in Data[T], open func(t *Task, branch int, send func(U)) func(T)) Data[U] {
	result := Data[U]{Builder: in.Builder}
	for branch, from := range in.nodes {
		result.nodes = append(result.nodes, follow(from, func(t *Task, out Receiver[U]) func(T) { return open(t, branch, out.Func()) }))
	}
	return result
}

// Transform is an operator of Thresh's own, which is lent each record, and lends those that it sends. open sets it up
// for one attempt.
func Transform[T, U any](in Data[T], open func(t *Task, send func(U)) func(T), sides ...*Side) Data[U] {
	in.nodes = slices.Clone(in.nodes)
	for i, from := range in.nodes {
		in.nodes[i] = withSides(in.Builder, from, sides)
	}
	return pass(in, func(t *Task, _ int, send func(U)) func(T) { return open(t, send) })
}

// TransformEach is Transform for an operator that sends the same records however its input is cut among attempts.
func TransformEach[T, U any](in Data[T], open func(t *Task, send func(U)) func(T)) Data[U] {
	result := Transform(in, open)
	for i, from := range in.nodes {
		result.nodes[i].stateless = from.stateless
	}
	return result
}

// Convert replaces each record with what convert returns for it.
func Convert[T, U any](in Data[T], convert func(T) U) Data[U] {
	return TransformEach(in, func(t *Task, send func(U)) func(T) {
		return func(record T) {
			if !t.Attempt.Failed() {
				send(convert(record))
			}
		}
	})
}

// Filter passes on the records for which keep returns true.
func Filter[T any](in Data[T], keep func(T) bool) Data[T] {
	return TransformEach(in, func(t *Task, send func(T)) func(T) {
		return func(record T) {
			if !t.Attempt.Failed() && keep(record) {
				send(record)
			}
		}
	})
}
