package sched_test

import (
	"maps"
	"reflect"
	"time"

	"github.com/thresh/thresh/internal/plan"
	"github.com/thresh/thresh/internal/sched"
)

// coordinator does the caller's duties for one epoch of a simulated job.
type coordinator struct {
	*world
	sched      *sched.Scheduler
	model      *model
	sessions   map[plan.WorkerID]*host
	answers    map[slotID]assignment
	locations  map[plan.TaskID]location // where each output last lay
	journalled int                      // entries that earlier epochs left
	sawStorm   bool
}

type slotID struct {
	worker plan.WorkerID
	slot   int
}

// assignment is what a worker is told of an attempt.
type assignment struct {
	sched.Start
	round    *round
	versions []uint64
}

type location struct {
	attempt plan.AttemptID
	host    *host // nil for shared storage, or nowhere
}

func newCoordinator(w *world, restored []plan.Winner) *coordinator {
	c := &coordinator{
		world: w, sched: sched.New(w.stages, w.policy, w.epoch, restored), model: newModel(w.round, w.policy, w.products, restored),
		sessions: map[plan.WorkerID]*host{}, answers: map[slotID]assignment{}, locations: map[plan.TaskID]location{},
		journalled: len(w.journal), sawStorm: w.stormy(),
	}
	for _, winner := range restored {
		c.locations[winner.Task] = location{attempt: winner.Attempt}
	}
	return c
}

func (c *coordinator) tick() {
	c.sched.Tick(c.now)
	c.carryOut(nil)
}

func (c *coordinator) join(h *host, held []plan.AttemptID) plan.WorkerID {
	id := c.sched.Join(c.now, h.slots, held)
	c.note("worker %d joins with %v", id, held)
	if c.sessions[id] = h; c.model.idle {
		c.seen["join between rounds"]++
	}
	c.model.slots[id] = make([]modelSlot, h.slots)
	c.carryOut(nil)
	return id
}

func (c *coordinator) ask(h *host, r sched.Request) {
	if answer := c.answers[slotID{r.Worker, r.Slot}]; answer.Seq == r.Seq {
		c.send(h, func() { h.begin(answer) })
	}
	c.note("worker %d slot %d asks, seq %d, with %+v", r.Worker, r.Slot, r.Seq, r.Report)
	if r.Report != nil && c.products[r.Report.Attempt] != nil && c.products[r.Report.Attempt].round != c.round {
		c.seen["report from an earlier round"]++
	}
	c.model.asked(r)
	known := c.sched.Ask(c.now, r)
	require(known == (c.model.slots[r.Worker] != nil), "Ask is wrong about knowing worker %d", r.Worker)
	c.carryOut(r.Report)
}

func (c *coordinator) lose(id plan.WorkerID) {
	c.note("worker %d is lost", id)
	c.sched.Lose(c.now, id)
	c.model.lost(id)
	c.carryOut(nil)
}

func (c *coordinator) versions() []uint64 {
	versions := make([]uint64, len(c.stages))
	for stage := range versions {
		versions[stage] = c.sched.Version(stage)
	}
	return versions
}

func (c *coordinator) locate() map[plan.TaskID]location { return maps.Clone(c.locations) }

func (c *coordinator) carryOut(report *sched.Report) {
	decisions := c.sched.Decisions()
	for _, decision := range decisions {
		c.note("  %T%+v", decision, decision)
		c.count(decision)
	}
	c.model.check(decisions, report)
	for _, decision := range decisions {
		switch d := decision.(type) {
		case sched.Start:
			h, answer := c.sessions[d.Worker], assignment{d, c.round, c.versions()}
			c.answers[slotID{d.Worker, d.Slot}] = answer
			c.send(h, func() { h.begin(answer) })
		case sched.Ended:
			if d.Outcome == plan.Finished {
				c.journal = append(c.journal, plan.Winner{Task: d.Task, Attempt: d.Attempt, Result: plan.Result{Output: plan.MapOutput{Digest: report.Digest}}})
				c.locations[d.Task] = location{d.Attempt, c.sessions[d.Worker]}
			}
		case sched.Revoke:
			c.journal = append(c.journal, plan.Winner{Task: d.Task})
		case sched.Adopt:
			c.locations[d.Task] = location{d.Attempt, c.sessions[d.Worker]}
		case sched.Cancel:
			c.order(d.Worker, func(h *host) { h.cancel(d.Attempt) })
		case sched.Discard:
			c.discard(d)
		case sched.Dismiss:
			c.order(d.Worker, func(h *host) { h.hangUp(true) })
		case sched.Done:
			require(c.poison == nil, "the round is done, though %v cannot finish", c.poison)
			c.finished = len(c.later) == 0
			c.unlessKilled(c.journalRound)
		case sched.Fail:
			// The storm may use up a task's attempts. Then the user resumes the job.
			// And where a task keeps killing workers that cannot reach each other, either fault may be named first.
			c.finished = c.poison != nil && d.Task == *c.poison ||
				c.poisonKill && c.hosts[0].isolatedUntil > c.now && d.Reason == sched.TooManyFetchFailures
			require(c.finished || c.sawStorm, "the job fails for %v, which is sound", d.Task)
			c.killCoordinator()
		}
	}
}

// unlessKilled does something a little later, so that anything can happen between two rounds.
func (c *coordinator) unlessKilled(do func()) {
	c.after(c.upTo(300*time.Millisecond), func() {
		if c.coordinator == c {
			do()
		}
	})
}

// journalRound makes the round's results final. The job's code then takes a while to build the next.
func (c *coordinator) journalRound() {
	c.round, c.later, c.journal, c.journalled = c.later[0], c.later[1:], nil, 0
	clear(c.locations)
	c.unlessKilled(func() {
		c.note("next round %v, poison %v", c.stages, c.poison)
		c.seen["next round"]++
		c.sched.Extend(c.now, c.stages)
		c.model.open(c.round)
		c.carryOut(nil)
	})
}

func (c *coordinator) order(id plan.WorkerID, obey func(*host)) {
	h := c.sessions[id]
	c.send(h, func() {
		if h.session == id {
			obey(h)
		}
	})
}

func (c *coordinator) discard(d sched.Discard) {
	for _, id := range d.Attempts {
		if d.Worker == 0 {
			delete(c.shared, id)
		} else {
			c.order(d.Worker, func(h *host) { delete(h.disk, id) })
		}
	}
}

func (c *coordinator) count(decision sched.Decision) {
	c.seen[reflect.TypeOf(decision).Name()]++
	start, _ := decision.(sched.Start)
	ended, _ := decision.(sched.Ended)
	dismiss, _ := decision.(sched.Dismiss)
	switch {
	case start.Suspect:
		c.seen["suspect"]++
	case start.Backup:
		c.seen["backup"]++
	case ended.Outcome == plan.FetchFailed:
		c.seen["lost input"]++
	case dismiss.Reason == sched.TimedOut:
		c.seen["timed out"]++
	case dismiss.Reason == sched.Retired:
		c.seen["retired"]++
	}
}
