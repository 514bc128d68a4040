//go:build services

package cli

import (
	"fmt"
	"net"
	"os/exec"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/thresh/thresh/e2e/internal/harness"
	"github.com/thresh/thresh/internal/testenv/netns"
)

// These tests use the page in the ways that people do: by keyboard, in a small window, in many tabs, and from afar.

func TestPageTimelineWorksByKeyboard(t *testing.T) {
	t.Parallel()
	s, b := harness.NewSandbox(t), openBrowser(t)
	s.Write("in", "a\nb\nc\nd\n")
	// The first task holds its slot until the other slot has run all the rest.
	const mapper = `read -r line; case $line in a) until [ -e d ]; do sleep 0.1; done;; *) touch $line;; esac`
	s.Thresh("stream", "in", "--split-size", "2", "--slots", "2", "--no-backups", "--map", mapper, "--report", "report.html").OK()
	b.openReport(s)
	b.awaitText("#state", "Succeeded")
	for tabs := 0; evaluate[string](b, "document.activeElement.id") != "lanes"; tabs++ {
		if b.do(chromedp.KeyEvent(kb.Tab)); tabs > 10 {
			t.Fatal("Tab does not reach the timeline")
		}
	}
	press := func(keys, task string) {
		t.Helper()
		b.do(chromedp.KeyEvent(keys))
		b.awaitText("#selected", task)
	}
	toFirstTask, toOthers := kb.ArrowUp, kb.ArrowDown
	if press(kb.ArrowRight, "map task"); !strings.Contains(b.text("#selected"), "task 0") {
		toFirstTask, toOthers = toOthers, toFirstTask
	}
	press(toFirstTask, "map task 0")
	press(toOthers+kb.Home, "map task 1")
	press(kb.ArrowRight, "map task 2")
	press(kb.End, "map task 3")
	press(kb.ArrowLeft, "map task 2")

	axis := func() string { return evaluate[string](b, `document.getElementById('axis').toDataURL()`) }
	whole := axis()
	b.do(chromedp.KeyEvent("++"))
	zoomed := axis()
	if b.do(chromedp.KeyEvent("-")); zoomed == whole || axis() == zoomed || axis() == whole {
		t.Error("+ and - do not change the time axis")
	}
	if b.do(chromedp.KeyEvent("0")); axis() != whole {
		t.Error("0 does not show all")
	}
	b.do(chromedp.KeyEvent(kb.Escape))
	b.await(`document.getElementById('selected').hidden`)
}

func TestPageShowsEveryStepInANarrowWindow(t *testing.T) {
	t.Parallel()
	ctl, b := harness.NewController(t), openBrowser(t)
	ctl.Run(ctl.JobCommand("--pipeline", "-o", "out", "--report", "report.html")).OK()
	for _, width := range []int64{360, 640, 1200} {
		b.do(chromedp.EmulateViewport(width, 900))
		b.openReport(ctl.Sandbox)
		b.await(`document.querySelectorAll('.step').length >= 4`)
		const outside = `[...document.querySelectorAll('.step, .step *')].filter(e => e.getBoundingClientRect().right > innerWidth).map(e => e.innerText)`
		if texts := evaluate[[]string](b, outside); len(texts) > 0 || evaluate[bool](b, `document.documentElement.scrollWidth > innerWidth`) {
			t.Errorf("the page is wider than %d px; out of sight are %q", width, texts)
		}
	}
}

func TestPageKeepsWhatIsSelectedThroughUpdates(t *testing.T) {
	t.Parallel()
	s, b := harness.NewSandbox(t), openBrowser(t)
	b.watch(s, slowJob(s))
	b.awaitText(".step", "map", "of 1,000 tasks")
	b.do(chromedp.SendKeys(chromedp.CSS("#lanes"), kb.End+kb.End))
	for _, selector := range []string{".step strong", "#workers td", "#totals dt", "#selected strong"} {
		b.awaitText(selector)
		selected := evaluate[string](b, fmt.Sprintf(`getSelection().selectAllChildren(document.querySelector(%q)), String(getSelection())`, selector))
		b.await(fmt.Sprintf(`document.getElementById('workers').innerText !== %q`, b.text("#workers")))
		if now := evaluate[string](b, "String(getSelection())"); now != selected || now == "" {
			t.Errorf("in %s, %q was selected, and now %q is", selector, selected, now)
		}
	}
}

func TestPageOpensInManyTabs(t *testing.T) {
	t.Parallel()
	s, b := harness.NewSandbox(t), openBrowser(t)
	s.Write("in", "hold\n")
	job := b.watch(s, s.Command(harness.Program(t, "e2e/testdata/pausable"), "in"))
	tabs := []browser{b}
	for range 7 {
		ctx, closeTab := chromedp.NewContext(b.ctx, chromedp.WithNewWindow(false))
		defer closeTab()
		tab := browser{t, ctx}
		tab.do(chromedp.Navigate(pageURL(job)))
		tab.await(`document.title.includes('Running')`)
		tabs = append(tabs, tab)
	}
	s.Write("released", "")
	job.Wait().OK()
	for _, tab := range tabs {
		tab.await(`document.title.includes('Succeeded')`)
	}
}

func TestPageOffersToSaveItselfOnceTheJobHasEnded(t *testing.T) {
	t.Parallel()
	s, b := harness.NewSandbox(t), openBrowser(t)
	s.Write("in", "panic </pre></script>"+markup+"\nhold\n")
	s.Write("armed", "")
	job := b.watch(s, s.Command(harness.Program(t, "e2e/testdata/pausable"), "in"))
	b.awaitText("summary", "retrying")
	b.expectNoText("main", "Save")
	s.Write("released", "")
	job.Wait().OK()
	b.awaitText("#ended", "A reload will lose it")
	live := strings.TrimSpace(strings.TrimPrefix(b.text("main"), b.text("#ended")))

	b.save(s)
	b.openReport(s)
	b.awaitText("#state", "Succeeded")
	if saved := b.text("main"); saved != live {
		t.Errorf("the saved page shows\n%s\nand the live one showed\n%s", saved, live)
	}
	b.expectNoMarkupRan()
	s.Thresh("wordcount", "in", "--report", "report.html").OK() // it counts as a report, and so may be replaced
}

func TestPageOnAnotherHost(t *testing.T) {
	t.Parallel()
	s, network := harness.NewSandbox(t), netns.New(t)
	node, laptop := network.AddHost("node"), network.AddHost("laptop")
	nsenter, err := exec.LookPath("nsenter")
	if err != nil {
		t.Fatal(err)
	}
	b := openBrowser(t, chromedp.Flag("no-proxy-server", true), chromedp.ModifyCmdFunc(func(cmd *exec.Cmd) {
		harness.Wrap(cmd, nsenter, "--net="+laptop.NetworkNamespace())
	}))
	s.Write("in", "hold\n")
	job := s.StartWith(node.Start, s.Command(harness.Program(t, "e2e/testdata/pausable"), "in", "--ui", node.IP+":0"))
	url := pageURL(job)
	if !strings.Contains(url, node.IP) || !strings.Contains(url, "?secret=") {
		t.Fatalf("the page is at %s", url)
	}
	b.do(chromedp.Navigate(url))
	b.awaitText("#totals", "1 attempt running")
	s.Write("released", "")
	job.Wait().OK()
	b.awaitText("#state", "Succeeded")
	b.save(s) // a browser keeps some of its functions from a page that is neither on loopback nor encrypted
	b.openReport(s)
	b.awaitText("#state", "Succeeded")
}

func TestPageThroughAForwardedPort(t *testing.T) {
	t.Parallel()
	s, b, node := harness.NewSandbox(t), openBrowser(t), netns.New(t).AddHost("node")
	s.Write("in", "hold\n")
	job := s.StartWith(node.Start, s.Command(harness.Program(t, "e2e/testdata/pausable"), "in", "--ui", "127.0.0.1:0"))
	there := harness.LoopbackAddress.FindString(pageURL(job))
	here := harness.Forward(t, func() (net.Conn, error) { return node.DialContext(t.Context(), "tcp", there) })
	b.do(chromedp.Navigate("http://" + strings.Replace(here, "127.0.0.1", "localhost", 1)))
	b.awaitText("#totals", "1 attempt running")
	s.Write("released", "")
	job.Wait().OK()
	b.awaitText("#state", "Succeeded")
}
