package codec

import (
	"errors"
	"reflect"
	"strings"
	"time"
	"unsafe"

	"github.com/thresh/thresh/internal/memory"
)

// A place is where a compiler stands in the type that it was asked for.
type place struct {
	root reflect.Type
	path string
}

func (at place) field(name string) place { return place{at.root, at.path + "." + name} }
func (at place) element() place          { return place{at.root, at.path + "[]"} }

func (at place) refuse(reason string) error { return at.wrap(errors.New(reason)) }

func (at place) wrap(err error) error {
	return &Error{Type: at.root, Field: strings.TrimPrefix(at.path, "."), Err: err}
}

// dataFields lists the fields of struct t that take up memory, and refuses one that is private to its package.
func dataFields(t reflect.Type, at place) ([]reflect.StructField, error) {
	var fields []reflect.StructField
	for f := range t.Fields() {
		switch {
		case f.Type.Size() == 0:
		case isPrivate(f):
			return nil, at.field(f.Name).refuse("it is unexported")
		default:
			fields = append(fields, f)
		}
	}
	return fields, nil
}

// isPrivate lets an embedded struct pass whatever its name, since its exported fields are promoted.
func isPrivate(f reflect.StructField) bool {
	return !f.IsExported() && (!f.Anonymous || f.Type.Kind() != reflect.Struct)
}

func isString(t reflect.Type) bool { return t.Kind() == reflect.String }

func isBytes(t reflect.Type) bool {
	return t.Kind() == reflect.Slice && t.Elem().Kind() == reflect.Uint8
}

func isInt64(t reflect.Type) bool {
	return t.Kind() == reflect.Int64 || t.Kind() == reflect.Int && t.Size() == 8
}

func isTime(t reflect.Type) bool {
	return t.Kind() == reflect.Struct && t.ConvertibleTo(reflect.TypeFor[time.Time]())
}

func isScalar(t reflect.Type) bool { return reflect.Bool <= t.Kind() && t.Kind() <= reflect.Complex128 }

// IsFlat reports whether a T holds no pointers at all.
func IsFlat[T any]() bool { return isFlat(reflect.TypeFor[T]()) }

func isFlat(t reflect.Type) bool {
	switch {
	case t.Size() == 0:
		return true
	case t.Kind() == reflect.Array:
		return isFlat(t.Elem())
	case t.Kind() == reflect.Struct:
		for f := range t.Fields() {
			if !isFlat(f.Type) {
				return false
			}
		}
		return true
	}
	return isScalar(t)
}

func isImmutable(t reflect.Type) bool {
	switch {
	case t.Size() == 0 || isTime(t):
		return true
	case t.Kind() == reflect.Array:
		return isImmutable(t.Elem())
	case t.Kind() == reflect.Struct:
		for f := range t.Fields() {
			if f.Type.Size() != 0 && isPrivate(f) || !isImmutable(f.Type) {
				return false
			}
		}
		return true
	}
	return isScalar(t) || isString(t)
}

// hasOwn reports whether *t has the methods of I, and cannot have got them from an embedded field. A promoted
// marshal method sees only that field, and would silently drop the others.
func hasOwn[I any](t reflect.Type) bool {
	methods := reflect.TypeFor[I]()
	if t.Kind() == reflect.Struct {
		for f := range t.Fields() {
			if f.Anonymous && (f.Type.Implements(methods) || reflect.PointerTo(f.Type).Implements(methods)) {
				return false
			}
		}
	}
	return reflect.PointerTo(t).Implements(methods)
}

// methodsAt returns the t at p as an I. The caller has checked hasOwn.
func methodsAt[I any](t reflect.Type, p unsafe.Pointer) I {
	return reflect.NewAt(t, p).Interface().(I)
}

// sliceAt views a slice of any element type: only its data pointer and its length, in elements, mean anything.
func sliceAt(p unsafe.Pointer) (data unsafe.Pointer, n int) {
	s := *(*[]byte)(p)
	return unsafe.Pointer(unsafe.SliceData(s)), len(s)
}

// bytesAt views a string or a byte slice, which begin alike: a data pointer, then a length.
func bytesAt(p unsafe.Pointer) []byte { return memory.AsBytes(*(*string)(p)) }

func isDense(t reflect.Type) bool {
	switch t.Kind() {
	case reflect.Array:
		return isDense(t.Elem())
	case reflect.Struct:
		var size uintptr
		for f := range t.Fields() {
			if size += f.Type.Size(); !isDense(f.Type) {
				return false
			}
		}
		return size == t.Size()
	}
	return isFlat(t)
}
