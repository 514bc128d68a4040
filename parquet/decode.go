package parquet

import (
	"encoding"
	"encoding/base64"
	"encoding/hex"
	"errors"
	"fmt"
	"reflect"
	"strconv"
	"strings"

	"github.com/thresh/thresh/internal/codec/decimal"
	"github.com/thresh/thresh/internal/format"
	"github.com/thresh/thresh/internal/format/cell"
	stored "github.com/thresh/thresh/internal/format/parquet"
)

// A decoder sets a value, which is zero, from a cell. It keeps nothing of the cell's text.
type decoder func(v reflect.Value, value string) error

// newDecoder returns the decoder for a type that has been checked. from is the type of the cells, or nil if they may be any JSON.
func newDecoder(t reflect.Type, from *stored.Field) (decoder, error) {
	if from != nil && from.Kind == stored.JSON {
		from = nil
	}
	decode, err := newValueDecoder(t, from)
	takesNull := t == timeType || t.Kind() == reflect.Pointer || t.Kind() == reflect.String || t.Kind() == reflect.Slice || t.Kind() == reflect.Map
	return func(v reflect.Value, value string) error {
		if value != "" {
			return decode(v, value)
		} else if !takesNull {
			return fmt.Errorf("it is null, which %s cannot hold; use a pointer", t)
		}
		return nil
	}, err
}

// newValueDecoder is newDecoder for cells that are not null.
func newValueDecoder(t reflect.Type, from *stored.Field) (decoder, error) {
	switch {
	case isScalar(t):
		return newScalarDecoder(t, from), nil
	case t.Kind() == reflect.Pointer:
		decode, err := newDecoder(t.Elem(), from)
		return func(v reflect.Value, value string) error {
			v.Set(reflect.New(t.Elem()))
			return decode(v.Elem(), value)
		}, err
	case t.Kind() == reflect.Slice && (from == nil || from.IsList()):
		return newListDecoder(t, innerOf(from, 0))
	case t.Kind() == reflect.Map && (from == nil || from.IsMap()):
		return newMapDecoder(t, innerOf(from, 0), innerOf(from, 1))
	case t.Kind() == reflect.Struct && (from == nil || from.Fields() != nil):
		return newStructDecoder(t, from)
	}
	return nil, fmt.Errorf("%s cannot be read into %s", from, t)
}

func innerOf(from *stored.Field, i int) *stored.Field {
	if from == nil {
		return nil
	}
	return from.Inner()[i]
}

func unfit(value string, t reflect.Type) error {
	return fmt.Errorf("%.60q does not fit %s", cell.Text(value), t)
}

func newListDecoder(t reflect.Type, from *stored.Field) (decoder, error) {
	decode, err := newDecoder(t.Elem(), from)
	return func(v reflect.Value, value string) error {
		if value[0] != '[' {
			return unfit(value, t)
		}
		for element := range cell.Elements(value) {
			v.Grow(1)
			v.SetLen(v.Len() + 1)
			if err := decode(v.Index(v.Len()-1), cell.OfCompact(element)); err != nil {
				return err
			}
		}
		return nil
	}, err
}

func newMapDecoder(t reflect.Type, keys, values *stored.Field) (decoder, error) {
	decodeKey, keyErr := newDecoder(t.Key(), keys)
	decode, err := newDecoder(t.Elem(), values)
	return func(v reflect.Value, value string) error {
		if value[0] != '{' {
			return unfit(value, t)
		}
		for m := range cell.Members(value) {
			key, element := reflect.New(t.Key()).Elem(), reflect.New(t.Elem()).Elem()
			if err := errors.Join(decodeKey(key, m.Name), decode(element, cell.OfCompact(m.Value))); err != nil {
				return err
			}
			if v.IsNil() {
				v.Set(reflect.MakeMap(t))
			}
			v.SetMapIndex(key, element)
		}
		return nil
	}, errors.Join(keyErr, err)
}

func newStructDecoder(t reflect.Type, from *stored.Field) (decoder, error) {
	fields, _ := fieldsOf(t) // it has been checked
	paths, decoders := make([]string, len(fields)), make([]decoder, len(fields))
	for i, f := range fields {
		name, inner, err := findField(from, f.name)
		if err != nil {
			return nil, err
		}
		if decoders[i], err = newDecoder(f.goType, inner); err != nil {
			return nil, fmt.Errorf("field %q: %w", name, err)
		}
		paths[i] = cell.OfText(name)[1:]
	}
	return func(v reflect.Value, value string) error {
		if value[0] != '{' {
			return unfit(value, t)
		}
		for i, f := range fields {
			if err := decoders[i](v.FieldByIndex(f.index), cell.OfCompact(cell.FieldInAnyCase(value, paths[i]))); err != nil {
				return fmt.Errorf("field %q: %w", f.name, err)
			}
		}
		return nil
	}, nil
}

// findField returns the name that a struct has for one of its fields, and that field's type.
func findField(in *stored.Field, name string) (string, *stored.Field, error) {
	if in == nil {
		return name, nil, nil
	}
	var names []string
	for _, f := range in.Fields() {
		names = append(names, f.Name)
	}
	found, err := format.MatchColumns(names, []string{name})
	if err != nil {
		return "", nil, err
	}
	return names[found[0]], in.Fields()[found[0]], nil
}

func newScalarDecoder(t reflect.Type, from *stored.Field) decoder {
	set := newSetter(t)
	fromBytes, fromUUID := from != nil && from.Kind == stored.Bytes, from != nil && from.String() == "uuid" && isBytes(t) && !isText(t)
	return func(v reflect.Value, value string) error {
		text := cell.Text(value)
		if fromBytes {
			raw, _ := base64.StdEncoding.DecodeString(text) // the reader has encoded it
			text = string(raw)
		} else if fromUUID {
			raw, _ := hex.DecodeString(strings.ReplaceAll(text, "-", "")) // likewise
			text = string(raw)
		}
		if !set(v, text) {
			return unfit(value, t)
		}
		return nil
	}
}

// newSetter returns what sets a scalar from its text, and reports whether that fits.
func newSetter(t reflect.Type) func(v reflect.Value, text string) bool {
	switch zero := reflect.Zero(t); {
	case t == timeType:
		return func(v reflect.Value, text string) bool {
			when, err := stored.ParseTime(text)
			v.Set(reflect.ValueOf(when))
			return err == nil
		}
	case isText(t):
		return func(v reflect.Value, text string) bool {
			unmarshaler, _ := reflect.TypeAssert[encoding.TextUnmarshaler](v.Addr())
			return unmarshaler.UnmarshalText([]byte(text)) == nil
		}
	case isBytes(t):
		return setBytes
	case zero.CanInt():
		return setInt
	case zero.CanUint():
		return setUint
	case zero.CanFloat():
		return func(v reflect.Value, text string) bool {
			x, err := strconv.ParseFloat(text, t.Bits())
			v.SetFloat(x)
			return err == nil
		}
	case t.Kind() == reflect.Bool:
		return func(v reflect.Value, text string) bool {
			truth, err := strconv.ParseBool(text)
			v.SetBool(truth)
			return err == nil
		}
	}
	return func(v reflect.Value, text string) bool {
		v.SetString(strings.Clone(text))
		return true
	}
}

func setBytes(v reflect.Value, text string) bool {
	if v.Kind() == reflect.Slice {
		v.SetBytes([]byte(text))
		return true
	}
	copy(v.Bytes(), text)
	return len(text) == v.Len()
}

func setInt(v reflect.Value, text string) bool {
	number, err := decimal.Parse(text, '.')
	n, whole := number.Units(0)
	v.SetInt(n)
	return err == nil && whole && !v.OverflowInt(n)
}

func setUint(v reflect.Value, text string) bool {
	n, err := strconv.ParseUint(text, 10, 64)
	if number, notNumber := decimal.Parse(text, '.'); err != nil && notNumber == nil { // such as 3.00
		n, err = strconv.ParseUint(number.Trimmed().String(), 10, 64)
	}
	v.SetUint(n)
	return err == nil && !v.OverflowUint(n)
}
