package worker

import (
	"context"
	"fmt"
	"time"

	"github.com/thresh/thresh/internal/memory"
	"github.com/thresh/thresh/internal/plan"
	"github.com/thresh/thresh/internal/protocol"
	"github.com/thresh/thresh/internal/task"
)

const (
	watchInterval = 50 * time.Millisecond
	// hugePagesFrom is the size of input from which huge pages save more time than it takes to clear them.
	hugePagesFrom = 4 << 20
)

// running is an attempt under way.
type running struct {
	attempt    *task.Attempt
	assignment protocol.Assignment
	task       string // in words
	cancel     context.CancelCauseFunc
	returned   chan protocol.Report
}

// run runs an attempt in a slot, and leaves its round when it returns. If ctx ends, run returns at once, though the
// attempt may still be running.
func (s *session) run(ctx context.Context, slot int, round *task.Round, assignment protocol.Assignment, inWords string) protocol.Report {
	var arena *memory.Arena
	select {
	case arena = <-s.arenas[slot]:
	case <-ctx.Done(): // another attempt has borrowed it, and may hang
		s.Rounds.leave()
		return protocol.Report{Attempt: assignment.Attempt, Outcome: plan.Cancelled}
	}
	if assignment.Split.Bytes() >= hugePagesFrom {
		arena.PreferHugePages()
	}
	attemptCtx, cancel := context.WithCancelCause(ctx)
	r := &running{assignment: assignment, task: inWords, cancel: cancel, returned: make(chan protocol.Report, 1)}
	env := s.Env
	env.Round = round
	r.attempt = task.New(attemptCtx, &env, assignment, arena, func(progress protocol.Progress) {
		_ = s.heartbeat(progress) // the next regular one meets the same error
	})
	defer s.track(r)()

	go func() {
		report := protocol.Report{Attempt: assignment.Attempt, Outcome: plan.Failed,
			Failure: protocol.Failure{Message: r.task + ": the function called runtime.Goexit"}}
		defer func() {
			s.Rounds.leave()
			s.arenas[slot] <- arena
			r.returned <- report
		}()
		if s.Job.Profiled {
			labelSamples(round.Plan.Stages[assignment.Task.Stage].Name)
		}
		if report = r.attempt.Run(); report.Result.Output.Attempt != 0 {
			s.hold(assignment.Attempt)
		}
	}()

	watched := make(chan protocol.Report, 1)
	go func() {
		defer cancel(nil)
		report, hung := s.watch(r)
		if watched <- report; hung {
			s.stop(fmt.Errorf("stopping, as a task hangs: %s", report.Failure.Message))
		}
	}()
	select {
	case report := <-watched:
		return report
	case <-ctx.Done():
	}
	select {
	case report := <-watched:
		return report
	default:
		return protocol.Report{Attempt: assignment.Attempt, Outcome: plan.Cancelled}
	}
}

// track lets orders and heartbeats reach an attempt, until the returned function is called.
func (s *session) track(r *running) (untrack func()) {
	id := r.assignment.Attempt
	s.mutex.Lock()
	defer s.mutex.Unlock()
	s.running[id] = r
	if s.cancelled[id] {
		delete(s.cancelled, id)
		r.cancel(nil)
	}
	return func() {
		s.mutex.Lock()
		defer s.mutex.Unlock()
		delete(s.running, id)
	}
}

// watch waits for an attempt to return. One that makes no progress for too long is cancelled, and if it does not
// return even then, it hangs. Time is counted in ticks, so a process that was suspended is not taken for a hung one.
func (w *worker) watch(r *running) (report protocol.Report, hung bool) {
	ticker := time.NewTicker(watchInterval)
	defer ticker.Stop()
	timeout := w.Job.TaskTimeout
	stalled := fmt.Errorf("%w for %s", task.ErrStalled, timeout)
	var lastPulse uint64
	var quiet time.Duration
	for {
		select {
		case report := <-r.returned:
			return report, false
		case <-ticker.C:
		}
		quiet += watchInterval
		if _, pulse := r.attempt.Poll(); pulse != lastPulse {
			lastPulse, quiet = pulse, 0
		}
		switch {
		case timeout == 0 || quiet <= timeout:
		case quiet <= timeout+grace:
			r.cancel(stalled)
		default:
			return protocol.Report{Attempt: r.assignment.Attempt, Outcome: plan.Failed, Failure: protocol.Failure{
				Message:   fmt.Sprintf("%s: %v", r.task, stalled),
				Detail:    r.attempt.Stack(),
				Permanent: w.Irreplaceable,
				Cause:     stalled,
			}}, true
		}
	}
}

func describe(round *task.Round, assignment protocol.Assignment) string {
	return round.Plan.NameInErrors(assignment.Task.Stage) + " " + round.Plan.Describe(assignment.Task, assignment.Split)
}
