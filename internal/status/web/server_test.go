package web

import (
	"bufio"
	"encoding/json"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/coder/websocket"
	"github.com/thresh/thresh/internal/coordinator/snapshot"
	"github.com/thresh/thresh/internal/plan"
)

func listen(t *testing.T, job snapshot.Job) *Server {
	t.Helper()
	server, err := Listen("127.0.0.1:0", "")
	if err != nil {
		t.Fatal(err)
	}
	server.Watch(func() snapshot.Job { return job })
	return server
}

func get(t *testing.T, url string) io.Reader {
	t.Helper()
	response, err := http.Get(url)
	if err != nil || response.StatusCode != http.StatusOK {
		t.Fatalf("%s: %v, %v", url, response, err)
	}
	t.Cleanup(func() { response.Body.Close() })
	return response.Body
}

func jobWithAttempts(n int) snapshot.Job {
	job := snapshot.Job{State: snapshot.Running, Stages: []snapshot.Stage{{Name: "map", Tasks: n}}}
	for i := range n {
		job.Ended = append(job.Ended, snapshot.Attempt{Task: plan.TaskID{Index: i}, Outcome: plan.Finished})
	}
	return job
}

func TestPageGetsEveryAttemptOnceAndTheFinalState(t *testing.T) {
	final := jobWithAttempts(updateAttempts + 10)
	running := final
	running.Ended = final.Ended[:updateAttempts+3]
	final.State = snapshot.Succeeded
	server := listen(t, running)

	events := bufio.NewScanner(get(t, server.URL()+"updates"))
	events.Buffer(nil, 64<<20)
	var last update
	seen, finished := 0, make(chan struct{})
	for events.Scan() {
		data, ok := strings.CutPrefix(events.Text(), "data: ")
		if !ok {
			continue
		}
		if err := json.Unmarshal([]byte(data), &last); err != nil {
			t.Fatal(err)
		}
		for _, attempt := range last.Attempts {
			if attempt.Task != seen {
				t.Fatalf("got task %d, want %d", attempt.Task, seen)
			}
			if seen++; seen == len(running.Ended) {
				go func() { server.Finish(final); close(finished) }()
			}
		}
		if last.More != (seen == updateAttempts) {
			t.Errorf("after %d attempts, more is %v", seen, last.More)
		}
	}
	if seen != len(final.Ended) || !last.Last || last.State != "succeeded" {
		t.Fatalf("saw %d attempts; the last update has state %s, last %v", seen, last.State, last.Last)
	}
	<-finished
}

func TestFinishOutlastsAPageThatDoesNotRead(t *testing.T) {
	job := jobWithAttempts(100_000) // more than a socket holds
	server := listen(t, job)
	stream := get(t, server.URL()+"updates")
	server.Finish(job)
	if sent, _ := io.ReadAll(stream); strings.Contains(string(sent), `"last":true`) {
		t.Error("the stream was not cut")
	}
}

func TestFinishOutlastsASocketThatDoesNotRead(t *testing.T) {
	job := jobWithAttempts(200_000)
	server := listen(t, job)
	socket, _, err := websocket.Dial(t.Context(), server.URL()+"updates", nil) //nolint:bodyclose // Dial has done that
	if err != nil {
		t.Fatal(err)
	}
	defer socket.CloseNow() //nolint:errcheck // it has been cut
	server.Finish(job)
	socket.SetReadLimit(-1)
	for err == nil {
		var data []byte
		if _, data, err = socket.Read(t.Context()); strings.Contains(string(data), `"last":true`) {
			t.Fatal("the socket was not cut")
		}
	}
}

func TestAnotherWebSiteGetsNoSocket(t *testing.T) {
	server := listen(t, snapshot.Job{})
	defer server.Finish(snapshot.Job{})
	options := &websocket.DialOptions{HTTPHeader: http.Header{"Origin": {"https://example.com"}}}
	if _, response, err := websocket.Dial(t.Context(), server.URL()+"updates", options); err == nil || response.StatusCode != http.StatusForbidden { //nolint:bodyclose // Dial has done that
		t.Errorf("got %v", err)
	}
}

func TestMetrics(t *testing.T) {
	job := jobWithAttempts(5)
	job.Name, job.Retries = "words", 2
	job.Stages[0].Done = 3
	job.Running = []snapshot.Attempt{{}}
	job.Workers = []snapshot.Worker{{Slots: 4}, {Slots: 8, Gone: "timed out"}}
	job.Counters = map[string]int64{"odd \"name\"\xff": -7}
	server := listen(t, job)
	defer server.Finish(job)

	text, err := io.ReadAll(get(t, server.URL()+"metrics"))
	if err != nil {
		t.Fatal(err)
	}
	for _, want := range []string{
		`thresh_job_info{name="words",state="running"} 1`, `thresh_retries_total 2`,
		`thresh_step_tasks{step="map"} 5`, `thresh_step_tasks_done{step="map"} 3`, `thresh_step_attempts_running{step="map"} 1`,
		`thresh_workers 1`, `thresh_slots 4`, `thresh_workers_gone_total 1`, `thresh_user_counter{name="odd \"name\"\\xff"} -7`,
	} {
		if !strings.Contains(string(text), "\n"+want+"\n") {
			t.Errorf("no %s in\n%s", want, text)
		}
	}
}

func TestDoor(t *testing.T) {
	loopback := newAccess("mine:80", &net.TCPAddr{IP: net.IPv4(127, 0, 1, 1), Port: 80}, "")
	public := newAccess(":80", &net.TCPAddr{IP: net.IPv6unspecified, Port: 80}, "")
	chosen := newAccess("localhost:80", &net.TCPAddr{IP: net.IPv6loopback, Port: 80}, "a&b")
	for _, c := range []struct {
		access      access
		url, bearer string
		admitted    bool
	}{
		{loopback, loopback.url(), "", true},
		{loopback, "http://LOCALHOST:9000/", "", true},
		{loopback, "http://[::1]:80/", "", true},
		{loopback, "http://127.0.0.1/", "", true},
		{loopback, "http://example.com/", "", false},
		{loopback, "http://127.0.0.1.example.com:80/", "", false},
		{public, public.url(), "", true},
		{public, "http://example.com/metrics", public.secret, true},
		{public, "http://localhost/", "", false},
		{public, "http://localhost/?secret=", "", false},
		{public, "http://localhost/", public.secret[1:], false},
		{chosen, chosen.url(), "", true},
		{chosen, "http://localhost/", "", false},
	} {
		request := httptest.NewRequest(http.MethodGet, c.url, nil)
		if c.bearer != "" {
			request.Header.Set("Authorization", "Bearer "+c.bearer)
		}
		admitted := false
		c.access.guard(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { admitted = true })).ServeHTTP(httptest.NewRecorder(), request)
		if admitted != c.admitted {
			t.Errorf("%s with bearer %q at %s: admitted is %v", c.url, c.bearer, c.access.url(), admitted)
		}
	}
}
