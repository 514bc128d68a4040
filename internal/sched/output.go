package sched

import (
	"maps"
	"slices"

	"github.com/thresh/thresh/internal/plan"
)

// win makes a the winner of its task.
func (s *Scheduler) win(a *attempt, report *Report) {
	t := a.task
	// With no earlier winner there are no readers, unless a restart forgot one that was revoked. Nobody knows what
	// those read. The revocations come first, so that no prefix of the journal has the new winner beside old readers.
	if t.winner == 0 || t.digest != report.Digest {
		s.invalidateReaders(t.stage)
	}
	s.end(a, plan.Finished)
	s.noteSpeed(a)
	s.cancelAll(t)
	s.setWinner(t, a.id, report.Digest)
	s.place(t, a.worker)
	s.noteAffinity(a.worker, report.Affinity)
	s.creditWinner(a)
}

func (s *Scheduler) setWinner(t *task, winner plan.AttemptID, digest uint64) {
	delete(s.winners, t.winner)
	t.winner, t.digest = winner, digest
	s.winners[winner] = t
}

// place makes t done, with the output that w made or brought.
func (s *Scheduler) place(t *task, w *worker) {
	s.version++
	t.placed, t.stage.version = s.version, s.version
	if t.stage.hasOutput() && !s.policy.SharedOutput {
		t.setHolder(w)
	}
	t.become(done)
}

func (t *task) setHolder(w *worker) {
	if t.holder != nil {
		t.holder.outputs.remove(t)
	}
	t.holder = w
	if w != nil {
		w.outputs.add(t)
	}
}

// restore takes over a winner from an earlier coordinator.
func (s *Scheduler) restore(winner plan.Winner) {
	t := &s.stages[winner.Task.Stage].tasks[winner.Task.Index]
	s.setWinner(t, winner.Attempt, winner.Result.Output.Digest)
	if t.stage.hasOutput() && (winner.OutputLost || !s.policy.SharedOutput) {
		t.become(gone) // until it runs again, or a worker joins with it
	} else {
		t.become(done)
	}
	if winner.PartsLost {
		s.revoke(t)
	}
}

// adopt considers map output that w held on joining. The task may be done already, if w's last session has yet to be
// missed; then the output only moves.
func (s *Scheduler) adopt(w *worker, id plan.AttemptID) {
	t := s.winners[id]
	if t == nil || t.state == pending || !t.stage.needed {
		s.discard(w, id)
		return
	}
	s.cancelAll(t)
	s.place(t, w)
	s.decide(Adopt{t.id, id, w.id})
}

// invalidateReaders undoes all that was computed directly from st. What was computed from that in turn is undone only
// if its digest changes too.
func (s *Scheduler) invalidateReaders(st *stage) {
	for _, reader := range st.readers {
		for a := range reader.running.all() {
			s.cancel(a)
		}
		for index := range reader.done.all() {
			s.revoke(&reader.tasks[index])
		}
		for index := range reader.gone.all() {
			s.revoke(&reader.tasks[index])
		}
	}
}

func (s *Scheduler) revoke(t *task) {
	s.decide(Revoke{t.id})
	if t.state == done && t.stage.hasOutput() {
		s.free(t)
	}
	t.become(pending)
}

// reviewNeeds works out which stages are needed, from the last to the first, and lets go of the others.
func (s *Scheduler) reviewNeeds() {
	for _, st := range slices.Backward(s.stages) {
		wasNeeded := st.needed
		st.needed = slices.ContainsFunc(st.readers, (*stage).hasToRun)
		if st.needed || !st.hasOutput() {
			continue
		}
		for index := range st.done.all() {
			s.free(&st.tasks[index])
		}
		if !wasNeeded {
			continue // so it has started no reruns
		}
		for a := range st.running.all() {
			if a.task.state == gone {
				s.cancel(a)
			}
		}
	}
}

// free has the output of a done task deleted. Readers that are running carry on: they may have fetched it.
func (s *Scheduler) free(t *task) {
	s.discard(t.holder, t.winner)
	t.loseOutput()
}

func (t *task) loseOutput() {
	t.setHolder(nil)
	t.become(gone)
}

func (s *Scheduler) discard(holder *worker, id plan.AttemptID) {
	var where plan.WorkerID
	if !s.policy.SharedOutput {
		where = holder.id
	}
	s.discards[where] = append(s.discards[where], id)
}

func (s *Scheduler) sendDiscards() {
	if len(s.discards) == 0 {
		return
	}
	for _, where := range slices.Sorted(maps.Keys(s.discards)) {
		if where == 0 || s.workers[where] != nil {
			s.decide(Discard{s.discards[where], where})
		}
	}
	clear(s.discards)
}
