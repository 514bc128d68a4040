package flow

import (
	"github.com/thresh/thresh/internal/codec"
	"github.com/thresh/thresh/internal/memory"
	"github.com/thresh/thresh/internal/shuffle"
)

// Spool holds one key's values after another, encoded, in memory or in a file. Reset it, Add to it, and then Seal it.
type Spool[V any] struct {
	task  *Task
	codec codec.Codec[V]
	spool *shuffle.Spool
	// generation rises whenever the contents go: at each Reset, and when the attempt ends.
	generation uint64
	decoded    V // a pointer to a variable would escape
}

// NewSpool returns an empty Spool.
func NewSpool[V any](t *Task, values codec.Codec[V]) *Spool[V] {
	s := &Spool[V]{task: t, codec: values, spool: t.Attempt.NewSpool()}
	t.Attempt.Defer(s.Reset)
	return s
}

// Reset empties the spool.
func (s *Spool[V]) Reset() {
	s.generation++
	s.spool.Reset()
}

// Add appends an encoded value.
func (s *Spool[V]) Add(encoded []byte) {
	if err := s.spool.Add(encoded); err != nil {
		s.task.Attempt.Fail(err)
	}
}

// Seal ends the adding, and returns the values.
func (s *Spool[V]) Seal() Values[V] {
	if err := s.spool.Seal(); err != nil {
		s.task.Attempt.Fail(err)
	}
	return Values[V]{s, s.generation}
}

// Values is what a Spool held when it was sealed. Its methods panic once the spool has moved on.
type Values[V any] struct {
	from       *Spool[V]
	generation uint64
}

func (v Values[V]) check() {
	if v.generation != v.from.generation {
		panic("thresh: a key's Values were used after the function that they were handed to had returned; " +
			"to keep them, copy them out with slices.Collect")
	}
}

// Len is the number of values.
func (v Values[V]) Len() int {
	v.check()
	return int(v.from.spool.Len())
}

// Cursor starts a pass over the values, which the caller must Close.
func (v Values[V]) Cursor() shuffle.Cursor {
	v.check()
	return v.from.spool.Cursor()
}

// Next returns the next value of a pass. It fails the task if that cannot be read, so a loop that ends early never
// passes for a complete one.
func (v Values[V]) Next(cursor *shuffle.Cursor) (value V, ok bool) {
	v.check()
	s := v.from
	encoded, ok := cursor.Next()
	err := cursor.Err()
	if ok && len(encoded) > memory.LongRecord {
		err = decodeLong(&s.codec, encoded, cursor.GaveAway, &s.decoded)
		value, s.decoded = s.decoded, value // so that it does not outlive its use
	} else if ok {
		err = s.codec.Decode(encoded, &s.decoded, &s.task.pool)
		value = s.decoded
	}
	if err != nil {
		s.task.Attempt.Fail(err)
	}
	return value, ok && s.task.Attempt.Pulse() == nil
}

// decodeLong decodes a long record, in memory of its own. If the encoded bytes are free to keep, it may keep those.
func decodeLong[T any](c *codec.Codec[T], encoded []byte, free bool, into *T) error {
	var zero T
	if *into = zero; free {
		return c.Adopt(encoded, into, new(codec.Pool))
	}
	memory.MakeRoom()
	return c.Decode(encoded, into, new(codec.Pool))
}
