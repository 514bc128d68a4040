package status

import (
	"testing"
	"time"

	"github.com/thresh/thresh/internal/coordinator/snapshot"
	"pgregory.net/rapid"
)

func TestProgressNeverRunsBackwards(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var stages tracker
		var before progress
		var elapsed time.Duration
		for range 30 {
			elapsed += time.Duration(rapid.IntRange(0, 5000).Draw(t, "pause")) * time.Millisecond
			job := steadyJob(elapsed)
			job.Stages[1].Fraction = rapid.Float64Range(0, 1).Draw(t, "fraction")
			job.Stages[1].LiveBytes = rapid.Int64Range(0, 200<<20).Draw(t, "bytes")
			now := stages.update(job)[0]
			if now.fraction < before.fraction || now.bytes < before.bytes || now.bytes > now.total || now.rate < 0 || now.left < 0 {
				t.Fatalf("%+v after %+v", now, before)
			}
			before = now
		}
	})
}

func TestRateFollowsAChangeOfPace(t *testing.T) {
	var stages tracker
	var last progress
	for second := range time.Duration(61) {
		job := steadyJob(second * time.Second)
		if second > 40 { // half as fast
			job = steadyJob(40*time.Second + (second-40)*time.Second/2)
			job.Elapsed = second * time.Second
		}
		last = stages.update(job)[0]
	}
	if got, want := last.speed()+", "+last.remaining(), "512 KiB/s, 1m40s left"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestProgressStartsAfreshInEachRound(t *testing.T) {
	var tracked tracker
	job := snapshot.Job{Round: 1, Stages: []snapshot.Stage{{Name: "assign", Tasks: 4, Done: 3, Fraction: 0.75}}}
	tracked.update(job)
	job.Round, job.KeptBytes, job.Stages[0].Done, job.Stages[0].Fraction = 2, 2048, 1, 0.25
	stages := tracked.update(job)
	if line := plainLine(job, stages); line != "[0s] round 2: assign 25%, 0 B; 2.0 KiB kept" || stages[0].label() != "round 2: assign" {
		t.Errorf("got %q and %q", line, stages[0].label())
	}
}
