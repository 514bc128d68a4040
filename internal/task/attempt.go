package task

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"runtime/debug"
	"strings"

	"github.com/thresh/thresh/internal/format"
	"github.com/thresh/thresh/internal/plan"
	"github.com/thresh/thresh/internal/protocol"
	"github.com/thresh/thresh/internal/shuffle"
	"github.com/thresh/thresh/internal/storage"
	"github.com/thresh/thresh/internal/storage/scratch"
)

const maxCounters = 1000

// ErrStalled makes an attempt fail if it is the cause of its context's end. For any other cause it is handed back.
var ErrStalled = errors.New("no progress")

// Attempt is one run of a task. It belongs to the goroutine that runs it, except where a method says otherwise.
type Attempt struct {
	position
	meter

	ctx        context.Context
	env        *Env
	assignment protocol.Assignment
	stage      *plan.Stage
	code       *Code
	memory     shuffle.Memory // not yet lent out
	scratch    shuffle.Scratch
	err        error // the first

	broadcasts []any // loaded; parallel to code.Broadcasts
	mapOutput  mapOutput
	outlets    []*Parts
	rejected   *partFile
	counters   map[string]*int64
	result     plan.Result
	cleanUps   []func()
}

// New returns an attempt that may use memory until Run returns. For a suspect task, trace is called before records
// that might kill the process.
func New(ctx context.Context, env *Env, assignment protocol.Assignment, memory shuffle.Memory, trace func(protocol.Progress)) *Attempt {
	a := &Attempt{
		ctx:        ctx,
		env:        env,
		assignment: assignment,
		stage:      &env.Plan.Stages[assignment.Task.Stage],
		code:       &env.Program.Code[assignment.Task.Stage],
		memory:     memory,
	}
	a.scratch = shuffle.Scratch{
		Context: ctx,
		FS:      env.FS,
		Prefix:  storage.Join(env.Scratch, fmt.Sprintf("run-%s", assignment.Attempt)),
		Pulse:   a.Pulse,
	}
	a.progress.Attempt = assignment.Attempt
	if assignment.Suspect {
		a.trace, a.traceAt = trace, assignment.TraceFrom
	}
	return a
}

// Run runs the attempt, and reports how it ended. Unless it finished, it leaves no files.
func (a *Attempt) Run() protocol.Report {
	defer context.AfterFunc(a.ctx, a.poke)()
	a.guard(func() error {
		if err := a.loadBroadcasts(); err != nil {
			return err
		}
		if err := a.openPorts(); err != nil {
			return err
		}
		return a.code.Run(a)
	})
	a.LeaveInput()
	a.guard(a.closePorts)
	a.guard(a.closeOutlets)
	for _, cleanUp := range a.cleanUps {
		cleanUp()
	}
	return a.report()
}

// guard runs a step unless an earlier one failed, and turns a panic into the attempt's failure.
func (a *Attempt) guard(step func() error) {
	if a.err != nil {
		return
	}
	defer func() {
		if cause := recover(); cause != nil {
			a.FailRecord(PanicFailure(cause))
		}
	}()
	a.Fail(step())
}

// PanicFailure describes a panic, with its stack. The deferred function that recovered it must be the caller.
func PanicFailure(cause any) *protocol.Failure {
	failure := &protocol.Failure{Message: fmt.Sprintf("panic: %v", cause), Detail: userFrames(string(debug.Stack()))}
	failure.Cause, _ = cause.(error)
	return failure
}

// userFrames cuts the recovery off the top of a stack.
func userFrames(stack string) string {
	lines := strings.Split(strings.TrimSpace(stack), "\n")
	for i := len(lines) - 3; i >= 0; i-- {
		if strings.HasPrefix(lines[i], "panic(") {
			return strings.Join(lines[i+2:], "\n")
		}
	}
	return stack
}

func (a *Attempt) report() protocol.Report {
	report := protocol.Report{Attempt: a.assignment.Attempt, Result: plan.Result{Warnings: a.result.Warnings}}
	var fetch *fetchError
	switch {
	case a.err == nil:
		report.Outcome, report.Result = plan.Finished, a.result
		report.Result.Stats = a.currentStats()
		if !a.Sampling() { // those records are counted when they are read again
			report.Result.Counters = make(map[string]int64, len(a.counters))
			for name, count := range a.counters {
				report.Result.Counters[name] = *count
			}
		}
	case errors.Is(context.Cause(a.ctx), ErrStalled):
		if !errors.Is(a.err, ErrStalled) {
			a.err = fmt.Errorf("%w: %w", context.Cause(a.ctx), a.err)
		}
		report.Outcome, report.Failure = plan.Failed, a.failure()
	case a.ctx.Err() != nil:
		report.Outcome = plan.Cancelled
	case errors.As(a.err, &fetch):
		report.Outcome, report.Missing, report.Failure = plan.FetchFailed, fetch.output.Attempt, a.failure()
	default:
		report.Outcome, report.Failure = plan.Failed, a.failure()
	}
	return report
}

func (a *Attempt) failure() protocol.Failure {
	failure := protocol.Failure{Message: scratch.Explain(a.err, a.env.Scratch).Error(), Cause: a.err}
	var given *protocol.Failure
	if errors.As(a.err, &given) {
		failure.Message = strings.TrimSuffix(failure.Message, "\n"+given.Detail)
		failure.Detail, failure.Permanent = given.Detail, given.Permanent
	}
	var data *format.DataError
	var bad *BadRecordError
	failure.Permanent = failure.Permanent || errors.As(a.err, &data) || errors.As(a.err, &bad)

	separator := ": "
	if placed := new(placedError); data != nil || errors.As(a.err, &placed) && strings.HasPrefix(failure.Message, placed.place) {
		separator = " " // the message starts with the place
	}
	failure.Message = a.env.Plan.NameInErrors(a.Task().Stage) + separator + failure.Message
	return failure
}

// Fail ends the attempt at the next record, if err is its first error. An error that is or wraps a *protocol.Failure
// can add detail, and forbid retries.
func (a *Attempt) Fail(err error) {
	if err != nil && a.err == nil {
		a.err = err
		a.poke()
	}
}

// Failed reports whether the attempt has an error.
func (a *Attempt) Failed() bool { return a.err != nil }

// Err is the attempt's first error.
func (a *Attempt) Err() error { return a.err }

// Context ends when the attempt is cancelled.
func (a *Attempt) Context() context.Context { return a.ctx }

// ID names the attempt.
func (a *Attempt) ID() plan.AttemptID { return a.assignment.Attempt }

// Task names the task.
func (a *Attempt) Task() plan.TaskID { return a.assignment.Task }

// Env is the worker's.
func (a *Attempt) Env() *Env { return a.env }

// Settings are the job's.
func (a *Attempt) Settings() *Settings { return &a.env.Program.Settings }

// Logger is the worker's.
func (a *Attempt) Logger() *slog.Logger { return a.env.Logger }

// Sampling reports whether the attempt only gathers keys: all but one of its ports and outlets are then closed.
func (a *Attempt) Sampling() bool { return a.stage.Kind == plan.Sample }

// Defer has cleanUp called when the attempt ends, however it ends.
func (a *Attempt) Defer(cleanUp func()) { a.cleanUps = append(a.cleanUps, cleanUp) }

// Count adds to one of the user's counters.
func (a *Attempt) Count(name string, delta int64) {
	count := a.counters[name]
	if count == nil {
		if len(a.counters) == maxCounters {
			a.FailRecord(&protocol.Failure{Message: fmt.Sprintf("a task may have at most %d counters", maxCounters), Permanent: true})
			return
		}
		if a.counters == nil {
			a.counters = map[string]*int64{}
		}
		count = new(int64)
		a.counters[strings.Clone(name)] = count
	}
	*count += delta
}
