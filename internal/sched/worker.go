package sched

import (
	"slices"
	"time"

	"github.com/thresh/thresh/internal/plan"
)

// worker is one session of a worker process.
type worker struct {
	id      plan.WorkerID
	heard   time.Duration
	outputs set[*task] // that it holds

	slots    []slot
	open     int   // slots that are not closed
	busy     int   // slots with an attempt
	asking   []int // slots with a held request, oldest first
	inLine   bool  // it is in Scheduler.line
	reserved bool  // its one attempt is of a suspect task
	lagging  bool  // a backup has overtaken it, and it has won nothing since

	standing
}

type slot struct {
	seq     uint64   // of its latest request
	attempt *attempt // from Start until the slot's next request
	closed  bool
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
		delete(st.nearby, w)
	}
	w.asking = nil
	delete(s.workers, w.id)
	s.joined.remove(w)
	s.stopUsing(w)
}

// stopUsing gives w no more tasks. If that leaves nobody, the benched workers are better than none.
func (s *Scheduler) stopUsing(w *worker) {
	s.usable.remove(w)
	if s.draining == w {
		s.draining = nil
	}
	if s.usable.len() == 0 {
		for other := range s.joined.all() {
			s.unbench(other)
		}
	}
}

// hold keeps a slot's request until there is a task for it.
func (s *Scheduler) hold(w *worker, slot int) {
	if !slices.Contains(w.asking, slot) {
		w.asking = append(w.asking, slot)
	}
	if !w.inLine {
		w.inLine = true
		s.line = append(s.line, w)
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
