package coordinator

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/thresh/thresh/internal/coordinator/snapshot"
	"github.com/thresh/thresh/internal/plan"
)

// history is what has happened, for people. No decision depends on it.
type history struct {
	workers          []snapshot.Worker  // every session that there has been, in order of joining
	ended            []snapshot.Attempt // the round's, if Config.History is set; only appended to, so snapshots can share it
	retries, backups int
	inputBytes       []int64 // the size of each stage's splits; nil until the first snapshot
}

func (h *history) join(s *session, now time.Duration) (entry int) {
	h.workers = append(h.workers, snapshot.Worker{ID: s.id, Name: s.hello.Name, Slots: s.hello.Slots, Joined: now})
	return len(h.workers) - 1
}

func (h *history) leave(s *session, now time.Duration, why string) {
	h.workers[s.entry].Left, h.workers[s.entry].Gone = now, why
}

func (h *history) end(a snapshot.Attempt, now time.Duration, keep bool) {
	if a.Outcome != plan.Finished && a.Outcome != plan.Cancelled {
		h.retries++
	}
	if a.End = now; keep {
		h.ended = append(h.ended, a)
	}
}

// noteEnd adds an attempt that has ended to what people are shown. One that did not finish may yet have met the largest
// partition, which may well be why.
func (c *Coordinator) noteEnd(a *attempt) {
	c.history.end(a.Attempt, c.now(), c.config.History)
	if stage := &c.round.results.stages[a.Task.Stage]; a.Outcome == plan.Finished {
		stage.wins, stage.winTime = stage.wins+1, stage.winTime+c.now()-a.Start
	} else if a.Stats.BytesIn > stage.largest.Bytes {
		stage.largest = a.partition()
	}
}

// cancelRunning ends the attempts that are left when the job is decided.
func (c *Coordinator) cancelRunning() {
	for _, id := range slices.Sorted(maps.Keys(c.running)) {
		c.running[id].Outcome = plan.Cancelled
		c.noteEnd(c.running[id])
	}
	clear(c.running)
}

// Snapshot describes the tasks and workers. The job's name and its end are the caller's to fill in.
func (c *Coordinator) Snapshot() snapshot.Job {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	var tally plan.Tally
	tally.Add(c.earlier)
	tally.Add(c.round.tally())
	job := snapshot.Job{
		State:    snapshot.Running,
		Started:  c.started,
		Elapsed:  c.now(),
		Workers:  slices.Clone(c.history.workers),
		Ended:    slices.Clip(c.history.ended),
		Counters: tally.Counters,
		Totals:   tally.Totals,
		Retries:  c.history.retries,
		Backups:  c.history.backups,
	}
	if p := c.round.Plan; p.OneOfSeveral() {
		job.Round, job.KeptBytes = p.Round+1, c.round.KeptBytes
	}
	for i := range c.round.results.stages {
		job.Stages = append(job.Stages, c.stageSnapshot(i))
	}

	furthest := map[plan.TaskID]*attempt{} // a task with a backup counts once
	for _, a := range c.running {
		job.Running = append(job.Running, a.Attempt)
		if other := furthest[a.Task]; other == nil || other.Fraction < a.Fraction {
			furthest[a.Task] = a
		}
	}
	slices.SortFunc(job.Running, func(a, b snapshot.Attempt) int { return cmp.Compare(a.ID, b.ID) })
	for task, a := range furthest {
		stage := &job.Stages[task.Stage]
		stage.Fraction += a.Fraction / float64(stage.Tasks)
		stage.LiveBytes += a.Stats.BytesIn
		largest, bytes := stage.Largest, a.Stats.BytesIn
		if stage.Kind == plan.Reduce && (bytes > largest.Bytes || bytes == largest.Bytes && largest.Running) {
			stage.Largest = a.partition()
		}
	}
	return job
}

func (c *Coordinator) stageSnapshot(index int) snapshot.Stage {
	planned, results := &c.round.Plan.Stages[index], &c.round.results.stages[index]
	stage := snapshot.Stage{
		Name:       planned.Name,
		Kind:       planned.Kind,
		Reads:      c.round.reads[index],
		Tasks:      len(results.tasks),
		Done:       results.done,
		TotalBytes: c.totalBytes(index),
		Stats:      results.stats,
		TaskTime:   results.winTime / time.Duration(max(results.wins, 1)),
	}
	for task := range c.scheduler.Lost(index) {
		if result := &results.tasks[task]; result.won { // else the job was settled before the coordinator heard of it
			stage.Done, stage.Lost = stage.Done-1, stage.Lost+1
			stage.Stats.Add(result.stats.Times(-1))
		}
	}
	stage.Fraction = float64(stage.Done) / float64(max(stage.Tasks, 1))
	if planned.Kind == plan.Reduce {
		stage.Largest = results.largest
	}
	return stage
}

// totalBytes is what a stage has to read. For a shuffle it is known once all is written, if nothing else was.
func (c *Coordinator) totalBytes(index int) int64 {
	p := c.round.Plan
	if c.history.inputBytes == nil {
		c.history.inputBytes = make([]int64, len(p.Stages))
		for stage, splits := range p.Splits {
			c.history.inputBytes[stage] = splits.Bytes()
		}
	}
	if results := &c.round.results.stages[index]; results.done == len(results.tasks) {
		return results.stats.BytesIn
	}
	if p.Stages[index].Source != plan.None || p.Stages[index].Kind == plan.Sample {
		return c.history.inputBytes[index]
	}
	if p.Stages[index].Kind == plan.Merge {
		return c.shuffledBy(index - 1)
	}
	var total int64
	for _, edge := range p.Shuffles[p.Stages[index].Shuffle].Writers {
		if c.round.results.stages[edge.Stage].done < p.Tasks[edge.Stage] || len(p.Stages[edge.Stage].ToShuffles) > 1 {
			return 0
		}
		total += c.shuffledBy(edge.Stage)
	}
	return total
}

// shuffledBy is the size of a stage's map output, or zero until that is complete. A merge adds nothing to what is shuffled.
func (c *Coordinator) shuffledBy(stage int) int64 {
	results := &c.round.results.stages[stage]
	switch {
	case results.done < len(results.tasks):
		return 0
	case c.round.Plan.Stages[stage].Kind == plan.Merge:
		return results.stats.BytesIn
	}
	return results.stats.ShuffledBytes
}
