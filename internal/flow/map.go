package flow

import (
	"errors"
	"fmt"

	"github.com/thresh/thresh/internal/format"
	"github.com/thresh/thresh/internal/task"
)

// fuse adds an operator without a shuffle to each stage that has records of in. open sets it up for one attempt, in
// front of out, and returns the function that takes its input.
func fuse[T, U any](operator string, in Data[T], given []Option, open func(t *Task, out Receiver[U]) func(T)) Data[U] {
	in = in.Use(operator, Accepts{})
	sides := in.Builder.settle(operator, false, given).sides
	result := Data[U]{Builder: in.Builder}
	for _, from := range in.nodes {
		from = withSides(in.Builder, from, sides)
		to := follow(from, func(t *Task, out Receiver[U]) func(T) { return from.owning(t, open(t, out)) })
		to.borrowed, to.stateless = true, from.stateless
		result.nodes = append(result.nodes, to)
	}
	return result
}

// follow adds a node after from, in the same stage. open is called only in an attempt that has a use for its records.
func follow[T, U any](from *node[T], open func(t *Task, out Receiver[U]) func(T)) *node[U] {
	from.stage.Note(callSite().String())
	to := &node[U]{stage: from.stage, borrowed: from.borrowed, placed: from.placed}
	from.addConsumer(func(t *Task) Receiver[T] {
		out := to.open(t)
		if out == nil {
			return nil
		}
		return recordFunc[T](open(t, out))
	})
	return to
}

// Map adds an operator that calls a user's function on each record. H is the public Task, which wrap makes. Emit is the
// type of the function's emit, which emitTo makes.
func Map[T, U, H, Emit any](
	operator string, in Data[T], given []Option,
	fn func(*H, T, Emit) error, wrap func(*task.Attempt) *H, emitTo func(Receiver[U]) Emit,
) Data[U] {
	return fuse(operator, in, given, func(t *Task, out Receiver[U]) func(T) {
		a, public := t.Attempt, Public(t, wrap)
		if !t.checks && a.Settings().SkipBadRecords == 0 {
			emit := emitTo(out)
			return func(record T) {
				if a.Failed() {
					return
				}
				if err := fn(public, record, emit); err != nil {
					t.refuse(err, nil)
				}
			}
		}
		return mapWithCare(t, out, emitTo, func(record T, emit Emit) error { return fn(public, record, emit) })
	})
}

// mapWithCare is the slower way to call a function. If bad records may be skipped, what it emits for a record is held
// back until it has succeeded. Under checks, each call gets an emit of its own.
func mapWithCare[T, U, Emit any](t *Task, out Receiver[U], emitTo func(Receiver[U]) Emit, call func(T, Emit) error) func(T) {
	send, held := out.Func(), (*heldBack[U])(nil)
	lease := NewLease(t, send)
	if t.Attempt.Settings().SkipBadRecords > 0 {
		held = newHeldBack[U](t)
		lease = NewLease(t, held.add)
	}
	emit := emitTo(recordFunc[U](lease.Emit()))
	return func(record T) {
		if t.Attempt.Failed() {
			return
		}
		if t.checks {
			emit = emitTo(recordFunc[U](lease.Emit()))
		}
		switch err := call(record, emit); {
		case err != nil:
			held.drop()
			t.refuse(err, textOf(record))
		case held != nil:
			held.release(send)
		}
	}
}

// refuse skips the current record if it may be skipped, and otherwise fails the task.
func (t *Task) refuse(err error, describe func() string) {
	if errors.As(err, new(*format.BadRecordError)) {
		t.Attempt.Reject(err, describe)
	} else {
		t.Attempt.FailRecord(err)
	}
}

func textOf[T any](record T) func() string {
	return func() string {
		switch text := any(record).(type) {
		case string:
			return text
		case []byte:
			return string(text)
		}
		return fmt.Sprintf("%+v", record)
	}
}
