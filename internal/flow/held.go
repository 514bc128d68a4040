package flow

import "github.com/thresh/thresh/internal/codec"

// maxHeld is how many of one record's emits are held in memory.
const maxHeld = 16 << 10

// heldBack is what a function has emitted for a record that may yet turn out to be bad.
type heldBack[T any] struct {
	task    *Task
	clone   func(T) T
	records []T
	later   *Spool[T]         // those after records, in a file; nil until there are some
	encoder *codec.Encoder[T] // nil if a T cannot be encoded, and so must stay in memory
}

func newHeldBack[T any](t *Task) *heldBack[T] {
	h := &heldBack[T]{task: t}
	h.clone, _ = newCloner[T](t)
	if values, err := codec.ForValue[T](); err == nil {
		h.encoder = &codec.Encoder[T]{Codec: values}
	}
	return h
}

func (h *heldBack[T]) add(record T) {
	if h.task.Attempt.Failed() {
		return
	}
	if len(h.records) < maxHeld || h.encoder == nil {
		h.records = append(h.records, h.clone(record))
		return
	}
	if h.later == nil {
		h.later = NewSpool(h.task, h.encoder.Codec)
	}
	h.later.Add(h.encoder.Encode(record))
}

// release sends what is held, and forgets it.
func (h *heldBack[T]) release(send func(T)) {
	for _, record := range h.records {
		send(record)
	}
	if h.later != nil {
		later := h.later.Seal()
		cursor := later.Cursor()
		for record, ok := later.Next(&cursor); ok; record, ok = later.Next(&cursor) {
			send(record)
		}
		cursor.Close()
	}
	h.drop()
}

// drop forgets what is held. It may be called on nil.
func (h *heldBack[T]) drop() {
	if h == nil {
		return
	}
	if h.records = h.records[:0]; h.later != nil {
		h.later.Reset()
	}
}
