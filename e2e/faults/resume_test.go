package faults

import (
	"os"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/thresh/thresh/e2e/internal/harness"
)

// stopHalfWay runs the job until its maps and two of its reduces are in the journal, and ends it with a signal.
func stopHalfWay(ctl *harness.Controller, signal os.Signal, state string, args ...string) {
	ctl.T.Helper()
	ctl.HoldFrom("reduce", 3)
	coordinator := ctl.Start(ctl.JobCommand(append(args, "-o", "out", "--no-backups")...))
	if ctl.AwaitHeld("reduce", 1); slices.Contains(args, "--workers=2") {
		ctl.AwaitHeld("reduce", 2)
	}
	ctl.AwaitJournal(state, harness.JobMaps+2)
	coordinator.Signal(signal).Wait()
	ctl.AwaitNoProcesses()
	ctl.Release()
	if ctl.Exists("out") {
		ctl.T.Fatal("there is an output before the job has finished")
	}
}

// resume requires that the job finishes with so many more runs of maps and reduces.
func resume(ctl *harness.Controller, maps, reduces int, args ...string) {
	ctl.T.Helper()
	maps, reduces = maps+len(ctl.Calls("map")), reduces+len(ctl.Calls("reduce"))
	ctl.Run(ctl.JobCommand(append(args, "-o", "out", "--resume")...)).OK()
	ctl.ExpectRuns("map", maps)
	ctl.ExpectRuns("reduce", reduces)
	ctl.ExpectCorrectOutput()
	ctl.ExpectNoLeftovers()
}

func removeMatching(ctl *harness.Controller, pattern string, most int) {
	ctl.T.Helper()
	paths := ctl.Glob(pattern)
	if len(paths) == 0 {
		ctl.T.Fatalf("nothing matches %s", pattern)
	}
	for _, path := range paths[:min(most, len(paths))] {
		if err := os.RemoveAll(path); err != nil {
			ctl.T.Fatal(err)
		}
	}
}

func TestResumeRunsOnlyWhatIsMissing(t *testing.T) {
	t.Parallel()
	const all = 100
	for _, test := range []struct {
		name          string
		first, then   string // flags
		lost          string // files that vanish in between,
		howMany       int    // and how many of them
		maps, reduces int    // that have to run
	}{
		{name: "tuned otherwise", then: "--slots=2 --memory=64MiB --split-size=1KiB --max-attempts=2", reduces: 2},
		{name: "workers", first: "--workers=2", then: "--workers=1", reduces: 2},
		{name: "from workers to a plain run", first: "--workers=2", reduces: 2},
		{name: "scratch lost", lost: "_thresh-scratch-*", howMany: all, maps: harness.JobMaps, reduces: 2},
		{name: "one map output lost", lost: "_thresh-scratch-*/map-*", howMany: 1, maps: 1, reduces: 2},
		{name: "a part lost", lost: ".out.thresh/staging-*/1.*", howMany: 1, reduces: 3},
		{name: "shared", first: "--shuffle=shuffle --workers=2", then: "--shuffle=shuffle --workers=2 --no-backups", reduces: 2},
		{name: "shared output lost", first: "--shuffle=shuffle", then: "--shuffle=shuffle", lost: "shuffle/*/map-*", howMany: 3, maps: 3, reduces: 2},
		{name: "shared no longer", first: "--shuffle=shuffle", maps: harness.JobMaps, reduces: 2},
		{name: "shared from now on", then: "--shuffle=shuffle", maps: harness.JobMaps, reduces: 2},
	} {
		t.Run(test.name, func(t *testing.T) {
			t.Parallel()
			ctl := harness.NewController(t)
			stopHalfWay(ctl, os.Kill, ".out.thresh", strings.Fields(test.first)...)
			if test.lost != "" {
				removeMatching(ctl, test.lost, test.howMany)
			}
			resume(ctl, test.maps, test.reduces, strings.Fields(test.then)...)
			if retries := ctl.Report().Retries; retries > 0 {
				t.Errorf("%d attempts had to fail to find what was missing", retries)
			}
		})
	}
}

func TestResumeAfterSIGTERM(t *testing.T) {
	t.Parallel()
	ctl := harness.NewController(t)
	stopHalfWay(ctl, syscall.SIGTERM, "state", "--state=state", "--workers=1")
	resume(ctl, 0, 2, "--state=state", "--workers=1")
}

func TestResumeAfterAFailure(t *testing.T) {
	t.Parallel()
	ctl := harness.NewController(t)
	ctl.SetPolicy(harness.ActIf(harness.Fail, func(c *harness.Call) bool { return c.Step == "reduce" && c.Nth > 1 }))
	ctl.Run(ctl.JobCommand("-o", "out")).Exits(1, "told to fail", "--resume")
	ctl.Release()
	resume(ctl, 0, harness.JobReduces-1)
}

func TestResumeKeepsTheDataBetweenSteps(t *testing.T) {
	t.Parallel()
	ctl := harness.NewController(t)
	ctl.HoldFrom("rank", 1)
	coordinator := ctl.Start(ctl.JobCommand("-o", "out", "--pipeline"))
	ctl.AwaitHeld("rank", 1)
	coordinator.Signal(syscall.SIGTERM).Wait().Exits(130, "--resume")
	ctl.Release()
	resume(ctl, 0, 0, "--pipeline")
}

func TestWithoutResumeAJobStartsAfresh(t *testing.T) {
	t.Parallel()
	ctl := harness.NewController(t)
	stopHalfWay(ctl, os.Kill, ".out.thresh", "--shuffle=shuffle")
	ctl.Run(ctl.JobCommand("-o", "out")).OK()
	ctl.ExpectRuns("map", 2*harness.JobMaps)
	ctl.ExpectCorrectOutput()
	ctl.ExpectNoLeftovers()
}

func TestResumeIsRefusedAfterAChangeAndLosesNothing(t *testing.T) {
	t.Parallel()
	ctl := harness.NewController(t)
	stopHalfWay(ctl, os.Kill, ".out.thresh")

	for _, changed := range []string{"--reducers=5", "--compress=gzip", "--pipeline=false", "in.txt"} {
		ctl.Run(ctl.JobCommand("-o", "out", "--resume", changed)).Exits(1, "cannot resume", "the arguments")
	}

	other := ctl.JobCommand("-o", "out", "--resume")
	other.Path = ctl.ModifiedExecutable()
	ctl.Run(other).Exits(1, "cannot resume", "the program has changed")

	if err := os.Rename(ctl.Path("in.txt"), ctl.Path("kept.txt")); err != nil {
		t.Fatal(err)
	}
	ctl.Write("in.txt", strings.ToUpper(harness.JobInput))
	if err := os.Chtimes(ctl.Path("in.txt"), time.Time{}, time.Now().Add(time.Hour)); err != nil {
		t.Fatal(err)
	}
	ctl.Run(ctl.JobCommand("-o", "out", "--resume")).Exits(1, "cannot resume", "the input files have changed")
	if err := os.Rename(ctl.Path("kept.txt"), ctl.Path("in.txt")); err != nil {
		t.Fatal(err)
	}

	resume(ctl, 0, 2)
}

func TestResumeComparesStdin(t *testing.T) {
	t.Parallel()
	ctl := harness.NewController(t)
	withStdin := func(text string) harness.Result {
		cmd := ctl.JobCommand("-o", "out", "--resume")
		cmd.Args[slices.Index(cmd.Args, "in.txt")], cmd.Stdin = "-", strings.NewReader(text)
		return ctl.Run(cmd)
	}
	ctl.SetPolicy(harness.ActIf(harness.Fail, func(c *harness.Call) bool { return c.Step == "reduce" }))
	withStdin(harness.JobInput).Exits(1, "told to fail")
	ctl.Release()
	withStdin(strings.ToUpper(harness.JobInput)).Exits(1, "cannot resume", "stdin")
	withStdin(harness.JobInput).OK()
	ctl.ExpectRuns("map", harness.JobMaps)
	ctl.ExpectCorrectOutput()
	ctl.ExpectNoLeftovers()
}

func TestDamagedJournalIsRefusedOrReplaced(t *testing.T) {
	t.Parallel()
	ctl := harness.NewController(t)
	stopHalfWay(ctl, os.Kill, ".out.thresh")
	const path = ".out.thresh/journal.db"
	ctl.Write(path, strings.ReplaceAll(ctl.Read(path), "Attempt", "Attempd"))
	ctl.Run(ctl.JobCommand("-o", "out", "--resume")).Exits(1, "cannot resume", "journal.db", "damaged", "starts afresh")
	ctl.Run(ctl.JobCommand("-o", "out")).OK()
	ctl.ExpectCorrectOutput()
	ctl.ExpectNoLeftovers()
}

func TestJobThatFailsBeforeItsFirstTaskLeavesNothing(t *testing.T) {
	t.Parallel()
	ctl := harness.NewController(t)
	ctl.Write("in.txt", "")
	if err := os.Truncate(ctl.Path("in.txt"), 20<<20); err != nil {
		t.Fatal(err)
	}
	ctl.Run(ctl.JobCommand("-o", "out", "--split-size=1")).Exits(2, "--split-size")
	ctl.ExpectNoLeftovers()
}

func TestLiveWorkersRejoinARestartedCoordinator(t *testing.T) {
	t.Parallel()
	ctl := harness.NewController(t)
	proxy := ctl.NewProxy()
	ctl.HoldFrom("reduce", 3)
	first, worker := proxy.StartCoordinator("-o", "out"), proxy.StartWorker("--workdir=disk")
	ctl.AwaitHeld("reduce", 1)
	ctl.AwaitJournal(".out.thresh", harness.JobMaps+2)
	first.Signal(os.Kill).Wait()
	worker.AwaitStderr("lost the coordinator")
	ctl.Await("the old attempt to be given up", func() bool { return len(ctl.OpenCalls("reduce")) == 0 })
	ctl.Release()

	proxy.StartCoordinator("-o", "out", "--resume").Wait().OK()
	worker.Wait().OK()
	ctl.ExpectRuns("map", harness.JobMaps)
	ctl.ExpectRuns("reduce", harness.JobReduces+1)
	ctl.ExpectCorrectOutput()
	for _, attempt := range ctl.Report().Attempts {
		if !strings.HasPrefix(attempt.ID, "2.") {
			t.Errorf("attempt %s has an id that the first coordinator could have given", attempt.ID)
		}
	}
	if left := ctl.Glob("disk/*"); len(left) > 0 {
		t.Errorf("the worker left %q", left)
	}
}

func TestLiveWorkerIsRefusedIfItsFlagsAreOutOfDate(t *testing.T) {
	t.Parallel()
	for flag, reason := range map[string]string{"--resume --shuffle=shuffle": "resumed with other flags", "": "another job"} {
		ctl := harness.NewController(t)
		proxy := ctl.NewProxy()
		ctl.HoldFrom("reduce", 1)
		first, worker := proxy.StartCoordinator("-o", "out"), proxy.StartWorker()
		ctl.AwaitHeld("reduce", 1)
		first.Signal(os.Kill).Wait()
		second := proxy.StartCoordinator(append(strings.Fields(flag), "-o", "out")...)
		worker.Wait().Exits(1, "refused", reason)
		ctl.Release()
		proxy.StartWorker().Wait().OK()
		second.Wait().OK()
		ctl.ExpectCorrectOutput()
	}
}
