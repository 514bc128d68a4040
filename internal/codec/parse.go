package codec

import (
	"encoding"
	"errors"
	"fmt"
	"reflect"
	"strconv"
	"strings"
	"time"
	"unsafe"
)

// A parser sets the value at p from a cell. Its error is to follow the cell in a sentence.
type parser func(cell string, p unsafe.Pointer) error

func cellParser(t reflect.Type, n Notation) parser {
	switch {
	case isTime(t):
		return trimmed(parseTime)
	case hasOwn[encoding.TextUnmarshaler](t):
		return func(cell string, p unsafe.Pointer) error {
			if err := methodsAt[encoding.TextUnmarshaler](t, p).UnmarshalText([]byte(cell)); err != nil {
				return fmt.Errorf("is not a %v: %w", t, err)
			}
			return nil
		}
	case hasOwn[encoding.TextMarshaler](t):
		return nil
	case isString(t):
		return func(cell string, p unsafe.Pointer) error { *(*string)(p) = cell; return nil }
	case isBytes(t):
		return func(cell string, p unsafe.Pointer) error { *(*[]byte)(p) = []byte(cell); return nil }
	case t.Kind() == reflect.Float32:
		return trimmed(ungrouped(floatParser[float32](n.Point), n))
	case t.Kind() == reflect.Float64:
		return plainFloatOr(trimmed(ungrouped(floatParser[float64](n.Point), n)), n.Point)
	case isInt64(t):
		return plainIntegerOr(trimmed(ungrouped(scalarParsers[t.Kind()], n)))
	case scalarParsers[t.Kind()] != nil:
		return trimmed(ungrouped(scalarParsers[t.Kind()], n))
	case t.Kind() == reflect.Pointer && t.Elem().Kind() != reflect.Pointer:
		if elem := cellParser(t.Elem(), n); elem != nil {
			return pointerParser(t.Elem(), elem)
		}
	}
	return nil
}

// pointerParser leaves the pointer nil if the cell is empty.
func pointerParser(t reflect.Type, elem parser) parser {
	return func(cell string, p unsafe.Pointer) error {
		if cell == "" || !isString(t) && strings.TrimSpace(cell) == "" {
			return nil
		}
		target := reflect.New(t).UnsafePointer()
		*(*unsafe.Pointer)(p) = target
		return elem(cell, target)
	}
}

// plainIntegerOr reads the usual cell quickly into an int64, and leaves any other to parse.
func plainIntegerOr(parse parser) parser {
	return func(cell string, p unsafe.Pointer) error {
		whole, _, scale := ScanPlain(cell, '.')
		if *(*int64)(p) = whole; scale != 0 {
			return parse(cell, p)
		}
		return nil
	}
}

// plainFloatOr is the same for a float64. Up to 15 digits are exact in one, and then a division rounds correctly.
func plainFloatOr(parse parser, point byte) parser {
	return func(cell string, p unsafe.Pointer) error {
		whole, frac, scale := ScanPlain(cell, point)
		if scale == NotPlain || len(cell) > 15 || cell[0] == '-' && whole|frac == 0 {
			return parse(cell, p)
		}
		*(*float64)(p) = float64(whole*PowersOfTen[scale]+frac) / float64(PowersOfTen[scale])
		return nil
	}
}

func trimmed(parse parser) parser {
	return func(cell string, p unsafe.Pointer) error {
		if cell = strings.TrimSpace(cell); cell == "" {
			return errors.New("is empty, which only a string or a pointer may be")
		}
		return parse(cell, p)
	}
}

func ungrouped(parse parser, n Notation) parser {
	if n.Thousands == 0 {
		return parse
	}
	return func(cell string, p unsafe.Pointer) error { return parse(n.Ungroup(cell), p) }
}

var scalarParsers = map[reflect.Kind]parser{
	reflect.Bool:   parseBool,
	reflect.Int:    parseSigned[int],
	reflect.Int8:   parseSigned[int8],
	reflect.Int16:  parseSigned[int16],
	reflect.Int32:  parseSigned[int32],
	reflect.Int64:  parseSigned[int64],
	reflect.Uint:   parseUnsigned[uint],
	reflect.Uint8:  parseUnsigned[uint8],
	reflect.Uint16: parseUnsigned[uint16],
	reflect.Uint32: parseUnsigned[uint32],
	reflect.Uint64: parseUnsigned[uint64],
}

func parseBool(cell string, p unsafe.Pointer) (err error) {
	if *(*bool)(p), err = strconv.ParseBool(cell); err != nil {
		return errors.New("is neither true nor false")
	}
	return nil
}

func parseSigned[I signed](cell string, p unsafe.Pointer) error {
	n, err := strconv.ParseInt(cell, 10, 8*int(unsafe.Sizeof(I(0))))
	*(*I)(p) = I(n)
	return numberError[I](err, "a whole number")
}

func parseUnsigned[U unsigned](cell string, p unsafe.Pointer) error {
	n, err := strconv.ParseUint(strings.TrimPrefix(cell, "+"), 10, 8*int(unsafe.Sizeof(U(0))))
	*(*U)(p) = U(n)
	return numberError[U](err, "a whole number from 0 up")
}

func floatParser[F float32 | float64](point byte) parser {
	return func(cell string, p unsafe.Pointer) error {
		// Go's own spellings, such as 1_0 and 0x1p4, are more likely mistakes in a table.
		if strings.ContainsAny(cell, "_xX") || point != '.' && strings.Contains(cell, ".") {
			return errors.New("is not a number")
		}
		if point != '.' {
			cell = strings.Replace(cell, string(point), ".", 1)
		}
		f, err := strconv.ParseFloat(cell, 8*int(unsafe.Sizeof(F(0))))
		*(*F)(p) = F(f)
		return numberError[F](err, "a number")
	}
}

func numberError[N any](err error, kind string) error {
	switch {
	case err == nil:
		return nil
	case errors.Is(err, strconv.ErrRange):
		return fmt.Errorf("is out of range for %v", reflect.TypeFor[N]())
	}
	return errors.New("is not " + kind)
}

func parseTime(cell string, p unsafe.Pointer) (err error) {
	*(*time.Time)(p), err = ParseTime(cell)
	return err
}
