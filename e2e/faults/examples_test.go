package faults

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/thresh/thresh/e2e/internal/harness"
	"github.com/thresh/thresh/internal/testenv/corpus"
)

var loopKillRuns = flag.Int("loop-kill-runs", 3, "how often TestLoopingExamples runs each with kills; any 6 in a row cover every set-up")

// loopingExample is a job that runs until it converges, on an input that takes it a dozen rounds or more.
type loopingExample struct {
	pkg   string
	args  string
	input func() string
}

var loopingExamples = []loopingExample{
	{"examples/pagerank", "-tolerance=1e-7", linesOf(func(r *rand.Rand) string { return fmt.Sprint("p", r.IntN(150), " p", r.IntN(1+r.IntN(200))) })},
	{"examples/kmeans", "-k=7", linesOf(func(r *rand.Rand) string { return fmt.Sprint(r.NormFloat64(), r.NormFloat64()) })},
	{"cmd/thresh", "dedup --near text --format jsonl --split-size 100000", nearDuplicates},
}

func linesOf(line func(*rand.Rand) string) func() string {
	return func() string {
		var input strings.Builder
		for random := rand.New(rand.NewPCG(1, 1)); input.Len() < 20_000; {
			input.WriteString(line(random) + "\n")
		}
		return input.String()
	}
}

// nearDuplicates is a corpus, and then a chain of 500 documents.
func nearDuplicates() (input string) {
	documents, text := corpus.Generate(1, 100), corpus.NewWriter(2).Words(600)
	for start := range 500 {
		documents = append(documents, corpus.Document{Text: strings.Join(text[start:start+100], " ")})
	}
	for id, d := range documents {
		input += corpus.Line(id, d.Text)
	}
	return input
}

// loop is one job of such an example.
type loop struct {
	*harness.Controller
	loopingExample
}

func newLoop(t *testing.T, example loopingExample) loop {
	l := loop{harness.NewController(t), example}
	l.Write("in", example.input())
	return l
}

func (l loop) command(args ...string) *exec.Cmd {
	return l.Command(harness.Program(l.T, l.pkg), slices.Concat(strings.Fields(l.args), args, []string{"in", "-o", "out", "--reducers=2"})...)
}

// result is the parts. Those of a job whose last stage has no shuffle are cut as its input is, and so are put end to end.
func (l loop) result() []string {
	if l.pkg == "cmd/thresh" {
		return []string{strings.Join(l.Parts("out"), "")}
	}
	return l.Parts("out")
}

func (l loop) startWorker(proxy *harness.Proxy) *harness.Process {
	return l.Start(l.Command(harness.Program(l.T, l.pkg), "worker", proxy.Addr, "--token-file=token", "--slots=1"))
}

// awaitJournal waits until the journal has grown by so many bytes, of which a round adds a few hundred.
func (l loop) awaitJournal(coordinator *harness.Process, bytes int) {
	size := func() int {
		journal, _ := os.ReadFile(l.Path(".out.thresh/journal.db")) // it may not be there yet, or any more
		return len(journal)
	}
	want := size() + bytes
	l.Await("the journal to grow", func() bool { return size() >= want || coordinator.HasExited() })
}

// TestLoopingExamples requires the same bytes however they are run. Their own tests check that those are right.
func TestLoopingExamples(t *testing.T) {
	for i, example := range loopingExamples {
		t.Run(example.pkg, func(t *testing.T) {
			t.Parallel()
			plain := newLoop(t, example)
			plain.Run(plain.command()).OK()
			// On a busy machine a job can end before the test has disturbed it, and is then run again.
			try := func(name string, run func(loop) (disturbed bool)) {
				t.Run(name, func(t *testing.T) {
					t.Parallel()
					for range 10 {
						l := newLoop(t, example)
						disturbed := run(l)
						if left := l.Glob(".out*"); len(left) > 0 || !slices.Equal(l.result(), plain.result()) {
							t.Fatalf("left %v, and got\n%.300s\nwant\n%.300s", left, l.Parts("out"), plain.Parts("out"))
						} else if disturbed {
							return
						}
					}
					t.Error("the job always ended too soon")
				})
			}
			try("workers", func(l loop) bool {
				l.Run(l.command("--workers=2", "--split-size=9000")).OK()
				return true
			})
			try("late worker", loop.runWithLateWorker)
			for seed := range *loopKillRuns {
				try(fmt.Sprint("kills ", seed), func(l loop) bool { return l.runWithKills(seed + i**loopKillRuns) })
			}
		})
	}
}

// runWithLateWorker has a worker take over from the first, some rounds into the job.
func (l loop) runWithLateWorker() (tookOver bool) {
	proxy := l.NewProxy()
	coordinator, first := proxy.StartBehind(l.command()), l.startWorker(proxy)
	l.awaitJournal(coordinator, 2000)
	first.Signal(os.Kill).Wait()
	late := l.startWorker(proxy)
	ended := coordinator.Wait()
	ended.OK()
	late.Signal(syscall.SIGTERM).Wait() // if it came too late, it would wait for another coordinator
	return strings.Count(ended.Stderr, " joined") == 2
}

// runWithKills kills the coordinator at random moments, and resumes the job with other slots until it succeeds.
func (l loop) runWithKills(seed int) (resumed bool) {
	random := rand.New(rand.NewPCG(uint64(seed), 5))
	args, start := []string{"--resume"}, l.Start
	if seed/3%2 == 1 {
		args = append(args, "--shuffle=shuffle")
	}
	switch seed % 3 {
	case 0:
		args = append(args, "--workers=2")
	case 1: // these outlive the coordinators
		proxy := l.NewProxy()
		start = proxy.StartBehind
		for range 2 {
			worker := l.startWorker(proxy)
			defer func() { worker.Signal(syscall.SIGTERM).Wait() }()
		}
	}
	for kills := 4; ; kills-- {
		coordinator := start(l.command(append(args, fmt.Sprint("--slots=", 1+random.IntN(2)))...))
		if kills > 0 {
			l.awaitJournal(coordinator, 800+random.IntN(1500))
			time.Sleep(time.Duration(random.Int64N(int64(5 * time.Millisecond))))
			coordinator.Signal(os.Kill)
		}
		ended := coordinator.Wait()
		if resumed = resumed || strings.Contains(ended.Stderr, "resuming in round"); ended.Code != -1 {
			ended.OK()
			return resumed
		}
	}
}
