package thresh

import (
	"context"
	"log/slog"

	"github.com/thresh/thresh/internal/format"
	"github.com/thresh/thresh/internal/task"
)

// Task is what a function knows of the task that calls it. Like emit, it is not for concurrent use, except for
// Context, Logger and Progress.
type Task struct{ attempt *task.Attempt }

// Context ends when the task is no longer wanted: the job has ended, or another attempt has finished first.
func (t *Task) Context() context.Context { return t.attempt.Context() }

// File is the name of the input that the current record came from, as the user gave it. After a shuffle it is empty.
func (t *Task) File() string { return t.attempt.Cursor().File }

// Offset is the byte at which the current record starts in its file: in the text, if the file is compressed or has an
// encoding. It is -1 if that is not known.
func (t *Task) Offset() int64 {
	if t.attempt.Cursor().File == "" {
		return format.NoOffset
	}
	return t.attempt.Cursor().Offset
}

// Count adds to one of the job's counters. However often a task is run, its counts are added once.
// A task may use up to 1,000 names.
func (t *Task) Count(name string, delta int64) { t.attempt.Count(name, delta) }

// Logger writes to the stderr of the process that runs the task or, under [Run], to [Config.Logger]. Each line
// says which step and input it comes from.
func (t *Task) Logger() *slog.Logger { return t.attempt.Logger() }

// Warn notes a doubt about the current record, which the job prints with the record's place, wherever the task runs.
// It is printed once for each file and reason, and is cheap to call for every record, so reason should not quote one.
func (t *Task) Warn(reason string) { t.attempt.Warn(reason) }

// Progress says that the task is alive. A function that may spend longer than --task-timeout on one record should
// call it now and then.
func (t *Task) Progress() { t.attempt.Alive() }

// BadRecord marks an error as the fault of one record. If a function given to [Map] or [FlatMap] returns one,
// --skip-bad-records can set the record aside, and drop what was emitted for it. Otherwise it fails the job at once,
// without retries. BadRecord(nil) is nil.
func BadRecord(err error) error {
	if err == nil {
		return nil
	}
	return &format.BadRecordError{Err: err}
}
