package status

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/thresh/thresh/internal/coordinator/snapshot"
)

// paceWindow is how far back the rate and the time left look: long enough to be steady, short enough to follow a change.
const paceWindow = 10 * time.Second

// almostDone is as far as a stage gets while it has tasks to finish: they may have read all their input long before.
const almostDone = 0.99

// progress is how far one stage has come. Unlike a snapshot's figures, its fraction and bytes never fall.
type progress struct {
	index        int
	name         string
	round        int // zero in a job that has only one
	begun, done  bool
	fraction     float64
	bytes, total int64
	rate         float64       // bytes a second
	left         time.Duration // zero while unknown
}

// tracker turns successive snapshots into progress.
type tracker struct {
	round   int
	history map[int][]reading // by stage of that round, oldest first
}

type reading struct {
	at       time.Duration
	fraction float64
	bytes    int64
}

func (t *tracker) update(job snapshot.Job) []progress {
	if t.history == nil || t.round != job.Round {
		t.round, t.history = job.Round, map[int][]reading{}
	}
	firstStart := map[int]time.Duration{}
	for _, attempt := range job.Running {
		if start, ok := firstStart[attempt.Task.Stage]; !ok || attempt.Start < start {
			firstStart[attempt.Task.Stage] = attempt.Start
		}
	}
	var stages []progress
	for i, stage := range job.Stages {
		if stage.Tasks == 0 {
			continue
		}
		p := progress{index: i, name: stage.Name, round: job.Round, done: stage.Done == stage.Tasks, total: stage.TotalBytes}
		start, running := firstStart[i]
		if t.history[i] == nil && running && stage.Done == 0 {
			t.history[i] = []reading{{at: start}}
		}
		if t.history[i] != nil || running || stage.Done > 0 {
			now := reading{job.Elapsed, stage.Fraction, stage.Stats.BytesIn + stage.LiveBytes}
			t.history[i] = p.advance(t.history[i], now)
		}
		stages = append(stages, p)
	}
	return stages
}

// advance fills in p from a new reading, and returns the readings that are still worth keeping.
func (p *progress) advance(history []reading, now reading) []reading {
	if p.total > 0 {
		now.bytes = min(now.bytes, p.total) // a backup reads the same bytes again
	}
	if !p.done {
		now.fraction = min(now.fraction, almostDone)
	}
	if len(history) > 0 {
		last := history[len(history)-1]
		now.fraction, now.bytes = max(now.fraction, last.fraction), max(now.bytes, last.bytes)
	}
	history = append(history, now)
	for len(history) > 2 && now.at-history[1].at >= paceWindow {
		history = history[1:]
	}
	p.begun, p.fraction, p.bytes = true, now.fraction, now.bytes
	then := history[0]
	if span := now.at - then.at; span > 0 {
		p.rate = float64(now.bytes-then.bytes) / span.Seconds()
		if gain := now.fraction - then.fraction; gain > 1e-6 && now.fraction < almostDone {
			p.left = time.Duration(float64(span) * (1 - now.fraction) / gain)
		}
	}
	return history
}

// label stands before a bar.
func (p progress) label() string { return inRound(p.round) + p.name }

func inRound(round int) string {
	if round == 0 {
		return ""
	}
	return fmt.Sprintf("round %d: ", round)
}

func (p progress) percent() string { return fmt.Sprintf("%d%%", int(p.fraction*100)) }

func (p progress) amount() string {
	if p.done || p.total == 0 {
		return size(p.bytes)
	}
	return size(p.bytes) + " of " + size(p.total)
}

func (p progress) speed() string {
	if p.rate == 0 {
		return ""
	}
	return size(int64(p.rate)) + "/s"
}

func (p progress) remaining() string {
	if p.left == 0 {
		return ""
	}
	return roughly(max(p.left, time.Second)) + " left"
}

// columns is the text beside a bar. Its width is fixed, so that the bars line up and keep still.
func (p progress) columns() string {
	const layout = "%4s %19s %10s %11s"
	switch {
	case !p.begun:
		return fmt.Sprintf(layout, "", "", "", "waiting")
	case p.done:
		return fmt.Sprintf(layout, p.percent(), p.amount(), "", "done")
	}
	return fmt.Sprintf(layout, p.percent(), p.amount(), p.speed(), p.remaining())
}

// plainLine says in one line what the stages under way have done.
func plainLine(job snapshot.Job, stages []progress) string {
	var parts []string
	for _, p := range stages {
		if p.begun && !p.done {
			parts = append(parts, list(p.name+" "+p.percent(), p.amount(), p.speed(), p.remaining()))
		}
	}
	if len(stages) > 0 && !slices.ContainsFunc(stages, func(p progress) bool { return !p.done }) {
		parts = append(parts, "all tasks are done")
		if job.Round == 0 { // else more may follow
			parts = append(parts, "finishing")
		}
	} else if len(parts) == 0 {
		parts = append(parts, "no task is running")
	}
	if job.Retries > 0 {
		parts = append(parts, count(int64(job.Retries), "retry", "retries"))
	}
	if job.KeptBytes > 0 {
		parts = append(parts, size(job.KeptBytes)+" kept")
	}
	return fmt.Sprintf("[%s] %s%s", roughly(job.Elapsed), inRound(job.Round), strings.Join(parts, "; "))
}
