package status

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/thresh/thresh/internal/cli/printable"
	"github.com/thresh/thresh/internal/coordinator/snapshot"
	"github.com/thresh/thresh/internal/status/progress"
)

// stageWords puts a stage's progress into words.
type stageWords progress.Stage

// label stands before a bar.
func (p stageWords) label() string { return inRound(p.Round) + p.Name }

func inRound(round int) string {
	if round == 0 {
		return ""
	}
	return fmt.Sprintf("round %d: ", round)
}

func (p stageWords) percent() string { return fmt.Sprintf("%d%%", int(p.Fraction*100)) }

func (p stageWords) amount() string {
	if p.Done || p.Total == 0 {
		return size(p.Bytes)
	}
	return size(p.Bytes) + " of " + size(p.Total)
}

func (p stageWords) speed() string {
	if p.Rate == 0 {
		return ""
	}
	return size(int64(p.Rate)) + "/s"
}

func (p stageWords) remaining() string {
	if p.Left == 0 {
		return ""
	}
	return roughly(max(p.Left, time.Second)) + " left"
}

func (p stageWords) again() string {
	if p.Lost == 0 {
		return ""
	}
	return count(int64(p.Lost), "task", "tasks") + " to run again"
}

// columns is the text beside a bar. Its width is fixed, so that the bars line up and keep still.
func (p stageWords) columns() string {
	const layout = "%4s %19s %10s %11s"
	switch {
	case !p.Begun:
		return fmt.Sprintf(layout, "", "", "", "waiting")
	case p.Done:
		return fmt.Sprintf(layout, p.percent(), p.amount(), "", "done")
	}
	return fmt.Sprintf(layout, p.percent(), p.amount(), p.speed(), p.remaining())
}

// plainLine says in one line what the stages under way have done.
func plainLine(job snapshot.Job, stages []progress.Stage) string {
	var parts []string
	for _, stage := range stages {
		if p := stageWords(stage); p.Begun && !p.Done {
			parts = append(parts, list(p.Name+" "+p.percent(), p.amount(), p.speed(), p.remaining(), p.again()))
		}
	}
	switch {
	case job.Waiting != "":
		parts = append(parts, printable.Line(job.Waiting))
	case len(stages) > 0 && !slices.ContainsFunc(stages, func(p progress.Stage) bool { return !p.Done }):
		parts = append(parts, "all tasks are done")
		if job.Round == 0 { // else more may follow
			parts = append(parts, "finishing")
		}
	case len(parts) == 0:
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
