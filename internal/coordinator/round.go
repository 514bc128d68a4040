package coordinator

import (
	"context"
	"errors"
	"fmt"

	"github.com/thresh/thresh/internal/plan"
	"github.com/thresh/thresh/internal/protocol"
	"github.com/thresh/thresh/internal/sched"
)

// recapPage is about the most that one call of Recap returns, in bytes, unless one answer is larger.
const recapPage = 1 << 20

// Round is one graph of a job, ready to run. Nothing that it refers to may change.
type Round struct {
	Plan  *plan.Plan
	Shape string
	// Answers is all that the job's function was given before it built the round. Workers are shown them, so they must
	// be in the journal already.
	Answers   []plan.Answer
	Spooled   []plan.File
	Probes    []protocol.Probe
	KeptBytes int64 // that earlier rounds have stored, for people
}

// round is all that the coordinator forgets when the next round opens.
type round struct {
	Round
	reads   [][]int // for each stage, the stages whose map output it reads
	results results
	// lastTraced has, for a task whose worker died, the last record that it was known to be at. That is where the next
	// attempt starts tracing, and what the job's error names if the task keeps killing workers.
	lastTraced map[plan.TaskID]protocol.Progress
	over       chan struct{} // closed once the results are final
}

func newRound(given Round) round {
	r := round{Round: given, results: newResults(given.Plan), lastTraced: map[plan.TaskID]protocol.Progress{}, over: make(chan struct{})}
	for stage := range r.Plan.Stages {
		r.reads = append(r.reads, r.Plan.Reads(stage))
	}
	return r
}

func (r *round) stages() []sched.Stage {
	stages := make([]sched.Stage, len(r.reads))
	for i := range stages {
		stages[i] = sched.Stage{Tasks: r.Plan.Tasks[i], Reads: r.reads[i]}
	}
	return stages
}

// tally is what the round's winners have counted so far. It shares its counters with them.
func (r *round) tally() plan.Tally {
	tally := plan.Tally{Counters: r.results.counters}
	for i, stage := range r.Plan.Stages {
		stats := r.results.stages[i].stats
		if stage.Kind != plan.Map || stage.Source == plan.None || r.Plan.ReadsKept(i) || r.Plan.Sources[stage.Source].Preview {
			stats.RecordsIn, stats.BytesIn, stats.CompressedIn, stats.EmptyRows = 0, 0, 0, 0
		}
		tally.Totals.Add(stats)
	}
	return tally
}

// Tally is what the round has counted. It may be called once Wait has returned nil.
func (c *Coordinator) Tally() plan.Tally {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	return c.round.tally()
}

// Extend opens the next round, once Wait has returned nil for the last.
func (c *Coordinator) Extend(next Round) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	if c.isSettled() {
		return
	}
	c.earlier.Add(c.round.tally())
	c.round = newRound(next)
	c.history.ended, c.history.inputBytes = nil, nil
	c.scheduler.Extend(c.now(), c.round.stages())
	c.carryOut(nil)
}

// Recap implements protocol.Coordinator.
func (c *Coordinator) Recap(_ context.Context, from int) (protocol.Recap, error) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	r := &c.round
	if from < 0 || from > len(r.Answers) {
		return protocol.Recap{}, fmt.Errorf("%w: %w", protocol.ErrRefused, errAhead)
	}
	end := from
	for size := 0; end < len(r.Answers) && size < recapPage; end++ {
		size += len(r.Answers[end].Shape) + len(r.Answers[end].Value)
	}
	open := protocol.Round{Answers: len(r.Answers), Shape: r.Shape, Layout: r.Plan.Layout, Spooled: r.Spooled, Probes: r.Probes}
	return protocol.Recap{Answers: r.Answers[from:end], Open: open}, nil
}

var errAhead = errors.New("it has seen results that this run of the job does not have: start it again")

// checkBuild refuses a worker whose build has taken another course than the coordinator's.
func (r *round) checkBuild(hello protocol.Hello) error {
	shape := r.Shape
	switch {
	case hello.Answers < 0 || hello.Answers > len(r.Answers):
		return errAhead
	case hello.Answers < len(r.Answers):
		shape = r.Answers[hello.Answers].Shape
	}
	if hello.Shape != shape {
		return errors.New("it built a different plan from the same arguments: the job must be built the same way in every process")
	}
	return nil
}
