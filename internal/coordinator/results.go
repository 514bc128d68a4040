package coordinator

import (
	"context"

	"github.com/thresh/thresh/internal/coordinator/snapshot"
	"github.com/thresh/thresh/internal/plan"
)

// results is what the winners reported, with running totals. A total includes each task's current winner, once.
type results struct {
	stages   []stageResults
	counters map[string]int64
	awaited  plan.TaskID
	arrived  chan struct{} // closed when the awaited task wins; nil if none is awaited
}

type stageResults struct {
	tasks   []taskResult
	done    int
	stats   plan.Stats
	largest snapshot.Partition
}

type taskResult struct {
	plan.Result // of the last winner, even if it was revoked: Locate still lists its output
	won         bool
	taken       bool // its parts have been handed out, and cannot be called back
}

func newResults(p *plan.Plan) results {
	r := results{stages: make([]stageResults, len(p.Stages)), counters: map[string]int64{}}
	for i := range r.stages {
		r.stages[i].tasks = make([]taskResult, p.Tasks[i])
	}
	return r
}

func (r *results) of(task plan.TaskID) *taskResult { return &r.stages[task.Stage].tasks[task.Index] }

func (r *results) win(task plan.TaskID, result plan.Result) {
	r.revoke(task)
	t, stage := r.of(task), &r.stages[task.Stage]
	t.Result, t.won = result, true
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

func (r *results) count(task plan.TaskID, sign int64) {
	t, stage := r.of(task), &r.stages[task.Stage]
	stage.done += int(sign)
	stage.stats.Add(t.Stats.Times(sign))
	for name, count := range t.Counters {
		r.counters[name] += sign * count
	}
}

func (r *results) total() plan.Stats {
	var total plan.Stats
	for i := range r.stages {
		total.Add(r.stages[i].stats)
	}
	return total
}

// Parts lists the winners' parts of a sink, in order of stage and task.
func (c *Coordinator) Parts(sink int) []plan.Part {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	var parts []plan.Part
	for _, stage := range c.results.stages {
		for i := range stage.tasks {
			for _, part := range stage.tasks[i].Parts {
				if part.Sink == sink {
					parts = append(parts, part)
				}
			}
		}
	}
	return parts
}

// Take waits for a task to finish, and returns its parts for use before the job has ended. Should the task then turn
// out to have read stale input, the job fails. One goroutine at a time may call Take.
func (c *Coordinator) Take(ctx context.Context, task plan.TaskID) ([]plan.Part, error) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	t := c.results.of(task)
	for !t.won {
		arrived := make(chan struct{})
		c.results.awaited, c.results.arrived = task, arrived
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
	t.taken = true
	return t.Parts, nil
}

// Progressed reports whether any task has finished, so that there is something to resume.
func (c *Coordinator) Progressed() bool {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	for i, stage := range c.results.stages {
		if kind := c.config.Plan.Stages[i].Kind; stage.done > 0 && (kind == plan.Map || kind == plan.Reduce) {
			return true
		}
	}
	return false
}
