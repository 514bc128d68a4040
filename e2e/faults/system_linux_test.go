package faults

import (
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"syscall"
	"testing"

	"github.com/thresh/thresh/e2e/internal/harness"
)

func TestWorkerIsReplacedAfterTheExecutableWasRebuilt(t *testing.T) {
	t.Parallel()
	ctl := harness.NewController(t)
	ctl.HoldFrom("reduce", 1)
	cmd := ctl.JobCommand("-o", "out", "--workers=1")
	cmd.Path = ctl.ModifiedExecutable()
	job := ctl.Start(cmd)
	worker := ctl.ProcessOf(ctl.AwaitHeld("reduce", 1)[0])
	ctl.Bash("cp " + harness.Program(t, harness.JobPackage) + " new; mv new other").OK()
	if err := worker.Kill(); err != nil {
		t.Fatal(err)
	}
	ctl.Release()
	job.Wait().OK()
	ctl.ExpectCorrectOutput()
}

func TestResumeAfterNoRoomForTheJournal(t *testing.T) {
	t.Parallel()
	s, text := harness.NewSandbox(t), harness.RandomText(1, 2000)
	s.Write("in", text)
	for blocks, cause := range map[string]string{"0": "journal.db: file too large", "1": "file too large", "8": "file too large"} {
		job := []string{"sort", "in", "-o", "out" + blocks, "--resume"}
		s.Run(harness.WithUlimit(s.Command(harness.Program(t, "cmd/thresh"), job...), "-f "+blocks)).Exits(1, cause)
		s.Thresh(job...).OK()
		s.ExpectSorted("out"+blocks, text)
	}
}

func TestReportThatCannotBeWrittenDoesNotFailAFinishedJob(t *testing.T) {
	t.Parallel()
	s := harness.NewSandbox(t)
	s.Write("in", "b\na\n")
	s.Thresh("sort", "in", "-o", "out", "--report", "/dev/full").Exits(0, "warning: no report was written", "no space left")
	s.ExpectSorted("out", "b\na\n")
}

func TestMemoryThatCannotBeReservedNamesTheFlag(t *testing.T) {
	t.Parallel()
	s := harness.NewSandbox(t)
	s.Write("in", "a\n")
	s.Run(harness.WithUlimit(s.Command(harness.Program(t, "cmd/thresh"), "sort", "in", "--memory=16GiB", "--slots=2"), "-v 4000000")).Exits(1, "lower --memory")
}

func TestJobRunsAndResumesWithoutFlock(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		errno       syscall.Errno
		flag, state string
	}{
		{524, "--slots=1", ".out.thresh"},
		{syscall.ENOSYS, "--workers=1", ".out.thresh"},
		{syscall.ENOLCK, "--state=state", "state"},
	} {
		ctl := harness.NewController(t)
		job := func(args ...string) *exec.Cmd {
			return harness.Wrap(ctl.JobCommand(append(args, "-o", "out", c.flag)...), harness.Program(t, "e2e/testdata/noflock"), fmt.Sprint(int(c.errno)))
		}
		ctl.HoldFrom("reduce", 3)
		first := ctl.Start(job())
		ctl.Await("a reduce to be held", func() bool { return first.HasExited() || len(ctl.OpenCalls("reduce")) > 0 })
		if first.HasExited() {
			first.Wait().OK()
		}
		ctl.AwaitJournal(c.state, harness.JobMaps+2)
		ctl.Run(job()).Exits(1, "in use by another job")
		ctl.Run(ctl.JobCommand("-o", "out")).Exits(1, "in use by another job") // from a host that has flock
		ctl.Thresh("sort", "in.txt").OK()                                      // which sweeps the scratch folders
		first.Signal(os.Kill).Wait()
		ctl.AwaitNoProcesses()
		ctl.Release()

		ctl.Run(job("--resume")).OK()
		ctl.ExpectRuns("map", harness.JobMaps)
		ctl.ExpectCorrectOutput()
		ctl.ExpectNoLeftovers()
	}
}

func TestWithoutFlockAnotherHostsStateIsLeftAlone(t *testing.T) {
	t.Parallel()
	s := harness.NewSandbox(t)
	const holder = `thresh-lock 1 held 17 "elsewhere" "another boot" "1"` + "\n"
	for _, name := range []string{".out.thresh/lock", "work/_thresh-scratch-1/owner"} {
		s.Write(name, holder)
	}
	s.Write(".out.thresh/staging-job/probe", "")
	s.Write("in", "a\n")
	sort := func() harness.Result {
		cmd := s.Command(harness.Program(t, "cmd/thresh"), "sort", "in", "-o", "out", "--workdir=work")
		return s.Run(harness.Wrap(cmd, harness.Program(t, "e2e/testdata/noflock"), "524"))
	}
	refused := sort()
	refused.Exits(1, "process 17 on elsewhere")
	s.ExpectNames(".out.thresh", "lock", "staging-job")

	if err := os.Remove(regexp.MustCompile(`remove the one file (\S+)`).FindStringSubmatch(refused.Stderr)[1]); err != nil {
		t.Fatal(err)
	}
	sort().OK()
	s.ExpectNames("work", "_thresh-scratch-1")
}
