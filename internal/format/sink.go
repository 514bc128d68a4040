package format

import (
	"io"

	"github.com/thresh/thresh/internal/codec"
	"github.com/thresh/thresh/internal/memory"
	"github.com/thresh/thresh/internal/storage"
)

// Sink is a file format, for writing. One value serves all of a job's tasks at once.
type Sink[T any] interface {
	// Header starts each part, and is printed once if the parts go to stdout.
	Header() string
	// NewEncoder starts a part.
	NewEncoder(out *Output) (Encoder[T], error)
}

// Encoder writes the records of one part.
type Encoder[T any] interface {
	// Encode adds a record to the part's Output.
	Encode(record T) error
	// Close follows the last record, unless the task has failed. It may write a footer.
	Close() error
}

// Output is the bytes of one part. An Encoder appends to Buffer, or calls Write; the task empties Buffer between records.
type Output struct {
	Buffer []byte
	// Direct, if it is set, takes data that is too long to be worth copying, and first empties Buffer.
	Direct io.Writer
}

// longData is the size from which data is not buffered.
const longData = storage.WriteSize

func (o *Output) Write(data []byte) (int, error) {
	if o.Direct != nil && len(o.Buffer)+len(data) >= 2*longData {
		return o.Direct.Write(data)
	}
	o.Buffer = append(o.Buffer, data...)
	return len(data), nil
}

// noFooter is the Close of a format that ends with its last record.
type noFooter struct{}

func (noFooter) Close() error { return nil }

// LineSink writes each string as a line.
type LineSink struct{}

// Header implements Sink.
func (LineSink) Header() string { return "" }

// NewEncoder implements Sink.
func (LineSink) NewEncoder(out *Output) (Encoder[string], error) { return &lineEncoder{out: out}, nil }

type lineEncoder struct {
	noFooter
	out *Output
}

func (e *lineEncoder) Encode(line string) (err error) {
	out := e.out
	if len(line) < longData {
		out.Buffer = append(out.Buffer, line...)
	} else {
		_, err = out.Write(memory.AsBytes(line))
	}
	out.Buffer = append(out.Buffer, '\n')
	return err
}

// NewTextSink returns the sink that writes each T as a line of text.
func NewTextSink[T any]() (Sink[T], error) {
	if lines, isString := Sink[string](LineSink{}).(Sink[T]); isString {
		return lines, nil
	}
	appendText, err := codec.ForText[T]()
	return textSink[T](appendText), err
}

// textSink writes a line for each record, of the text that it appends.
type textSink[T any] func(dst []byte, record *T) []byte

// Header implements Sink.
func (textSink[T]) Header() string { return "" }

// NewEncoder implements Sink.
func (s textSink[T]) NewEncoder(out *Output) (Encoder[T], error) {
	return &textEncoder[T]{out: out, appendText: s}, nil
}

type textEncoder[T any] struct {
	noFooter
	out        *Output
	appendText textSink[T]
	record     T // a pointer to the argument would escape
}

func (e *textEncoder[T]) Encode(record T) error {
	e.record = record
	e.out.Buffer = append(e.appendText(e.out.Buffer, &e.record), '\n')
	return nil
}

// AppendSink writes what it appends for each record, and nothing else.
type AppendSink[T any] func(dst []byte, record T) ([]byte, error)

// Header implements Sink.
func (AppendSink[T]) Header() string { return "" }

// NewEncoder implements Sink.
func (s AppendSink[T]) NewEncoder(out *Output) (Encoder[T], error) {
	return &appendEncoder[T]{out: out, encode: s}, nil
}

type appendEncoder[T any] struct {
	noFooter
	out    *Output
	encode AppendSink[T]
}

func (e *appendEncoder[T]) Encode(record T) error {
	// encode sees only the free space, so one that returns a slice of its own loses no earlier record.
	encoded, err := e.encode(e.out.Buffer[len(e.out.Buffer):], record)
	if err == nil {
		_, err = e.out.Write(encoded)
	}
	return err
}
