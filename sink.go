package thresh

import (
	"io"

	"github.com/thresh/thresh/internal/flow"
	"github.com/thresh/thresh/internal/format"
	"github.com/thresh/thresh/internal/plan"
)

// WriteText writes each record as a line. Strings and bytes are written as they are, and numbers, times and types with
// a MarshalText or String method as their text. The fields of a struct, such as a [Pair], and the elements of a slice
// are separated by tabs, and a nil pointer leaves its columns empty. Nothing is escaped: for text that may hold tabs or
// line ends, use [WriteCSV] or [WriteJSON].
//
// As for every sink, dir is a folder or an s3:// URL that gets a part from each task, or "" for stdout. A folder
// appears only once the whole job has succeeded.
func WriteText[T any](in Data[T], dir string) {
	data := input("WriteText", in, flow.Accepts{Subfolders: true})
	sink, err := format.NewTextSink[T]()
	if err != nil {
		data.Builder.Misuse("%w", err)
	}
	flow.Write(data, sink, dir)
}

// Write writes each record in a format of the user's own. encode appends one record to dst, with any line end, and
// returns the result. Tasks call it concurrently.
func Write[T any](in Data[T], dir string, encode func(dst []byte, record T) ([]byte, error)) {
	flow.Write[T](input("Write", in, flow.Accepts{Subfolders: true}), format.AppendSink[T](encode), dir)
}

// Sink is a file format of the user's own whose files are more than a series of records: they have a header, blocks or
// a footer. For one that is only that, [Write] is simpler.
type Sink[T any] interface {
	// NewEncoder starts a part, which it may write to at once. Tasks call it concurrently. part is buffered, and any
	// goroutine may write to it until the Encoder's Close returns. After [Subfolders], a task has an Encoder open for
	// each subfolder that it has met.
	NewEncoder(t *Task, part io.Writer) (Encoder[T], error)
}

// Encoder writes the records of one part of a [Sink]. An error fails the task.
type Encoder[T any] interface {
	// Encode is given each record, and may keep it. What it keeps lies outside the memory budget.
	Encode(record T) error
	// Close follows the last record, and writes what is left. If the task fails, it is not called, and the part is
	// removed; to clean up then, use [context.AfterFunc] on [Task.Context].
	Close() error
}

// WriteSink writes the records with an [Encoder] for each part. Parts that are put end to end would not be one file
// of such a format, so dir may not be stdout.
func WriteSink[T any](in Data[T], sink Sink[T], dir string) {
	data := input("WriteSink", in, flow.Accepts{Subfolders: true})
	if dir == "" {
		data.Builder.Fail(plan.Usagef("this job writes files that cannot be put end to end, so it needs -o"))
	}
	flow.WriteWith(data, dir, func(t *flow.Task, part io.Writer) (format.Encoder[T], error) {
		return sink.NewEncoder(flow.Public(t, wrapTask), part)
	})
}

// Subfolders has the sink that comes next put each record in the subfolder that name returns, such as "en" or
// "2024/05". A name may not be empty, start with ".", "_" or "part-", be over 255 bytes long, or hold a backslash,
// a control character or what is not UTF-8. One that does fails the job. One task may write to 10,000 subfolders.
func Subfolders[T any](in Data[T], name func(record T) string) Data[T] {
	return wrapData(flow.Subfolders(input("Subfolders", in, flow.Accepts{}), name))
}
