package flow

import (
	"bytes"

	"github.com/thresh/thresh/internal/codec"
)

// A function may change a record once it has emitted it, and may keep one that it was handed. A shuffle or a sink
// reconciles the two by encoding. Between fused functions it takes a copy.

// owning has send called with records that it may keep.
func (n *node[T]) owning(t *Task, send func(T)) func(T) {
	if !n.borrowed {
		return send
	}
	clone, needed := newCloner[T](t)
	if !needed {
		return send
	}
	return func(record T) { send(clone(record)) }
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
		t.Attempt.FailRecord(values.Decode(encoded, &scratch, &t.pool))
		return scratch
	}, true
}
