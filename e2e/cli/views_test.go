package cli

import (
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"testing"

	"github.com/thresh/thresh/e2e/internal/harness"
	"github.com/thresh/thresh/internal/testenv/tty"
)

// terminalJob is a running job that the test steers through files, with its output on a terminal.
type terminalJob struct {
	*tty.Terminal
	t   *testing.T
	cmd *exec.Cmd
}

func startOnTerminal(s *harness.Sandbox, env string, args ...string) terminalJob {
	s.T.Helper()
	term := tty.New(s.T)
	cmd := s.Command(harness.Program(s.T, "e2e/testdata/pausable"), args...)
	cmd.Stdout, cmd.Stderr = term.File, term.File
	cmd.Env = append(cmd.Env, "TERM=xterm", "NO_COLOR=", "THRESH_UI_SECRET=")
	cmd.Env = append(cmd.Env, strings.Fields(env)...)
	if err := cmd.Start(); err != nil {
		s.T.Fatal(err)
	}
	return terminalJob{term, s.T, cmd}
}

func (j terminalJob) pageURL() string {
	j.t.Helper()
	return regexp.MustCompile(`http://\S+`).FindString(j.Await(`Status page: \S+\n`))
}

func (j terminalJob) wait(code int) {
	j.t.Helper()
	if err := j.cmd.Wait(); j.cmd.ProcessState.ExitCode() != code {
		j.t.Fatalf("%v, want exit code %d:\n%s", err, code, j.Screen())
	}
}

func TestProgressBarsAreReplacedByResultsAndSummary(t *testing.T) {
	for env, wantColour := range map[string]bool{"": true, "NO_COLOR=1": false} {
		s := harness.NewSandbox(t)
		s.Write("in", "a\nhold\na\n")
		job := startOnTerminal(s, env, "in")
		job.Await(`map +━+─+ +22% .*\nreduce +─+ +waiting\n$`)
		s.Write("released", "")
		job.wait(0)
		job.Await(`^a\t2\nhold\t1\n\nDone in .*: 3 records in \(9 B\), 2 out \(11 B\)\n.*shuffled\n  lines: 3\n$`)
		if coloured := regexp.MustCompile(`\x1b\[[\d;]*m`).MatchString(job.Raw()); coloured != wantColour {
			t.Errorf("with %q, colour is %v: %q", env, coloured, job.Raw())
		}
	}
}

func TestQuietPrintsOnlyResults(t *testing.T) {
	s := harness.NewSandbox(t)
	s.Write("in", "a b a\n")
	loud, quiet := s.Thresh("wordcount", "in"), s.Thresh("wordcount", "-q", "in")
	if !strings.HasPrefix(loud.Stderr, "Done in ") || strings.Contains(loud.Stderr, "\x1b") {
		t.Errorf("without -q, stderr is %q", loud.Stderr)
	}
	if quiet.OK() != loud.OK() || quiet.Stderr != "" {
		t.Errorf("with -q, stdout is %q and stderr %q", quiet.Stdout, quiet.Stderr)
	}
}

func TestSummaryNamesTheKeyThatSkewsAJob(t *testing.T) {
	s := harness.NewSandbox(t)
	s.Write("in", strings.Repeat("the same \x1b line, over and over\n", 100_000)+harness.RandomText(1, 1000))
	sorted := s.Thresh("sort", "in", "--reducers", "8", "-o", "out")
	sorted.OK()
	if !regexp.MustCompile(`Skew in reduce: partition \d.*\n  key "the same \\x1b line, over and over": 100,000 records\n`).MatchString(sorted.Stderr) {
		t.Errorf("stderr is\n%s", sorted.Stderr)
	}
}

func TestHadoopsHotKeyIsCountedByPartitionOnlyIfTheSortKeepsItTogether(t *testing.T) {
	s := harness.NewSandbox(t)
	var rows strings.Builder
	for i := range 100_000 {
		fmt.Fprintf(&rows, "hot\t%d\thot\tand some more\n", i)
	}
	s.Write("in", rows.String())
	for spec, named := range map[string]bool{"-k1,1": true, "-k3,3": false} {
		run := s.Thresh("hadoop-streaming", "-D", "stream.num.map.output.key.fields=3", "-D", "mapreduce.partition.keypartitioner.options="+spec,
			"-partitioner", "KeyFieldBasedPartitioner", "-input", "in", "-output", "out"+spec, "-mapper", "cat", "-reducer", "cat", "-numReduceTasks", "4")
		if run.Exits(0, "Skew"); strings.Contains(run.Stderr, `key "hot": 100,000 records`) != named || strings.Contains(run.Stderr, "key ") != named {
			t.Errorf("with %s, stderr is\n%s", spec, run.Stderr)
		}
	}
}

func TestMetricsOfARunningJobAndReportOfItsInterruption(t *testing.T) {
	s := harness.NewSandbox(t)
	s.Write("in/1", "some\nlines\n")
	s.Write("in/2", "hold\n")
	job := startOnTerminal(s, "THRESH_UI_SECRET=sesame", "in", "--split-size", "11", "--slots", "1", "--ui", "127.0.0.1:0", "--report", "r.json")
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
	if r := s.Report(); r.State != "interrupted" || r.Totals.RecordsIn != 2 {
		t.Errorf("the report is %+v", r)
	}
}

func TestReportOfASuccess(t *testing.T) {
	s := harness.NewSandbox(t)
	text := harness.RandomText(2, 5000)
	s.Write("in", text)
	s.Thresh("wordcount", "in", "-o", "out", "--split-size", "32KiB", "--reducers", "3", "--workers", "2", "--report", "r.json").OK()
	r, output := s.Report(), strings.Join(s.Parts("out"), "")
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
	s := harness.NewSandbox(t)
	s.Write("in", "panic out of luck\n")
	s.Write("armed", "")
	failed := s.Run(s.Command(harness.Program(t, "e2e/testdata/pausable"), "in", "--max-attempts", "1", "--report", "r.json"))
	failed.Exits(1, "out of luck")
	r := s.Report()
	if r.State != "failed" || !strings.Contains(r.Error, "out of luck") || strings.Contains(failed.Stderr, "Done") {
		t.Errorf("state %s, error %q, stderr %q", r.State, r.Error, failed.Stderr)
	}
	if len(r.Attempts) != 1 || r.Attempts[0].Outcome != "failed" || !strings.Contains(r.Attempts[0].Detail, "main.obey") {
		t.Errorf("attempts are %+v", r.Attempts)
	}

	s.Thresh("wordcount", "absent", "--report", "r.json").Exits(1, "absent")
	if r := s.Report(); r.State != "failed" || !strings.Contains(r.Error, "absent") || len(r.Steps) != 0 {
		t.Errorf("the report of a job that never began is %+v", r)
	}

	s.Thresh("wordcount", "in", "-o", "out", "--report", "nowhere/r.json").Exits(1, "--report", "nowhere/r.json")
	if _, err := os.Stat(s.Path("out")); err == nil {
		t.Error("the job ran, though its report could not be written")
	}
}
