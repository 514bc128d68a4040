package format

import (
	"bytes"
	"encoding/json"
	"fmt"
	"reflect"
	"unicode/utf8"
)

// JSONSink writes each record as a line of JSON.
type JSONSink[T any] struct{}

// Header implements Sink.
func (JSONSink[T]) Header() string { return "" }

// NewEncoder implements Sink.
func (JSONSink[T]) NewEncoder(out *Output) (Encoder[T], error) {
	e := &jsonEncoder[T]{out: out}
	e.encoder = json.NewEncoder(e)
	e.encoder.SetEscapeHTML(false)
	return e, nil
}

type jsonEncoder[T any] struct {
	noFooter
	out     *Output
	encoder *json.Encoder
	record  T // a pointer to the argument would escape
}

func (e *jsonEncoder[T]) Encode(record T) error {
	e.record = record
	return e.encoder.Encode(&e.record)
}

// Write is given each line whole by the json.Encoder.
func (e *jsonEncoder[T]) Write(line []byte) (int, error) {
	// encoding/json writes this escape for a stray byte. A RawMessage may also hold it by right.
	if bytes.Contains(line, []byte(`\ufffd`)) && holdsStrayBytes(reflect.ValueOf(&e.record)) {
		return 0, fmt.Errorf("a string in %.200s is not UTF-8; name the input's --encoding", bytes.TrimSpace(line))
	}
	return e.out.Write(line)
}

// holdsStrayBytes reports whether v, which encoding/json has encoded, has a string that is not UTF-8.
func holdsStrayBytes(v reflect.Value) bool {
	found := false
	switch v.Kind() {
	case reflect.String:
		return !utf8.ValidString(v.String())
	case reflect.Pointer, reflect.Interface:
		return holdsStrayBytes(v.Elem())
	case reflect.Struct:
		for field, value := range v.Fields() {
			found = found || (field.IsExported() || field.Anonymous) && field.Tag.Get("json") != "-" && holdsStrayBytes(value)
		}
	case reflect.Slice, reflect.Array, reflect.Map:
		for key, value := range v.Seq2() {
			found = found || holdsStrayBytes(key) || holdsStrayBytes(value)
		}
	}
	return found
}
