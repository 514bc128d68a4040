package thresh

import (
	"cmp"
	"io"

	"github.com/thresh/thresh/internal/format"
	"github.com/thresh/thresh/internal/plan"
	"github.com/thresh/thresh/internal/task"
)

// ReadLines is the lines of the inputs, without their line ends.
//
// As for every source, an input is a file, a folder, a glob, an s3:// URL or "-" for stdin. Files that end in .gz, .zst
// or .bz2 are decompressed. A byte-order mark or --encoding is honoured; otherwise bytes are left as they are. A file that
// seems to be an archive, or compressed in any other way, draws a warning, as does one whose lines end in CR alone.
func ReadLines(job *Job, inputs ...string) Data[string] {
	return readRanges(job, inputs, plan.CutAnywhere, func(t *Task, r plan.Range, push func(string)) error {
		return t.attempt.ReadLines(r, push)
	})
}

// File is a whole input file.
type File struct {
	Name     string // as the user gave it
	Contents string // decompressed, and decoded as by ReadLines
}

// ReadFiles is the input files, each as one record, and so no larger than --max-record.
func ReadFiles(job *Job, inputs ...string) Data[File] {
	return readRanges(job, inputs, plan.CutNever, func(t *Task, r plan.Range, push func(File)) error {
		a := t.attempt
		contents, err := format.ReadWhole(a.Context(), a.Env().FS, r.File, a.Settings().Format)
		if err == nil && a.NextRecord(task.NoOffset, contents) {
			push(File{r.File.Name, contents})
		}
		return err
	})
}

// Format is a file format of the user's own.
type Format[T any] interface {
	// Decode reads one file, and emits its records. Tasks call it concurrently. Any error fails the task, so leave a
	// record that might be skipped for a [Map] or [FlatMap] to refuse.
	Decode(t *Task, file io.Reader, emit func(T)) error
}

// Read is the records of files in a format of the user's own. Each file is read by one task, decompressed if its name
// says so, but with no other change to its bytes.
func Read[T any](job *Job, fileFormat Format[T], inputs ...string) Data[T] {
	if own, ok := fileFormat.(task.RangeReader[T]); ok {
		return readRanges(job, inputs, plan.CutAnywhere, func(t *Task, r plan.Range, push func(T)) error {
			return own.ReadRange(t.attempt, r, push)
		})
	}
	return emitted(single(job, startFlow(job.builder().ReadFiles(inputs, plan.CutNever), func(t *Task, push func(T)) error {
		return t.attempt.EachBinaryRange(func(r plan.Range) error { return decodeFile(t, fileFormat, r.File, push) })
	})))
}

func decodeFile[T any](t *Task, fileFormat Format[T], f plan.File, push func(T)) error {
	a := t.attempt
	file, err := format.OpenBytes(a.Context(), a.Env().FS, f)
	if err != nil {
		return err
	}
	defer file.Close() // if Decode panics
	reader := &formatReader{attempt: a, file: file}
	err = fileFormat.Decode(t, reader, func(record T) {
		// Once a sample has cut the file short, a record may be only the start of one.
		if !reader.sampled && a.NextRecord(task.NoOffset, "") {
			push(record)
		}
	})
	if !reader.sampled {
		a.FailRecord(err)
	}
	return cmp.Or(a.Err(), file.Close())
}

// formatReader stops a Format when its task has failed, and fails the task on an error that the Format might swallow.
type formatReader struct {
	attempt *task.Attempt
	file    io.Reader
	read    int64
	sampled bool // cut short on purpose
}

func (r *formatReader) Read(p []byte) (int, error) {
	if err := r.attempt.Pulse(); err != nil {
		return 0, err
	}
	if r.sampled = r.attempt.Sampling() && r.read > task.SampleBytes; r.sampled {
		return 0, io.ErrUnexpectedEOF
	}
	n, err := r.file.Read(p)
	if r.read += int64(n); err != io.EOF {
		r.attempt.Fail(err)
	}
	return n, err
}

// readRanges adds a source. read is called for each range of a task's split.
func readRanges[T any](job *Job, inputs []string, cutting plan.Cutting, read func(t *Task, r plan.Range, push func(T)) error) Data[T] {
	return single(job, startFlow(job.builder().ReadFiles(inputs, cutting), func(t *Task, push func(T)) error {
		return t.attempt.EachRange(func(r plan.Range) error { return read(t, r, push) })
	}))
}
