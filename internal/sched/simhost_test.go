package sched_test

import (
	"slices"
	"time"

	"github.com/thresh/thresh/internal/plan"
	"github.com/thresh/thresh/internal/sched"
)

// host is a simulated machine, whose worker process is restarted whenever it dies.
type host struct {
	*world
	slots int
	disk  disk

	downUntil, offlineUntil, isolatedUntil, slowUntil, brokenUntil time.Duration

	session  plan.WorkerID   // zero between sessions
	requests []sched.Request // each slot's latest
	runs     []*run          // by slot; nil while its request is unanswered

	located         map[plan.TaskID]location // kept for as long as the scheduler's versions say that it holds
	locatedVersions []uint64
	built           *round // the last that it had a task of
}

// run is an attempt as its worker sees it.
type run struct {
	assignment
	began, takes time.Duration
	product      *product
}

// pulse joins, or sends a heartbeat and repeats the requests that have had no answer.
func (h *host) pulse() {
	if h.now < h.downUntil {
		return
	}
	if h.session == 0 {
		held := h.disk.list()
		h.call(func(c *coordinator) {
			id := c.join(h, held)
			h.send(h, func() { h.welcome(id) })
		})
		return
	}
	var progress []sched.Progress
	for slot, r := range h.runs {
		if r == nil {
			h.request(slot)
		} else {
			progress = append(progress, sched.Progress{Attempt: r.Attempt, Fraction: float64(h.now-r.began) / float64(r.takes)})
		}
	}
	session := h.session
	h.call(func(c *coordinator) {
		if !c.sched.Heartbeat(c.now, session, progress) && h.session == session {
			h.hangUp(false)
		}
	})
}

func (h *host) call(handle func(*coordinator)) {
	h.send(h, func() {
		if h.coordinator != nil {
			handle(h.coordinator)
		}
	})
}

func (h *host) welcome(id plan.WorkerID) {
	// The requests of a session remember its id, so a repeated welcome cannot revive it.
	if h.session != 0 || h.now < h.downUntil || h.requests != nil && id <= h.requests[0].Worker {
		return
	}
	h.session, h.requests, h.runs = id, make([]sched.Request, h.slots), make([]*run, h.slots)
	for slot := range h.slots {
		h.next(slot, nil, false)
	}
}

// hangUp ends the session and abandons its attempts. The coordinator may not notice.
func (h *host) hangUp(noticed bool) {
	session := h.session
	h.session, h.runs = 0, nil
	if noticed && session != 0 {
		h.call(func(c *coordinator) { c.lose(session) })
	}
}

func (h *host) crash(noticed bool) {
	h.hangUp(noticed)
	h.downUntil, h.located = h.now+h.upTo(time.Second), nil
}

func (h *host) leave() {
	for slot, r := range h.runs {
		var report *sched.Report
		if r != nil {
			report = &sched.Report{Attempt: r.Attempt, Outcome: plan.Cancelled}
		}
		h.next(slot, report, true)
	}
	h.crash(true)
}

func (h *host) next(slot int, report *sched.Report, last bool) {
	h.runs[slot] = nil
	h.requests[slot] = sched.Request{Worker: h.session, Slot: slot, Seq: h.requests[slot].Seq + 1, Report: report, Last: last}
	h.request(slot)
}

func (h *host) request(slot int) {
	request := h.requests[slot]
	h.call(func(c *coordinator) { c.ask(h, request) })
}

func (h *host) report(r *run, report sched.Report) {
	report.Attempt = r.Attempt
	h.next(r.Slot, &report, false)
}

func (h *host) cancel(id plan.AttemptID) {
	for _, r := range h.runs {
		if r != nil && r.Attempt == id {
			h.report(r, sched.Report{Outcome: plan.Cancelled})
		}
	}
}

func (h *host) begin(start assignment) {
	if h.session != start.Worker || h.requests[start.Slot].Seq != start.Seq || h.runs[start.Slot] != nil {
		return
	}
	r := &run{
		assignment: start, began: h.now, takes: 50*time.Millisecond + h.upTo(500*time.Millisecond),
		product: &product{round: start.round, task: start.Task, inputs: map[plan.TaskID]uint64{}},
	}
	if h.now < h.slowUntil {
		r.takes *= 20
	}
	if h.runs[start.Slot] = r; h.built != r.round {
		h.built, h.located = r.round, nil
	}
	inputs := inputsOf(r.round.stages, start.Task.Stage)
	h.work(r, inputs, r.takes/time.Duration(len(inputs)+1))
}

// work fetches one input at a time, so that anything can happen between two fetches, and then finishes.
func (h *host) work(r *run, inputs []plan.TaskID, pace time.Duration) {
	h.after(pace, func() {
		switch {
		case h.runs == nil || h.runs[r.Slot] != r:
		case len(inputs) == 0:
			h.finish(r)
		case h.coordinator == nil || h.coordinator.sessions[h.session] == nil:
			h.hangUp(false)
		case r.round != h.round || r.round != h.built: // its input can no longer be located
			h.report(r, sched.Report{Outcome: plan.Failed})
		case h.fetch(r, inputs[0]):
			h.work(r, inputs[1:], pace)
		}
	})
}

func (h *host) fetch(r *run, input plan.TaskID) bool {
	if h.located == nil || h.locatedVersions[input.Stage] != r.versions[input.Stage] {
		h.located, h.locatedVersions = h.coordinator.locate(), slices.Clone(r.versions)
	}
	at := h.located[input]
	found := h.shared[at.attempt]
	if holder := at.host; holder != nil && !h.policy.SharedOutput {
		cutUntil := max(holder.downUntil, holder.offlineUntil, holder.isolatedUntil, h.offlineUntil, h.isolatedUntil)
		found = holder.disk[at.attempt] && (holder == h || h.now >= cutUntil)
	}
	if !found {
		h.report(r, sched.Report{Outcome: plan.FetchFailed, Missing: at.attempt})
		return false
	}
	digest := h.products[at.attempt].digest
	r.product.inputs[input] = digest
	r.product.digest = r.product.digest*1099511628211 + digest + 1
	return true
}

func (h *host) finish(r *run) {
	poisoned := r.round.poison != nil && *r.round.poison == r.Task
	if poisoned && r.round.poisonKill {
		h.crash(true)
		return
	}
	if poisoned || h.now < h.brokenUntil || h.stormy() && h.chance(0.03) {
		h.report(r, sched.Report{Outcome: plan.Failed})
		return
	}
	switch r.round.behaviours[r.Task.Stage] {
	case faithful:
	case random:
		r.product.digest += h.rand.Uint64N(3)
	case constant:
		r.product.digest = 0
	}
	h.products[r.Attempt] = r.product
	report := sched.Report{Outcome: plan.Finished, Digest: r.product.digest}
	for stage, reader := range r.round.stages {
		if !slices.Contains(reader.Reads, r.Task.Stage) {
			continue
		}
		if h.policy.SharedOutput {
			h.shared[r.Attempt] = true
		} else {
			h.disk[r.Attempt] = true
		}
		near := plan.TaskID{Stage: stage, Index: h.rand.IntN(8)} // sometimes there is no such task
		report.Affinity = append(report.Affinity, plan.Affinity{Task: near, Bytes: h.rand.Int64N(100)})
	}
	h.report(r, report)
}
