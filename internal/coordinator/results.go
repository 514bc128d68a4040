package coordinator

import (
	"context"
	"time"

	"github.com/thresh/thresh/internal/coordinator/snapshot"
	"github.com/thresh/thresh/internal/plan"
)

// results is what the winning attempts reported, with running totals. A total includes each task's current winner
// exactly once, so a task that runs again is not counted twice.
type results struct {
	stages   []stageResults
	counters map[string]int64 // the totals of the user's counters
	// collected is the size of the round's answer: of the parts of the sink answerSink.
	collected  int64
	answerSink int

	// While Take waits for a task, awaited is that task, and arrived is to be closed when it wins. Otherwise arrived
	// is nil.
	awaited plan.TaskID
	arrived chan struct{}
}

// stageResults is the results of one stage's tasks.
type stageResults struct {
	tasks []taskResult
	// outputs says where each task's map output lies; it is empty if the stage writes none. An entry is that of the
	// last winner, even if that was revoked: a worker that is still fetching may ask Locate for it.
	outputs []plan.MapOutput

	done    int        // the number of tasks whose won is set
	stats   plan.Stats // the sum over those tasks
	largest snapshot.Partition
	// wins counts the attempts that have finished under this coordinator, and winTime is what they took together.
	wins    int
	winTime time.Duration
}

// taskResult is as much of the last winner's plan.Result as is needed later. There is one for every task of the job,
// so it is kept small.
type taskResult struct {
	// These two are kept so that they can be taken out of the totals again.
	stats    plan.Stats
	counters []counter

	parts []plan.Part // less those that Take has handed out
	won   bool        // the winner counts: it has not been revoked
	taken bool        // Take has handed out its parts, so it can no longer be revoked
}

// counter is what one task added to one of the user's counters. A map of these would take ten times the memory.
type counter struct {
	name  string
	count int64
}

func newResults(p *plan.Plan) results {
	r := results{stages: make([]stageResults, len(p.Stages)), counters: map[string]int64{}, answerSink: p.Collected()}
	for i := range r.stages {
		r.stages[i].tasks = make([]taskResult, p.Tasks[i])
		if len(p.Stages[i].ToShuffles) > 0 {
			r.stages[i].outputs = make([]plan.MapOutput, p.Tasks[i])
		}
	}
	return r
}

func (r *results) of(task plan.TaskID) *taskResult { return &r.stages[task.Stage].tasks[task.Index] }

func (r *results) win(task plan.TaskID, result plan.Result) {
	r.revoke(task)
	t, stage := r.of(task), &r.stages[task.Stage]
	t.stats, t.parts, t.won = result.Stats, result.Parts, true
	t.counters = make([]counter, 0, len(result.Counters))
	for name, count := range result.Counters {
		t.counters = append(t.counters, counter{name, count})
	}
	if len(stage.outputs) > 0 {
		stage.outputs[task.Index] = result.Output
	}
	r.count(task, +1)
	if stats := result.Stats; stats.BytesIn >= stage.largest.Bytes {
		stage.largest = snapshot.Partition{Index: task.Index, Bytes: stats.BytesIn, Records: stats.RecordsIn, HotKeys: result.HotKeys}
	}
	if r.arrived != nil && r.awaited == task {
		close(r.arrived)
		r.arrived = nil
	}
}

func (r *results) revoke(task plan.TaskID) {
	if t := r.of(task); t.won {
		t.won = false
		r.count(task, -1)
	}
}

// count adds a task to the totals or, with a sign of -1, takes it out.
func (r *results) count(task plan.TaskID, sign int64) {
	t, stage := r.of(task), &r.stages[task.Stage]
	stage.done += int(sign)
	stage.stats.Add(t.stats.Times(sign))
	for _, c := range t.counters {
		r.counters[c.name] += sign * c.count
	}
	for _, part := range t.parts {
		if part.Sink == r.answerSink && part.Name != plan.RejectedName {
			r.collected += sign * part.Bytes
		}
	}
}

func (r *results) total() plan.Stats {
	var total plan.Stats
	for i := range r.stages {
		total.Add(r.stages[i].stats)
	}
	return total
}

// Parts lists the parts of the round's winners, in order of stage and task. Those that Take has handed out are left out.
func (c *Coordinator) Parts() []plan.Part {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	var parts []plan.Part
	for _, stage := range c.round.results.stages {
		for i := range stage.tasks {
			parts = append(parts, stage.tasks[i].parts...)
		}
	}
	return parts
}

// Take waits for a task to finish, and hands out its parts of the given sink and name, for use before the job has
// ended. The coordinator then forgets them. Should the task turn out to have read stale input, the job fails. One
// goroutine at a time may call Take.
func (c *Coordinator) Take(ctx context.Context, task plan.TaskID, sink int, name string) ([]plan.Part, error) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	t := c.round.results.of(task)
	for !t.won {
		arrived := make(chan struct{})
		c.round.results.awaited, c.round.results.arrived = task, arrived
		c.mutex.Unlock()
		select {
		case <-arrived:
		case <-ctx.Done():
		}
		c.mutex.Lock()
		if ctx.Err() != nil {
			return nil, context.Cause(ctx)
		}
	}
	// The rest go to a new slice, since Config.Record was given this one too.
	var taken, rest []plan.Part
	for _, part := range t.parts {
		if part.Sink == sink && part.Name == name {
			taken = append(taken, part)
		} else {
			rest = append(rest, part)
		}
	}
	t.parts, t.taken = rest, true
	return taken, nil
}

// Progressed reports whether any task has finished, so that there is something to resume.
func (c *Coordinator) Progressed() bool {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	for i, stage := range c.round.results.stages {
		if kind := c.round.Plan.Stages[i].Kind; stage.done > 0 && (kind == plan.Map || kind == plan.Reduce) {
			return true
		}
	}
	return false
}
