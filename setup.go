package thresh

import (
	"github.com/thresh/thresh/internal/flow/opaque"
	"github.com/thresh/thresh/internal/task"
)

// Setup is something that a job's functions need and that is costly to make, such as a connection or a model. It is
// made when it is first asked for, so only where tasks run. If it is an [io.Closer], it is closed after its last use.
type Setup[S any] struct {
	get func(*task.Attempt) (S, error)
}

// PerTask has each task that asks call open, for an S of its own. That is closed when the task ends, however it ends,
// and an error from Close fails the task.
func PerTask[S any](open func(t *Task) (S, error)) Setup[S] {
	return Setup[S]{task.PerAttempt(func(a *task.Attempt) (S, error) { return open(wrapTask(a)) })}
}

// PerProcess has the first task that asks in each process call open. All the tasks there share the S, concurrently, and
// it is closed when the job has ended, so an error from Close is only a warning. If open fails, the next task to ask
// calls it again. The S outlives t and t's context.
func PerProcess[S any](job *Job, open func(t *Task) (S, error)) Setup[S] {
	get, release := task.PerProcess(func(a *task.Attempt) (S, error) { return open(wrapTask(a)) })
	opaque.Unwrap(job).Defer(release)
	return Setup[S]{get}
}

// Get returns the S for the task, or the error of making it. It is cheap to call for every record.
func (s Setup[S]) Get(t *Task) (S, error) { return s.get(t.attempt) }
