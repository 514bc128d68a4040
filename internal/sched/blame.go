package sched

import (
	"slices"
	"time"

	"github.com/thresh/thresh/internal/plan"
)

// When an attempt goes wrong, either the task or a worker is at fault, and one event cannot tell which. So the task is
// tried again on another worker, and the blame goes to whichever of the two keeps going wrong.
const (
	suspectDeaths    = 2                // once this many workers have died running a task, it is a suspect, and runs alone
	maxStrikes       = 3                // a worker that is blamed this often is retired, or for failed fetches excluded
	maxFetchFailures = 20               // the job fails once one task's output could not be fetched this often
	gapPerGuess      = 5                // for every 5 map outputs in a row that are missing, one more is assumed lost
	firstExclusion   = 30 * time.Second // doubles with each exclusion of the same worker
)

// faults is what has gone wrong with a task since it last won.
type faults struct {
	failures []failure
	deaths   int       // of workers, while they ran it
	tried    []*worker // that failed it, or could not serve its output: each once, the latest last
}

// pastFaults returns t's faults, to be read.
func (t *task) pastFaults() faults {
	if t.faults == nil {
		return faults{}
	}
	return *t.faults
}

// editFaults returns t's faults, to be added to.
func (t *task) editFaults() *faults {
	if t.faults == nil {
		t.faults = new(faults)
	}
	return t.faults
}

// failure is one failed attempt at a task.
type failure struct {
	worker *worker
	wins   int // the worker's wins at the time, to tell whether it has won since
}

// reputation is the evidence on whether a worker is broken.
type reputation struct {
	wins int // attempts that it has won
	// blamed counts the tasks that it failed and that others then finished, since it last won. At maxStrikes it is
	// retired, and its failures no longer count against any task.
	blamed int

	// When these two add up to maxStrikes, the worker is taken to be cut off from the others, and is excluded.
	failedServes  int // fetches from it that failed
	failedFetches int // fetches by it that failed, since it last read all of a task's input

	excluded      bool // it gets no tasks until excludedUntil, or until no other worker is left
	excludedUntil time.Duration
	exclusion     time.Duration // the length of the last one
}

// suspect reports whether t may be what kills its workers. Such a task gets a worker to itself, which settles it.
func (t *task) suspect() bool { return t.pastFaults().deaths >= suspectDeaths }

// exhausted reports whether t may have no more attempts.
func (s *Scheduler) exhausted(t *task) bool {
	return t.failures() >= s.policy.MaxFailures || t.pastFaults().deaths >= s.policy.MaxDeaths
}

// failures counts t's failures, but for those on workers that have proved to be broken.
func (t *task) failures() int {
	count := 0
	for _, f := range t.pastFaults().failures {
		if f.worker.blamed < maxStrikes {
			count++
		}
	}
	return count
}

func (f *faults) markTried(w *worker) {
	f.tried = append(slices.DeleteFunc(f.tried, func(other *worker) bool { return other == w }), w)
}

// avoids reports whether t should wait for a worker other than w. Once all have tried it, they take turns.
func (s *Scheduler) avoids(t *task, w *worker) bool {
	if !slices.Contains(t.pastFaults().tried, w) {
		return false
	}
	tried := slices.DeleteFunc(slices.Clone(t.pastFaults().tried), func(other *worker) bool { return !s.usable.has(other) })
	return len(tried) < s.usable.len() || tried[0] != w
}

// blameFailure counts a failed attempt. While another attempt at the task runs, the job goes on: a backup must
// not bring it down.
func (s *Scheduler) blameFailure(a *attempt, permanent bool) {
	t := a.task
	f := t.editFaults()
	f.failures = append(f.failures, failure{a.worker, a.worker.wins})
	f.markTried(a.worker)
	switch {
	case permanent:
		s.fail(Fail{t.id, a.id, PermanentFailure})
	case t.failures() >= s.policy.MaxFailures && len(t.running) == 0:
		s.fail(Fail{t.id, a.id, TooManyFailures})
	}
}

// workerDied removes w, and counts its death against each task that it ran, since any of them may have killed it.
func (s *Scheduler) workerDied(w *worker) {
	running := w.running()
	s.removeWorker(w)
	for _, a := range running {
		t := a.task
		t.editFaults().deaths++
		t.reindex()
		if t.pastFaults().deaths >= s.policy.MaxDeaths && len(t.running) == 0 {
			s.fail(Fail{t.id, a.id, TooManyDeaths})
		}
	}
}

// creditWinner clears the faults of a task that has just won, and those of its worker. The task has proved sound, so
// the workers that failed it are blamed. One that has won something since is not: flaky tasks fail everywhere.
func (s *Scheduler) creditWinner(winner *attempt) {
	t := winner.task
	winner.worker.wins++
	winner.worker.blamed = 0
	if len(t.stage.reads) > 0 {
		winner.worker.failedFetches = 0
	}
	for _, f := range t.pastFaults().failures {
		w := f.worker
		if w.wins > f.wins {
			continue
		}
		if w.blamed++; w.blamed >= maxStrikes && s.dispensable(w) {
			s.decide(Dismiss{w.id, Retired})
			s.removeWorker(w)
		}
	}
	t.faults = nil
}

// dispensable reports whether w is in use, and the job could go on without it.
func (s *Scheduler) dispensable(w *worker) bool { return s.usable.has(w) && s.usable.len() > 1 }

// blameFetch handles a reader that could not fetch the output of the attempt missing.
func (s *Scheduler) blameFetch(reader *attempt, missing plan.AttemptID) {
	inputs := reader.task.stage.reads
	t := s.winners[missing]
	if t == nil || !slices.Contains(inputs, t.stage) {
		// That output has been replaced. If none has, the report is nonsense, and might be repeated for ever.
		if !slices.ContainsFunc(inputs, func(st *stage) bool { return st.version > reader.version }) {
			s.blameFailure(reader, false)
		}
		return
	}
	if t.state != done || t.placed > reader.version {
		return // the loss is already known, or the output has moved since the reader started
	}
	if t.fetchFailures++; t.fetchFailures >= maxFetchFailures {
		s.fail(Fail{t.id, reader.id, TooManyFetchFailures})
		return
	}
	holder := t.holder
	s.widenGap(t, reader)
	if holder != nil {
		t.editFaults().markTried(holder)
		s.blameLink(holder, reader.worker)
	}
}

// gap is the latest series of consecutive tasks, from first up to end, whose map outputs were all given up for lost.
type gap struct{ first, end int }

// widenGap gives up the output of t, which reader missed. A reader stops at its first miss, so a folder that was
// emptied would cost an attempt for each output in it. Once several in a row are missing, those that follow in the
// same place are therefore presumed lost too: the longer the gap, the more.
func (s *Scheduler) widenGap(t *task, reader *attempt) {
	st, holder := t.stage, t.holder
	if st.gap.end != t.id.Index {
		st.gap.first = t.id.Index
	}
	limit := min(t.id.Index+1+(t.id.Index-st.gap.first)/gapPerGuess, len(st.tasks))
	for st.gap.end = t.id.Index; st.gap.end < limit; st.gap.end++ {
		next := &st.tasks[st.gap.end]
		if next.state != done || next.holder != holder || next.placed > reader.version {
			return
		}
		s.free(next)
	}
}

// blameLink counts a failed fetch against both of its ends. A worker that is cut off from its peers has a part in every
// such failure, and each peer in only some, so it is the first to be excluded.
func (s *Scheduler) blameLink(holder, reader *worker) {
	if holder == reader {
		return
	}
	holder.failedServes++
	reader.failedFetches++
	culprit := holder
	if reader.linkStrikes() > holder.linkStrikes() {
		culprit = reader
	}
	if culprit.linkStrikes() >= maxStrikes && s.dispensable(culprit) {
		holder.failedServes, reader.failedFetches = 0, 0
		s.exclude(culprit)
	}
}

func (w *worker) linkStrikes() int { return w.failedServes + w.failedFetches }

// exclude gives w no tasks for a while, and gives up all its map output at once, not by one failed fetch each. It is
// not dismissed, because networks heal.
func (s *Scheduler) exclude(w *worker) {
	w.exclusion = max(firstExclusion, 2*w.exclusion)
	w.excluded, w.excludedUntil = true, s.now+w.exclusion
	w.failedServes, w.failedFetches = 0, 0
	s.stopUsing(w)
	for _, a := range w.running() {
		s.cancel(a)
	}
	for t := range w.outputs.all() {
		s.free(t)
	}
}

func (s *Scheduler) readmit(w *worker) {
	w.excluded = false
	if w.open > 0 {
		s.usable.add(w)
	}
}
