package parquet

import (
	"cmp"
	"encoding"
	"encoding/base64"
	"fmt"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/thresh/thresh/internal/format/cell"
	stored "github.com/thresh/thresh/internal/format/parquet"
	"github.com/thresh/thresh/internal/memory"
)

// An encoder appends the JSON of a value, which must be addressable.
type encoder func(dst []byte, v reflect.Value) ([]byte, error)

// newEncoder returns the encoder for a type that has been checked, and the type of its column. given, unless it is nil, is
// the type of the leaves.
func newEncoder(t reflect.Type, given stored.Type) (encoder, stored.Type) {
	switch {
	case isScalar(t):
		encode, name := newScalarEncoder(t)
		if given == nil {
			given, _ = stored.ParseType(name) // it is one of those
		}
		if t != timeType {
			given = given.Required()
		} else if column := given.Field(); column.Kind == stored.Date || column.Kind == stored.Timestamp && !strings.Contains(column.String(), "tz") {
			encode = func(dst []byte, v reflect.Value) ([]byte, error) { return appendTime(dst, v, true), nil }
		}
		return encode, given
	case t.Kind() == reflect.Pointer:
		encode, column := newEncoder(t.Elem(), given)
		return func(dst []byte, v reflect.Value) ([]byte, error) {
			if v.IsNil() {
				return append(dst, "null"...), nil
			}
			return encode(dst, v.Elem())
		}, column.Nullable()
	case t.Kind() == reflect.Slice:
		return newListEncoder(t, given)
	case t.Kind() == reflect.Map:
		return newMapEncoder(t, given)
	}
	return newStructEncoder(t)
}

// closeWith ends an array or an object whose items each have a comma after them.
func closeWith(dst []byte, bracket byte) []byte {
	if dst[len(dst)-1] == ',' {
		dst = dst[:len(dst)-1]
	}
	return append(dst, bracket)
}

func newListEncoder(t reflect.Type, given stored.Type) (encoder, stored.Type) {
	encode, element := newEncoder(t.Elem(), given)
	return func(dst []byte, v reflect.Value) (_ []byte, err error) {
		dst = append(dst, '[')
		for i := 0; i < v.Len() && err == nil; i++ {
			dst, err = encode(dst, v.Index(i))
			dst = append(dst, ',')
		}
		return closeWith(dst, ']'), err
	}, stored.ListOf(element).Required()
}

// newMapEncoder writes entries in order of their keys' text, so that equal maps give the same bytes.
func newMapEncoder(t reflect.Type, given stored.Type) (encoder, stored.Type) {
	encodeKey, keys := newEncoder(t.Key(), nil)
	encode, values := newEncoder(t.Elem(), given)
	return func(dst []byte, v reflect.Value) ([]byte, error) {
		var members []cell.Member
		key, value := reflect.New(t.Key()).Elem(), reflect.New(t.Elem()).Elem()
		for entries := v.MapRange(); entries.Next(); {
			key.SetIterKey(entries)
			value.SetIterValue(entries)
			name, keyErr := encodeKey(nil, key)
			text, err := encode(nil, value)
			if err = cmp.Or(keyErr, err); err != nil {
				return dst, err
			}
			members = append(members, cell.Member{Name: cell.OfText(cell.Text(cell.Of(string(name)))), Value: string(text)})
		}
		slices.SortFunc(members, func(a, b cell.Member) int { return cmp.Or(cmp.Compare(a.Name, b.Name), cmp.Compare(a.Value, b.Value)) })
		dst = append(dst, '{')
		for _, m := range members {
			dst = m.AppendTo(dst)
		}
		return closeWith(dst, '}'), nil
	}, stored.MapOf(keys, values).Required()
}

func newStructEncoder(t reflect.Type) (encoder, stored.Type) {
	fields, _ := fieldsOf(t) // it has been checked
	encoders, columns := newEncoders(fields)
	return func(dst []byte, v reflect.Value) (_ []byte, err error) {
		dst = append(dst, '{')
		for i := 0; i < len(fields) && err == nil; i++ {
			dst, err = encoders[i](append(cell.AppendOfText(dst, fields[i].name), `":`...), v.FieldByIndex(fields[i].index))
			dst = append(dst, ',')
		}
		return closeWith(dst, '}'), err
	}, stored.StructOf(columns...).Required()
}

func newEncoders(fields []field) (encoders []encoder, columns []stored.Type) {
	for _, f := range fields {
		encode, column := newEncoder(f.goType, f.given)
		encoders, columns = append(encoders, encode), append(columns, column.Named(f.name))
	}
	return encoders, columns
}

func appendString(dst []byte, text string) []byte { return append(cell.AppendOfText(dst, text), '"') }

// newScalarEncoder also returns the name of the type that t is written as.
func newScalarEncoder(t reflect.Type) (_ encoder, typeName string) {
	always := func(encode func(dst []byte, v reflect.Value) []byte) encoder {
		return func(dst []byte, v reflect.Value) ([]byte, error) { return encode(dst, v), nil }
	}
	switch zero := reflect.Zero(t); {
	case t == timeType:
		return always(func(dst []byte, v reflect.Value) []byte { return appendTime(dst, v, false) }), "timestamptz_ns"
	case isText(t):
		return func(dst []byte, v reflect.Value) ([]byte, error) {
			marshaler, _ := reflect.TypeAssert[encoding.TextMarshaler](v.Addr())
			text, err := marshaler.MarshalText()
			return appendString(dst, memory.AsString(text)), err
		}, "string"
	case isBytes(t):
		return always(func(dst []byte, v reflect.Value) []byte {
			return append(base64.StdEncoding.AppendEncode(append(dst, '"'), v.Bytes()), '"')
		}), "bytes"
	case zero.CanInt():
		return always(func(dst []byte, v reflect.Value) []byte { return strconv.AppendInt(dst, v.Int(), 10) }), fmt.Sprint("int", t.Bits())
	case zero.CanUint():
		return always(func(dst []byte, v reflect.Value) []byte { return strconv.AppendUint(dst, v.Uint(), 10) }), fmt.Sprint("uint", t.Bits())
	case zero.CanFloat():
		return always(appendFloat), fmt.Sprint("float", t.Bits())
	case t.Kind() == reflect.Bool:
		return always(func(dst []byte, v reflect.Value) []byte { return strconv.AppendBool(dst, v.Bool()) }), "bool"
	}
	return func(dst []byte, v reflect.Value) ([]byte, error) {
		if !utf8.ValidString(v.String()) {
			return dst, fmt.Errorf("%.60q is not UTF-8; make the field a []byte", v.String())
		}
		return appendString(dst, v.String()), nil
	}, "string"
}

func appendFloat(dst []byte, v reflect.Value) []byte {
	start := len(dst)
	if dst = stored.AppendFloat(dst, v.Float(), v.Type().Bits()); dst[start] == '"' {
		return append(dst, '"')
	}
	return dst
}

// appendTime appends an instant or, for a type without a zone, what a clock in its own zone shows.
func appendTime(dst []byte, v reflect.Value, onTheClock bool) []byte {
	when, _ := reflect.TypeAssert[time.Time](v)
	if when.IsZero() {
		return append(dst, "null"...)
	}
	if _, offset := when.Zone(); onTheClock {
		when = when.Add(time.Duration(offset) * time.Second)
	}
	return append(when.UTC().AppendFormat(append(dst, '"'), time.RFC3339Nano), '"')
}
