package thresh

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"reflect"
	"strings"
	"unicode/utf8"

	"github.com/thresh/thresh/internal/format"
	"github.com/thresh/thresh/internal/plan"
)

// ReadJSON is the values of JSON Lines files, each line decoded into a T as by [json.Unmarshal], except that a number
// in an interface is a [json.Number], and so exact. A [json.RawMessage] is the line as it is, which keeps every field.
//
// Blank lines are left out, as is a byte-order mark at the start of any line. A line that is not one JSON value in
// UTF-8, or does not fit a T, is a bad record. A file that is not text, such as an archive, fails the job.
func ReadJSON[T any](job *Job, inputs ...string) Data[T] {
	return readRanges(job, inputs, plan.CutAnywhere, func(t *Task, r plan.Range, push func(T)) error {
		decoder := &jsonDecoder[T]{task: t}
		return t.attempt.ReadJSONLines(r, func(line string) {
			if err := decoder.decode(line); err != nil {
				t.attempt.Reject(explainJSON(line, err), nil)
			} else {
				push(decoder.record)
			}
		})
	})
}

// jsonDecoder decodes one line at a time. Only a json.Decoder can keep numbers exact, and one is costly to make, so it
// is fed line after line until it meets a fault.
type jsonDecoder[T any] struct {
	task    *Task
	record  T
	line    strings.Reader
	decoder *json.Decoder
	fed     int64
}

func (d *jsonDecoder[T]) decode(line string) error {
	if !utf8.ValidString(line) {
		return format.ErrNotUTF8
	}
	if raw, ok := any(&d.record).(*json.RawMessage); ok {
		if *raw = d.task.pool.Bytes(rawBytes(&line)); json.Valid(*raw) {
			return nil
		}
		return format.JSONSyntaxError(line)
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
		return format.JSONSyntaxError(line)
	}
	return err
}

func explainJSON(line string, err error) error {
	if mismatch, ok := errors.AsType[*json.UnmarshalTypeError](err); ok && mismatch.Field != "" {
		return fmt.Errorf("field %q: a JSON %s does not fit %v, in %.200q", mismatch.Field, mismatch.Value, mismatch.Type, line)
	}
	return err
}

// WriteJSON writes each record as a line of JSON, as by [json.Marshal], but with <, > and & as they are. JSON cannot hold
// a string that is not UTF-8, so one fails the job.
func WriteJSON[T any](in Data[T], dir string) {
	in.check("WriteJSON", takes{subfolder: true})
	writeRecords(in, dir, "", func(*Task) func([]byte, *T) ([]byte, error) {
		var line bytes.Buffer
		encoder := json.NewEncoder(&line)
		encoder.SetEscapeHTML(false)
		return func(dst []byte, record *T) ([]byte, error) {
			line.Reset()
			if err := encoder.Encode(record); err != nil {
				return dst, err
			}
			// encoding/json writes this escape for a stray byte. A RawMessage may also hold it by right.
			if bytes.Contains(line.Bytes(), []byte(`\ufffd`)) && holdsStrayBytes(reflect.ValueOf(record)) {
				return dst, fmt.Errorf("a string in %.200s is not UTF-8; name the input's --encoding", bytes.TrimSpace(line.Bytes()))
			}
			return append(dst, line.Bytes()...), nil
		}
	})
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
