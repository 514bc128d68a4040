//go:build services

package cli

import (
	"fmt"
	"os"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/chromedp/chromedp"

	"github.com/thresh/thresh/e2e/internal/harness"
)

// markup would add an element and change the title, if a page took it for more than text. It can be a file's name.
const markup = `<img id=planted src=x onerror="document.title='planted'">`

// openFailure opens the attempt that failed, and requires the markup in it to show as text.
func (b browser) openFailure() {
	b.t.Helper()
	b.awaitText("summary", "failed", "map task 0", "✓ retried")
	b.do(chromedp.Click(chromedp.CSS("summary")))
	b.awaitText("details[open] dd", "in/1"+markup)
	b.awaitText("details[open] pre", "</pre></script>"+markup)
	b.awaitText("details[open] pre", "main.obey")
	b.expectNoMarkupRan()
}

func (b browser) expectNoMarkupRan() {
	b.t.Helper()
	if evaluate[bool](b, `document.getElementById('planted') !== null || document.title === 'planted'`) {
		b.t.Error("the markup was run")
	}
}

func TestPageFollowsAJobThroughItsFailures(t *testing.T) {
	t.Parallel()
	s, b := harness.NewSandbox(t), openBrowser(t)
	first := "panic </pre></script>" + markup + "\n"
	s.Write("in/1"+markup, first)
	s.Write("in/2", "hold\n")
	s.Write("armed", "")
	// A retry waits for a worker that has not tried the task, and one of the others is held.
	job := startOnTerminal(s, "", "in", "-o", "out", "--split-size", strconv.Itoa(len(first)), "--workers", "3", "--slots", "1",
		"--no-backups", "--ui", "127.0.0.1:0", "--report", "report.html")

	b.do(chromedp.Navigate(job.pageURL()))
	b.awaitText("#state", "Running")
	b.awaitText(".step", "map", "1 of 2 tasks")
	b.openFailure()

	var holder int
	for deadline := time.Now().Add(time.Minute); holder == 0; time.Sleep(10 * time.Millisecond) {
		held, _ := os.ReadFile(s.Path("held")) // absent or empty at first
		if _, err := fmt.Sscanln(string(held), &holder); err != nil && time.Now().After(deadline) {
			t.Fatal("no worker holds the job")
		}
	}
	if err := syscall.Kill(holder, syscall.SIGKILL); err != nil {
		t.Fatal(err)
	}
	b.awaitText("summary", "lost", "map task 1", "connection closed", "retrying")
	b.awaitText("#workers tr", "gone at", "connection closed")
	b.awaitText("details[open] pre", markup) // updates have left it open

	s.Write("released", "")
	job.wait(0)
	expectFinalState := func() {
		t.Helper()
		b.awaitText("#state", "Succeeded")
		b.awaitText("summary", "lost", "map task 1", "✓ retried")
		b.awaitText("#counters tr", "lines", "2")
		b.awaitText("#partitions-section", "in partition")
	}
	expectFinalState()

	b.openReport(s)
	expectFinalState()
	b.openFailure()
	if loaded := evaluate[int](b, `performance.getEntriesByType('resource').length`); loaded != 0 {
		t.Errorf("the saved page loaded %d other things", loaded)
	}
}

func TestPageFollowsAnAttemptThatIsClicked(t *testing.T) {
	t.Parallel()
	s, b := harness.NewSandbox(t), openBrowser(t)
	s.Write("only.txt", "hold\n")
	job := startOnTerminal(s, "THRESH_UI_SECRET=sesame", "only.txt", "--slots", "1", "--ui", "127.0.0.1:0")
	b.do(chromedp.Navigate(job.pageURL()))
	b.awaitText("#totals", "1 attempt running")
	corner := evaluate[[2]float64](b, `(({right, top}) => [right, top])(document.getElementById('lanes').getBoundingClientRect())`)
	b.do(chromedp.MouseClickXY(corner[0]-9, corner[1]+15))
	b.awaitText("#selected", "map task 0", "running for", "only.txt")

	s.Write("released", "")
	job.wait(0)
	b.awaitText("#selected", "map task 0", "finished after")
}

func TestPageFollowsAJobFromRoundToRound(t *testing.T) {
	t.Parallel()
	s, b := harness.NewSandbox(t), openBrowser(t)
	s.Write("in", "a\n")
	job := b.watch(s, s.Command(harness.Program(t, "e2e/testdata/looping"), "in", "-hold"))
	b.awaitText("#totals", "Round", "kept")
	b.awaitText(".step", "check lines", "0 of 1 task")
	s.Write("released", "")
	job.Wait().OK()
	b.awaitText("#state", "Succeeded")
	if steps := evaluate[string](b, `document.getElementById('steps').textContent`); strings.Contains(steps, "check lines") || !strings.Contains(steps, "map 2") {
		t.Errorf("the last round shows as %q", steps)
	}
}

func TestPageShowsAScriptsStderrAsText(t *testing.T) {
	t.Parallel()
	s, b := harness.NewSandbox(t), openBrowser(t)
	s.Write("in", "</pre></script>"+markup+"\n")
	s.Thresh("stream", "--map", "cat >&2; exit 3", "in", "--max-attempts", "1", "--report", "report.html").Exits(1, markup)
	b.openReport(s)
	b.awaitText("#state", "Failed")
	b.do(chromedp.Click(chromedp.CSS("summary")))
	b.awaitText("details[open] pre", "</pre></script>"+markup)
	b.expectNoMarkupRan()
}
