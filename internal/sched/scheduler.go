package sched

import (
	"iter"
	"slices"
	"time"

	"github.com/thresh/thresh/internal/plan"
)

// Scheduler holds the state of one job: which tasks are finished, which attempts run on which workers, and where each
// map output lies. Its exported methods are the events. Each records what has happened, works out what follows, and
// leaves that for Decisions to return. It is not for concurrent use.
type Scheduler struct {
	policy Policy
	now    time.Duration // the time of the current event
	over   bool          // Fail has been decided, and no decision may follow it
	idle   bool          // the round is Done, and the next has not come

	// stages is those of the open round, in the order of the plan, so a stage reads only those before it.
	stages []*stage
	// winners finds a task by its latest winning attempt, even a revoked one. Workers name map outputs by attempt.
	winners map[plan.AttemptID]*task

	// workers and joined both hold exactly the live workers. Loops go over joined, whose order, unlike a map's, is the
	// same in every replay.
	workers map[plan.WorkerID]*worker
	joined  set[*worker]
	// usable is the live workers that may be given tasks: those that have an open slot and are not excluded.
	usable set[*worker]
	// askers is the queue in which workers take turns at getting a task. Every worker with an unanswered request is in
	// it once. So are some that no longer have one, until they reach the front.
	askers []*worker
	// draining, unless nil, is a worker that gets no new tasks, so that it empties and a suspect task can run there alone.
	draining *worker

	// These three count up from the epoch, so that no value means two things across a restart.
	lastAttempt plan.AttemptID
	lastWorker  plan.WorkerID
	version     uint64 // rises whenever any map output arrives or moves

	// decisions is those that Decisions has not returned yet.
	decisions []Decision
	// discards gathers the map outputs that the current event has made useless, so that each worker gets one Discard.
	// It is empty between events.
	discards map[plan.WorkerID][]plan.AttemptID
}

// New returns the scheduler of a job, with the stages of a round. It may have decisions already. The epoch must exceed
// that of any earlier scheduler of the job, and restored holds the winners that those left in this round, at most one
// a task.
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
		discards:    map[plan.WorkerID][]plan.AttemptID{},
	}
	for _, winner := range restored {
		s.restore(winner)
	}
	s.settle()
	return s
}

// Extend opens the next round, once the last is Done. Its stages are numbered from zero again. Workers, their waiting
// requests and their reputations carry on.
func (s *Scheduler) Extend(now time.Duration, stages []Stage) {
	s.now = now
	s.stages, s.idle = newStages(stages, s.version), false
	s.settle()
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

// Ask takes a slot's report on its last attempt, and keeps its request for the next until a Start answers it. A
// request that is repeated or overtaken changes nothing. Ask returns false if the worker or its slot is unknown.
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
		s.workerDied(w)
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
			s.workerDied(w)
		case w.excluded && now >= w.excludedUntil:
			s.readmit(w)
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
	s.sendDiscards()
	if !s.idle && !slices.ContainsFunc(s.stages, (*stage).hasPending) {
		s.closeRound()
	}
	s.dispatch()
}

// closeRound forgets the round, so that no later event costs more for it. With nothing pending no stage is needed, so
// reviewNeeds has already freed all map output and cancelled every attempt.
func (s *Scheduler) closeRound() {
	s.decide(Done{})
	s.stages, s.idle = nil, true
	s.winners = map[plan.AttemptID]*task{}
	for w := range s.joined.all() {
		w.behind = w.busy
	}
}

func (s *Scheduler) decide(d Decision) {
	if !s.over {
		s.decisions = append(s.decisions, d)
	}
}

func (s *Scheduler) fail(verdict Fail) {
	s.decide(verdict)
	s.over = true
}

// Lost lists the tasks of a stage that have won, but have to run again because their output is gone and still needed.
func (s *Scheduler) Lost(stage int) iter.Seq[int] {
	if stage < len(s.stages) && s.stages[stage].needed { // a round that is done has been forgotten
		return s.stages[stage].gone.all()
	}
	return func(func(int) bool) {}
}
