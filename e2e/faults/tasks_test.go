package faults

import (
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/thresh/thresh/e2e/internal/harness"
)

func atPoison(c *harness.Call) bool { return c.Step == "poison" }

func TestTaskThatAlwaysFailsEndsTheJobWithTheCause(t *testing.T) {
	t.Parallel()
	record := fmt.Sprint("map in.txt:", harness.PoisonLine, ": ")
	for _, test := range []struct {
		order harness.Action
		flags string
		tries int
		says  []string
	}{
		{harness.Fail, "", 4, []string{record + "told to fail"}},
		{harness.Fail, "--workers=2 --max-attempts=2", 2, []string{record + "told to fail"}},
		{harness.Panic, "", 4, []string{record + "panic: told to panic", "main.findWords"}},
		{harness.Panic, "--workers=2", 4, []string{record + "panic: told to panic", "main.findWords"}},
		{harness.Exit, "--workers=1 --slots=2", 20, []string{record + "the task killed its worker 20 times", "exit status 7\ntold to exit"}},
	} {
		t.Run(fmt.Sprint(test.order, " ", test.flags), func(t *testing.T) {
			t.Parallel()
			ctl := harness.NewController(t)
			ctl.SetPolicy(harness.ActIf(test.order, atPoison))
			ctl.Run(ctl.JobCommand(append(strings.Fields(test.flags), "-o", "out", "--no-backups")...)).Exits(1, test.says...)
			ctl.ExpectRuns("poison", test.tries)
			ctl.AwaitNoProcesses()
			if ctl.Exists("out") {
				t.Error("the failed job has an output")
			}
		})
	}
}

func TestFailingReduceNamesItsKey(t *testing.T) {
	t.Parallel()
	ctl := harness.NewController(t)
	ctl.SetPolicy(harness.ActIf(harness.Panic, func(c *harness.Call) bool { return c.Step == "reduce" }))
	failed := ctl.Run(ctl.JobCommand("--workers=1", "--reducers=1"))
	failed.Exits(1, fmt.Sprintf("reduce key %q: panic: told to panic", ctl.Calls("reduce")[0].Detail))
}

// The line "poison" lies in the middle of a task, which has thus counted and emitted when it goes wrong.
func TestAttemptsThatGoWrongLeaveNoTrace(t *testing.T) {
	t.Parallel()
	ctl := harness.NewController(t)
	ctl.SetPolicy(func(c *harness.Call) harness.Action {
		if failures := []harness.Action{harness.Fail, harness.Panic, harness.Exit}; c.Step != "map" && c.Nth <= len(failures) {
			return failures[c.Nth-1]
		}
		return harness.Proceed
	})
	ctl.Run(ctl.JobCommand("-o", "out", "--workers=2", "--pipeline")).OK()
	ctl.ExpectCorrectOutput()
	ctl.ExpectNoLeftovers()
	if lost := ctl.CountAttempts("lost"); lost == 0 {
		t.Error("no attempt was lost with its worker")
	}
}

func TestHungTask(t *testing.T) {
	t.Parallel()
	t.Run("fails a plain run with its stack", func(t *testing.T) {
		t.Parallel()
		ctl := harness.NewController(t)
		ctl.SetPolicy(harness.ActIf(harness.Hang, atPoison))
		ctl.Run(ctl.JobCommand("--task-timeout=1s")).Exits(1, "map in.txt", "no progress for 1s", "main.hangForEver")
	})
	t.Run("costs a worker, which is replaced", func(t *testing.T) {
		t.Parallel()
		ctl := harness.NewController(t)
		ctl.SetPolicy(harness.ActIf(harness.Hang, func(c *harness.Call) bool { return atPoison(c) && c.Nth == 1 }))
		ctl.Run(ctl.JobCommand("-o", "out", "--workers=1", "--task-timeout=1s")).OK()
		ctl.ExpectCorrectOutput()
		if ctl.Calls("poison")[0].PID == ctl.Calls("reduce")[0].PID {
			t.Error("the worker with the hung task worked on")
		}
	})
	t.Run("ends the job if it always hangs", func(t *testing.T) {
		t.Parallel()
		ctl := harness.NewController(t)
		ctl.SetPolicy(harness.ActIf(harness.Hang, atPoison))
		ctl.Run(ctl.JobCommand("--workers=1", "--task-timeout=1s", "--max-attempts=1")).Exits(1, "no progress for 1s", "main.hangForEver")
	})
}

// Each of the task's fifty or so records takes 40 ms, so it outlasts the timeout twice over.
func TestSlowTaskIsNeverKilled(t *testing.T) {
	t.Parallel()
	ctl := harness.NewController(t)
	ctl.SetPolicy(func(c *harness.Call) harness.Action {
		switch {
		case c.Step == "map" && c.Detail == "0":
			return harness.RunSlowly
		case atPoison(c): // one record that takes as long, and calls Progress
			return harness.Hold
		}
		return harness.Proceed
	})
	coordinator := ctl.Start(ctl.JobCommand("-o", "out", "--workers=1", "--slots=2", "--task-timeout=1s", "--verbose"))
	coordinator.AwaitStderr("attempt ended.* task=0 ")
	ctl.Release()
	coordinator.Wait().OK()
	ctl.ExpectRuns("map", harness.JobMaps)
	ctl.ExpectCorrectOutput()
}

func TestBackupOvertakesAStragglerWhichIsCancelled(t *testing.T) {
	t.Parallel()
	ctl := harness.NewController(t)
	ctl.SetPolicy(harness.ActIf(harness.Hold, func(c *harness.Call) bool { return atPoison(c) && c.Nth == 1 || c.Step == "reduce" }))
	coordinator := ctl.Start(ctl.JobCommand("-o", "out", "--workers=2"))
	ctl.AwaitHeld("reduce", 1)
	ctl.Await("the straggler to be cancelled", func() bool { return len(ctl.OpenCalls("poison")) == 0 })
	ctl.Release()
	coordinator.Wait().OK()
	ctl.ExpectCorrectOutput()
	ctl.ExpectNoLeftovers()
	if report := ctl.Report(); report.Backups == 0 || report.Retries != 0 {
		t.Errorf("%d backups and %d retries, want some and none", report.Backups, report.Retries)
	}
}

func TestLostWorkersMapsRunAgainButNotItsReduces(t *testing.T) {
	t.Parallel()
	for shuffle, maps := range map[string]int{"": 2 * harness.JobMaps, "shuffle": harness.JobMaps} {
		t.Run("--shuffle="+shuffle, func(t *testing.T) {
			t.Parallel()
			ctl := harness.NewController(t)
			proxy := ctl.NewProxy()
			ctl.HoldFrom("reduce", 3)
			// Only the closed connection can tell the coordinator in time.
			coordinator := proxy.StartCoordinator("-o", "out", "--shuffle="+shuffle, "--worker-timeout=1h")
			victim := proxy.StartWorker("--workdir=lost-disk")
			ctl.AwaitHeld("reduce", 1)
			victim.Signal(os.Kill).Wait()
			coordinator.AwaitStderr("connection closed")
			ctl.Release()
			proxy.StartWorker().Wait().OK()
			coordinator.Wait().OK()
			ctl.ExpectRuns("map", maps)
			ctl.ExpectRuns("reduce", harness.JobReduces+1)
			ctl.ExpectCorrectOutput()
			ctl.ExpectNoLeftovers()
		})
	}
}

func TestRerunWithOtherOutputRerunsItsReaders(t *testing.T) {
	t.Parallel()
	ctl := harness.NewController(t)
	proxy := ctl.NewProxy()
	ctl.HoldFrom("reduce", 3)
	coordinator, victim := proxy.StartCoordinator("-o", "out"), proxy.StartWorker("--workdir=lost-disk")
	ctl.AwaitHeld("reduce", 1)
	victim.Signal(os.Kill).Wait()
	ctl.SetPolicy(harness.ActIf(harness.Uppercase, func(c *harness.Call) bool { return c.Step == "map" && c.Detail == "0" }))
	proxy.StartWorker().Wait().OK()
	coordinator.Wait().OK()

	second, _ := strconv.Atoi(ctl.Calls("map")[1].Detail)
	ctl.ExpectOutputFor(strings.ToUpper(harness.JobInput[:second]) + harness.JobInput[second:])
}

func TestStoppedWorkerIsReplaced(t *testing.T) {
	t.Parallel()
	ctl := harness.NewController(t)
	ctl.HoldFrom("reduce", 1)
	coordinator := ctl.Start(ctl.JobCommand("-o", "out", "--workers=1", "--worker-timeout=1s"))
	if err := ctl.ProcessOf(ctl.AwaitHeld("reduce", 1)[0]).Signal(syscall.SIGSTOP); err != nil {
		t.Fatal(err)
	}
	ctl.Release()
	coordinator.Wait().Exits(0, "silent for 1s")
	ctl.ExpectCorrectOutput()
	ctl.ExpectNoLeftovers()
}

func TestWorkerThatWakesAfterItsTaskWasGivenAwayCountsOnce(t *testing.T) {
	t.Parallel()
	ctl := harness.NewController(t)
	proxy := ctl.NewProxy()
	ctl.HoldFrom("poison", 1)
	coordinator, sleeper := proxy.StartCoordinator("-o", "out", "--worker-timeout=1s", "--no-backups"), proxy.StartWorker()
	ctl.AwaitHeld("poison", 1)
	sleeper.Signal(syscall.SIGSTOP)
	coordinator.AwaitStderr("silent for 1s")
	ctl.HoldFrom("reduce", 1) // the stopped worker will find its action when it continues
	other := proxy.StartWorker()
	ctl.AwaitHeld("reduce", 1)
	sleeper.Signal(syscall.SIGCONT)
	ctl.AwaitHeld("reduce", 2)
	ctl.Release()
	for _, process := range []*harness.Process{coordinator, sleeper, other} {
		process.Wait().OK()
	}
	ctl.ExpectCorrectOutput()
}

func TestDamagedMapOutputIsMadeAgain(t *testing.T) {
	t.Parallel()
	rewrite := func(change func([]byte) []byte) func(string) error {
		return func(path string) error {
			contents, err := os.ReadFile(path)
			if err != nil {
				return err
			}
			return os.WriteFile(path, change(contents), 0o666)
		}
	}
	damages := []func(path string) error{
		os.Remove,
		rewrite(func([]byte) []byte { return nil }),
		rewrite(func(b []byte) []byte { return b[:len(b)/2] }),
		rewrite(func(b []byte) []byte { return make([]byte, len(b)) }), // as after a power cut
		rewrite(func(b []byte) []byte { return slices.Replace(b, len(b)/2, len(b)/2+1, ^b[len(b)/2]) }),
	}
	for _, flags := range []string{"--slots=1", "--workers=2", "--workers=2 --shuffle=shuffle"} {
		t.Run(flags, func(t *testing.T) {
			t.Parallel()
			ctl := harness.NewController(t)
			ctl.HoldFrom("map", harness.JobMaps)
			coordinator := ctl.Start(ctl.JobCommand(append(strings.Fields(flags), "-o", "out", "--no-backups", "--verbose")...))
			ctl.AwaitHeld("map", 1)
			coordinator.AwaitStderr(fmt.Sprintf("(?s)(attempt ended.*){%d}", harness.JobMaps-1))
			outputs := slices.DeleteFunc(append(ctl.Glob("_thresh-scratch-*/map-*"), ctl.Glob("shuffle/*/map-*")...), func(path string) bool {
				info, err := os.Stat(path)
				return err != nil || info.Size() == 0 // the one that is being written
			})
			for i, damage := range damages {
				if err := damage(outputs[i]); err != nil {
					t.Fatal(err)
				}
			}
			ctl.Release()
			coordinator.Wait().OK()
			ctl.ExpectCorrectOutput()
			// A worker from which fetches keep failing is no longer used, so its intact outputs are made again too.
			if again := len(ctl.Calls("map")) - harness.JobMaps; again < len(damages) || again > len(damages) && flags != "--workers=2" {
				t.Errorf("%d maps ran again, for %d damaged outputs", again, len(damages))
			}
		})
	}
}
