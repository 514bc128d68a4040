package thresh

import (
	"io"

	"github.com/thresh/thresh/internal/flow"
	"github.com/thresh/thresh/internal/flow/opaque"
	"github.com/thresh/thresh/internal/format"
	"github.com/thresh/thresh/internal/plan"
)

// ReadLines is the lines of the inputs, without their line ends.
//
// As for every source, an input is a file, a folder, a glob, an s3:// URL or "-" for stdin. Files that end in .gz, .zst
// or .bz2 are decompressed. A byte-order mark or --encoding is honoured; otherwise bytes are left as they are. A file that
// seems to be an archive, or compressed in any other way, draws a warning, as does one whose lines end in CR alone.
func ReadLines(job *Job, inputs ...string) Data[string] {
	return wrapData(flow.Read[string](opaque.Unwrap(job), format.LineSource{}, inputs))
}

// File is a whole input file.
type File struct {
	Name     string // as the user gave it
	Contents string // decompressed, and decoded as by ReadLines
}

// ReadFiles is the input files, each as one record, and so no larger than --max-record.
func ReadFiles(job *Job, inputs ...string) Data[File] {
	return wrapData(flow.Read[File](opaque.Unwrap(job), format.FileSource[File]{}, inputs))
}

// Format is a file format of the user's own whose files are read from start to end. See also [Source].
type Format[T any] interface {
	// Decode reads one file, and emits its records. Tasks call it concurrently. Any error fails the task, so leave a
	// record that might be skipped for a [Map] or [FlatMap] to refuse.
	Decode(t *Task, file io.Reader, emit func(T)) error
}

// Read is the records of files in a format of the user's own. Each file is read by one task, decompressed if its name
// says so, but with no other change to its bytes.
func Read[T any](job *Job, fileFormat Format[T], inputs ...string) Data[T] {
	access := format.Access{Cutting: plan.CutNever, Binary: true}
	return wrapData(flow.ReadWith(opaque.Unwrap(job), access, inputs, func(t *flow.Task, in *format.Input, emit func(T)) error {
		return format.DecodeStream(in, emit, func(file io.Reader, emit func(T)) error {
			return fileFormat.Decode(flow.Public(t, wrapTask), file, emit)
		})
	}))
}

// Source is a file format of the user's own whose files can be shared among tasks, because a reader that can seek finds
// its way in them: records of a fixed size, or blocks that an index lists.
type Source[T any] interface {
	// Read emits the records that start in r, in order. A block belongs to the range that holds its first byte, and is
	// read to its end wherever that lies. Tasks call Read concurrently. Errors are as for a [Format].
	Read(t *Task, r Range, emit func(T)) error
}

// Range is the bytes from Start up to End of a file, whose name is [Task.File]. A file's ranges cover it without gaps
// or overlaps, and may be cut anywhere. An empty file has one.
type Range struct {
	// File is the whole file, positioned at its start. It is valid until Read returns, and is not buffered. Its reads
	// fail once the task needs no more records.
	File       *io.SectionReader
	Start, End int64
}

// ReadSource is the records of files in a format that many tasks can read at once. A file whose name says that it is
// compressed is first unpacked into --workdir, and is then one range.
func ReadSource[T any](job *Job, source Source[T], inputs ...string) Data[T] {
	access := format.Access{Cutting: plan.CutSeekable, Binary: true}
	return wrapData(flow.ReadWith(opaque.Unwrap(job), access, inputs, func(t *flow.Task, in *format.Input, emit func(T)) error {
		return format.DecodeRange(in, emit, func(file *io.SectionReader, start, end int64, emit func(T)) error {
			return source.Read(flow.Public(t, wrapTask), Range{File: file, Start: start, End: end}, emit)
		})
	}))
}
