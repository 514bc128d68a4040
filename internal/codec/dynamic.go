package codec

import (
	"encoding"
	"encoding/json"
	"fmt"
	"reflect"
	"slices"
	"unsafe"
)

// anyTypes are the types that an interface may hold. The position, counted from 1, is the stored tag; 0 is nil.
var anyTypes = []reflect.Type{
	reflect.TypeFor[bool](),
	reflect.TypeFor[float64](),
	reflect.TypeFor[string](),
	reflect.TypeFor[json.Number](),
	reflect.TypeFor[[]any](),
	reflect.TypeFor[map[string]any](),
	reflect.TypeFor[int](),
	reflect.TypeFor[int64](),
}

func (vc valueCompiler) anyValue(at place) (coder, error) {
	coders := make([]*coder, len(anyTypes))
	for i, t := range anyTypes {
		var err error
		if coders[i], err = vc.compile(t, at); err != nil {
			return coder{}, err
		}
	}
	return coder{
		encode: func(dst []byte, p unsafe.Pointer, depth int) []byte {
			held := reflect.ValueOf(*(*any)(p))
			if !held.IsValid() {
				return append(dst, 0)
			}
			i := slices.Index(anyTypes, held.Type())
			if i < 0 {
				// Fields share the coders of []any and map[string]any, so the path here may be another field's.
				panic(place{root: at.root}.refuse(fmt.Sprintf("an interface holds a %s, and may hold only nil or one of %v", held.Type(), anyTypes)))
			}
			addressable := reflect.New(held.Type())
			addressable.Elem().Set(held)
			return coders[i].encode(append(dst, byte(i+1)), addressable.UnsafePointer(), depth)
		},
		decode: func(src []byte, p unsafe.Pointer, pool *Pool, depth int) (int, error) {
			if len(src) == 0 || int(src[0]) > len(anyTypes) {
				return 0, errDamaged
			}
			if src[0] == 0 {
				*(*any)(p) = nil
				return 1, nil
			}
			held := reflect.New(anyTypes[src[0]-1])
			pool.Allocated += int(anyTypes[src[0]-1].Size())
			n, err := coders[src[0]-1].decode(src[1:], held.UnsafePointer(), pool, depth)
			*(*any)(p) = held.Elem().Interface()
			return 1 + n, err
		},
	}, nil
}

type binaryMarshaler interface {
	encoding.BinaryMarshaler
	encoding.BinaryUnmarshaler
}

// gobMarshaler is spelled out to keep encoding/gob out of every program.
type gobMarshaler interface {
	GobEncode() ([]byte, error)
	GobDecode([]byte) error
}

// marshalsItself reports whether a t is left to its own methods. Immutable types never are: their fields say it all,
// and faster.
func marshalsItself(t reflect.Type) bool {
	return (hasOwn[binaryMarshaler](t) || hasOwn[gobMarshaler](t)) && !isImmutable(t)
}

func marshalerValue(t reflect.Type, at place) coder {
	methods := func(p unsafe.Pointer) (func() ([]byte, error), func([]byte) error) {
		m := methodsAt[gobMarshaler](t, p)
		return m.GobEncode, m.GobDecode
	}
	if hasOwn[binaryMarshaler](t) {
		methods = func(p unsafe.Pointer) (func() ([]byte, error), func([]byte) error) {
			m := methodsAt[binaryMarshaler](t, p)
			return m.MarshalBinary, m.UnmarshalBinary
		}
	}
	return coder{
		encode: func(dst []byte, p unsafe.Pointer, _ int) []byte {
			marshal, _ := methods(p)
			content, err := marshal()
			if err != nil {
				panic(at.wrap(err))
			}
			return AppendSized(dst, content)
		},
		decode: func(src []byte, p unsafe.Pointer, pool *Pool, _ int) (n int, err error) {
			content, n := CutSized(src)
			if n == 0 {
				return 0, errDamaged
			}
			// The method is not ours: it may merge into the old value, keep its argument, or trust it.
			defer func() {
				if cause := recover(); cause != nil {
					err = fmt.Errorf("decode %s: panic: %v", t, cause)
				}
			}()
			reflect.NewAt(t, p).Elem().SetZero()
			_, unmarshal := methods(p)
			pool.Allocated += 4 * len(content) // a guess
			if err := unmarshal(pool.Bytes(content)); err != nil {
				return 0, fmt.Errorf("decode %s: %w", t, err)
			}
			return n, nil
		},
	}
}
