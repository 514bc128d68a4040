package sched

import (
	"slices"
	"time"

	"github.com/thresh/thresh/internal/plan"
)

// Scheduler is the state of one job.
type Scheduler struct {
	policy Policy
	now    time.Duration // of the event in hand
	over   bool          // Done or Fail has been decided

	stages  []*stage
	winners map[plan.AttemptID]*task // each task's latest winner, even if revoked

	workers  map[plan.WorkerID]*worker
	joined   set[*worker] // the same, in an order that can be replayed
	usable   set[*worker] // those that may be given tasks: they have an open slot, and are not benched
	line     []*worker    // every worker with a held request, in turn; also some that no longer have one
	draining *worker      // takes no tasks while a suspect waits for an empty worker

	// These three count up from the epoch, so that no value means two things across a restart.
	lastAttempt plan.AttemptID
	lastWorker  plan.WorkerID
	version     uint64 // rises whenever any map output arrives or moves

	decisions []Decision
	trash     map[plan.WorkerID][]plan.AttemptID // this event's discards, to be sent as one a worker
}

// New returns the scheduler of a job. It may have decisions already. The epoch must exceed that of any earlier
// scheduler of the job, and restored holds the winners that those left, at most one a task.
func New(stages []Stage, policy Policy, epoch uint64, restored []plan.Winner) *Scheduler {
	origin := epoch << plan.EpochShift
	s := &Scheduler{
		policy:      policy,
		stages:      newStages(stages, origin),
		winners:     map[plan.AttemptID]*task{},
		workers:     map[plan.WorkerID]*worker{},
		lastAttempt: plan.AttemptID(origin),
		lastWorker:  plan.WorkerID(origin),
		version:     origin,
		trash:       map[plan.WorkerID][]plan.AttemptID{},
	}
	for _, winner := range restored {
		s.restore(winner)
	}
	s.settle()
	return s
}

// Join adds a worker, which holds the map output of some attempts from an earlier session.
func (s *Scheduler) Join(now time.Duration, slots int, held []plan.AttemptID) plan.WorkerID {
	s.now = now
	w := s.addWorker(slots)
	if !s.policy.SharedOutput {
		for _, id := range held {
			s.adopt(w, id)
		}
	}
	s.settle()
	return w.id
}

// Ask takes a slot's report, and holds its request until a Start answers it. A request that is repeated or overtaken
// changes nothing. Ask returns false if the worker or its slot is unknown.
func (s *Scheduler) Ask(now time.Duration, r Request) bool {
	w := s.hear(now, r.Worker)
	if w == nil || r.Slot < 0 || r.Slot >= len(w.slots) {
		return false
	}
	slot := &w.slots[r.Slot]
	if r.Seq <= slot.seq || slot.closed {
		return true
	}
	slot.seq = r.Seq
	if a := w.vacate(r.Slot); a != nil {
		s.conclude(a, r.Report)
	}
	if r.Last {
		s.closeSlot(w, r.Slot)
	} else {
		s.hold(w, r.Slot)
	}
	s.settle()
	return true
}

// Heartbeat notes that a worker lives, and how far its attempts are. It returns false if the worker is unknown.
func (s *Scheduler) Heartbeat(now time.Duration, id plan.WorkerID, progress []Progress) bool {
	w := s.hear(now, id)
	if w == nil {
		return false
	}
	for _, p := range progress {
		if a := w.attempt(p.Attempt); a != nil && p.Fraction > a.fraction {
			a.fraction, a.advanced = min(p.Fraction, 1), now
		}
	}
	return true
}

// Lose removes a worker whose connection has closed.
func (s *Scheduler) Lose(now time.Duration, id plan.WorkerID) {
	s.now = now
	if w := s.workers[id]; w != nil {
		s.bury(w)
		s.settle()
	}
}

// Tick lets time pass: silent workers are dismissed, and stragglers get backups.
func (s *Scheduler) Tick(now time.Duration) {
	s.now = now
	for w := range s.joined.all() {
		switch {
		case s.policy.WorkerTimeout > 0 && now-w.heard >= s.policy.WorkerTimeout:
			s.decide(Dismiss{w.id, TimedOut})
			s.bury(w)
		case w.benched && now >= w.benchedUntil:
			s.unbench(w)
		}
	}
	s.settle()
	s.startBackups()
}

// Decisions returns what has been decided since the last call, in order. The slice is valid until the next event.
func (s *Scheduler) Decisions() []Decision {
	decisions := s.decisions
	s.decisions = s.decisions[:0]
	return decisions
}

// Version rises whenever one of a stage's outputs is replaced or moves, and with the epoch. While it stays the same,
// what a worker knows of their locations holds.
func (s *Scheduler) Version(stage int) uint64 { return s.stages[stage].version }

// settle draws the consequences of an event. Events only record facts, so none of them can forget a consequence.
func (s *Scheduler) settle() {
	s.reviewNeeds()
	s.emptyTrash()
	if !slices.ContainsFunc(s.stages, (*stage).hasPending) {
		s.finish(Done{})
	}
	s.dispatch()
}

func (s *Scheduler) decide(d Decision) {
	if !s.over {
		s.decisions = append(s.decisions, d)
	}
}

func (s *Scheduler) finish(verdict Decision) {
	s.decide(verdict)
	s.over = true
}
