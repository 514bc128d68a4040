package sched

import (
	"slices"
	"time"

	"github.com/thresh/thresh/internal/plan"
)

// When an attempt goes wrong, either the task or a worker is at fault, and one event cannot tell which. So the task is
// tried in other company, and the blame goes to whichever keeps going wrong.
const (
	suspectDeaths    = 2                // deaths under a task, after which it runs alone
	maxStrikes       = 3                // against a worker, after which it is retired or benched
	maxFetchFailures = 20               // of one task's outputs, after which the job fails
	gapPerGuess      = 5                // missing outputs in a row, for each further one that is presumed lost
	firstBench       = 30 * time.Second // doubles each time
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

type failure struct {
	worker *worker
	wins   int // the worker's, at the time
}

// standing is what speaks for and against a worker.
type standing struct {
	wins    int
	botched int // tasks that it failed, and others then finished, since it last won

	unserved     int // fetches from it that failed
	unfetched    int // fetches by it that failed, since it last read all of a task's input
	benched      bool
	benchedUntil time.Duration
	benchTime    time.Duration
}

func (t *task) suspect() bool { return t.pastFaults().deaths >= suspectDeaths }

// exhausted reports whether t may have no more attempts.
func (s *Scheduler) exhausted(t *task) bool {
	return t.failures() >= s.policy.MaxFailures || t.pastFaults().deaths >= s.policy.MaxDeaths
}

// failures counts t's failures, but for those on workers that have proved to be broken.
func (t *task) failures() int {
	count := 0
	for _, f := range t.pastFaults().failures {
		if f.worker.botched < maxStrikes {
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

// blameFailure counts a failed attempt. While a rival still runs the job goes on: a backup must not bring it down.
func (s *Scheduler) blameFailure(a *attempt, permanent bool) {
	t := a.task
	f := t.editFaults()
	f.failures = append(f.failures, failure{a.worker, a.worker.wins})
	f.markTried(a.worker)
	switch {
	case permanent:
		s.finish(Fail{t.id, a.id, PermanentFailure})
	case t.failures() >= s.policy.MaxFailures && len(t.running) == 0:
		s.finish(Fail{t.id, a.id, TooManyFailures})
	}
}

// bury removes a worker that died. Any of its attempts may have killed it.
func (s *Scheduler) bury(w *worker) {
	running := w.running()
	s.removeWorker(w)
	for _, a := range running {
		t := a.task
		t.editFaults().deaths++
		t.refile()
		if t.pastFaults().deaths >= s.policy.MaxDeaths && len(t.running) == 0 {
			s.finish(Fail{t.id, a.id, TooManyDeaths})
		}
	}
}

// vindicate clears the winner and its task, which puts the blame on the workers that failed it. A worker that has won
// something since is let off: flaky tasks fail everywhere.
func (s *Scheduler) vindicate(winner *attempt) {
	t := winner.task
	winner.worker.wins++
	winner.worker.botched = 0
	if len(t.stage.reads) > 0 {
		winner.worker.unfetched = 0
	}
	for _, f := range t.pastFaults().failures {
		w := f.worker
		if w.wins > f.wins {
			continue
		}
		if w.botched++; w.botched >= maxStrikes && s.dispensable(w) {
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
		return // old news: the loss is known, or the output has moved since the reader set out
	}
	if t.fetchFailures++; t.fetchFailures >= maxFetchFailures {
		s.finish(Fail{t.id, reader.id, TooManyFetchFailures})
		return
	}
	holder := t.holder
	s.widenGap(t, reader)
	if holder != nil {
		t.editFaults().markTried(holder)
		s.blameLink(holder, reader.worker)
	}
}

// gap is the latest run of a stage's tasks, from first up to end, whose outputs were all given up.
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
// such failure, and each peer in only some, so it is the first to be benched.
func (s *Scheduler) blameLink(holder, reader *worker) {
	if holder == reader {
		return
	}
	holder.unserved++
	reader.unfetched++
	culprit := holder
	if reader.linkStrikes() > holder.linkStrikes() {
		culprit = reader
	}
	if culprit.linkStrikes() >= maxStrikes && s.dispensable(culprit) {
		holder.unserved, reader.unfetched = 0, 0
		s.bench(culprit)
	}
}

func (w *worker) linkStrikes() int { return w.unserved + w.unfetched }

// bench does without w for a while, and writes off its outputs at once rather than by one failed fetch each. It is not
// dismissed, because networks heal.
func (s *Scheduler) bench(w *worker) {
	w.benchTime = max(firstBench, 2*w.benchTime)
	w.benched, w.benchedUntil = true, s.now+w.benchTime
	w.unserved, w.unfetched = 0, 0
	s.stopUsing(w)
	for _, a := range w.running() {
		s.cancel(a)
	}
	for t := range w.outputs.all() {
		s.free(t)
	}
}

func (s *Scheduler) unbench(w *worker) {
	w.benched = false
	if w.open > 0 {
		s.usable.add(w)
	}
}
