package sched

import (
	"slices"
	"time"

	"github.com/thresh/thresh/internal/plan"
)

// worker is one session of a worker process, from Join until it dies or is dismissed. A process that joins again is a
// new worker, with no past.
type worker struct {
	id      plan.WorkerID
	heard   time.Duration // when it last gave a sign of life
	outputs set[*task]    // exactly the tasks whose holder it is

	slots    []slot
	open     int   // the number of slots that are not closed
	busy     int   // the number of slots that have an attempt
	asking   []int // the slots whose requests wait for an answer, oldest first; none of them has an attempt
	inAskers bool  // it is in Scheduler.askers
	reserved bool  // it runs a suspect task, and gets no other until that attempt leaves its slot
	behind   int   // how many of its slots still hold a cancelled attempt of an earlier round
	lagging  bool  // a backup has overtaken it, and it has won nothing since

	reputation
}

// slot is a worker's room for one attempt at a time. It asks for a task, runs it, and reports with its next request.
type slot struct {
	seq     uint64   // the number of its latest request; a request with no higher number is ignored
	attempt *attempt // from Start until the slot's next request, even if the attempt is cancelled meanwhile
	closed  bool     // it has said that it wants no more tasks
}

func (s *Scheduler) addWorker(slots int) *worker {
	s.lastWorker++
	w := &worker{id: s.lastWorker, heard: s.now, slots: make([]slot, slots), open: slots}
	s.workers[w.id] = w
	s.joined.add(w)
	if slots > 0 {
		s.usable.add(w)
	}
	return w
}

// hear notes a sign of life, and returns the worker, or nil if it is unknown.
func (s *Scheduler) hear(now time.Duration, id plan.WorkerID) *worker {
	s.now = now
	w := s.workers[id]
	if w != nil {
		w.heard = now
	}
	return w
}

// removeWorker forgets w, with its attempts and its map output.
func (s *Scheduler) removeWorker(w *worker) {
	for _, a := range w.running() {
		s.end(a, plan.Lost)
	}
	for t := range w.outputs.all() {
		t.loseOutput()
	}
	for _, st := range s.stages {
		delete(st.byPreferred, w)
	}
	w.asking = nil
	delete(s.workers, w.id)
	s.joined.remove(w)
	s.stopUsing(w)
}

// stopUsing gives w no more tasks. If that leaves nobody, the excluded workers are better than none.
func (s *Scheduler) stopUsing(w *worker) {
	s.usable.remove(w)
	if s.draining == w {
		s.draining = nil
	}
	if s.usable.len() == 0 {
		for other := range s.joined.all() {
			s.readmit(other)
		}
	}
}

// hold keeps a slot's request until there is a task for it.
func (s *Scheduler) hold(w *worker, slot int) {
	if !slices.Contains(w.asking, slot) {
		w.asking = append(w.asking, slot)
	}
	if !w.inAskers {
		w.inAskers = true
		s.askers = append(s.askers, w)
	}
}

func (s *Scheduler) closeSlot(w *worker, slot int) {
	w.asking = slices.DeleteFunc(w.asking, func(other int) bool { return other == slot })
	w.slots[slot].closed = true
	if w.open--; w.open == 0 {
		s.stopUsing(w)
	}
}

// occupy puts a in the slot that has waited longest, and returns that slot.
func (w *worker) occupy(a *attempt) int {
	slot := w.asking[0]
	w.asking = slices.Delete(w.asking, 0, 1)
	w.slots[slot].attempt = a
	w.busy++
	return slot
}

// vacate empties a slot, and returns the attempt that was in it, if any.
func (w *worker) vacate(slot int) *attempt {
	a := w.slots[slot].attempt
	if a != nil {
		w.slots[slot].attempt = nil
		w.busy--
		w.behind = max(w.behind-1, 0)
		w.reserved = false
	}
	return a
}

// running lists w's attempts that can still win.
func (w *worker) running() []*attempt {
	var running []*attempt
	for _, slot := range w.slots {
		if a := slot.attempt; a != nil && !a.ended {
			running = append(running, a)
		}
	}
	return running
}

// attempt finds an attempt in w's slots, or returns nil.
func (w *worker) attempt(id plan.AttemptID) *attempt {
	for _, slot := range w.slots {
		if a := slot.attempt; a != nil && a.id == id {
			return a
		}
	}
	return nil
}
