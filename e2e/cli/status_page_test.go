//go:build services

package cli

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"slices"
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

// browser is a tab of headless Chromium.
type browser struct {
	t   *testing.T
	ctx context.Context
}

// openBrowser fails the test if the page ever writes to its console, as it would on an exception or when its content
// security policy has had to stop something.
func openBrowser(t *testing.T) browser {
	t.Helper()
	path, err := exec.LookPath("chromium")
	if err != nil {
		t.Fatal(err)
	}
	options := append(chromedp.DefaultExecAllocatorOptions[:], chromedp.ExecPath(path), chromedp.WindowSize(1200, 1600),
		chromedp.DisableGPU, chromedp.Flag("no-sandbox", os.Geteuid() == 0), chromedp.Flag("disable-quic", true),
		chromedp.Flag("disable-background-networking", true), chromedp.Flag("disable-component-update", true),
		chromedp.Flag("disable-sync", true))
	ctx, stop := context.WithTimeout(context.Background(), 3*time.Minute)
	ctx, closeBrowser := chromedp.NewExecAllocator(ctx, options...)
	ctx, closeTab := chromedp.NewContext(ctx)
	console, silent := chromedp.Console(ctx), make(chan struct{})
	go func() {
		defer close(silent)
		for message, err := range console {
			if err != nil {
				return
			}
			t.Errorf("console: %s", message)
		}
	}()
	t.Cleanup(func() {
		closeTab()
		closeBrowser()
		stop()
		<-silent
	})
	return browser{t, ctx}
}

func (b browser) do(steps ...chromedp.Action[chromedp.Void]) {
	b.t.Helper()
	if err := chromedp.Do(b.ctx, steps...); err != nil {
		b.t.Fatal(err)
	}
}

func evaluate[T any](b browser, expression string) T {
	b.t.Helper()
	value, err := chromedp.Run(b.ctx, chromedp.Evaluate[T](expression))
	if err != nil {
		b.t.Fatalf("%s: %v", expression, err)
	}
	return value
}

// awaitText waits until one of the selected elements shows all of the texts. What is hidden or folded does not count.
func (b browser) awaitText(selector string, texts ...string) {
	b.t.Helper()
	query := fmt.Sprintf(`[...document.querySelectorAll(%q)].filter(e => e.checkVisibility()).map(e => e.innerText)`, selector)
	for deadline := time.Now().Add(time.Minute); ; time.Sleep(50 * time.Millisecond) {
		shown := evaluate[[]string](b, query)
		for _, text := range shown {
			if !slices.ContainsFunc(texts, func(want string) bool { return !strings.Contains(text, want) }) {
				return
			}
		}
		if time.Now().After(deadline) {
			b.t.Fatalf("%s shows %q, want %q", selector, shown, texts)
		}
	}
}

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

	b.do(chromedp.Navigate("file://" + s.Path("report.html")))
	expectFinalState()
	b.openFailure()
	if loaded := evaluate[int](b, `performance.getEntriesByType('resource').length`); loaded != 0 {
		t.Errorf("the saved page loaded %d other things", loaded)
	}
}

func TestPageFollowsAnAttemptThatIsClicked(t *testing.T) {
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
	s, b := harness.NewSandbox(t), openBrowser(t)
	s.Write("in", "a\n")
	job := s.Start(s.Command(harness.Program(t, "e2e/testdata/looping"), "in", "-hold", "--ui", "127.0.0.1:0"))
	job.AwaitStderr("Status page: ")
	b.do(chromedp.Navigate(regexp.MustCompile(`http://\S+`).FindString(job.Stderr())))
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
	s, b := harness.NewSandbox(t), openBrowser(t)
	s.Write("in", "</pre></script>"+markup+"\n")
	s.Thresh("stream", "--map", "cat >&2; exit 3", "in", "--max-attempts", "1", "--report", "report.html").Exits(1, markup)
	b.do(chromedp.Navigate("file://" + s.Path("report.html")))
	b.awaitText("#state", "Failed")
	b.do(chromedp.Click(chromedp.CSS("summary")))
	b.awaitText("details[open] pre", "</pre></script>"+markup)
	b.expectNoMarkupRan()
}
