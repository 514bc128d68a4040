package codec

import (
	"unsafe"

	"github.com/thresh/thresh/internal/memory"
)

// A Raw type is a string or a byte slice, whose encoding is its own bytes. The functions here reach those without a
// copy or a call, and are only for such types.

// RawString is the contents of *value. Strings and slices both start with a pointer and a length.
func RawString[T any](value *T) string { return *(*string)(unsafe.Pointer(value)) }

// RawBytes is RawString as bytes, which must not be changed.
func RawBytes[T any](value *T) []byte { return memory.AsBytes(RawString(value)) }

// Adopt is Decode for a src that nobody will write to again. A Raw value takes it over without a copy.
func (c *Codec[T]) Adopt(src []byte, v *T, pool *Pool) error {
	switch {
	case !c.Raw:
		return c.Decode(src, v, pool)
	case c.Immutable:
		*v = FromString[T](memory.AsString(src))
	default:
		*(*[]byte)(unsafe.Pointer(v)) = src[:len(src):len(src)]
	}
	return nil
}

// Encoder encodes one value at a time. It holds the value itself, since a pointer to a variable would escape.
type Encoder[T any] struct {
	Codec[T]
	value  T
	buffer []byte
}

// Encode returns bytes that are valid until the next call, and are not to be changed.
func (e *Encoder[T]) Encode(value T) []byte {
	if e.Raw {
		return RawBytes(&value)
	}
	e.value = value
	e.buffer = e.Append(e.buffer[:0], &e.value)
	return e.buffer
}

// FromString returns s as a T, whose kind must be string.
func FromString[T any](s string) (value T) {
	*(*string)(unsafe.Pointer(&value)) = s
	return value
}
