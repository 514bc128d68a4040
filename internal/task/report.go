package task

import (
	"context"
	"errors"
	"fmt"
	"runtime/debug"
	"strings"

	"github.com/thresh/thresh/internal/format"
	"github.com/thresh/thresh/internal/plan"
	"github.com/thresh/thresh/internal/protocol"
	"github.com/thresh/thresh/internal/storage/scratch"
)

// report says how the attempt ended, and so who is to blame if it did not finish.
func (a *Attempt) report() protocol.Report {
	last := a.published()
	report := protocol.Report{Attempt: a.assignment.Attempt, Result: plan.Result{Warnings: a.result.Warnings, Stats: last.Stats, HotKeys: last.HotKeys}}
	var fetch *fetchError
	switch {
	case a.err == nil:
		report.Outcome, report.Result = plan.Finished, a.result
		report.Result.Stats = a.currentStats()
		if a.IsPreliminary() {
			report.Result.Stats.EmptyRows = 0
		} else {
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
		failure.Detail, failure.Permanent, failure.Exception = given.Detail, given.Permanent, given.Exception
		failure.LastWords = given.LastWords
	}
	if inFile, known := errors.AsType[*fileError](a.err); known && len(a.Split()) > 1 {
		failure.Input = fmt.Sprintf("%s, one of the task's %d files", inFile.file, len(a.Split()))
	}
	var data *format.DataError
	var bad *format.BadRecordError
	failure.Permanent = failure.Permanent || errors.As(a.err, &data) || errors.As(a.err, &bad)

	separator := ": "
	if placed := new(placedError); data != nil || errors.As(a.err, &placed) && strings.HasPrefix(failure.Message, placed.place) {
		separator = " " // the message starts with the place
	}
	failure.Message = a.env.Plan.NameInErrors(a.Task().Stage) + separator + failure.Message
	return failure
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
