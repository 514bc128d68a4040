package faults

import (
	"os"
	"os/exec"
	"regexp"
	"strings"
	"testing"

	"github.com/google/pprof/profile"

	"github.com/thresh/thresh/e2e/internal/harness"
)

func looping(s *harness.Sandbox, args ...string) *exec.Cmd {
	return s.Command(harness.Program(s.T, "e2e/testdata/looping"), args...)
}

// killInRound3 leaves a job that has finished two rounds, and returns what resumes it.
func killInRound3(t *testing.T, flags ...string) (s *harness.Sandbox, resume func(more ...string) harness.Result) {
	s = harness.NewSandbox(t)
	s.Write("in", "a\nb\n")
	s.Write("more", "c\n")
	args := []string{"in", "-later=more", "-hold", "-o", "out", "--resume", "--report=r.json"}
	job := s.Start(looping(s, append(flags, args...)...))
	s.Await("round 3", func() bool { return s.Exists("held") })
	job.Signal(os.Kill).Wait()
	s.Write("released", "")
	return s, func(more ...string) harness.Result { return s.Run(looping(s, append(more, args...)...)) }
}

func TestResumedJobRepeatsNoRoundAndNoDecision(t *testing.T) {
	t.Parallel()
	s, resume := killInRound3(t)
	resume("--workers=2").Exits(0, "resuming in round 3", "4 rounds", "round 1: 2\n", "round 2: 3\n", "round 3: 3\n")
	if got, want := strings.Join(s.Parts("out"), ""), "a\nb\nc\n"+s.Read("decided"); got != want {
		t.Errorf("got %q, want %q", got, want)
	}
	if report := s.Report(); report.Round != 4 || report.KeptBytes == 0 || report.Totals.RecordsIn != 4 {
		t.Errorf("the report is %+v", report)
	}
	resume().Exits(0, "had already finished")
	s.Write("more", "changed\n")
	resume().Exits(1, "already exists")
	if resume("--overwrite").OK(); !strings.Contains(strings.Join(s.Parts("out"), ""), "changed") {
		t.Error("the job was taken for finished, though a later input had changed")
	}
	s.ExpectNoScratch()
}

func TestDecisionOutlastsAFailureBeforeTheFirstRound(t *testing.T) {
	t.Parallel()
	s := harness.NewSandbox(t)
	for range 2 {
		s.Run(looping(s, "missing", "-o", "out", "--resume")).Exits(1, "missing")
	}
	if decided := s.Read("decided"); strings.Count(decided, "\n") != 1 {
		t.Errorf("it decided %q", decided)
	}
}

func TestResumeIsRefusedOnceALaterInputHasChanged(t *testing.T) {
	t.Parallel()
	s, resume := killInRound3(t)
	s.Write("more", "changed\n")
	journal := s.Read(".out.thresh/journal.db")
	if resume().Exits(1, "cannot resume: the input files have changed"); s.Read(".out.thresh/journal.db") != journal {
		t.Error("the journal was changed")
	}
}

func TestResumeIsRefusedWithoutTheShuffleThatHoldsKeptData(t *testing.T) {
	t.Parallel()
	_, resume := killInRound3(t, "--shuffle=shared")
	resume().Exits(1, "cannot resume: --shuffle, which holds the data of Keep, has changed")
	resume("--shuffle=shared").Exits(0, "resuming in round 3")
}

func TestKeptDataThatIsGoneFailsTheResumedJobByName(t *testing.T) {
	t.Parallel()
	s, resume := killInRound3(t)
	for _, staged := range s.Glob(".out.thresh/*/1.*") {
		if err := os.Remove(staged); err != nil {
			t.Fatal(err)
		}
	}
	resumed := resume()
	if resumed.Exits(1, "round 3: check lines the data of Keep at main.go:33 is lost"); strings.Contains(resumed.Stderr, "--resume can") {
		t.Errorf("it advises what cannot work: %s", resumed.Stderr)
	}
}

func TestBuildThatDiffersIsRefusedAtItsLine(t *testing.T) {
	t.Parallel()
	for _, round := range []string{"1", "3"} {
		s := harness.NewSandbox(t)
		s.Write("in", "a\n")
		ran := s.Run(looping(s, "in", "-o", "out", "--workers=2", "-differ="+round))
		if ran.Exits(1, "by main.go:48", "belongs in Decide"); strings.Count(ran.Stderr, "built a different plan") != 1 {
			t.Errorf("want it said once: %s", ran.Stderr)
		}
	}
	_, resume := killInRound3(t, "-differ=2")
	resume("-differ=2").Exits(1, "cannot resume: by main.go:48 the job's function has built another plan")
}

func TestWorkerThatCannotSeeKeptDataIsRefused(t *testing.T) {
	t.Parallel()
	ctl := harness.NewController(t)
	ctl.Write("in", "a\n")
	proxy := ctl.NewProxy()
	proxy.StartBehind(looping(ctl.Sandbox, "in", "--workdir=work")).AwaitStderr("waiting for workers")
	for _, probe := range ctl.Glob("work/*/probe") { // as on another host
		if err := os.Remove(probe); err != nil {
			t.Fatal(err)
		}
	}
	ctl.Run(looping(ctl.Sandbox, "worker", proxy.Addr, "--token-file=token")).Exits(1, "cannot see the data of Keep", "-o, --shuffle or a --workdir")
}

func TestRemoteTaskBothPrintsAndCollects(t *testing.T) {
	t.Parallel()
	ctl := harness.NewController(t)
	ctl.Write("in", "a\nb\n")
	proxy := ctl.NewProxy()
	job := proxy.StartBehind(looping(ctl.Sandbox, "in", "-both"))
	job.AwaitStderr("waiting for workers")
	ctl.Start(looping(ctl.Sandbox, "worker", proxy.Addr, "--token-file=token"))
	job.Wait().Prints("a\nb\nb\n")
}

func TestFailedTaskIsReplayedInOneProcess(t *testing.T) {
	t.Parallel()
	s := harness.NewSandbox(t)
	s.Write("in put", strings.Repeat("a\n", 200)+"panic\n"+strings.Repeat("b\n", 200))
	failed := s.Run(looping(s, "in put", "-o", "out", "--workers=2", "--split-size=200"))
	failed.Exits(1, "round 2: check lines: panic: a line said so")
	command := regexp.MustCompile(`To run that task again, in one process: (.* --replay '2:check lines:)(\d+)(.*)`).FindStringSubmatch(failed.Stderr)
	if command == nil || command[2] == "0" {
		t.Fatal(failed.Stderr)
	}
	journal := s.Read(".out.thresh/journal.db")
	s.Bash(command[1]+command[2]+command[3]).Exits(1, "replaying check lines task "+command[2], "panic: a line said so", "main.visit")
	s.Bash(command[1]+"0"+command[3]).Exits(0, "the task finished without an error")
	s.Bash(command[1]+"99"+command[3]).Exits(2, `no task 99 of "check lines"`, `"check lines" has tasks 0 to`)
	s.Bash(command[1]+"0"+command[3]+" --workers=2").Exits(2, "--replay runs in this process")
	s.Run(looping(s, "/dev/null", "--replay=9:map:0:1")).Exits(2, "the job ended before round 9")
	if s.Exists("out") || s.Read(".out.thresh/journal.db") != journal {
		t.Error("a replay has touched the output or the journal")
	}
}

func TestLogLinesSayWhereTheyComeFrom(t *testing.T) {
	t.Parallel()
	s := harness.NewSandbox(t)
	s.Write("in/a", "a\n")
	s.Write("in/b", "log\n")
	s.Write("in/c", "c\n")
	s.Run(looping(s, "in", "--workers=1")).Exits(0, `: seen round=1 step="read + check lines" input=in/b own.line=log`)
}

func TestCPUProfileHasEveryProcess(t *testing.T) {
	t.Parallel()
	s := harness.NewSandbox(t)
	s.Write("in", "a\n")
	for _, where := range []string{"--slots=1", "--workers=2"} { // the second replaces the first
		ran := s.Run(looping(s, "in", "-q", "-spin=400ms", "--cpu-profile=cpu.pprof", where))
		found, err := profile.ParseData([]byte(s.Read("cpu.pprof")))
		if ran.OK(); err != nil || ran.Stderr != "" {
			t.Fatal(err, ran.Stderr)
		}
		if text := found.String(); !strings.Contains(text, "main.visit") || !strings.Contains(text, "step:[check lines]") {
			t.Errorf("with %s, the task is not in the profile:\n%.2000s", where, text)
		}
	}
	s.Run(looping(s, "in", "--cpu-profile=decided")).Exits(2, "holds something other than a profile")
	s.Run(looping(s, "in", "--cpu-profile=in")).Exits(2, "is an input")
	s.Run(looping(s, "in", "-o", "out", "--cpu-profile=out/p")).Exits(2, "is inside the output")
	s.Run(looping(s, "in", "--report=p", "--cpu-profile=./p")).Exits(2, "is the file of --report")
	s.Run(looping(s, "in", "--cpu-profile=no/such/folder")).Exits(1, "--cpu-profile", "no such file")
}

func TestExplainShowsTheFirstRound(t *testing.T) {
	t.Parallel()
	s := harness.NewSandbox(t)
	s.Write("in", "a\n")
	plan := s.Run(looping(s, "in", "-o", "out", "--explain")).OK()
	for _, want := range []string{"read + check lines\n", "the data of Keep at main.go:30", "the result of Collect at main.go:48", "More may follow"} {
		if !strings.Contains(plan, want) {
			t.Errorf("%q is not in:\n%s", want, plan)
		}
	}
}
