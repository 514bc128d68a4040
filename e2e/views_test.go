package e2e

import (
	"encoding/json"
	"io"
	"net/http"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"testing"

	"github.com/thresh/thresh/internal/status/report"
	"github.com/thresh/thresh/internal/testenv/tty"
)

// puppet is a running job that the test steers through files, with its output on a terminal.
type puppet struct {
	*place
	*tty.Terminal
	cmd *exec.Cmd
}

func startPuppet(p *place, env string, args ...string) puppet {
	p.t.Helper()
	term := tty.New(p.t)
	cmd := p.command(program(p.t, "e2e/testdata/puppet"), args...)
	cmd.Stdout, cmd.Stderr = term.File, term.File
	cmd.Env = append(cmd.Env, "TERM=xterm", "NO_COLOR=", "THRESH_UI_SECRET=")
	cmd.Env = append(cmd.Env, strings.Fields(env)...)
	if err := cmd.Start(); err != nil {
		p.t.Fatal(err)
	}
	return puppet{p, term, cmd}
}

func (p puppet) pageURL() string {
	p.t.Helper()
	return regexp.MustCompile(`http://\S+`).FindString(p.Await(`Status page: \S+\n`))
}

func (p puppet) wait(code int) {
	p.t.Helper()
	if err := p.cmd.Wait(); p.cmd.ProcessState.ExitCode() != code {
		p.t.Fatalf("%v, want exit code %d:\n%s", err, code, p.Screen())
	}
}

// report reads what --report r.json wrote.
func (p *place) report() (r report.Report) {
	p.t.Helper()
	if err := json.Unmarshal([]byte(p.read("r.json")), &r); err != nil {
		p.t.Fatal(err)
	}
	return r
}

func TestBarsGiveWayToResultsAndSummary(t *testing.T) {
	for env, wantColour := range map[string]bool{"": true, "NO_COLOR=1": false} {
		p := newPlace(t)
		p.write("in", "a\nhold\na\n")
		job := startPuppet(p, env, "in")
		job.Await(`map +━+ +99% .*\nreduce +─+ +waiting\n$`)
		p.write("released", "")
		job.wait(0)
		job.Await(`^a\t2\nhold\t1\n\nDone in .*: 3 records in \(9 B\), 2 out \(11 B\)\n.*shuffled\n  lines: 3\n$`)
		if coloured := regexp.MustCompile(`\x1b\[[\d;]*m`).MatchString(job.Raw()); coloured != wantColour {
			t.Errorf("with %q, colour is %v: %q", env, coloured, job.Raw())
		}
	}
}

func TestQuietPrintsOnlyResults(t *testing.T) {
	p := newPlace(t)
	p.write("in", "a b a\n")
	loud, quiet := p.thresh("wordcount", "in"), p.thresh("wordcount", "-q", "in")
	if !strings.HasPrefix(loud.stderr, "Done in ") || strings.Contains(loud.stderr, "\x1b") {
		t.Errorf("without -q, stderr is %q", loud.stderr)
	}
	if quiet.ok() != loud.ok() || quiet.stderr != "" {
		t.Errorf("with -q, stdout is %q and stderr %q", quiet.stdout, quiet.stderr)
	}
}

func TestSummaryNamesTheKeyThatSkewsAJob(t *testing.T) {
	p := newPlace(t)
	p.write("in", strings.Repeat("the same \x1b line, over and over\n", 100_000)+prose(1, 1000))
	sorted := p.thresh("sort", "in", "--reducers", "8", "-o", "out")
	sorted.ok()
	if !regexp.MustCompile(`Skew in reduce: partition \d.*\n  key "the same \\x1b line, over and over": 100,000 records\n`).MatchString(sorted.stderr) {
		t.Errorf("stderr is\n%s", sorted.stderr)
	}
}

func TestMetricsOfARunningJobAndReportOfItsInterruption(t *testing.T) {
	p := newPlace(t)
	p.write("in/1", "some\nlines\n")
	p.write("in/2", "hold\n")
	job := startPuppet(p, "THRESH_UI_SECRET=sesame", "in", "--split-size", "11", "--slots", "1", "--ui", "127.0.0.1:0", "--report", "r.json")
	metrics := strings.Replace(job.pageURL(), "/?", "/metrics?", 1)
	job.Await(`map .* [5-9]\d%`)

	get := func(url string) string {
		response, err := http.Get(url)
		if err != nil {
			t.Fatal(err)
		}
		defer response.Body.Close()
		body, err := io.ReadAll(response.Body)
		if err != nil {
			t.Fatal(err)
		}
		return response.Status + "\n" + string(body)
	}
	got := get(metrics)
	for _, want := range []string{
		"200 OK", `thresh_step_tasks{step="map"} 2`, `thresh_step_tasks_done{step="map"} 1`,
		"thresh_input_records 2", "thresh_input_bytes 11", "thresh_slots 1", `thresh_user_counter{name="lines"} 2`,
	} {
		if !strings.Contains(got, want+"\n") {
			t.Errorf("no %s in\n%s", want, got)
		}
	}
	if got := get(strings.TrimSuffix(metrics, "?secret=sesame")); !strings.HasPrefix(got, "403") {
		t.Errorf("without the secret: %s", got)
	}

	if err := job.cmd.Process.Signal(os.Interrupt); err != nil {
		t.Fatal(err)
	}
	job.wait(130)
	if r := p.report(); r.State != "interrupted" || r.Totals.RecordsIn != 2 {
		t.Errorf("the report is %+v", r)
	}
}

func TestReportOfASuccess(t *testing.T) {
	p := newPlace(t)
	text := prose(2, 5000)
	p.write("in", text)
	p.thresh("wordcount", "in", "-o", "out", "--split-size", "32KiB", "--reducers", "3", "--workers", "2", "--report", "r.json").ok()
	r, output := p.report(), strings.Join(p.parts("out"), "")
	want := r.Totals
	want.RecordsIn, want.BytesIn = 5000, int64(len(text))
	want.RecordsOut, want.BytesOut = int64(strings.Count(output, "\n")), int64(len(output))
	if r.Version != 1 || r.Name != "wordcount" || r.State != "succeeded" || r.Totals != want {
		t.Errorf("got %d, %s, %s, %+v; want totals %+v", r.Version, r.Name, r.State, r.Totals, want)
	}

	slots, finished := map[string]int{}, map[string]int{}
	for _, worker := range r.Workers {
		slots[worker.ID] = worker.Slots
	}
	for _, a := range r.Attempts {
		if a.Slot >= slots[a.Worker] || a.Start > a.End || a.End > r.Elapsed {
			t.Errorf("%+v does not fit the workers %+v, or the job's %v s", a, r.Workers, r.Elapsed)
		}
		if a.Outcome == "finished" {
			finished[a.Step]++
		}
	}
	if len(r.Steps) != 2 || finished["map"] != r.Steps[0].Tasks || finished["map"] < 2 || finished["reduce"] != 3 {
		t.Errorf("finished attempts are %v, of steps %+v", finished, r.Steps)
	}
}

func TestReportOfAFailure(t *testing.T) {
	p := newPlace(t)
	p.write("in", "panic out of luck\n")
	p.write("armed", "")
	failed := p.run(p.command(program(t, "e2e/testdata/puppet"), "in", "--max-attempts", "1", "--report", "r.json"))
	failed.fails(1, "out of luck")
	r := p.report()
	if r.State != "failed" || !strings.Contains(r.Error, "out of luck") || strings.Contains(failed.stderr, "Done") {
		t.Errorf("state %s, error %q, stderr %q", r.State, r.Error, failed.stderr)
	}
	if len(r.Attempts) != 1 || r.Attempts[0].Outcome != "failed" || !strings.Contains(r.Attempts[0].Detail, "main.obey") {
		t.Errorf("attempts are %+v", r.Attempts)
	}

	p.thresh("wordcount", "absent", "--report", "r.json").fails(1, "absent")
	if r := p.report(); r.State != "failed" || !strings.Contains(r.Error, "absent") || len(r.Steps) != 0 {
		t.Errorf("the report of a job that never began is %+v", r)
	}

	p.thresh("wordcount", "in", "-o", "out", "--report", "nowhere/r.json").fails(1, "--report", "nowhere/r.json")
	if _, err := os.Stat(p.path("out")); err == nil {
		t.Error("the job ran, though its report could not be written")
	}
}
