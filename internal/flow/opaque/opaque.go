// Package opaque lets a public type hold an internal value that users cannot reach, while Thresh's own packages can.
//
// The public type embeds a [Box] under an unexported alias. That gives it two methods which only this package can call.
package opaque

// Box holds the value.
type Box[T any] struct{ value T }

func (b Box[T]) get() T       { return b.value }
func (b *Box[T]) set(value T) { b.value = value }

// Unwrap returns the value inside a public type.
func Unwrap[T any](public interface{ get() T }) T { return public.get() }

// Wrap returns a Public that holds value.
func Wrap[Public, T any, Pointer interface {
	*Public
	set(T)
}](value T) (public Public) {
	Pointer(&public).set(value)
	return public
}
