package sched

import (
	"slices"
	"time"

	"github.com/thresh/thresh/internal/plan"
)

// attempt is one run of a task, in one slot of one worker. Until it has ended it is in the running of both its task
// and its stage.
type attempt struct {
	id      plan.AttemptID
	task    *task
	worker  *worker
	version uint64 // the scheduler's when it started, which tells what it can know of where its input lies
	ended   bool   // it can no longer win, though it may still occupy its slot

	// These tell whether it is a straggler.
	started  time.Duration
	fraction float64       // how far it is, from 0 to 1; never falls
	advanced time.Duration // when fraction last rose
}

// start answers w's oldest waiting request with an attempt at t.
func (s *Scheduler) start(t *task, w *worker) {
	s.lastAttempt++
	a := &attempt{id: s.lastAttempt, task: t, worker: w, version: s.version, started: s.now, advanced: s.now}
	slot := w.occupy(a)
	if t.suspect() {
		w.reserved, s.draining = true, nil
	}
	s.decide(Start{
		Attempt: a.id, Task: t.id, Worker: w.id, Slot: slot, Seq: w.slots[slot].seq,
		Backup: len(t.running) > 0, Suspect: t.suspect(),
	})
	t.running = append(t.running, a)
	t.stage.running.add(a)
	t.reindex()
}

// conclude judges an attempt that has left its slot. Only the report that comes from that slot is ever believed, which
// is what fences off those of other sessions and epochs.
func (s *Scheduler) conclude(a *attempt, report *Report) {
	outcome := plan.Cancelled
	if report != nil && report.Attempt == a.id {
		outcome = report.Outcome
	}
	switch {
	case a.ended:
		if outcome == plan.Finished && a.task.stage.hasOutput() {
			s.discard(a.worker, a.id)
		}
	case outcome == plan.Finished:
		s.win(a, report)
	case outcome == plan.Failed:
		s.end(a, plan.Failed)
		s.blameFailure(a, report.Permanent)
	case outcome == plan.FetchFailed:
		s.end(a, plan.FetchFailed)
		s.blameFetch(a, report.Missing)
	default:
		s.end(a, plan.Cancelled)
	}
}

func (s *Scheduler) end(a *attempt, outcome plan.Outcome) {
	t := a.task
	a.ended = true
	t.running = slices.DeleteFunc(t.running, func(other *attempt) bool { return other == a })
	t.stage.running.remove(a)
	t.reindex()
	s.decide(Ended{a.id, t.id, a.worker.id, outcome})
}

func (s *Scheduler) cancel(a *attempt) {
	s.end(a, plan.Cancelled)
	s.decide(Cancel{a.id, a.worker.id})
}

func (s *Scheduler) cancelAll(t *task) {
	for len(t.running) > 0 {
		s.cancel(t.running[0])
	}
}
