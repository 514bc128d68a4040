//go:build services && linux

package cluster

import (
	"fmt"
	"maps"
	"net/http"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/thresh/thresh/e2e/internal/harness"
	"github.com/thresh/thresh/internal/testenv/netns"
)

const gatedCount = "e2e/testdata/gatedcount"

// Arguments that a shell, or Kubernetes, would change. The second cannot even be written in a manifest.
const (
	awkwardText  = `it's "$(THRESH_TOKEN)" $$ $HOME * \ ; é --workers=9`
	awkwardBytes = awkwardText + "\n\t\xff"
)

// gatedInput makes about 20 map tasks, at the split size that a gate gives its job.
var gatedInput = sync.OnceValue(func() string { return harness.RandomText(1, 5000) })

// gatedWorker is what a task tells the gate of its process.
type gatedWorker struct{ host, step, user, note string }

// clusterGate is an HTTP server that each map task of gatedcount calls before it starts. It lets a worker's first task
// pass, so that the worker has output to lose, and holds the rest until lift is called.
type clusterGate struct {
	t      *testing.T
	url    string
	lifted chan struct{}
	status int // the answer once lifted

	mutex   sync.Mutex
	arrived map[gatedWorker]int
}

func newClusterGate(t *testing.T, host *netns.Host) *clusterGate {
	listener := host.Listen()
	g := &clusterGate{t: t, url: "http://" + listener.Addr().String(), lifted: make(chan struct{}), arrived: map[gatedWorker]int{}}
	server := &http.Server{Handler: g, ReadHeaderTimeout: time.Minute}
	go server.Serve(listener) //nolint:errcheck // it ends by being closed
	t.Cleanup(func() { server.Close() })
	return g
}

func (g *clusterGate) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	worker := gatedWorker{r.FormValue("host"), r.FormValue("step"), r.FormValue("user"), r.FormValue("note")}
	g.mutex.Lock()
	g.arrived[worker]++
	first := g.arrived[worker] == 1
	g.mutex.Unlock()
	if first {
		return
	}
	select {
	case <-g.lifted:
		w.WriteHeader(g.status)
	case <-r.Context().Done():
	}
}

func (g *clusterGate) lift(status int) {
	g.status = status
	close(g.lifted)
}

// held is the workers that have ever been held.
func (g *clusterGate) held() []gatedWorker {
	g.mutex.Lock()
	defer g.mutex.Unlock()
	return slices.DeleteFunc(slices.Collect(maps.Keys(g.arrived)), func(w gatedWorker) bool { return g.arrived[w] < 2 })
}

// gatedJob is a command, started on a host, whose tasks come to a gate.
type gatedJob struct {
	*clusterGate
	*harness.Process
}

// startGated adds the gate's flags to a command that ends in gatedcount's arguments.
func startGated(s *harness.Sandbox, host *netns.Host, cmd *exec.Cmd) *gatedJob {
	s.T.Helper()
	gate := newClusterGate(s.T, host)
	cmd.Args = append(cmd.Args, "-gate", gate.url, "--split-size", fmt.Sprint(len(gatedInput())/20))
	return &gatedJob{gate, s.StartWith(host.Start, cmd)}
}

// await fails the test if the command ends first, which a command that hangs does in the end.
func (j *gatedJob) await(what string, holds func() bool) {
	j.t.Helper()
	for !holds() {
		select {
		case <-j.Exited():
			j.t.Fatalf("waiting for %s: %v\n%s", what, j.Cmd.ProcessState, j.Stderr())
		case <-time.After(100 * time.Millisecond):
		}
	}
}

// awaitHeld returns once that many workers have been held, those that have died since included.
func (j *gatedJob) awaitHeld(workers int) []gatedWorker {
	j.t.Helper()
	j.await(fmt.Sprint(workers, " workers"), func() bool { return len(j.held()) >= workers })
	return j.held()
}

// expectGatedCounts compares the job's result, in any order, with a naive count.
func expectGatedCounts(t *testing.T, result string) {
	t.Helper()
	counts := map[string]int{}
	for word := range strings.FieldsSeq(gatedInput()) {
		counts[word]++
	}
	var want strings.Builder
	for word, count := range counts {
		fmt.Fprintf(&want, "%s\t%d\n", word, count)
	}
	if harness.SortLines(result) != harness.SortLines(want.String()) {
		t.Fatalf("the result, of %d bytes, is not the word count, of %d", len(result), want.Len())
	}
}
