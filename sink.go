package thresh

import (
	"reflect"

	"github.com/thresh/thresh/internal/codec"
	"github.com/thresh/thresh/internal/plan"
	"github.com/thresh/thresh/internal/task"
)

// WriteText writes each record as a line. Strings and bytes are written as they are, and numbers, times and types with
// a MarshalText or String method as their text. The fields of a struct, such as a [Pair], and the elements of a slice
// are separated by tabs. Nothing is escaped: for text that may hold tabs or line ends, use [WriteCSV] or [WriteJSON].
//
// As for every sink, dir is a folder or an s3:// URL that gets a part from each task, or "" for stdout. A folder
// appears only once the whole job has succeeded.
func WriteText[T any](in Data[T], dir string) {
	in.check("WriteText", takes{subfolder: true})
	if in.subfolder == nil && reflect.TypeFor[T]() == reflect.TypeFor[string]() {
		writeParts(in, dir, "", func(_ *Task, parts *task.Parts) func(T) {
			return func(line T) { parts.WriteLine(rawBytes(&line)) }
		})
		return
	}
	appendText, err := codec.ForText[T]()
	if err != nil {
		in.job.misuse("%w", err)
	}
	writeRecords(in, dir, "", func(*Task) func([]byte, *T) ([]byte, error) {
		return func(dst []byte, record *T) ([]byte, error) { return append(appendText(dst, record), '\n'), nil }
	})
}

// Write writes each record in a format of the user's own. encode appends one record to dst, with any line end, and
// returns the result. Tasks call it concurrently.
func Write[T any](in Data[T], dir string, encode func(dst []byte, record T) ([]byte, error)) {
	in.check("Write", takes{subfolder: true})
	writeRecords(in, dir, "", func(*Task) func([]byte, *T) ([]byte, error) {
		return func(dst []byte, record *T) ([]byte, error) {
			// encode sees only the free space, so one that returns a slice of its own loses no earlier record.
			encoded, err := encode(dst[len(dst):], *record)
			return append(dst, encoded...), err
		}
	})
}

// Subfolders has the sink that comes next put each record in the subfolder that name returns, such as "en" or
// "2024/05". A name may not be empty, start with ".", "_" or "part-", be over 255 bytes long, or hold a backslash,
// a control character or what is not UTF-8. One that does fails the job. One task may write to 10,000 subfolders.
func Subfolders[T any](in Data[T], name func(record T) string) Data[T] {
	in.check("Subfolders", takes{})
	in.subfolder = name
	return in
}

// writeRecords adds a sink. newEncoder sets up, for one attempt, the function that appends a record.
func writeRecords[T any](in Data[T], dir, header string, newEncoder func(*Task) func(dst []byte, record *T) ([]byte, error)) {
	writeParts(in, dir, header, func(t *Task, parts *task.Parts) func(T) {
		encode := newEncoder(t)
		var scratch T
		return func(record T) {
			scratch = record
			encoded, err := encode(parts.Buffer, &scratch)
			if err != nil {
				t.attempt.FailRecord(err)
			} else if parts.Buffer = encoded; in.subfolder == nil {
				parts.EndRecord()
			} else {
				parts.EndRecordIn(in.subfolder(record))
			}
		}
	})
}

func writeParts[T any](in Data[T], dir, header string, connect func(*Task, *task.Parts) func(T)) {
	if in.subfolder != nil && dir == "" {
		in.job.builder().Fail(plan.Usagef("this job writes subfolders, so it needs -o"))
	}
	sink := in.job.builder().NewSink(dir, header)
	for _, f := range in.flows {
		outlet := f.stage.WriteSink(sink)
		outlet.Lazy = in.subfolder != nil
		f.tap(func(t *Task) receiver[T] {
			parts := t.attempt.Outlet(outlet)
			if parts == nil {
				return receiver[T]{}
			}
			return receiver[T]{push: connect(t, parts)}
		})
	}
}
