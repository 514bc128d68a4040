package progress

import (
	"testing"
	"time"

	"github.com/thresh/thresh/internal/coordinator/snapshot"
	"github.com/thresh/thresh/internal/plan"
	"pgregory.net/rapid"
)

func TestProgressDoesNotFallWithAnAttempt(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var stages Tracker
		var before Stage
		var elapsed time.Duration
		for range 30 {
			elapsed += time.Duration(rapid.IntRange(0, 5000).Draw(t, "pause")) * time.Millisecond
			job := steadyJob(elapsed)
			job.Stages[0].Fraction = rapid.Float64Range(0, 1).Draw(t, "fraction")
			job.Stages[0].LiveBytes = rapid.Int64Range(0, 200<<20).Draw(t, "bytes")
			now := stages.Update(job)[0]
			if now.Fraction < before.Fraction || now.Bytes < before.Bytes || now.Bytes > now.Total || now.Rate < 0 || now.Left < 0 {
				t.Fatalf("%+v after %+v", now, before)
			}
			before = now
		}
	})
}

func TestRateFollowsAChangeOfPace(t *testing.T) {
	var stages Tracker
	var last Stage
	for second := range time.Duration(61) {
		job := steadyJob(second * time.Second)
		if second > 40 { // half as fast
			job = steadyJob(40*time.Second + (second-40)*time.Second/2)
			job.Elapsed = second * time.Second
		}
		last = stages.Update(job)[0]
	}
	if last.Rate != 512<<10 || last.Left.Round(time.Second) != 100*time.Second {
		t.Errorf("got %+v", last)
	}
}

func TestProgressFallsWhenFinishedWorkIsLost(t *testing.T) {
	var tracked Tracker
	at := func(second time.Duration, done, lost int) Stage {
		stage := snapshot.Stage{Tasks: 24, Done: done, Lost: lost, Fraction: float64(done) / 24}
		return tracked.Update(snapshot.Job{Elapsed: second * time.Second, Stages: []snapshot.Stage{stage}, Running: []snapshot.Attempt{{}}})[0]
	}
	at(1, 24, 0)
	if got := at(2, 12, 12); got.Done || got.Fraction != 0.5 || got.Left != 0 {
		t.Errorf("just after the loss: %+v", got)
	}
	if got := at(5, 18, 6); got.Left != 3*time.Second {
		t.Errorf("half-way to catching up: %+v", got)
	}
}

func TestTimeLeftIsThatOfTheSlowestTask(t *testing.T) {
	var tracked Tracker
	var last Stage
	for second := range time.Duration(7) {
		hot := 0.5 + 0.001*float64(second) // it has fetched at once, and reduces slowly
		job := snapshot.Job{
			Elapsed: second * time.Second, Running: []snapshot.Attempt{{Fraction: hot}},
			Stages: []snapshot.Stage{{Tasks: 8, Done: int(second), TaskTime: time.Second, Fraction: (float64(second) + hot) / 8}},
		}
		last = tracked.Update(job)[0]
	}
	if last.Left.Round(time.Second) != 494*time.Second {
		t.Errorf("%v are left", last.Left)
	}
}

func TestTimeLeftIsSteadyThoughLongTasksComeInWaves(t *testing.T) {
	const waves, length = 4, 12 // seconds, of which fetching takes none and counts as half
	var tracked Tracker
	for second := range waves * length {
		wave, fraction := second/length, 0.5+0.5*float64(second%length)/length
		job := snapshot.Job{Elapsed: time.Duration(second) * time.Second}
		job.Stages = []snapshot.Stage{{Tasks: 2 * waves, Done: 2 * wave, Fraction: (float64(wave) + fraction) / waves}}
		if wave > 0 {
			job.Stages[0].TaskTime = length * time.Second
		}
		for task := 2 * wave; task < 2*wave+2; task++ {
			job.Running = append(job.Running, snapshot.Attempt{
				ID: plan.AttemptID(task), Task: plan.TaskID{Index: task}, Start: time.Duration(wave*length) * time.Second, Fraction: fraction,
			})
		}
		if left := tracked.Update(job)[0].Left.Round(time.Second); second >= 2 && left != waves*length*time.Second-job.Elapsed {
			t.Errorf("after %v, %v are left", job.Elapsed, left)
		}
	}
}

func TestStageThatRunsNoTaskHasNoTimeLeft(t *testing.T) {
	var tracked Tracker
	tracked.Update(steadyJob(10 * time.Second))
	waiting := steadyJob(11 * time.Second)
	if waiting.Running = nil; tracked.Update(waiting)[0].Left != 0 {
		t.Error("it still has one")
	}
}

func TestProgressStartsAfreshInEachRound(t *testing.T) {
	var tracked Tracker
	job := snapshot.Job{Round: 1, Stages: []snapshot.Stage{{Name: "assign", Tasks: 4, Done: 3, Fraction: 0.75}}}
	tracked.Update(job)
	job.Round, job.Stages[0].Done, job.Stages[0].Fraction = 2, 1, 0.25
	if got := tracked.Update(job)[0]; got.Round != 2 || got.Fraction != 0.25 {
		t.Errorf("got %+v", got)
	}
}

// steadyJob reads a MiB a second, of a hundred.
func steadyJob(elapsed time.Duration) snapshot.Job {
	stage := snapshot.Stage{Tasks: 1, Fraction: elapsed.Seconds() / 100, TotalBytes: 100 << 20, LiveBytes: int64(elapsed.Seconds() * (1 << 20))}
	return snapshot.Job{Elapsed: elapsed, Stages: []snapshot.Stage{stage}, Running: []snapshot.Attempt{{}}}
}
