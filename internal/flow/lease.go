package flow

// An emit function and a Values belong to one call of a user's function. One that is used after its task has ended
// always panics; task.Attempt sees to that. This file catches those that are used in a later call of the same task.

// Lease hands out an emit for one call after another.
type Lease[T any] struct {
	send   func(T)
	checks bool
	calls  int
}

// NewLease returns a Lease of emits that lead to send.
func NewLease[T any](t *Task, send func(T)) *Lease[T] { return &Lease[T]{send: send, checks: t.checks} }

// Emit is the emit for the next call. Under checks it is a new one, and the last one panics from now on.
func (l *Lease[T]) Emit() func(T) {
	if l.checks {
		return l.checkedEmit()
	}
	return l.send
}

func (l *Lease[T]) checkedEmit() func(T) {
	l.calls++
	call := l.calls
	return func(record T) {
		if call != l.calls {
			panic("thresh: emit was used during a later call than the one that it was handed to; it must not be kept")
		}
		l.send(record)
	}
}

// Handles supplies the public handle for one key's values after another. A handle that is kept must not come to stand
// for a later key's. Two that take turns catch the usual mistake for free; under checks, none is used twice.
type Handles[H any] struct {
	two    [2]H
	next   uint
	checks bool
}

// NewHandles returns the Handles for one attempt.
func NewHandles[H any](t *Task) *Handles[H] { return &Handles[H]{checks: t.checks} }

// Next returns a handle for the caller to fill in.
func (h *Handles[H]) Next() *H {
	if h.checks {
		return new(H)
	}
	h.next++
	return &h.two[h.next%2]
}
