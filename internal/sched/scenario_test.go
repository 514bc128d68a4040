package sched_test

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/thresh/thresh/internal/plan"
	"github.com/thresh/thresh/internal/sched"
)

var update = flag.Bool("update", false, "rewrite the decisions in the scenario scripts")

// TestScenarios plays the scripts in testdata, whose README explains them.
func TestScenarios(t *testing.T) {
	paths, err := filepath.Glob("testdata/*.txt")
	if err != nil || len(paths) == 0 {
		t.Fatalf("no scripts: %v", err)
	}
	for _, path := range paths {
		t.Run(filepath.Base(path), func(t *testing.T) {
			text, err := os.ReadFile(path)
			if err != nil {
				t.Fatal(err)
			}
			want := strings.Split(string(text), "\n")
			got := play(want)
			if *update {
				if err := os.WriteFile(path, []byte(strings.Join(got, "\n")), 0o644); err != nil {
					t.Fatal(err)
				}
				return
			}
			// Both end with the empty line after the last line feed, so a difference in length shows before either ends.
			for i := range min(len(got), len(want)) {
				if got[i] != want[i] {
					t.Fatalf("%s:%d:\n got %q\nwant %q", path, i+1, got[i], want[i])
				}
			}
		})
	}
}

// play returns a script with the decisions that its events really draw.
func play(script []string) []string {
	var p *player
	var out []string
	for _, line := range script {
		if strings.HasPrefix(line, "\t") {
			continue
		}
		out = append(out, line)
		words := strings.Fields(line)
		switch {
		case len(words) == 0 || words[0] == "//":
		case words[0] == "job":
			p = newPlayer(words[1:])
		default:
			p.event(words)
		}
		if p != nil {
			out, p.lines = append(out, p.lines...), nil
		}
	}
	return out
}

// player turns a script's words into events, and decisions into words.
type player struct {
	*sched.Scheduler
	names   []string // of the stages
	stages  []sched.Stage
	policy  sched.Policy
	now     time.Duration
	epoch   uint64
	workers []*scriptWorker
	starts  []sched.Start // attempt #n is starts[n-1]
	last    sched.Request
	journal map[plan.TaskID]plan.Winner
	lines   []string
}

type scriptWorker struct {
	name   string
	id     plan.WorkerID
	silent bool
}

func newPlayer(words []string) *player {
	p := &player{
		policy:  sched.Policy{MaxFailures: 4, MaxDeaths: 20, WorkerTimeout: 10 * time.Second},
		journal: map[plan.TaskID]plan.Winner{},
	}
	for _, word := range words {
		name, value, _ := strings.Cut(word, "=")
		switch name {
		case "with":
		case "backups":
			p.policy.Backups = true
		case "shared-output":
			p.policy.SharedOutput = true
		case "backup-after":
			p.policy.BackupAfter = must(time.ParseDuration(value))
		case "max-deaths":
			p.policy.MaxDeaths = must(strconv.Atoi(value))
		case "max-failures":
			p.policy.MaxFailures = must(strconv.Atoi(value))
		default:
			fields := strings.Split(value, "<")
			stage := sched.Stage{Tasks: must(strconv.Atoi(fields[0]))}
			for _, read := range fields[1:] {
				stage.Reads = append(stage.Reads, slices.Index(p.names, read))
			}
			p.names, p.stages = append(p.names, name), append(p.stages, stage)
		}
	}
	p.restart(nil)
	return p
}

func (p *player) event(words []string) {
	switch subject := words[0]; {
	case subject == "wait":
		p.wait(must(time.ParseDuration(words[1])))
	case subject == "restart":
		p.restart(words)
	case subject == "again":
		p.ask(p.last)
	case subject[0] == '#':
		p.attemptEvent(p.attempt(subject), words[1], words[2:])
	default:
		p.workerEvent(subject, words[1], words[2:])
	}
}

func (p *player) workerEvent(name, verb string, rest []string) {
	known := slices.IndexFunc(p.workers, func(w *scriptWorker) bool { return w.name == name })
	switch verb {
	case "joins":
		slots := must(strconv.Atoi(option(rest, "slots", "1")))
		var held []plan.AttemptID
		for _, word := range rest {
			if word[0] == '#' {
				held = append(held, p.attempt(word).Attempt)
			}
		}
		w := &scriptWorker{name: name, id: p.Join(p.now, slots, held)}
		p.workers = append(p.workers, w)
		p.drain()
		for slot := range slots {
			p.ask(sched.Request{Worker: w.id, Slot: slot, Seq: 1})
		}
	case "dies":
		p.Lose(p.now, p.workers[known].id)
		p.drain()
	case "stalls":
		p.workers[known].silent = true
	default:
		panic("unknown event " + verb)
	}
}

func (p *player) attemptEvent(a sched.Start, verb string, rest []string) {
	report := &sched.Report{Attempt: a.Attempt, Permanent: slices.Contains(rest, "permanently")}
	switch verb {
	case "reaches":
		p.Heartbeat(p.now, a.Worker, []sched.Progress{{Attempt: a.Attempt, Fraction: must(strconv.ParseFloat(rest[0], 64))}})
		return
	case "finishes":
		report.Outcome, report.Digest = plan.Finished, must(strconv.ParseUint(option(rest, "digest", "0"), 10, 64))
		if near := option(rest, "near", ""); near != "" {
			report.Affinity = []plan.Affinity{{Task: p.task(near), Bytes: 1}}
		}
	case "fails":
		report.Outcome = plan.Failed
	case "misses":
		report.Outcome, report.Missing = plan.FetchFailed, p.attempt(rest[0]).Attempt
	case "stops":
		report.Outcome = plan.Cancelled
	default:
		panic("unknown event " + verb)
	}
	p.ask(sched.Request{Worker: a.Worker, Slot: a.Slot, Seq: a.Seq + 1, Report: report, Last: slices.Contains(rest, "leaving")})
}

func (p *player) ask(r sched.Request) {
	p.last = r
	if !p.Ask(p.now, r) {
		p.say("no such worker")
	}
	p.drain()
}

func (p *player) wait(d time.Duration) {
	for end := p.now + d; p.now < end; {
		p.now += 50 * time.Millisecond
		for _, w := range p.workers {
			if !w.silent {
				p.Heartbeat(p.now, w.id, nil)
			}
		}
		p.Tick(p.now)
		p.drain()
	}
}

func (p *player) restart(words []string) {
	var restored []plan.Winner
	for stage := range p.stages {
		for _, task := range tasksOf(p.stages, stage) {
			if winner, ok := p.journal[task]; ok && option(words, "forgetting", "") != p.taskName(task) {
				winner.PartsLost = option(words, "redoing", "") == p.taskName(task)
				winner.OutputLost = option(words, "missing", "") == p.taskName(task)
				restored = append(restored, winner)
			}
		}
	}
	p.epoch++
	p.Scheduler = sched.New(p.stages, p.policy, p.epoch, restored)
	p.drain()
}

func (p *player) drain() {
	for _, decision := range p.Decisions() {
		switch d := decision.(type) {
		case sched.Start:
			p.starts = append(p.starts, d)
			p.say("start %s: %s on %s%s%s", p.attemptName(d.Attempt), p.taskName(d.Task), p.workerName(d.Worker),
				map[bool]string{true: ", a backup"}[d.Backup], map[bool]string{true: ", alone"}[d.Suspect])
		case sched.Ended:
			if d.Outcome == plan.Finished {
				p.journal[d.Task] = plan.Winner{Task: d.Task, Attempt: d.Attempt, Result: plan.Result{Output: plan.MapOutput{Digest: p.last.Report.Digest}}}
			}
			p.say("%s %s", p.attemptName(d.Attempt), map[plan.Outcome]string{
				plan.Finished: "won", plan.Failed: "errored", plan.Lost: "lost its worker",
				plan.FetchFailed: "lost its input", plan.Cancelled: "is void",
			}[d.Outcome])
		case sched.Cancel:
			p.say("cancel %s on %s", p.attemptName(d.Attempt), p.workerName(d.Worker))
		case sched.Revoke:
			delete(p.journal, d.Task)
			p.say("revoke %s", p.taskName(d.Task))
		case sched.Adopt:
			p.say("adopt %s on %s", p.attemptName(d.Attempt), p.workerName(d.Worker))
		case sched.Discard:
			var names []string
			for _, id := range d.Attempts {
				names = append(names, p.attemptName(id))
			}
			p.say("discard %s on %s", strings.Join(names, " "), p.workerName(d.Worker))
		case sched.Dismiss:
			p.say("dismiss %s: %s", p.workerName(d.Worker),
				map[sched.DismissReason]string{sched.TimedOut: "timed out", sched.Retired: "retired"}[d.Reason])
		case sched.Done:
			p.say("the job is done")
		case sched.Fail:
			p.say("the job fails at %s: %s %s", p.attemptName(d.Attempt), p.taskName(d.Task), map[sched.FailReason]string{
				sched.TooManyFailures: "fails too often", sched.TooManyDeaths: "kills its workers",
				sched.PermanentFailure: "cannot succeed", sched.TooManyFetchFailures: "cannot be fetched",
			}[d.Reason])
		}
	}
}

func (p *player) say(format string, args ...any) {
	p.lines = append(p.lines, "\t"+fmt.Sprintf(format, args...))
}

func (p *player) attempt(name string) sched.Start { return p.starts[must(strconv.Atoi(name[1:]))-1] }

func (p *player) attemptName(id plan.AttemptID) string {
	return fmt.Sprint("#", 1+slices.IndexFunc(p.starts, func(a sched.Start) bool { return a.Attempt == id }))
}

func (p *player) task(name string) plan.TaskID {
	stage, index, _ := strings.Cut(name, ".")
	return plan.TaskID{Stage: slices.Index(p.names, stage), Index: must(strconv.Atoi(index))}
}

func (p *player) taskName(id plan.TaskID) string { return fmt.Sprint(p.names[id.Stage], ".", id.Index) }

func (p *player) workerName(id plan.WorkerID) string {
	if id == 0 {
		return "shared storage"
	}
	return p.workers[slices.IndexFunc(p.workers, func(w *scriptWorker) bool { return w.id == id })].name
}

// option returns the word after name.
func option(words []string, name, otherwise string) string {
	if i := slices.Index(words, name); i >= 0 {
		return words[i+1]
	}
	return otherwise
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}
