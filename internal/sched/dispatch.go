package sched

import (
	"slices"

	"github.com/thresh/thresh/internal/plan"
)

// lookahead is how many queued tasks a worker may pass over. It bounds the cost of a request, and it stops a broken
// worker, which fails at once, from racing through the whole queue.
const lookahead = 8

// dispatch starts as many queued tasks as it can.
func (s *Scheduler) dispatch() {
	for !s.over && slices.ContainsFunc(s.stages, (*stage).hasQueued) {
		if !s.offer(s.startQueued) {
			return
		}
	}
}

func (st *stage) hasQueued() bool {
	return st.ready() && (st.next(&st.queue, 0) != nil || st.next(&st.suspects, 0) != nil)
}

// offer calls try with each worker that could start an attempt, until one does. Whoever is asked goes to the back of
// the queue, so work spreads over workers before it fills any one's slots.
func (s *Scheduler) offer(try func(*worker) bool) bool {
	for range len(s.askers) {
		w := s.askers[0]
		s.askers = s.askers[1:]
		if len(w.asking) == 0 {
			w.inAskers = false
			continue
		}
		s.askers = append(s.askers, w)
		if s.available(w) && try(w) {
			return true
		}
	}
	return false
}

// available leaves out a worker that is behind: it cannot build this round until its old attempts have returned.
func (s *Scheduler) available(w *worker) bool {
	return len(w.asking) > 0 && !w.reserved && w.behind == 0 && s.usable.has(w)
}

// startQueued finds a task for w, and reports whether an attempt started.
func (s *Scheduler) startQueued(w *worker) bool {
	for _, st := range s.stages {
		if !st.ready() {
			continue
		}
		if t := s.firstFor(w, st, &st.suspects); t != nil {
			if w.busy == 0 {
				s.start(t, w)
				return true
			}
			// Busy workers would never all be empty by chance, so one of them stops taking tasks.
			if s.draining == nil || s.draining == w {
				s.draining = w
				return false
			}
		}
		if t := s.nextPreferring(w, st); t != nil {
			s.start(t, w)
			return true
		}
		if t := s.firstFor(w, st, &st.queue); t != nil {
			if preferred := t.preferred; preferred != nil && preferred != s.draining && s.available(preferred) && !s.avoids(t, preferred) {
				w = preferred
			}
			s.start(t, w)
			return true
		}
	}
	return false
}

// firstFor returns the first task of q that w may run, or nil.
func (s *Scheduler) firstFor(w *worker, st *stage, q *queue) *task {
	t := st.next(q, 0)
	for range lookahead {
		if t == nil || !s.avoids(t, w) {
			return t
		}
		t = st.next(q, t.id.Index+1)
	}
	return nil
}

// nextPreferring returns a queued task that prefers w, or nil. It looks at each entry once: a task that is passed over is
// still in the queue.
func (s *Scheduler) nextPreferring(w *worker, st *stage) *task {
	for len(st.byPreferred[w]) > 0 {
		t := st.byPreferred[w][0]
		st.byPreferred[w] = st.byPreferred[w][1:]
		if t.preferred == w && t.waiting() && !t.suspect() && !s.avoids(t, w) {
			return t
		}
	}
	return nil
}

// noteAffinity votes for w as the preferred worker of some tasks. This is Boyer and Moore's majority vote, weighted
// by bytes: in constant space a task, it finds the worker with more than half of the bytes, if there is one.
func (s *Scheduler) noteAffinity(w *worker, affinity []plan.Affinity) {
	for _, vote := range affinity {
		t := s.task(vote.Task)
		switch {
		case t == nil:
		case t.preferred == w:
			t.preferredLead += vote.Bytes
		case t.preferredLead >= vote.Bytes:
			t.preferredLead -= vote.Bytes
		default:
			t.preferred, t.preferredLead = w, vote.Bytes-t.preferredLead
			t.stage.byPreferred[w] = append(t.stage.byPreferred[w], t)
		}
	}
}

// task looks up an id that a worker sent, and returns nil if there is no such task.
func (s *Scheduler) task(id plan.TaskID) *task {
	if id.Stage < 0 || id.Stage >= len(s.stages) || id.Index < 0 || id.Index >= len(s.stages[id.Stage].tasks) {
		return nil
	}
	return &s.stages[id.Stage].tasks[id.Index]
}
