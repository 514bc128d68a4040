package codec

import (
	"encoding/binary"
	"math"
	"reflect"
	"time"
	"unsafe"

	"github.com/thresh/thresh/internal/memory"
)

// ForKey returns the codec whose bytes sort in T's natural order: numbers by value with NaN first, false before true,
// strings and bytes by byte, times by instant, structs and arrays part by part.
//
// Keys that are equal in that order have one encoding, so -0 is decoded as 0, every time as UTC, and an empty byte
// slice as nil. The encoding decides a key's partition, and must never change.
func ForKey[T any]() (Codec[T], error) {
	t := reflect.TypeFor[T]()
	c, err := compileKey(t, place{root: t}, true)
	if err != nil {
		return Codec[T]{}, err
	}
	codec := newCodec[T](c)
	if isInt64(t) {
		codec.Append = func(dst []byte, v *T) []byte {
			return binary.BigEndian.AppendUint64(dst, *(*uint64)(unsafe.Pointer(v))^sign64)
		}
		codec.Decode = func(src []byte, v *T, _ *Pool) error {
			if len(src) != 8 {
				return errDamaged
			}
			*(*uint64)(unsafe.Pointer(v)) = binary.BigEndian.Uint64(src) ^ sign64
			return nil
		}
	}
	return codec, nil
}

const (
	sign32 = 1 << 31
	sign64 = 1 << 63
)

// compileKey builds t's coder. last says that no more key follows, so that a string need not mark its end.
func compileKey(t reflect.Type, at place, last bool) (coder, error) {
	switch {
	case t.Size() == 0:
		return emptyCoder, nil
	case isString(t) || isBytes(t):
		return stringKey(isString(t), last), nil
	case isTime(t):
		return timeKey, nil
	case t.Kind() == reflect.Array:
		elem, err := compileKey(t.Elem(), at.element(), false)
		return arrayCoder(t, elem), err
	case t.Kind() == reflect.Struct:
		fields, err := dataFields(t, at)
		coders := make([]fieldCoder, len(fields))
		for i := 0; i < len(fields) && err == nil; i++ {
			f := fields[i]
			coders[i].offset = f.Offset
			coders[i].coder, err = compileKey(f.Type, at.field(f.Name), last && i == len(fields)-1)
		}
		return structCoder(coders), err
	}
	if c, ok := scalarKeys[t.Kind()]; ok {
		return c, nil
	}
	return coder{}, at.refuse(t.String() + " has no order; a key is made of strings, bytes, numbers, bools and times")
}

// An int takes eight bytes on every machine.
var scalarKeys = map[reflect.Kind]coder{
	reflect.Bool:    boolCoder,
	reflect.Int:     integerKey[int](8),
	reflect.Int8:    integerKey[int8](1),
	reflect.Int16:   integerKey[int16](2),
	reflect.Int32:   integerKey[int32](4),
	reflect.Int64:   integerKey[int64](8),
	reflect.Uint:    integerKey[uint](8),
	reflect.Uint8:   integerKey[uint8](1),
	reflect.Uint16:  integerKey[uint16](2),
	reflect.Uint32:  integerKey[uint32](4),
	reflect.Uint64:  integerKey[uint64](8),
	reflect.Uintptr: integerKey[uintptr](8),
	reflect.Float32: floatKey[float32, uint32](sign32),
	reflect.Float64: floatKey[float64, uint64](sign64),
}

type (
	signed interface {
		int | int8 | int16 | int32 | int64
	}
	unsigned interface {
		uint | uint8 | uint16 | uint32 | uint64 | uintptr
	}
)

// integerKey writes width bytes, big end first. Flipping the sign bit puts negative numbers before the others.
func integerKey[I signed | unsigned](width int) coder {
	var sign uint64
	if ^I(0) < 0 {
		sign = 1 << (8*width - 1)
	}
	return coder{
		encode: func(dst []byte, p unsafe.Pointer, _ int) []byte {
			return appendBigEndian(dst, uint64(*(*I)(p))^sign, width)
		},
		decode: func(src []byte, p unsafe.Pointer, _ *Pool, _ int) (int, error) {
			if len(src) < width {
				return 0, errDamaged
			}
			*(*I)(p) = I(bigEndian(src, width) ^ sign)
			return width, nil
		},
	}
}

// floatKey relies on the bits of a float growing with its magnitude: it sets the sign bit of a positive number, and
// inverts a negative one. NaN is all zeros, below -Inf.
func floatKey[F float32 | float64, Bits uint32 | uint64](sign Bits) coder {
	width := int(unsafe.Sizeof(sign))
	return coder{
		encode: func(dst []byte, p unsafe.Pointer, _ int) []byte {
			var ordered Bits
			switch f, bits := *(*F)(p), *(*Bits)(p); {
			case f >= 0:
				ordered = bits | sign
			case f < 0:
				ordered = ^bits
			}
			return appendBigEndian(dst, uint64(ordered), width)
		},
		decode: func(src []byte, p unsafe.Pointer, _ *Pool, _ int) (int, error) {
			if len(src) < width {
				return 0, errDamaged
			}
			switch ordered := Bits(bigEndian(src, width)); {
			case ordered == 0:
				*(*F)(p) = F(math.NaN())
			case ordered&sign != 0:
				*(*Bits)(p) = ordered &^ sign
			default:
				*(*Bits)(p) = ^ordered
			}
			return width, nil
		},
	}
}

func appendBigEndian(dst []byte, v uint64, width int) []byte {
	switch width {
	case 8:
		return binary.BigEndian.AppendUint64(dst, v)
	case 4:
		return binary.BigEndian.AppendUint32(dst, uint32(v))
	case 2:
		return binary.BigEndian.AppendUint16(dst, uint16(v))
	}
	return append(dst, byte(v))
}

func bigEndian(src []byte, width int) uint64 {
	switch width {
	case 8:
		return binary.BigEndian.Uint64(src)
	case 4:
		return uint64(binary.BigEndian.Uint32(src))
	case 2:
		return uint64(binary.BigEndian.Uint16(src))
	}
	return uint64(src[0])
}

// stringKey serves strings and byte slices alike.
func stringKey(asString, last bool) coder {
	return coder{
		encode: func(dst []byte, p unsafe.Pointer, _ int) []byte {
			if last {
				return append(dst, bytesAt(p)...)
			}
			return AppendDelimited(dst, bytesAt(p))
		},
		decode: func(src []byte, p unsafe.Pointer, pool *Pool, _ int) (int, error) {
			n := len(src)
			var b []byte
			if last {
				b = pool.Bytes(src)
			} else if n = CutDelimited(src); n == 0 || !hasValidEscapes(src[:n]) {
				return 0, errDamaged
			} else if n > 1 {
				b = pool.Bytes(src[:n])
				b = Undelimit(b[:0], b)
			}
			if asString {
				*(*string)(p) = memory.AsString(b)
			} else {
				*(*[]byte)(p) = b[:len(b):len(b)]
			}
			return n, nil
		},
	}
}

// unixEpoch is 1970 in seconds since the year 1. Package time counts from there, so only that count is in order over
// the whole range of a Time: Unix seconds wrap around at one end.
const unixEpoch = 62135596800

// timeKey writes eight bytes of seconds and four of nanoseconds.
var timeKey = coder{
	encode: func(dst []byte, p unsafe.Pointer, _ int) []byte {
		t := (*time.Time)(p)
		dst = binary.BigEndian.AppendUint64(dst, uint64(t.Unix()+unixEpoch)^sign64)
		return binary.BigEndian.AppendUint32(dst, uint32(t.Nanosecond()))
	},
	decode: func(src []byte, p unsafe.Pointer, _ *Pool, _ int) (int, error) {
		if len(src) < 12 {
			return 0, errDamaged
		}
		seconds, nanos := int64(binary.BigEndian.Uint64(src)^sign64), binary.BigEndian.Uint32(src[8:])
		if nanos >= 1e9 {
			return 0, errDamaged
		}
		*(*time.Time)(p) = time.Unix(seconds-unixEpoch, int64(nanos)).UTC()
		return 12, nil
	},
}
