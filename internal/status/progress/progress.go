// Package progress follows a job from snapshot to snapshot, to tell how fast each stage goes and how long it has left.
package progress

import (
	"cmp"
	"time"

	"github.com/thresh/thresh/internal/coordinator/snapshot"
	"github.com/thresh/thresh/internal/plan"
)

// paceWindow is how far back the rate and the time left look: long enough to be steady, short enough to follow a change.
const paceWindow = 10 * time.Second

// shortTask is the time below which a single task has no pace worth going by.
const shortTask = 2 * time.Second

// almostDone is as far as a stage gets while it has tasks to finish: they may have read all their input long before.
const almostDone = 0.99

// Stage is how far one stage has come. Unlike a snapshot's figures, its fraction and bytes do not fall when an attempt
// fails, but only when finished work is lost.
type Stage struct {
	Index        int
	Name         string
	Round        int // zero in a job that has only one
	Begun, Done  bool
	Fraction     float64
	Bytes, Total int64
	Rate         float64       // bytes a second
	Left         time.Duration // zero while unknown
	Lost         int           // tasks that had finished, and have to run again
}

// Tracker turns successive snapshots into progress. Its zero value is ready.
type Tracker struct {
	round    int
	history  map[int][]reading            // by stage of that round, oldest first
	attempts map[plan.AttemptID][]reading // likewise, of those that run
}

type reading struct {
	at       time.Duration
	fraction float64
	bytes    int64
	lost     int
}

// Update takes the next snapshot, and returns its stages that have tasks.
func (t *Tracker) Update(job snapshot.Job) []Stage {
	if t.history == nil || t.round != job.Round {
		t.round, t.history = job.Round, map[int][]reading{}
	}
	firstStart := map[int]time.Duration{}
	for _, attempt := range job.Running {
		if start, ok := firstStart[attempt.Task.Stage]; !ok || attempt.Start < start {
			firstStart[attempt.Task.Stage] = attempt.Start
		}
	}
	tasks := t.runningTasks(job)
	var stages []Stage
	for i, stage := range job.Stages {
		if stage.Tasks == 0 {
			continue
		}
		p := Stage{Index: i, Name: stage.Name, Round: job.Round, Done: stage.Done == stage.Tasks, Total: stage.TotalBytes, Lost: stage.Lost}
		start, running := firstStart[i]
		if t.history[i] == nil && running && stage.Done == 0 {
			t.history[i] = []reading{{at: start}}
		}
		if t.history[i] != nil || running || stage.Done > 0 {
			now := reading{job.Elapsed, stage.Fraction, stage.Stats.BytesIn + stage.LiveBytes, stage.Lost}
			t.history[i] = p.advance(t.history[i], now)
			p.Left = refine(p.Left, stage, tasks[i])
		}
		stages = append(stages, p)
	}
	return stages
}

// advance fills in p from a new reading, and returns the readings that are still worth keeping.
func (p *Stage) advance(history []reading, now reading) []reading {
	if p.Total > 0 {
		now.bytes = min(now.bytes, p.Total) // a backup reads the same bytes again
	}
	if !p.Done {
		now.fraction = min(now.fraction, almostDone)
	}
	if len(history) > 0 && now.lost > history[len(history)-1].lost {
		history = nil
	} else if len(history) > 0 {
		last := history[len(history)-1]
		now.fraction, now.bytes = max(now.fraction, last.fraction), max(now.bytes, last.bytes)
	}
	history = recent(append(history, now), paceWindow)
	p.Begun, p.Fraction, p.Bytes = true, now.fraction, now.bytes
	then := history[0]
	if span := now.at - then.at; span > 0 {
		p.Rate = float64(now.bytes-then.bytes) / span.Seconds()
	}
	if now.fraction < almostDone {
		p.Left = timeLeft(then, now)
	}
	return history
}

// runningTask is how long a task has run, and how long it needs at its own pace. That is zero while unknown.
type runningTask struct{ age, left time.Duration }

// runningTasks lists those of each stage.
func (t *Tracker) runningTasks(job snapshot.Job) map[int][]runningTask {
	attempts, tasks := map[plan.AttemptID][]reading{}, map[plan.TaskID]runningTask{}
	for _, attempt := range job.Running {
		// The first half of its life is left out, since a reduce task fetches at quite another pace than it reduces.
		own, now := runningTask{age: job.Elapsed - attempt.Start}, reading{at: job.Elapsed, fraction: attempt.Fraction}
		history := recent(append(t.attempts[attempt.ID], now), min(own.age/2, paceWindow))
		if attempts[attempt.ID] = history; own.age >= shortTask {
			own.left = timeLeft(history[0], now)
		}
		if other, has := tasks[attempt.Task]; !has || own.left > 0 && (other.left == 0 || own.left < other.left) { // a backup may win
			tasks[attempt.Task] = own
		}
	}
	t.attempts = attempts
	byStage := map[int][]runningTask{}
	for id, task := range tasks {
		byStage[id.Stage] = append(byStage[id.Stage], task)
	}
	return byStage
}

// refine corrects the time left that a stage's own pace gives. That pace misleads where tasks are long, since it jumps each time
// that some start, and where one task has most of the records, since the others make the stage look nearly done.
func refine(byPace time.Duration, stage snapshot.Stage, running []runningTask) time.Duration {
	if len(running) == 0 { // it waits for something, such as lost input
		return 0
	}
	var slowest, shortest time.Duration
	for _, task := range running {
		if slowest = max(slowest, task.left); task.left > 0 {
			shortest = min(task.age+task.left, cmp.Or(shortest, task.age+task.left))
		}
	}
	usual := cmp.Or(stage.TaskTime, shortest)
	if usual < shortTask {
		return max(byPace, slowest)
	}
	work := usual * time.Duration(stage.Tasks-stage.Done-len(running))
	for _, task := range running {
		work += cmp.Or(task.left, max(usual-task.age, 0))
	}
	return max(work/time.Duration(len(running)), slowest)
}

// recent drops the readings that are not needed to look back so far from the last.
func recent(history []reading, window time.Duration) []reading {
	for len(history) > 2 && history[len(history)-1].at-history[1].at >= window {
		history = history[1:]
	}
	return history
}

// timeLeft goes by the pace between two readings. It is zero if there was none.
func timeLeft(then, now reading) time.Duration {
	if gain := now.fraction - then.fraction; gain > 1e-6 {
		return time.Duration(float64(now.at-then.at) * (1 - now.fraction) / gain)
	}
	return 0
}
