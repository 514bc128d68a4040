package coordinator

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/thresh/thresh/internal/coordinator/snapshot"
	"github.com/thresh/thresh/internal/plan"
	"github.com/thresh/thresh/internal/protocol"
	"github.com/thresh/thresh/internal/sched"
)

// attempt is what is known of a running attempt, from its start and its heartbeats.
type attempt struct {
	snapshot.Attempt
	traced  protocol.Progress // the last heartbeat that named a record
	hotKeys []plan.HotKey
}

func (a *attempt) update(progress protocol.Progress) {
	a.Fraction, a.Stats, a.Status, a.hotKeys = progress.Fraction, progress.Stats, progress.Status, progress.HotKeys
	if progress.Place != "" {
		a.traced = progress
	}
}

// partition is what the attempt has read of one so far, if it is a reduce task's.
func (a *attempt) partition() snapshot.Partition {
	return snapshot.Partition{Index: a.Task.Index, Bytes: a.Stats.BytesIn, Records: a.Stats.RecordsIn, HotKeys: a.hotKeys, Running: true}
}

// end takes in the attempt's own report.
func (a *attempt) end(report *protocol.Report) {
	if stats := report.Result.Stats; a.Outcome == plan.Finished || stats != (plan.Stats{}) { // one that hangs reports none
		a.Stats, a.hotKeys = stats, report.Result.HotKeys
	}
	switch failure := report.Failure; a.Outcome {
	case plan.Finished:
		a.Fraction = 1
	case plan.Failed, plan.FetchFailed:
		a.Input, a.Error, a.Detail = cmp.Or(failure.Input, a.Input), failure.Message, failure.Detail
		if failure.LastWords != "" {
			a.Error += ": " + failure.LastWords
		}
	}
}

// carryOut does what the scheduler has decided. report is the one that the last event carried, if it carried one.
func (c *Coordinator) carryOut(report *protocol.Report) {
	for _, decision := range c.scheduler.Decisions() {
		if c.isSettled() {
			return
		}
		switch d := decision.(type) {
		case sched.Start:
			c.start(d)
		case sched.Ended:
			c.finish(d, report)
		case sched.Cancel:
			c.tell(d.Worker, protocol.Order{Cancel: []plan.AttemptID{d.Attempt}})
		case sched.Revoke:
			c.revoke(d.Task)
		case sched.Adopt:
			c.round.results.stages[d.Task.Stage].outputs[d.Task.Index].Addr = c.sessions[d.Worker].hello.Addr
		case sched.Discard:
			if d.Worker == 0 && c.config.DiscardShared != nil {
				c.config.DiscardShared(slices.Clone(d.Attempts))
			}
			c.tell(d.Worker, protocol.Order{Discard: d.Attempts})
		case sched.Dismiss:
			c.dismiss(c.sessions[d.Worker], d.Reason)
		case sched.Fail:
			c.settle(&TaskError{d.Task, c.explain(d, report)})
		case sched.Done:
			close(c.round.over)
		}
	}
}

func (c *Coordinator) tell(worker plan.WorkerID, order protocol.Order) {
	if s := c.sessions[worker]; s != nil {
		s.order(order)
	}
}

func (c *Coordinator) start(d sched.Start) {
	assignment := protocol.Assignment{Attempt: d.Attempt, Round: c.round.Plan.Round, Task: d.Task, Split: c.round.Plan.Split(d.Task), Suspect: d.Suspect}
	if d.Suspect {
		assignment.TraceFrom = c.round.lastTraced[d.Task].Stats.RecordsIn
	}
	for _, stage := range c.round.reads[d.Task.Stage] {
		assignment.Inputs = append(assignment.Inputs, protocol.Input{Stage: stage, Version: c.scheduler.Version(stage)})
	}
	c.running[d.Attempt] = &attempt{Attempt: snapshot.Attempt{
		ID: d.Attempt, Task: d.Task, Worker: d.Worker, Slot: d.Slot, Backup: d.Backup,
		Start: c.now(), Outcome: plan.Running, Input: c.round.Plan.Describe(d.Task, assignment.Split),
	}}
	if d.Backup {
		c.history.backups++
	}

	answering := &c.sessions[d.Worker].slots[d.Slot]
	close(answering.answered)
	*answering = slot{seq: d.Seq, assignment: assignment, answered: make(chan struct{})}
}

func (c *Coordinator) finish(d sched.Ended, report *protocol.Report) {
	a := c.running[d.Attempt]
	delete(c.running, d.Attempt)
	a.Outcome = d.Outcome
	if d.Outcome == plan.Lost && a.traced.Place != "" {
		c.round.lastTraced[d.Task] = a.traced
	}
	if report != nil && report.Attempt == d.Attempt {
		a.end(report)
		c.warn(report.Result.Warnings)
	}
	c.config.Logger.Debug("attempt ended", "stage", c.round.Plan.Stages[d.Task.Stage].Name, "task", d.Task.Index,
		"attempt", d.Attempt, "outcome", a.Outcome.String(), "took", c.now()-a.Start, "error", a.Error)
	c.noteEnd(a)
	if d.Outcome == plan.Finished {
		c.win(d, report.Result)
	}
}

func (c *Coordinator) win(d sched.Ended, result plan.Result) {
	result.Output.Task, result.Output.Attempt, result.Affinity = d.Task, d.Attempt, nil
	if !c.config.Policy.SharedOutput {
		result.Output.Addr = c.sessions[d.Worker].hello.Addr
	}
	c.round.results.win(d.Task, result)
	delete(c.round.lastTraced, d.Task)
	// A job that is resumed cannot take back a winner, so one that breaks the limit is not recorded.
	if c.checkLimits(); !c.isSettled() && c.config.Record != nil {
		c.config.Record(plan.Winner{Task: d.Task, Attempt: d.Attempt, Result: result})
	}
}

func (c *Coordinator) checkLimits() {
	total := c.round.results.total()
	switch total.Add(c.earlier.Totals); {
	case c.round.results.collected > plan.MaxAnswer:
		c.settle(plan.TooLarge(c.round.Plan.Sinks[c.round.Plan.Collected()].Place))
	case total.Rejected > c.config.MaxRejected:
		c.settle(fmt.Errorf("found %d bad records so far, which is more than --skip-bad-records %d", total.Rejected, c.config.MaxRejected))
	case total.RejectedFiles > c.config.MaxRejectedFiles:
		c.settle(fmt.Errorf("found %d damaged files so far, which is more than --skip-bad-files %d", total.RejectedFiles, c.config.MaxRejectedFiles))
	}
}

func (c *Coordinator) revoke(task plan.TaskID) {
	if c.round.results.of(task).taken {
		c.settle(errors.New("a task that ran again gave different records, so what was already printed is no longer right: " +
			"make the job deterministic, or write it to a folder with -o"))
		return
	}
	c.round.results.revoke(task)
	if c.config.Record != nil {
		c.config.Record(plan.Winner{Task: task})
	}
}

func (c *Coordinator) dismiss(s *session, reason sched.DismissReason) {
	if reason == sched.Retired {
		const why = "retired, as it fails tasks that others finish"
		c.config.Logger.Warn(fmt.Sprintf("worker %s was %s", s.hello.Name, why))
		c.history.leave(s, c.now(), why)
		s.order(protocol.Order{End: &protocol.End{Error: "this worker was " + why}})
		s.retired = true
		return
	}
	c.drop(s, fmt.Sprintf("silent for %s", c.config.Policy.WorkerTimeout))
	if c.silenced != nil {
		go c.silenced(s.hello.Name)
	}
}

// TaskError is the failure of a job for the fault of one of its round's tasks.
type TaskError struct {
	Task plan.TaskID
	Err  error
}

func (e *TaskError) Error() string { return e.Err.Error() }
func (e *TaskError) Unwrap() error { return e.Err }

// ErrKillsWorkers marks the failure of a job that has a task under which workers keep dying.
var ErrKillsWorkers = errors.New("the task killed its worker")

func (c *Coordinator) explain(d sched.Fail, report *protocol.Report) error {
	if d.Reason != sched.TooManyDeaths && report != nil {
		failure := report.Failure
		return &failure
	}
	place := c.round.Plan.Describe(d.Task, c.round.Plan.Split(d.Task))
	if traced := c.round.lastTraced[d.Task]; traced.Place != "" {
		place = traced.Place
	}
	return fmt.Errorf("%s %s: %w %d times", c.round.Plan.NameInErrors(d.Task.Stage), place, ErrKillsWorkers, c.config.Policy.MaxDeaths)
}
