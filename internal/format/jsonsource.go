package format

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"
	"unicode/utf8"

	"github.com/thresh/thresh/internal/codec"
	"github.com/thresh/thresh/internal/memory"
	"github.com/thresh/thresh/internal/plan"
)

// JSONSource reads JSON Lines, and decodes each line into a T.
type JSONSource[T any] struct{}

// Access implements Source.
func (JSONSource[T]) Access() Access { return Access{Cutting: plan.CutAnywhere} }

// Read implements Source.
func (JSONSource[T]) Read(in *Input, emit func(T)) error {
	var decoder jsonDecoder[T]
	return EachJSONLine(in, func(line string) {
		if err := decoder.decode(line); err != nil {
			in.Task.Reject(explainJSON(line, err))
		} else {
			emit(decoder.record)
		}
	})
}

// EachJSONLine hands each line of the range that is not blank to use, without the white space around it or a byte-order
// mark before it. It refuses a file that is not text.
func EachJSONLine(in *Input, use func(line string)) error {
	lines, err := in.OpenLines()
	if err != nil {
		return err
	}
	defer lines.Close() //nolint:errcheck // it is checked below, unless use panics
	if err := lines.RefusePacked(); err != nil {
		return err
	}
	for {
		line, ok := lines.Next()
		if !ok || !in.Next(lines.Offset(), line) {
			return endLines(in, lines)
		}
		if line = TrimJSONLine(line); line == "" {
			in.EmptyRows++
		} else if lines.IsFirst() && OpensArray(line) { // skipping bad records would leave only its last element
			in.Task.FailRecord(&BadRecordError{JSONSyntaxError(line)})
		} else {
			use(line)
		}
		in.Cursor.Text = ""
	}
}

// jsonDecoder decodes one line at a time. Only a json.Decoder can keep numbers exact, and one is costly to make, so it
// is fed line after line until it meets a fault.
type jsonDecoder[T any] struct {
	pool    codec.Pool
	record  T
	line    strings.Reader
	decoder *json.Decoder
	fed     int64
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
	if d.decoder == nil {
		d.decoder, d.fed = json.NewDecoder(&d.line), 0
		d.decoder.UseNumber()
	}
	var zero T
	d.record = zero
	d.line.Reset(line)
	d.fed += int64(len(line))
	err := d.decoder.Decode(&d.record)
	whole := d.decoder.InputOffset() == d.fed
	if !whole || line[len(line)-1] != '}' { // the end of another value may be known only by the end of the input
		d.decoder = nil
	}
	if !whole || errors.Is(err, io.ErrUnexpectedEOF) {
		return JSONSyntaxError(line)
	}
	return err
}

func explainJSON(line string, err error) error {
	if mismatch, ok := errors.AsType[*json.UnmarshalTypeError](err); ok && mismatch.Field != "" {
		return fmt.Errorf("field %q: a JSON %s does not fit %v, in %.200q", mismatch.Field, mismatch.Value, mismatch.Type, line)
	}
	return err
}
