package codec

import (
	"encoding"
	"fmt"
	"math"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"time"
	"unsafe"
)

// ForText returns a function that appends one record as the text of a line, without the newline.
//
// A type's own MarshalText or String method comes first. Otherwise strings and bytes are written as they are, numbers
// in the shortest form that reads back, times as RFC 3339, and structs, arrays and slices as their parts with tabs
// between. An empty struct takes no column, and a nil pointer leaves its own empty.
// The function panics with an *Error if MarshalText fails.
func ForText[T any]() (func(dst []byte, v *T) []byte, error) {
	t := reflect.TypeFor[T]()
	write, err := compileText(t, place{root: t}, nil)
	if err != nil {
		return nil, err
	}
	return func(dst []byte, v *T) []byte { return write(dst, unsafe.Pointer(v)) }, nil
}

type textWriter func(dst []byte, p unsafe.Pointer) []byte

// compileText builds t's writer. outer holds the slice and pointer types that t lies within.
func compileText(t reflect.Type, at place, outer []reflect.Type) (textWriter, error) {
	if write := methodText(t, at); write != nil {
		return write, nil
	}
	switch {
	case t.Size() == 0:
		return structText(nil), nil
	case isString(t) || isBytes(t):
		return func(dst []byte, p unsafe.Pointer) []byte { return append(dst, bytesAt(p)...) }, nil
	case isTime(t):
		return timeText, nil
	case scalarTexts[t.Kind()] != nil:
		return scalarTexts[t.Kind()], nil
	case t.Kind() == reflect.Struct:
		fields, err := dataFields(t, at)
		columns := make([]fieldText, len(fields))
		for i := 0; i < len(fields) && err == nil; i++ {
			f := fields[i]
			columns[i].offset = f.Offset
			columns[i].write, err = compileText(f.Type, at.field(f.Name), outer)
		}
		return structText(columns), err
	case t.Kind() == reflect.Array:
		elem, err := compileText(t.Elem(), at.element(), outer)
		count, size := t.Len(), int(t.Elem().Size())
		return func(dst []byte, p unsafe.Pointer) []byte { return appendColumns(dst, p, count, size, elem) }, err
	case t.Kind() == reflect.Slice && !slices.Contains(outer, t):
		elem, err := compileText(t.Elem(), at.element(), append(outer, t))
		size := int(t.Elem().Size())
		return func(dst []byte, p unsafe.Pointer) []byte {
			data, count := sliceAt(p)
			return appendColumns(dst, data, count, size, elem)
		}, err
	case t.Kind() == reflect.Pointer:
		if write := methodText(t.Elem(), at); write != nil {
			return pointerText(write, 1), nil
		} else if !slices.Contains(outer, t) {
			write, err := compileText(t.Elem(), at, append(outer, t))
			if err != nil {
				return nil, err
			}
			return pointerText(write, textColumns(t.Elem(), at)), nil
		}
	}
	return nil, at.refuse(t.String() + " has no form as a line of text; use WriteJSON, or give it a String method")
}

// methodText returns nil if t has no method to write itself.
func methodText(t reflect.Type, at place) textWriter {
	switch {
	case t == reflect.TypeFor[time.Time](): // its MarshalText allocates, and fails after the year 9999
		return timeText
	case hasOwn[encoding.TextMarshaler](t):
		return func(dst []byte, p unsafe.Pointer) []byte {
			text, err := methodsAt[encoding.TextMarshaler](t, p).MarshalText()
			if err != nil {
				panic(at.wrap(err))
			}
			return append(dst, text...)
		}
	case hasOwn[fmt.Stringer](t):
		return func(dst []byte, p unsafe.Pointer) []byte {
			return append(dst, methodsAt[fmt.Stringer](t, p).String()...)
		}
	}
	return nil
}

func timeText(dst []byte, p unsafe.Pointer) []byte {
	return (*time.Time)(p).AppendFormat(dst, time.RFC3339Nano)
}

// textColumns is how many a value of type t fills, where a slice counts as one.
func textColumns(t reflect.Type, at place) (columns int) {
	switch {
	case methodText(t, at) != nil || isTime(t) || isBytes(t):
	case t.Kind() == reflect.Pointer:
		return textColumns(t.Elem(), at)
	case t.Kind() == reflect.Array:
		columns = t.Len() * textColumns(t.Elem(), at)
	case t.Kind() == reflect.Struct:
		fields, _ := dataFields(t, at)
		for _, f := range fields {
			columns += textColumns(f.Type, at)
		}
	}
	return max(columns, 1)
}

// pointerText leaves the columns of a nil pointer empty.
func pointerText(elem textWriter, columns int) textWriter {
	blank := strings.Repeat("\t", columns-1)
	return func(dst []byte, p unsafe.Pointer) []byte {
		if target := *(*unsafe.Pointer)(p); target != nil {
			return elem(dst, target)
		}
		return append(dst, blank...)
	}
}

type fieldText struct {
	offset uintptr
	write  textWriter
}

func structText(fields []fieldText) textWriter {
	return func(dst []byte, p unsafe.Pointer) []byte {
		for i, f := range fields {
			if i > 0 {
				dst = append(dst, '\t')
			}
			dst = f.write(dst, unsafe.Add(p, f.offset))
		}
		return dst
	}
}

func appendColumns(dst []byte, data unsafe.Pointer, count, size int, elem textWriter) []byte {
	for offset := 0; offset < count*size; offset += size {
		if offset > 0 {
			dst = append(dst, '\t')
		}
		dst = elem(dst, unsafe.Add(data, offset))
	}
	return dst
}

var scalarTexts = map[reflect.Kind]textWriter{
	reflect.Bool:    func(dst []byte, p unsafe.Pointer) []byte { return strconv.AppendBool(dst, *(*bool)(p)) },
	reflect.Int:     signedText[int],
	reflect.Int8:    signedText[int8],
	reflect.Int16:   signedText[int16],
	reflect.Int32:   signedText[int32],
	reflect.Int64:   signedText[int64],
	reflect.Uint:    unsignedText[uint],
	reflect.Uint8:   unsignedText[uint8],
	reflect.Uint16:  unsignedText[uint16],
	reflect.Uint32:  unsignedText[uint32],
	reflect.Uint64:  unsignedText[uint64],
	reflect.Uintptr: unsignedText[uintptr],
	reflect.Float32: floatText[float32],
	reflect.Float64: floatText[float64],
}

func signedText[I signed](dst []byte, p unsafe.Pointer) []byte {
	return strconv.AppendInt(dst, int64(*(*I)(p)), 10)
}

func unsignedText[U unsigned](dst []byte, p unsafe.Pointer) []byte {
	return strconv.AppendUint(dst, uint64(*(*U)(p)), 10)
}

// floatText uses an exponent at the same sizes as encoding/json.
func floatText[F float32 | float64](dst []byte, p unsafe.Pointer) []byte {
	f, format := *(*F)(p), byte('f')
	if size := F(math.Abs(float64(f))); size != 0 && (size < 1e-6 || size >= 1e21) {
		format = 'e'
	}
	return strconv.AppendFloat(dst, float64(f), format, -1, 8*int(unsafe.Sizeof(f)))
}
