package codec

import (
	"cmp"
	"encoding"
	"reflect"
	"strings"
	"unsafe"
)

// Column turns one field of a T into the cell of a table, and back.
type Column[T any] struct {
	Name string // from the field's csv tag, or else its own
	// Append panics with an *Error if the field's MarshalText fails.
	Append func(dst []byte, v *T) []byte
	// Parse sets the field. Its error is to follow the cell in a sentence. It is nil if the field cannot be read.
	Parse func(cell string, v *T) error
}

// ForColumns returns the columns of a struct: its fields, but for those tagged `csv:"-"`, with the fields of a struct
// in place of that struct. Numbers are written without thousands separators.
func ForColumns[T any](n Notation) ([]Column[T], error) {
	t := reflect.TypeFor[T]()
	at := place{root: t}
	if !hasColumns(t) {
		return nil, at.refuse("a row of a table is a struct or a []string")
	}
	columns, err := appendColumnsOf[T](nil, t, 0, at, n)
	if err == nil && len(columns) == 0 {
		err = at.refuse("it has no fields")
	}
	return columns, err
}

func hasColumns(t reflect.Type) bool {
	return t.Kind() == reflect.Struct && !isTime(t) && !hasOwn[encoding.TextMarshaler](t) && !hasOwn[encoding.TextUnmarshaler](t)
}

func appendColumnsOf[T any](columns []Column[T], t reflect.Type, base uintptr, at place, n Notation) ([]Column[T], error) {
	for f := range t.Fields() {
		tag, offset, at := f.Tag.Get("csv"), base+f.Offset, at.field(f.Name)
		tag, _, _ = strings.Cut(tag, ",") // other libraries put their options there
		var err error
		switch {
		case tag == "-" || f.Type.Size() == 0:
		case isPrivate(f):
			err = at.refuse(`it is unexported; export it, or tag it csv:"-"`)
		case hasColumns(f.Type):
			columns, err = appendColumnsOf(columns, f.Type, offset, at, n)
		default:
			write, parse := cellWriter(f.Type, at, n.Point), cellParser(f.Type, n)
			if write == nil {
				return nil, at.refuse(f.Type.String() + " does not fit in a cell; give it MarshalText and UnmarshalText methods")
			}
			column := Column[T]{Name: cmp.Or(tag, f.Name)}
			column.Append = func(dst []byte, v *T) []byte { return write(dst, unsafe.Add(unsafe.Pointer(v), offset)) }
			if parse != nil {
				column.Parse = func(cell string, v *T) error { return parse(cell, unsafe.Add(unsafe.Pointer(v), offset)) }
			}
			columns = append(columns, column)
		}
		if err != nil {
			return nil, err
		}
	}
	return columns, nil
}

// cellWriter passes over String methods, whose text could not be read back.
func cellWriter(t reflect.Type, at place, point byte) textWriter {
	switch scalar := scalarTexts[t.Kind()]; {
	case isTime(t):
		return timeText
	case hasOwn[encoding.TextMarshaler](t):
		return methodText(t, at)
	case isString(t) || isBytes(t):
		return func(dst []byte, p unsafe.Pointer) []byte { return append(dst, bytesAt(p)...) }
	case scalar != nil && point != '.':
		return func(dst []byte, p unsafe.Pointer) []byte {
			start := len(dst)
			dst = scalar(dst, p)
			for i := start; i < len(dst); i++ {
				if dst[i] == '.' {
					dst[i] = point
				}
			}
			return dst
		}
	case t.Kind() == reflect.Pointer && t.Elem().Kind() != reflect.Pointer:
		if elem := cellWriter(t.Elem(), at, point); elem != nil {
			return pointerText(elem, 1)
		}
		return nil
	default:
		return scalar
	}
}
