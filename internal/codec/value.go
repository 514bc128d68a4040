package codec

import (
	"encoding/binary"
	"reflect"
	"unsafe"
)

// ForValue returns a compact codec for any plain Go data. Equal values give equal bytes.
//
// A value comes back as it went in, except that two pointers to one thing become pointers to two copies, a time loses
// its monotonic reading, and an empty byte slice that is the whole value becomes nil. An interface may hold what
// encoding/json puts in one, an int or an int64. A type with MarshalBinary and UnmarshalBinary, or GobEncode and
// GobDecode, may have unexported fields. Pointers, slices and maps may nest 10,000 deep.
func ForValue[T any]() (Codec[T], error) {
	t := reflect.TypeFor[T]()
	c, err := valueCompiler{}.compile(t, place{root: t})
	if err != nil {
		return Codec[T]{}, err
	}
	codec := newCodec[T](*c)
	if isInt64(t) {
		codec.Append = func(dst []byte, v *T) []byte { return binary.AppendVarint(dst, *(*int64)(unsafe.Pointer(v))) }
		codec.Decode = func(src []byte, v *T, _ *Pool) error {
			i, n := varint(src)
			if n <= 0 || n != len(src) {
				return errDamaged
			}
			*(*int64)(unsafe.Pointer(v)) = i
			return nil
		}
	} else if onlyIntegers(t) {
		count := integers(t.Size() / 8)
		codec.Append = func(dst []byte, v *T) []byte { return count.append(dst, unsafe.Pointer(v)) }
		codec.Decode = func(src []byte, v *T, _ *Pool) error { return count.decode(src, unsafe.Pointer(v)) }
	}
	return codec, nil
}

// A valueCompiler holds the coders begun so far. A recursive type meets its own coder before that is filled in, which
// is why pointers, slices, maps and interfaces refer to the coders of their elements by address.
type valueCompiler map[reflect.Type]*coder

func (vc valueCompiler) compile(t reflect.Type, at place) (*coder, error) {
	if c, ok := vc[t]; ok {
		return c, nil
	}
	c := new(coder)
	vc[t] = c
	var err error
	*c, err = vc.build(t, at)
	return c, err
}

// build makes a finished coder, as structs and arrays need for their parts. It ends, because a type can contain
// itself only through a reference, and references go through compile.
func (vc valueCompiler) build(t reflect.Type, at place) (coder, error) {
	switch {
	case t.Size() == 0:
		return emptyCoder, nil
	case isScalar(t):
		return scalarValues[t.Kind()], nil
	case isString(t):
		return stringValue, nil
	case isBytes(t):
		return bytesValue, nil
	case isTime(t):
		return timeValue, nil
	case marshalsItself(t):
		return marshalerValue(t, at), nil
	}
	switch t.Kind() {
	case reflect.Struct:
		fields, err := dataFields(t, at)
		coders := make([]fieldCoder, len(fields))
		for i := 0; i < len(fields) && err == nil; i++ {
			f := fields[i]
			coders[i].offset = f.Offset
			coders[i].coder, err = vc.build(f.Type, at.field(f.Name))
		}
		return structCoder(coders), err
	case reflect.Array:
		elem, err := vc.build(t.Elem(), at.element())
		return arrayCoder(t, elem), err
	case reflect.Pointer:
		elem, err := vc.compile(t.Elem(), at)
		return pointerValue(t, elem, at), err
	case reflect.Slice:
		elem, err := vc.compile(t.Elem(), at.element())
		return sliceValue(t, elem, at), err
	case reflect.Map:
		key, err := vc.compile(t.Key(), at.element())
		if err != nil {
			return coder{}, err
		}
		elem, err := vc.compile(t.Elem(), at.element())
		return mapValue(t, key, elem, at), err
	case reflect.Interface:
		if t.NumMethod() == 0 {
			return vc.anyValue(at)
		}
	}
	return coder{}, at.refuse(t.String() + " is not plain data")
}

var scalarValues = map[reflect.Kind]coder{
	reflect.Bool:       boolCoder,
	reflect.Int:        signedValue[int](),
	reflect.Int8:       signedValue[int8](),
	reflect.Int16:      signedValue[int16](),
	reflect.Int32:      signedValue[int32](),
	reflect.Int64:      signedValue[int64](),
	reflect.Uint:       unsignedValue[uint](),
	reflect.Uint8:      byteArrayCoder(1),
	reflect.Uint16:     unsignedValue[uint16](),
	reflect.Uint32:     unsignedValue[uint32](),
	reflect.Uint64:     unsignedValue[uint64](),
	reflect.Uintptr:    unsignedValue[uintptr](),
	reflect.Float32:    bits32,
	reflect.Float64:    bits64,
	reflect.Complex64:  structCoder([]fieldCoder{{0, bits32}, {4, bits32}}),
	reflect.Complex128: structCoder([]fieldCoder{{0, bits64}, {8, bits64}}),
}

// A float is stored as its bits, which keeps the sign of a zero and the payload of a NaN.
var bits32, bits64 = integerKey[uint32](4), integerKey[uint64](8)

// varint is binary.Varint, with a short cut for the single byte that most counts take.
func varint(src []byte) (int64, int) {
	if len(src) > 0 && src[0] < 0x80 {
		return int64(src[0]>>1) ^ -int64(src[0]&1), 1
	}
	return binary.Varint(src)
}

func signedValue[I signed]() coder {
	return coder{
		encode: func(dst []byte, p unsafe.Pointer, _ int) []byte { return binary.AppendVarint(dst, int64(*(*I)(p))) },
		decode: func(src []byte, p unsafe.Pointer, _ *Pool, _ int) (int, error) {
			v, n := varint(src)
			if n <= 0 || int64(I(v)) != v {
				return 0, errDamaged
			}
			*(*I)(p) = I(v)
			return n, nil
		},
	}
}

func unsignedValue[U unsigned]() coder {
	return coder{
		encode: func(dst []byte, p unsafe.Pointer, _ int) []byte { return binary.AppendUvarint(dst, uint64(*(*U)(p))) },
		decode: func(src []byte, p unsafe.Pointer, _ *Pool, _ int) (int, error) {
			v, n := binary.Uvarint(src)
			if n <= 0 || uint64(U(v)) != v {
				return 0, errDamaged
			}
			*(*U)(p) = U(v)
			return n, nil
		},
	}
}

// AppendSized appends the length of s, and s.
func AppendSized[S string | []byte](dst []byte, s S) []byte {
	return append(binary.AppendUvarint(dst, uint64(len(s))), s...)
}

// CutSized returns what AppendSized was given and the bytes that it wrote, which are 0 if src is damaged.
func CutSized(src []byte) (content []byte, used int) {
	size, n := binary.Uvarint(src)
	if n <= 0 || size > uint64(len(src)-n) {
		return nil, 0
	}
	return src[n : n+int(size)], n + int(size)
}

var stringValue = coder{
	encode: func(dst []byte, p unsafe.Pointer, _ int) []byte { return AppendSized(dst, *(*string)(p)) },
	decode: func(src []byte, p unsafe.Pointer, pool *Pool, _ int) (int, error) {
		content, n := CutSized(src)
		if n == 0 {
			return 0, errDamaged
		}
		*(*string)(p) = pool.String(content)
		return n, nil
	},
}

var bytesValue = coder{
	encode: func(dst []byte, p unsafe.Pointer, _ int) []byte {
		b := *(*[]byte)(p)
		return append(appendCount(dst, len(b), b == nil), b...)
	},
	decode: func(src []byte, p unsafe.Pointer, pool *Pool, _ int) (int, error) {
		count, n, err := cutCount(src, 1)
		switch {
		case err != nil:
			return 0, err
		case count == nilCount:
			*(*[]byte)(p) = nil
			return n, nil
		case count == 0:
			*(*[]byte)(p) = []byte{}
		default:
			*(*[]byte)(p) = pool.Bytes(src[n : n+count])
		}
		return n + count, nil
	},
}
