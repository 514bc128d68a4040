package thresh

import (
	"errors"
	"fmt"

	"github.com/thresh/thresh/internal/task"
)

// Map calls fn on each record, and gathers the pairs that it emits. emit copies, so fn may use its buffers again.
func Map[T, K, V any](in Data[T], fn func(t *Task, record T, emit func(K, V)) error, options ...Option) Data[Pair[K, V]] {
	return eachRecord("Map", in, options, fn, func(out receiver[Pair[K, V]]) func(K, V) {
		if emit, ok := out.pair.(func(K, V)); ok {
			return emit
		}
		return func(key K, value V) { out.push(Pair[K, V]{key, value}) }
	})
}

// FlatMap calls fn on each record, and gathers the records that it emits: none to filter, one to transform, or many.
func FlatMap[T, U any](in Data[T], fn func(t *Task, record T, emit func(U)) error, options ...Option) Data[U] {
	return eachRecord("FlatMap", in, options, fn, func(out receiver[U]) func(U) { return out.push })
}

// fuse adds an operator without a shuffle. connect sets it up for one attempt, in front of out.
func fuse[T, U any](operator string, in Data[T], given []Option, connect func(t *Task, out receiver[U]) func(T)) Data[U] {
	in.check(operator, takes{})
	sides := in.job.options(operator, false, given).sides
	result := Data[U]{job: in.job}
	for _, from := range in.flows {
		from = withSides(in.job, from, sides)
		from.stage.Note(callSite().String())
		to := &node[U]{stage: from.stage}
		from.tap(func(t *Task) receiver[T] {
			out := to.open(t)
			if out.push == nil {
				return receiver[T]{}
			}
			return receiver[T]{push: from.owning(t, connect(t, out))}
		})
		result.flows = append(result.flows, to)
	}
	return emitted(result)
}

func eachRecord[T, U, Emit any](operator string, in Data[T], given []Option, fn func(*Task, T, Emit) error, emitter func(receiver[U]) Emit) Data[U] {
	return fuse(operator, in, given, func(t *Task, out receiver[U]) func(T) {
		a := t.attempt
		if a.Settings().SkipBadRecords == 0 {
			emit := emitter(out)
			return func(record T) {
				if a.Failed() {
					return
				}
				if err := fn(t, record, emit); err != nil {
					t.refuse(err, nil)
				}
			}
		}

		held := newHeldBack[U](t)
		emit := emitter(receiver[U]{push: held.add})
		return func(record T) {
			if a.Failed() {
				return
			}
			if err := fn(t, record, emit); err != nil {
				held.drop()
				t.refuse(err, textOf(record))
				return
			}
			held.release(out.push)
		}
	})
}

// refuse skips the current record if it may be skipped, and otherwise fails the task.
func (t *Task) refuse(err error, describe func() string) {
	if bad := new(task.BadRecordError); errors.As(err, &bad) {
		t.attempt.Reject(err, describe)
	} else {
		t.attempt.FailRecord(err)
	}
}

func textOf[T any](record T) func() string {
	return func() string {
		if bytes, ok := any(record).([]byte); ok {
			return string(bytes)
		}
		return fmt.Sprintf("%+v", record)
	}
}
