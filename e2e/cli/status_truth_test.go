//go:build services

package cli

import (
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/thresh/thresh/e2e/internal/harness"
)

// These tests hold a job at some point, and compare what the page says with what is so.

// untilReleased is a line of shell that waits for the file "released".
const untilReleased = "until [ -e released ]; do sleep 0.1; done; "

func threshCommand(s *harness.Sandbox, args ...string) *exec.Cmd {
	return s.Command(harness.Program(s.T, "cmd/thresh"), args...)
}

// slowJob has many tasks, which take a fifth of a second each.
func slowJob(s *harness.Sandbox) *exec.Cmd {
	s.Write("in", strings.Repeat("line\n", 1000))
	return threshCommand(s, "stream", "in", "--split-size", "5", "--slots", "1", "--map", "sleep 0.2; cat", "--reduce", "cat", "-o", "out")
}

func TestPageSaysHowLongIsLeft(t *testing.T) {
	t.Parallel()
	s, b := harness.NewSandbox(t), openBrowser(t)
	job := b.watch(s, slowJob(s))
	b.awaitText(".step", "map", "s left")
	b.awaitText("#totals div", "Time left", "in map, then 1 step")
	if left := b.text("#totals div:last-child .figure"); !regexp.MustCompile(`^\d+[mh]\d\d[sm]$`).MatchString(left) {
		t.Errorf("%s are left of at least 200 seconds", left)
	}
	job.Signal(os.Interrupt).Wait().Exits(130)
	b.awaitText("#state", "Interrupted")
	b.expectNoText("main", "left")
}

func TestPageShowsSkewAndItsKeyWhileTheHotTaskRuns(t *testing.T) {
	t.Parallel()
	const key = "می\u200cخواهم 👩\u200d💻"
	s, b := harness.NewSandbox(t), openBrowser(t)
	var rows strings.Builder
	for i := range 100_000 {
		if i%5 == 0 {
			fmt.Fprintf(&rows, "user %d\tvisit %d\n", i, i)
		} else {
			fmt.Fprintf(&rows, "%s\tvisit %d\n", key, i)
		}
	}
	s.Write("in.tsv", rows.String())
	start := func() *harness.Process {
		job := b.watch(s, threshCommand(s, "stream", "in.tsv", "-o", "out", "--reducers", "4", "--slots", "4", "--no-backups",
			"--key-fields", "2", "--partition-fields", "1", "--map", "cat", "--reduce", untilReleased+"cat"))
		b.awaitText("#partitions-section", "Skew", "so far", `"`+key+`"`)
		b.awaitText(".step", "reduce", "0 of 4 tasks")
		return job
	}
	start().Signal(os.Interrupt).Wait().Exits(130)
	b.awaitText("#state", "Interrupted")
	b.awaitText("#partitions-section", "Skew", `"`+key+`"`)

	job := start()
	s.Write("released", "")
	job.Wait().Exits(0, `key "`+key+`": 80,000 records`)
	b.awaitText("#partitions-section", "Skew", `"`+key+`" 80,000 records`)
	b.expectNoText("#partitions-section", "so far")

	s.Thresh("group", "in.tsv", "--no-header", "--by", "1", "--distinct", "2", "--reducers", "4", "-o", "groups", "--report", "report.html").OK()
	b.openReport(s)
	b.awaitText("#partitions-section", "Skew", `"`+key+`" 80,0`)
}

func TestPageTakesBackTheTickOfAStepThatRunsAgain(t *testing.T) {
	t.Parallel()
	ctl, b := harness.NewController(t), openBrowser(t)
	ctl.HoldFrom("reduce", 1)
	proxy := ctl.NewProxy()
	job := proxy.StartCoordinator("-o", "out", "--no-backups", "--ui", "127.0.0.1:0")
	b.do(chromedp.Navigate(pageURL(job)))
	job.AwaitStderr("waiting for workers")
	first := proxy.StartWorker()
	ctl.AwaitHeld("reduce", 1)
	b.awaitText(".step", "map", "✓")

	ctl.SetPolicy(harness.ActIf(harness.Hold, func(c *harness.Call) bool { return c.Step == "reduce" || c.Nth > harness.JobMaps+3 }))
	first.Signal(syscall.SIGKILL).Wait()
	proxy.StartWorker("--workdir", t.TempDir()) // where it does not find the first one's map output
	b.awaitText(".step", "map", "3 of 8 tasks", "5 tasks to run again")
	b.expectNoText("#steps", "✓")
	ctl.Release()
	job.Wait().OK()
	b.awaitText(".step", "map", "✓")
	b.expectNoText("#steps", "again")
}

func TestPageCountsWhatAnUnfinishedAttemptHasRead(t *testing.T) {
	t.Parallel()
	s, b := harness.NewSandbox(t), openBrowser(t)
	s.Write("in", strings.Repeat("line\n", 2000)+"hold\n")
	b.watch(s, threshCommand(s, "stream", "in", "--map", "cat; "+untilReleased))
	b.awaitText(".step", "input read, still running", "0 of 1 task")
	b.expectNoText("#steps", "%")
	b.do(chromedp.SendKeys(chromedp.CSS("#lanes"), kb.ArrowRight))
	b.awaitText("#selected", "running for", "9.8 KiB, 2,001 records")

	s.Write("longer", s.Read("in")+strings.Repeat("line\n", 5999))
	b.watch(s, s.Command(harness.Program(t, "e2e/testdata/pausable"), "longer"))
	b.awaitText(".step", "map", "25%")
	b.do(chromedp.SendKeys(chromedp.CSS("#lanes"), kb.ArrowRight))
	b.awaitText("#selected", "running for", "9.8 KiB, 2,001 records")
}

func TestPageKeepsTimeWhileAPipeIsRead(t *testing.T) {
	t.Parallel()
	s, b := harness.NewSandbox(t), openBrowser(t)
	cmd := threshCommand(s, "wordcount", "-", "--report", "r.json")
	pipe, err := cmd.StdinPipe()
	if err != nil {
		t.Fatal(err)
	}
	job := b.watch(s, cmd)
	fmt.Fprintln(pipe, "some words")
	b.awaitText("#waiting", "Reading stdin, 11 B so far")
	b.await(`/^([2-9]|\d\d)[.\d]*s$/.test(document.querySelector('#totals .figure').innerText)`)
	if err := pipe.Close(); err != nil {
		t.Fatal(err)
	}
	job.Wait().OK()
	b.awaitText("#state", "Succeeded")
	b.expectNoText("main", "Reading stdin")
	b.do(chromedp.SendKeys(chromedp.CSS("#lanes"), kb.ArrowRight))
	b.await(`/from ([2-9]|\d\d)[.\d]*s:/.test(document.getElementById('selected').innerText)`)
	if r := s.Report(); r.Attempts[0].Start < 1.9 || r.Attempts[len(r.Attempts)-1].End > r.Elapsed {
		t.Errorf("in a job of %v s, which first waited for two, the attempts are %+v", r.Elapsed, r.Attempts)
	}
}

func TestPageSaysWhenTheJobDoesNotAnswer(t *testing.T) {
	t.Parallel()
	s, b := harness.NewSandbox(t), openBrowser(t)
	job := b.watch(s, slowJob(s))
	expect := func(state string) {
		t.Helper()
		b.awaitText("#state", state)
		if title := evaluate[string](b, "document.title"); !strings.Contains(title, state) {
			t.Errorf("the tab says %q", title)
		}
	}
	expect("Running")
	job.Signal(syscall.SIGSTOP)
	expect("No answer")
	job.Signal(syscall.SIGCONT)
	expect("Running")
	b.expectNoText("main", "does not answer")
	job.Signal(syscall.SIGKILL)
	expect("No answer")
	b.awaitText("#ended", "does not answer", "reload")
	for _, claim := range []string{"attempt running", "working", "left"} {
		b.expectNoText("main", claim)
	}
	b.save(s)
	b.openReport(s)
	expect("No answer")
}

func TestPageSaysThatAJobHasNoWorkers(t *testing.T) {
	t.Parallel()
	ctl, b := harness.NewController(t), openBrowser(t)
	ctl.HoldFrom("map", 1)
	job := b.watch(ctl.Sandbox, ctl.JobCommand("-o", "out", "--listen", "127.0.0.1:0", "--token-file", "token"))
	b.awaitText("#waiting", "No worker is connected")
	address := harness.LoopbackAddress.FindString(b.text("#waiting"))
	worker := ctl.Start(ctl.WorkerCommand(address, "--token-file", "token"))
	b.awaitText("#workers tr", "working")
	b.expectNoText("main", "No worker")
	worker.Signal(syscall.SIGKILL)
	b.awaitText("#waiting", "No worker is connected", address)
	job.Signal(os.Interrupt).Wait().Exits(130)
}

func TestPageNamesTheFileAndTheCauseOfAFailure(t *testing.T) {
	t.Parallel()
	s, b := harness.NewSandbox(t), openBrowser(t)
	s.Write("in/a.txt", "fine\n")
	s.Write("in/b.txt", strings.Repeat("fine\n", 2000)+"panic in the middle\n")
	s.Write("in/c.txt", "fine\n")
	const mapper = `grep -q panic || exit 0; seq -f '  File "mapper.py", line %g' 30 >&2; echo 'ValueError: no such luck' >&2; exit 1`
	s.Thresh("stream", "in", "--split-size", "1MiB", "--map", mapper, "--max-attempts", "1", "--report", "report.html").Exits(1)
	b.do(chromedp.EmulateViewport(640, 900))
	b.openReport(s)
	b.awaitText("summary", "in/b.txt", "exited with status 1: ValueError: no such luck")
	b.do(chromedp.Click(chromedp.CSS("summary")))
	b.awaitText("details[open] dd", "in/b.txt, one of the task's 3 files")
	b.awaitText("details[open] dd", "2,002 records") // of the first two files
	b.expectNoText("#failures", "a.txt")
	b.awaitText("details[open] pre", "line 30", "ValueError")
	const clipped = `[...document.querySelectorAll('pre, #failures')].filter(e => e.scrollHeight > e.clientHeight + 1).map(e => e.innerText)`
	if texts := evaluate[[]string](b, clipped); len(texts) > 0 {
		t.Errorf("out of sight is the end of %q", texts)
	}

	s.Write("armed", "")
	s.Run(s.Command(harness.Program(t, "e2e/testdata/pausable"), "in", "--split-size", "1MiB", "--workers", "1", "--report", "report.html")).OK()
	b.openReport(s)
	b.awaitText("summary", "in/b.txt, one of the task's 3 files", "in/b.txt:2001: panic: in the middle")
}
