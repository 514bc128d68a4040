package task

import (
	"github.com/thresh/thresh/internal/format"
	"github.com/thresh/thresh/internal/plan"
)

// Mapper is the code of a map task. It takes its writers from out, and then reads the split once.
type Mapper[T any] func(split *Split[T], out *Outputs) error

// Map is a map task: it reads a split of the input in the source's format, and has mapper turn the records into map
// output for the reduce tasks, or into parts if the job has no shuffle.
func Map[T any](a *Attempt, source format.Source[T], mapper Mapper[T]) error {
	out, err := a.openOutputs()
	if err != nil {
		return err
	}
	a.Fail(mapper(&Split[T]{attempt: a, source: source}, out))
	return out.close()
}

// Split is the input of a map task: a range of a large file, or several small files.
type Split[T any] struct {
	attempt *Attempt
	source  format.Source[T]
}

// Each calls use on every record, in order, until the attempt fails.
func (s *Split[T]) Each(use func(record T)) error {
	a, access := s.attempt, s.source.Access()
	total := float64(max(a.assignment.Split.Bytes(), 1))
	a.measure = func() (int64, float64) {
		bytes := a.stats.BytesIn
		if a.input != nil {
			bytes += a.input.Consumed()
		}
		return bytes, float64(bytes) / total
	}

	for _, r := range a.assignment.Split {
		in := a.enterRange(r)
		if a.isToBeRead(in, access) {
			a.Fail(InFile(r.File.Name, s.source.Read(in, use)))
		}
		if a.stats.BytesIn += r.End - r.Start; in.ByRow || format.IsCompressed(r.File) {
			a.stats.CompressedIn += r.End - r.Start
		}
		a.stats.EmptyRows += in.EmptyRows
		a.leaveInput()
		if err := a.Pulse(); err != nil || in.Enough {
			return err
		}
	}
	return nil
}

// enteredRange is a range of the split that an attempt has come to.
type enteredRange struct {
	plan.Range
	before int64 // the bytes of the split's earlier ranges
}

// enterRange makes r the range that is being read, which is where an error is then placed.
func (a *Attempt) enterRange(r plan.Range) *format.Input {
	if a.cursor.Offset = format.NoOffset; !a.readsKept() { // how kept data is cut into files must not show
		a.cursor.File = r.File.Name
	}
	a.reading.Store(&enteredRange{Range: r, before: a.stats.BytesIn})
	a.interrupt() // so that its first record is published
	a.input = &format.Input{
		Opener: format.Opener{
			Context: a.ctx, FS: a.env.FS, Options: a.Settings().Format, Memory: a.memory.Account, Cursor: &a.cursor, Alive: a.Alive,
		},
		Range:   r,
		Task:    sourceTask{a},
		Earlier: a.surveysBefore(r),
		Index:   &a.env.lines,
		Scratch: a.env.Scratch,
	}
	return a.input
}

func (a *Attempt) readsKept() bool { return a.env.Plan.ReadsKept(a.Task().Stage) }

// sourceTask is an attempt as a format.Source sees it.
type sourceTask struct{ *Attempt }

func (t sourceTask) Attend() bool        { return t.attendToRecord() }
func (t sourceTask) Reject(reason error) { t.Attempt.Reject(reason, nil) }
