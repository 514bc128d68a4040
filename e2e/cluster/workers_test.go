package cluster

import (
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/thresh/thresh/e2e/internal/harness"
)

func TestWorkersWaitForTheCoordinatorAndAllHearOfTheEnd(t *testing.T) {
	t.Parallel()
	ctl := harness.NewController(t)
	proxy := ctl.NewProxy()
	ctl.HoldFrom("map", 1)
	// They start before the token file is there, and share no scratch folder with the coordinator or each other.
	workers := []*harness.Process{proxy.StartWorker("--workdir=a"), proxy.StartWorker("--workdir=b"), proxy.StartWorker("--workdir=c")}
	coordinator := proxy.StartCoordinator()
	coordinator.AwaitStderr("(?s)(joined.*){3}")
	ctl.HoldFrom("reduce", 1)
	ctl.AwaitHeld("reduce", len(workers))
	ctl.Release()

	words, _ := harness.SequentialResult(harness.JobInput)
	if coordinator.Wait().OK() != strings.Join(words, "") {
		t.Error("stdout is not the sequential result")
	}
	for _, worker := range workers {
		worker.Wait().OK()
	}
	if slices.ContainsFunc(ctl.Calls("map"), func(c *harness.Call) bool { return c.PID == coordinator.PID() }) {
		t.Error("the coordinator ran a task")
	}
	if info, err := os.Stat(ctl.Path("token")); err != nil || info.Mode().Perm() != 0o600 {
		t.Errorf("the token file is not private: %v, %v", info, err)
	}
	if left := ctl.Glob("[abc]/*"); len(left) > 0 {
		t.Errorf("the workers left %q", left)
	}
	ctl.ExpectNoLeftovers()
}

func TestWorkersExitWithTheJobsFailure(t *testing.T) {
	t.Parallel()
	ctl := harness.NewController(t)
	proxy := ctl.NewProxy()
	ctl.SetPolicy(harness.ActIf(harness.Fail, func(c *harness.Call) bool { return c.Step == "poison" }))
	coordinator, worker := proxy.StartCoordinator(), proxy.StartWorker()
	coordinator.Wait().Exits(1, "told to fail")
	worker.Wait().Exits(1, "told to fail")
	ctl.ExpectNoLeftovers()
}

func TestWorkerGivesUpOnACoordinatorThatNeverComes(t *testing.T) {
	t.Parallel()
	ctl := harness.NewController(t)
	ctl.Write("token", "a token of the test's own making")
	ctl.NewProxy().StartWorker("--wait=200ms").Wait().Exits(1, "cannot reach the coordinator")
}

func TestWorkerThatMissedTheEndLearnsOfItFromTheOutput(t *testing.T) {
	t.Parallel()
	ctl := harness.NewController(t)
	proxy := ctl.NewProxy()
	ctl.HoldFrom("map", 1)
	first, worker := proxy.StartCoordinator("-o", "out"), proxy.StartWorker()
	ctl.AwaitHeld("map", 1)
	first.Signal(os.Kill).Wait()
	ctl.Release()
	ctl.Run(ctl.JobCommand("-o", "out", "--resume")).OK()
	worker.Wait().OK()
}

func TestMismatchedWorkersAreRefusedWithTheReason(t *testing.T) {
	t.Parallel()
	ctl := harness.NewController(t)
	proxy := ctl.NewProxy()
	coordinator := proxy.StartCoordinator("-o", "out")
	coordinator.AwaitStderr("waiting for workers")
	refused := func(worker harness.Result, reason string) {
		t.Helper()
		worker.Exits(1, "refused", reason)
		coordinator.AwaitStderr("was refused: .*" + reason)
	}

	// A worker that retried after a refusal would wait for an hour, and so fail the test.
	ctl.Write("wrong-token", "a token of the test's own making")
	ctl.Run(proxy.WorkerCommand("--wait=1h", "--token-file=wrong-token")).Exits(1, "wrong token")

	other := proxy.WorkerCommand("--wait=1h")
	other.Path = ctl.ModifiedExecutable()
	refused(ctl.Run(other), "different executable")

	if err := os.Rename(ctl.Path("in.txt"), ctl.Path("kept.txt")); err != nil {
		t.Fatal(err)
	}
	refused(ctl.Run(proxy.WorkerCommand("--wait=1h")), "cannot see the job's storage")
	ctl.Write("in.txt", "another file of the same name")
	refused(ctl.Run(proxy.WorkerCommand("--wait=1h")), "is not the file that the coordinator listed")
	if err := os.Rename(ctl.Path("kept.txt"), ctl.Path("in.txt")); err != nil {
		t.Fatal(err)
	}

	ctl.ExpectRuns("map", 0)
	proxy.StartWorker().Wait().OK()
	coordinator.Wait().OK()
	ctl.ExpectCorrectOutput()
}

func TestWrongUsageOfWorkers(t *testing.T) {
	t.Parallel()
	ctl := harness.NewController(t)
	ctl.Run(ctl.JobCommand("--listen=127.0.0.1:0")).Exits(2, "--token-file")
	ctl.Run(ctl.JobCommand("--listen=127.0.0.1:0", "--workers=2")).Exits(2, "either")
	ctl.Run(ctl.JobCommand("--workers=2", "--worker-timeout=1ms")).Exits(2, "--worker-timeout")
	ctl.Run(ctl.JobCommand("--shuffle=in.txt/below")).Exits(1, "--shuffle")
	ctl.Run(ctl.WorkerCommand(ctl.NewProxy().Addr)).Exits(2, "--token-file")
	ctl.Run(ctl.WorkerCommand("no-port")).Exits(2, "HOST:PORT")
}

func TestTokenIsInNoArgumentLogOrFile(t *testing.T) {
	t.Parallel()
	const token = "a-token-of-the-tests-own-making"
	ctl := harness.NewController(t)
	ctl.HoldFrom("reduce", 1)
	cmd := ctl.JobCommand("-o", "out", "--workers=2", "--verbose")
	cmd.Env = append(cmd.Env, "THRESH_TOKEN="+token)
	coordinator := ctl.Start(cmd)
	ctl.AwaitHeld("reduce", 2)
	texts := []string{ctl.Read(".out.thresh/journal.db")}
	ctl.Release()
	coordinator.Wait().Exits(0, "attempt ended")

	texts = append(texts, coordinator.Stderr(), ctl.Read("r.json"), ctl.Read("out/_SUCCESS"))
	for _, process := range ctl.Calls("process") {
		texts = append(texts, process.Detail)
	}
	for _, text := range texts {
		if strings.Contains(text, token) {
			t.Errorf("the token shows in %.200q", text)
		}
	}
}

func TestPlainRunOpensNoPort(t *testing.T) {
	t.Parallel()
	if runtime.GOOS != "linux" {
		t.Skip("needs /proc")
	}
	// The run with workers shows that a port would be noticed.
	for flag, want := range map[string]bool{"--slots=2": false, "--workers=1": true} {
		ctl := harness.NewController(t)
		ctl.HoldFrom("reduce", 1)
		coordinator := ctl.Start(ctl.JobCommand("-o", "out", flag))
		ctl.AwaitHeld("reduce", 1)
		if got := hasInternetSocket(coordinator.PID()); got != want {
			t.Errorf("with %s, has a socket: %v", flag, got)
		}
		ctl.Release()
		coordinator.Wait().OK()
	}
}

func hasInternetSocket(pid int) bool {
	proc := "/proc/" + strconv.Itoa(pid)
	open := map[string]bool{}
	descriptors, _ := filepath.Glob(proc + "/fd/*")
	for _, descriptor := range descriptors {
		target, _ := os.Readlink(descriptor)
		open[target] = true
	}
	for _, kind := range []string{"tcp", "tcp6", "udp", "udp6"} {
		table, _ := os.ReadFile(proc + "/net/" + kind)
		for row := range strings.Lines(string(table)) {
			if inode := strings.Fields(row)[9]; open["socket:["+inode+"]"] {
				return true
			}
		}
	}
	return false
}

func TestSIGTERMHandsTasksBack(t *testing.T) {
	t.Parallel()
	ctl := harness.NewController(t)
	proxy := ctl.NewProxy()
	ctl.HoldFrom("map", 3)
	coordinator, leaving := proxy.StartCoordinator("-o", "out", "--max-attempts=1"), proxy.StartWorker("--slots=2")
	ctl.AwaitHeld("map", 2)
	leaving.Signal(syscall.SIGTERM).Wait().Exits(130)
	coordinator.AwaitStderr("handed its tasks back")
	ctl.Release()
	proxy.StartWorker().Wait().OK()
	coordinator.Wait().OK()

	ctl.ExpectCorrectOutput()
	ctl.ExpectRuns("map", harness.JobMaps+2) // its successor has taken over the two outputs on the disk
	if back, retries := ctl.CountAttempts("cancelled"), ctl.Report().Retries; back != 2 || retries != 0 {
		t.Errorf("%d attempts were handed back and %d counted as failed or lost, want 2 and 0", back, retries)
	}
}

func TestWorkerThatFailsWhatOthersFinishIsRetired(t *testing.T) {
	t.Parallel()
	ctl := harness.NewController(t)
	proxy := ctl.NewProxy()
	ctl.HoldFrom("map", 1)
	coordinator, bad, good := proxy.StartCoordinator("-o", "out"), proxy.StartWorker(), proxy.StartWorker()
	ctl.AwaitHeld("map", 2)
	failAllOfBad := func(othersWait func(*harness.Call) bool) {
		ctl.SetPolicy(func(c *harness.Call) harness.Action {
			if c.PID == bad.PID() {
				return harness.Fail
			}
			return harness.ActIf(harness.Hold, othersWait)(c)
		})
	}
	failAllOfBad(func(*harness.Call) bool { return true })
	ctl.Await("some failures", func() bool { return len(ctl.Calls("map")) >= 5 })
	failAllOfBad(func(c *harness.Call) bool { return c.Step == "reduce" })
	bad.Wait().Exits(1, "retired")
	ctl.Release()
	coordinator.Wait().Exits(0, "retired, as it fails tasks that others finish")
	good.Wait().OK()
	ctl.ExpectCorrectOutput()
}
