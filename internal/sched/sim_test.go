package sched_test

import (
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"runtime/debug"
	"slices"
	"sort"
	"testing"
	"time"

	"github.com/thresh/thresh/internal/plan"
	"github.com/thresh/thresh/internal/sched"
)

var (
	seeds   = flag.Uint64("seeds", 2000, "simulate this many jobs")
	oneSeed = flag.Uint64("seed", 0, "simulate this job alone, and print its history")
)

// TestSimulation runs random jobs on random clusters through a storm of faults. A model checks every decision, and when
// the storm is over the job has to end as it should.
func TestSimulation(t *testing.T) {
	first, last := uint64(1), *seeds
	if *oneSeed != 0 {
		first, last = *oneSeed, *oneSeed
	}
	seen, failures := map[string]int{}, 0
	for seed := first; seed <= last; seed++ {
		w := newWorld(seed, seen)
		if *oneSeed != 0 {
			w.log = func(line string) { fmt.Println(line) }
		}
		if problem := w.run(); problem != "" {
			t.Errorf("seed %d, at %v: %s\nreplay: go test ./internal/sched -run TestSimulation -seed %d", seed, w.now, problem, seed)
			if failures++; failures == 5 { // one bug can show in several ways, and some say more than others
				t.FailNow()
			}
		}
	}
	t.Log(seen)
	if last-first < 1000 {
		return
	}
	for _, kind := range []string{
		"backup", "suspect", "lost input", "Revoke", "Adopt", "Cancel", "timed out", "retired", "restart", "Done", "Fail",
		"next round", "restart between rounds", "join between rounds", "report from an earlier round",
	} {
		if seen[kind] == 0 {
			t.Errorf("the simulation never came to %q", kind)
		}
	}
}

func TestSimulationReplays(t *testing.T) {
	history := func(seed uint64) (lines []string) {
		w := newWorld(seed, map[string]int{})
		w.log = func(line string) { lines = append(lines, line) }
		w.run()
		return lines
	}
	for seed := range uint64(50) {
		if first := history(seed); len(first) == 0 || !slices.Equal(first, history(seed)) {
			t.Fatalf("seed %d has no history, or two", seed)
		}
	}
}

// timeline runs callbacks in simulated time.
type timeline struct {
	now    time.Duration
	agenda []appointment // the soonest last
}

type appointment struct {
	at time.Duration
	do func()
}

func (l *timeline) after(d time.Duration, do func()) {
	at := l.now + d
	i := sort.Search(len(l.agenda), func(i int) bool { return l.agenda[i].at <= at })
	l.agenda = slices.Insert(l.agenda, i, appointment{at, do})
}

func (l *timeline) every(d time.Duration, do func()) {
	l.after(d, func() {
		do()
		l.every(d, do)
	})
}

func (l *timeline) step() {
	next := l.agenda[len(l.agenda)-1]
	l.agenda = l.agenda[:len(l.agenda)-1]
	l.now = next.at
	next.do()
}

// behaviour is how a stage's output depends on its input.
type behaviour int

const (
	faithful behaviour = iota // a function of it
	random                    // not even that
	constant                  // the same whatever it reads
)

// round is one of the graphs that a job runs in turn.
type round struct {
	stages     []sched.Stage
	behaviours []behaviour
	poison     *plan.TaskID // a task that can never finish
	poisonKill bool         // it kills its worker, rather than fail
}

// world is one job, its cluster and its bad luck.
type world struct {
	timeline
	rand *rand.Rand
	log  func(string)
	seen map[string]int // how often each kind of decision came up

	*round          // the first that the journal does not have as finished
	later  []*round // those after it
	policy sched.Policy

	hosts    []*host
	shared   disk
	products map[plan.AttemptID]*product

	coordinator *coordinator // nil while it is down
	epoch       uint64
	journal     []plan.Winner // of the round, in order; no attempt is a revocation

	calm     time.Duration // when the storm ends
	finished bool
}

func newWorld(seed uint64, seen map[string]int) *world {
	w := &world{rand: rand.New(rand.NewPCG(seed, 0)), seen: seen, shared: disk{}, products: map[plan.AttemptID]*product{}}
	w.round = w.newRound()
	for w.chance(0.6) {
		w.later = append(w.later, w.newRound())
	}
	w.policy = sched.Policy{
		MaxFailures: 4, MaxDeaths: 20, WorkerTimeout: 2 * time.Second, Backups: w.chance(0.7), SharedOutput: w.chance(0.25),
	}
	if w.chance(0.2) {
		w.policy.BackupAfter = time.Second
	}
	for range 1 + w.rand.IntN(5) {
		w.hosts = append(w.hosts, &host{world: w, slots: 1 + w.rand.IntN(3), disk: disk{}})
	}
	w.calm = w.upTo(20 * time.Second)
	return w
}

func (w *world) newRound() *round {
	r := &round{}
	for i := range 1 + w.rand.IntN(5) {
		stage := sched.Stage{Tasks: w.rand.IntN(6)}
		for earlier := range i {
			if w.chance(0.3) || earlier == i-1 && w.chance(0.7) {
				stage.Reads = append(stage.Reads, earlier)
			}
		}
		r.stages = append(r.stages, stage)
		r.behaviours = append(r.behaviours, behaviour(w.rand.IntN(3)))
		if stage.Tasks > 0 && w.chance(0.01) {
			r.poison, r.poisonKill = &plan.TaskID{Stage: i, Index: w.rand.IntN(stage.Tasks)}, w.chance(0.5)
		}
	}
	return r
}

func (w *world) run() (problem violation) {
	defer func() {
		if r := recover(); r != nil {
			var ok bool
			if problem, ok = r.(violation); !ok {
				problem = violation(fmt.Sprintf("panic: %v\n%s", r, debug.Stack()))
			}
		}
	}()
	w.note("policy %+v, round %v, poison %v", w.policy, w.stages, w.poison)
	w.startCoordinator()
	w.every(100*time.Millisecond, func() {
		if c := w.coordinator; c != nil {
			c.tick()
		}
	})
	for _, h := range w.hosts {
		w.after(w.upTo(300*time.Millisecond), func() { w.every(300*time.Millisecond, h.pulse) })
	}
	w.every(100*time.Millisecond+w.upTo(time.Second), w.strike)
	for !w.finished {
		w.step()
		require(w.now < w.calm+10*time.Minute, "the job does not end, though the faults have")
	}
	return ""
}

// strike brings about one fault.
func (w *world) strike() {
	if !w.stormy() {
		return
	}
	i := w.rand.IntN(len(w.hosts))
	h, until := w.hosts[i], min(w.now+w.upTo(5*time.Second), w.calm)
	faults := []struct {
		name string
		do   func()
	}{
		{"is killed", func() { h.crash(true) }},
		{"loses power", func() { h.crash(false) }},
		{"is killed, and its disk wiped", func() { h.crash(true); clear(h.disk) }},
		{"is told to leave", h.leave},
		{"loses its connection", func() { h.hangUp(w.chance(0.5)) }},
		{"is cut off from everyone", func() { h.offlineUntil = until }},
		{"is cut off from its peers", func() { h.isolatedUntil = until }},
		{"is cut off from its peers for good", func() { w.hosts[0].isolatedUntil = time.Hour }},
		{"slows down", func() { h.slowUntil = until }},
		{"fails every task", func() { h.brokenUntil = until }},
		{"has output damaged", func() { h.disk.damage(w.rand); w.shared.damage(w.rand) }},
		{"sees the coordinator killed", w.killCoordinator},
	}
	fault := faults[w.rand.IntN(len(faults))]
	w.note("host %d %s", i, fault.name)
	fault.do()
}

// send delivers a message between h and the coordinator. In the storm it may be lost, late or repeated.
func (w *world) send(h *host, deliver func()) {
	if w.now < h.offlineUntil || w.stormy() && w.chance(0.02) {
		return
	}
	delay := w.upTo(5 * time.Millisecond)
	if w.stormy() && w.chance(0.05) {
		delay = w.upTo(3 * time.Second)
	}
	w.after(delay, deliver)
	if w.stormy() && w.chance(0.1) {
		w.after(w.upTo(3*time.Second), deliver)
	}
}

func (w *world) killCoordinator() {
	c := w.coordinator
	if c == nil {
		return
	}
	if w.coordinator = nil; c.model.idle {
		w.seen["restart between rounds"]++
	}
	lost := w.rand.IntN(min(len(w.journal)-c.journalled, 6) + 1)
	w.journal = w.journal[:len(w.journal)-lost]
	w.after(w.upTo(time.Second), w.startCoordinator)
}

func (w *world) startCoordinator() {
	latest := map[plan.TaskID]plan.Winner{}
	for _, entry := range w.journal {
		latest[entry.Task] = entry
	}
	var restored []plan.Winner
	for stage := range w.stages {
		for _, task := range tasksOf(w.stages, stage) {
			if winner := latest[task]; winner.Attempt != 0 {
				winner.PartsLost = w.stormy() && w.chance(0.1)
				winner.OutputLost = w.policy.SharedOutput && !w.shared[winner.Attempt] && w.chance(0.7)
				restored = append(restored, winner)
			}
		}
	}
	if w.epoch++; w.epoch > 1 {
		w.seen["restart"]++
	}
	w.note("epoch %d starts with %v", w.epoch, restored)
	w.coordinator = newCoordinator(w, restored)
	w.coordinator.carryOut(nil)
}

func (w *world) stormy() bool                       { return w.now < w.calm }
func (w *world) chance(p float64) bool              { return w.rand.Float64() < p }
func (w *world) upTo(d time.Duration) time.Duration { return time.Duration(w.rand.Int64N(int64(d))) }

func (w *world) note(format string, args ...any) {
	if w.log != nil {
		w.log(fmt.Sprintf("%8.3f ", w.now.Seconds()) + fmt.Sprintf(format, args...))
	}
}

// disk holds map output.
type disk map[plan.AttemptID]bool

func (d disk) list() []plan.AttemptID {
	return slices.Sorted(maps.Keys(d))
}

func (d disk) damage(r *rand.Rand) {
	if ids := d.list(); len(ids) > 0 {
		delete(d, ids[r.IntN(len(ids))])
	}
}
