package parquet

import (
	"cmp"
	"encoding"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"time"

	stored "github.com/thresh/thresh/internal/format/parquet"
)

// A field is one of a struct's that has a column.
type field struct {
	name   string
	index  []int
	goType reflect.Type
	given  stored.Type // by its tag, or nil
}

var (
	timeType        = reflect.TypeFor[time.Time]()
	marshalerType   = reflect.TypeFor[encoding.TextMarshaler]()
	unmarshalerType = reflect.TypeFor[encoding.TextUnmarshaler]()
)

// isText reports whether values of t have a text of their own, as times do.
func isText(t reflect.Type) bool {
	return reflect.PointerTo(t).Implements(marshalerType) || reflect.PointerTo(t).Implements(unmarshalerType)
}

func isStruct(t reflect.Type) bool { return t.Kind() == reflect.Struct && !isText(t) }

func isBytes(t reflect.Type) bool {
	return (t.Kind() == reflect.Slice || t.Kind() == reflect.Array) && t.Elem().Kind() == reflect.Uint8
}

// fieldsOf lists the fields of a struct that have columns.
func fieldsOf(t reflect.Type) (fields []field, _ error) {
	for f := range t.Fields() {
		tag := f.Tag.Get("parquet")
		name, typeName, _ := strings.Cut(tag, ",")
		own := []field{{name: cmp.Or(name, f.Name), goType: f.Type}}
		var err error
		switch {
		case f.Anonymous && tag == "" && isStruct(f.Type):
			own, err = fieldsOf(f.Type)
		case f.Anonymous && tag == "" && f.Type.Kind() == reflect.Pointer && isStruct(f.Type.Elem()):
			err = errors.New("embed the struct itself, or give the pointer a name")
		case tag == "-" || !f.IsExported():
			continue
		case typeName != "":
			if own[0].given, err = stored.ParseType(typeName); err == nil && !canBeGiven(own[0].given, f.Type) {
				err = fmt.Errorf("%s cannot be written as %s", f.Type, typeName)
			}
		}
		if err != nil {
			return nil, fmt.Errorf("field %s: %w", f.Name, err)
		}
		for _, next := range own {
			if slices.ContainsFunc(fields, func(other field) bool { return other.name == next.name }) {
				return nil, fmt.Errorf("%s has two fields for the column %q", t, next.name)
			}
			next.index = slices.Concat(f.Index, next.index)
			fields = append(fields, next)
		}
	}
	if len(fields) == 0 {
		return nil, fmt.Errorf("%s has no exported fields", t)
	}
	return fields, nil
}

// recordFields is fieldsOf for a record, whose type it checks through and through.
func recordFields[T any](textMethods reflect.Type) ([]field, error) {
	t := reflect.TypeFor[T]()
	if !isStruct(t) {
		return nil, fmt.Errorf("a row of Parquet is a struct, which %s is not", t)
	}
	if err := check(t, textMethods, nil); err != nil {
		return nil, err
	}
	return fieldsOf(t)
}

// check refuses a type that no column can stand for. A type with a text of its own must have the given methods.
func check(t, textMethods reflect.Type, outer []reflect.Type) error {
	if slices.Contains(outer, t) {
		return fmt.Errorf("%s holds itself, which no type of Parquet can", t)
	}
	switch outer = append(outer, t); {
	case isText(t) && !reflect.PointerTo(t).Implements(textMethods):
		return fmt.Errorf("%s has no %s method", t, textMethods.Method(0).Name)
	case isScalar(t):
		return nil
	case t.Kind() == reflect.Pointer, t.Kind() == reflect.Slice:
		return check(t.Elem(), textMethods, outer)
	case t.Kind() == reflect.Map && isScalar(t.Key()):
		return cmp.Or(check(t.Key(), textMethods, outer), check(t.Elem(), textMethods, outer))
	case t.Kind() != reflect.Struct:
		return fmt.Errorf("there is no type for %s in Parquet", t)
	}
	fields, err := fieldsOf(t)
	for _, f := range fields {
		if err := check(f.goType, textMethods, outer); err != nil {
			return fmt.Errorf("field %s: %w", f.name, err)
		}
	}
	return err
}

// isScalar reports whether a value of t is one of a leaf.
func isScalar(t reflect.Type) bool {
	v := reflect.Zero(t)
	return isText(t) || isBytes(t) || v.CanInt() || v.CanUint() || v.CanFloat() || t.Kind() == reflect.Bool || t.Kind() == reflect.String
}

// canBeGiven reports whether a tag may give a type to the leaves of t. The type bytes fits only a field of bytes, json fits
// none, and any other type fits any other scalar.
func canBeGiven(given stored.Type, t reflect.Type) bool {
	for depth := 0; depth < 100 && !isScalar(t) && slices.Contains([]reflect.Kind{reflect.Pointer, reflect.Slice, reflect.Map}, t.Kind()); depth++ {
		t = t.Elem()
	}
	kind := given.Field().Kind
	return isScalar(t) && kind != stored.JSON && (kind == stored.Bytes) == (isBytes(t) && !isText(t))
}
