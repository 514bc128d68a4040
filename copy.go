package thresh

import (
	"bytes"

	"github.com/thresh/thresh/internal/codec"
)

// A function may change a record once it has emitted it, and may keep one that it was handed. A shuffle or a sink
// reconciles the two by encoding. Between fused functions it takes a copy.

// emitted marks d's records as coming straight from a user's function.
func emitted[T any](d Data[T]) Data[T] {
	for _, f := range d.flows {
		f.lent = true
	}
	return d
}

// owning has push called with records that it may keep.
func (f *node[T]) owning(t *Task, push func(T)) func(T) {
	if !f.lent {
		return push
	}
	clone, needed := newCloner[T](t)
	if !needed {
		return push
	}
	return func(record T) { push(clone(record)) }
}

// newCloner returns a function that copies a value with all that it points to, and whether that is more than an
// assignment does. What cannot be encoded, such as a connection, is only assigned.
func newCloner[T any](t *Task) (clone func(T) T, deep bool) {
	values, err := codec.ForValue[T]()
	if err != nil || values.Immutable {
		return func(value T) T { return value }, false
	}
	if clone, ok := any(bytes.Clone).(func(T) T); ok { // the codec does not tell empty from nil
		return clone, true
	}
	var scratch T
	var encoded []byte
	return func(value T) (copied T) {
		defer func() {
			cause := recover()
			if _, unencodable := cause.(*codec.Error); unencodable {
				copied = value
			} else if cause != nil {
				panic(cause)
			}
		}()
		scratch = value
		encoded = values.Append(encoded[:0], &scratch)
		t.attempt.FailRecord(values.Decode(encoded, &scratch, &t.pool))
		return scratch
	}, true
}
