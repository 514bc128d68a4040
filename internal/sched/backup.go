package sched

import (
	"slices"
	"time"
)

const (
	// minStragglerAge keeps the jitter of very short tasks from looking like a straggler.
	minStragglerAge = 250 * time.Millisecond
	// stragglerFactor is how many times the usual time an attempt may take before it is in doubt.
	stragglerFactor = 2
)

// startBackups gives stragglers to the slots that dispatch left idle. A backup only ever races: the first attempt runs
// on, so a task that is slow because it is large loses nothing.
func (s *Scheduler) startBackups() {
	for _, st := range s.stages {
		if s.over || !st.ready() {
			continue
		}
		for a := range st.running.all() {
			if len(s.askers) == 0 {
				return
			}
			if t := a.task; s.straggles(a) && !s.exhausted(t) {
				s.offer(func(w *worker) bool { return s.startBackup(t, w) })
			}
		}
	}
}

func (s *Scheduler) straggles(a *attempt) bool {
	t, age := a.task, s.now-a.started
	switch {
	case s.policy.BackupAfter > 0:
		return a == t.running[len(t.running)-1] && age >= s.policy.BackupAfter
	case !s.policy.Backups || len(t.running) > 1 || age < minStragglerAge:
		return false
	case a.worker.lagging:
		return true
	case t.stage.wins == 0:
		return false // there is nothing to compare it with
	}
	usual := t.stage.winTime / time.Duration(t.stage.wins)
	return age > stragglerFactor*usual && a.needsMoreThan(usual, s.now)
}

// needsMoreThan guesses whether a will run for longer than d from now: at its pace so far, or because it has already
// stood still for that long.
func (a *attempt) needsMoreThan(d, now time.Duration) bool {
	age := now - a.started
	return now-a.advanced > d || float64(age)*(1-a.fraction) > float64(d)*a.fraction
}

func (s *Scheduler) startBackup(t *task, w *worker) bool {
	if t.suspect() && w.busy > 0 || slices.ContainsFunc(t.running, func(a *attempt) bool { return a.worker == w }) {
		return false
	}
	// A task gets a single backup, so it is not wasted on a doubtful worker. By BackupAfter more can follow.
	if s.policy.BackupAfter == 0 && (w.lagging || slices.Contains(t.pastFaults().tried, w)) {
		return false
	}
	s.start(t, w)
	return true
}

// noteSpeed learns from a winner, before the task's other attempts are cancelled, how long its stage's tasks take
// and who is slow.
func (s *Scheduler) noteSpeed(winner *attempt) {
	st := winner.task.stage
	st.wins++
	st.winTime += s.now - winner.started
	winner.worker.lagging = false
	for _, rival := range winner.task.running {
		if rival.id < winner.id {
			rival.worker.lagging = true
		}
	}
}
