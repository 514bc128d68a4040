package sched_test

import (
	"math/rand/v2"
	"runtime"
	"testing"
	"time"

	"github.com/thresh/thresh/internal/plan"
	"github.com/thresh/thresh/internal/sched"
)

// cluster is a simulation without a model or a network: light enough for huge jobs, and for comparing policies.
type cluster struct {
	stages  []sched.Stage
	policy  sched.Policy
	workers int // of one slot each
	// takes says how long an attempt runs on the nth worker, and whether it then kills that worker, which is replaced.
	takes func(worker int) (d time.Duration, dies bool)
}

type tally struct {
	took             time.Duration
	attempts, deaths int
	verdict          sched.Decision
}

func (c cluster) run() tally {
	var (
		line    timeline
		result  tally
		s       = sched.New(c.stages, c.policy, 1, nil)
		numbers = map[plan.WorkerID]int{}
		running = map[plan.AttemptID]sched.Start{}
	)
	join := func(number int) {
		id := s.Join(line.now, 1, nil)
		numbers[id] = number
		s.Ask(line.now, sched.Request{Worker: id, Seq: 1})
	}
	end := func(id plan.AttemptID, outcome plan.Outcome, dies bool) {
		a, ok := running[id]
		delete(running, id)
		switch {
		case !ok:
		case dies:
			result.deaths++
			s.Lose(line.now, a.Worker)
			join(numbers[a.Worker])
		default:
			s.Ask(line.now, sched.Request{Worker: a.Worker, Seq: a.Seq + 1, Report: &sched.Report{Attempt: id, Outcome: outcome}})
		}
	}
	for number := range c.workers {
		join(number)
	}
	line.every(100*time.Millisecond, func() { s.Tick(line.now) })
	line.every(time.Second, func() {
		for id := range numbers {
			s.Heartbeat(line.now, id, nil)
		}
	})
	for ; ; line.step() {
		for _, decision := range s.Decisions() {
			switch d := decision.(type) {
			case sched.Start:
				result.attempts++
				running[d.Attempt] = d
				takes, dies := c.takes(numbers[d.Worker])
				line.after(takes, func() { end(d.Attempt, plan.Finished, dies) })
			case sched.Cancel:
				line.after(0, func() { end(d.Attempt, plan.Cancelled, false) })
			case sched.Done, sched.Fail:
				result.took, result.verdict = line.now, d
				return result
			}
		}
	}
}

func mapReduce(maps, reduces int) []sched.Stage {
	return []sched.Stage{{Tasks: maps}, {Tasks: reduces, Reads: []int{0}}}
}

var usual = sched.Policy{MaxFailures: 4, MaxDeaths: 20, WorkerTimeout: 10 * time.Second, Backups: true}

// about returns d, give or take a fifth.
func about(r *rand.Rand, d time.Duration) time.Duration {
	return time.Duration(float64(d) * (0.8 + 0.4*r.Float64()))
}

func TestBackupsHalveAJobWithASlowWorker(t *testing.T) {
	for _, shape := range [][2]int{{4, 4}, {16, 4}, {16, 8}, {32, 8}, {8, 1}} {
		for slow := range 4 {
			r := rand.New(rand.NewPCG(1, 0))
			c := cluster{stages: mapReduce(shape[0], shape[1]), policy: usual, workers: 4}
			c.takes = func(worker int) (time.Duration, bool) {
				if worker == slow {
					return about(r, 20*300*time.Millisecond), false
				}
				return about(r, 300*time.Millisecond), false
			}
			with := c.run()
			c.policy.Backups = false
			if without := c.run(); with.took > without.took/2 {
				t.Errorf("%v tasks, worker %d slow: %v of simulated time with backups, %v without", shape, slow, with.took, without.took)
			}
		}
	}
}

func TestAHealthyJobHasNoBackups(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 0))
	for _, d := range []time.Duration{time.Millisecond, 300 * time.Millisecond, time.Minute} {
		takes := func(int) (time.Duration, bool) { return about(r, d), false }
		if got := (cluster{mapReduce(50, 10), usual, 7, takes}).run(); got.attempts != 60 {
			t.Errorf("60 tasks of %v took %d attempts", d, got.attempts)
		}
	}
}

// In the lab's crash test a third of all calls kill their worker, and another third stall.
func TestTheLabsCrashesNeverFailAJob(t *testing.T) {
	policy := usual
	policy.BackupAfter, policy.SharedOutput = 10*time.Second, true
	for seed := range uint64(500) {
		r := rand.New(rand.NewPCG(seed, 0))
		takes := func(int) (time.Duration, bool) {
			fate := r.IntN(3)
			if fate == 0 {
				return time.Duration(r.Int64N(int64(10 * time.Second))), false
			}
			return 10 * time.Millisecond, fate == 1
		}
		if got := (cluster{mapReduce(8, 10), policy, 3, takes}).run(); got.verdict != (sched.Done{}) || got.took > time.Minute {
			t.Fatalf("seed %d: %+v", seed, got)
		}
	}
}

func TestOutputThatCanNeverBeFetchedFailsTheJob(t *testing.T) {
	s := sched.New(mapReduce(1, 1), usual, 1, nil)
	request := sched.Request{Worker: s.Join(0, 1, nil)}
	var output plan.AttemptID
	for request.Seq++; request.Seq < 100; request.Seq++ {
		s.Ask(0, request)
		decisions := s.Decisions()
		switch d := decisions[len(decisions)-1].(type) {
		case sched.Start:
			request.Report = &sched.Report{Attempt: d.Attempt, Outcome: plan.FetchFailed, Missing: output}
			if d.Task.Stage == 0 {
				output, request.Report.Outcome = d.Attempt, plan.Finished
			}
		case sched.Fail:
			if d.Reason != sched.TooManyFetchFailures || d.Task.Stage != 0 {
				t.Fatalf("got %+v", d)
			}
			return
		}
	}
	t.Fatal("the job goes on")
}

func TestMissingAnOutputThatNeverWasIsAFailure(t *testing.T) {
	policy := usual
	policy.MaxFailures = 1
	s := sched.New(mapReduce(1, 0), policy, 1, nil)
	w := s.Join(0, 1, nil)
	s.Ask(0, sched.Request{Worker: w, Seq: 1})
	start := s.Decisions()[0].(sched.Start)
	s.Ask(0, sched.Request{Worker: w, Seq: 2, Report: &sched.Report{Attempt: start.Attempt, Outcome: plan.FetchFailed, Missing: 99}})
	decisions := s.Decisions()
	if want := (sched.Fail{Task: start.Task, Attempt: start.Attempt, Reason: sched.TooManyFailures}); decisions[len(decisions)-1] != want {
		t.Fatalf("got %+v", decisions)
	}
}

// BenchmarkPaperScale is the job that the MapReduce paper calls typical: 200,000 maps and 5,000 reduces on 2,000
// workers. One attempt in a thousand kills its worker, and one worker in a hundred is slow.
func BenchmarkPaperScale(b *testing.B) {
	var got tally
	for b.Loop() {
		r := rand.New(rand.NewPCG(1, 0))
		takes := func(worker int) (time.Duration, bool) {
			if worker%100 == 0 {
				return about(r, 200*time.Second), false
			}
			return about(r, 10*time.Second), r.IntN(1000) == 0
		}
		if got = (cluster{mapReduce(200_000, 5_000), usual, 2_000, takes}).run(); got.verdict != (sched.Done{}) {
			b.Fatalf("%+v", got)
		}
	}
	var memory runtime.MemStats
	runtime.ReadMemStats(&memory)
	b.ReportMetric(float64(memory.Sys)/(1<<20), "peak-MiB") // all that the process has ever mapped
	b.ReportMetric(float64(got.attempts), "attempts")
	b.ReportMetric(float64(got.deaths), "deaths")
}
