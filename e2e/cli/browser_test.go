//go:build services

package cli

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	cdpbrowser "github.com/chromedp/cdproto/browser"
	"github.com/chromedp/chromedp"

	"github.com/thresh/thresh/e2e/internal/harness"
)

// browser is a tab of headless Chromium.
type browser struct {
	t   *testing.T
	ctx context.Context
}

// openBrowser fails the test if the page ever writes to its console, as it would on an exception or when its content
// security policy has had to stop something.
func openBrowser(t *testing.T, more ...chromedp.ExecAllocatorOption) browser {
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
	ctx, closeBrowser := chromedp.NewExecAllocator(ctx, append(options, more...)...)
	ctx, closeTab := chromedp.NewContext(ctx)
	console, silent := chromedp.Console(ctx), make(chan struct{})
	go func() {
		defer close(silent)
		for message, err := range console {
			if err != nil {
				return
			}
			if !strings.HasPrefix(message.Text, "WebSocket connection to") { // the browser's own note on a job that has gone
				t.Errorf("console: %s", message)
			}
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

// await waits until an expression is true.
func (b browser) await(expression string) {
	b.t.Helper()
	for deadline := time.Now().Add(time.Minute); !evaluate[bool](b, expression); time.Sleep(50 * time.Millisecond) {
		if time.Now().After(deadline) {
			b.t.Fatalf("%s stays false on a page that shows\n%s", expression, b.text("body"))
		}
	}
}

func (b browser) text(selector string) string {
	b.t.Helper()
	return evaluate[string](b, fmt.Sprintf(`document.querySelector(%q).innerText`, selector))
}

func (b browser) expectNoText(selector, text string) {
	b.t.Helper()
	if shown := b.text(selector); strings.Contains(shown, text) {
		b.t.Errorf("%s shows %q in %q", selector, text, shown)
	}
}

// pageURL waits for a job to print the address of its page.
func pageURL(job *harness.Process) string {
	job.AwaitStderr(`Status page: \S+\n`)
	return regexp.MustCompile(`http://\S+`).FindString(job.Stderr())
}

// watch starts a job with a page, and opens that.
func (b browser) watch(s *harness.Sandbox, cmd *exec.Cmd) *harness.Process {
	b.t.Helper()
	cmd.Args = append(cmd.Args, "--ui", "127.0.0.1:0")
	job := s.Start(cmd)
	b.do(chromedp.Navigate(pageURL(job)))
	return job
}

// openReport opens the file report.html.
func (b browser) openReport(s *harness.Sandbox) {
	b.t.Helper()
	b.do(chromedp.Navigate("file://" + s.Path("report.html")))
}

// save presses the page's button, and makes what is downloaded report.html.
func (b browser) save(s *harness.Sandbox) {
	b.t.Helper()
	allow := cdpbrowser.SetDownloadBehaviorParams{Behavior: "allow", DownloadPath: s.Path("downloads")}
	if _, err := chromedp.CallBrowser(b.ctx, cdpbrowser.SetDownloadBehavior, allow); err != nil {
		b.t.Fatal(err)
	}
	b.do(chromedp.Click(chromedp.CSS("#save")))
	s.Await("the download", func() bool { return len(s.Glob("downloads/*-report.html")) > 0 })
	if err := os.Rename(s.Glob("downloads/*-report.html")[0], s.Path("report.html")); err != nil {
		b.t.Fatal(err)
	}
}
