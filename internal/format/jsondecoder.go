package format

import (
	"encoding/json"
	"errors"
	"io"
	"reflect"
	"strings"
	"unicode/utf8"

	quickjson "github.com/goccy/go-json"

	"github.com/thresh/thresh/internal/codec"
	"github.com/thresh/thresh/internal/memory"
)

// jsonDecoder decodes one line at a time, with the results and errors of encoding/json. It gets most of them from a
// library that is several times as fast, and asks encoding/json again whenever that one objects.
type jsonDecoder[T any] struct {
	record T
	pool   codec.Pool

	// The quick library rounds some float32s otherwise, so it is not used for a type that has one.
	hasFloat32, hasInterface bool
	quick, standard          jsonStream
}

func newJSONDecoder[T any]() *jsonDecoder[T] {
	t := reflect.TypeFor[T]()
	return &jsonDecoder[T]{
		hasFloat32:   reaches(t, reflect.Float32, map[reflect.Type]bool{}),
		hasInterface: reaches(t, reflect.Interface, map[reflect.Type]bool{}),
		quick:        jsonStream{open: func(r io.Reader) streamDecoder { return quickjson.NewDecoder(r) }},
		standard:     jsonStream{open: func(r io.Reader) streamDecoder { return json.NewDecoder(r) }},
	}
}

// reaches reports whether a t can hold something of the given kind.
func reaches(t reflect.Type, kind reflect.Kind, seen map[reflect.Type]bool) (found bool) {
	if seen[t] {
		return false
	}
	switch seen[t] = true; t.Kind() {
	case kind:
		return true
	case reflect.Pointer, reflect.Slice, reflect.Array, reflect.Map:
		return reaches(t.Elem(), kind, seen)
	case reflect.Struct:
		for f := range t.Fields() {
			found = found || reaches(f.Type, kind, seen)
		}
	}
	return found
}

func (d *jsonDecoder[T]) decode(line string) error {
	if !utf8.ValidString(line) {
		return ErrNotUTF8
	}
	if raw, ok := any(&d.record).(*json.RawMessage); ok {
		if *raw = d.pool.Bytes(memory.AsBytes(line)); json.Valid(*raw) {
			return nil
		}
		return JSONSyntaxError(line)
	}
	var zero T
	switch d.record = zero; {
	case d.hasFloat32, len(line) > memory.LongRecord: // the library would keep its copy of a long line
	case d.hasInterface && d.quick.decode(line, &d.record) == nil:
		return nil
	case !d.hasInterface && quickjson.Unmarshal(memory.AsBytes(line), &d.record) == nil:
		return nil
	}
	d.record = zero
	err := d.standard.decode(line, &d.record)
	if errors.Is(err, errNotOneValue) {
		return JSONSyntaxError(line)
	}
	return err
}

// jsonStream decodes lines with a streaming decoder, since only that can keep the numbers in an interface exact. One is
// costly to make, so it is fed line after line until it meets a fault.
type jsonStream struct {
	open    func(io.Reader) streamDecoder
	decoder streamDecoder
	line    strings.Reader
	fed     int64
}

type streamDecoder interface {
	UseNumber()
	Decode(into any) error
	InputOffset() int64
}

var errNotOneValue = errors.New("the line is not one whole value")

func (s *jsonStream) decode(line string, into any) error {
	if s.decoder == nil {
		s.decoder, s.fed = s.open(&s.line), 0
		s.decoder.UseNumber()
	}
	s.line.Reset(line)
	s.fed += int64(len(line))
	err := s.decoder.Decode(into)
	whole := s.decoder.InputOffset() == s.fed
	if err != nil || !whole || line[len(line)-1] != '}' { // the end of another value may be known only by the end of the input
		s.decoder = nil
	}
	if !whole || errors.Is(err, io.ErrUnexpectedEOF) {
		return errNotOneValue
	}
	return err
}
