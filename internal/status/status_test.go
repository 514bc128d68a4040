package status

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/thresh/thresh/internal/coordinator/snapshot"
	"github.com/thresh/thresh/internal/plan"
	"github.com/thresh/thresh/internal/status/progress"
	"github.com/thresh/thresh/internal/status/report"
)

// steadyJob reads 1 MiB a second, and has 100 to read.
func steadyJob(elapsed time.Duration) snapshot.Job {
	return snapshot.Job{
		State: snapshot.Running, Elapsed: elapsed,
		Stages: []snapshot.Stage{
			{Name: "sample"},
			{Name: "map", Tasks: 1, Fraction: elapsed.Seconds() / 100, TotalBytes: 100 << 20, LiveBytes: int64(elapsed.Seconds() * (1 << 20))},
			{Name: "reduce", Tasks: 4},
		},
		Running: []snapshot.Attempt{{Task: plan.TaskID{Stage: 1}}},
	}
}

// startInFile starts views whose stderr is a file, and returns a way to read it.
func startInFile(t *testing.T, o Options) (*Views, func() string) {
	t.Helper()
	file, err := os.Create(filepath.Join(t.TempDir(), "stderr"))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = file.Close() })
	o.Stderr = file
	views, err := Start(o)
	if err != nil {
		t.Fatal(err)
	}
	return views, func() string { return readFile(t, file.Name()) }
}

func readFile(t *testing.T, path string) string {
	t.Helper()
	text, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

func TestPlainLines(t *testing.T) {
	const progress = "[10s] map 10%, 10 MiB of 100 MiB, 1.0 MiB/s, 1m30s left\n" +
		"[20s] map 20%, 20 MiB of 100 MiB, 1.0 MiB/s, 1m20s left\n"
	for name, c := range map[string]struct {
		quiet bool
		state snapshot.State
		want  string
	}{
		"succeeded": {false, snapshot.Succeeded, "logged\n" + progress + "Done in 25s: 0 records in (0 B), 0 out (0 B)\n"},
		"failed":    {false, snapshot.Failed, "logged\n" + progress},
		"quiet":     {true, snapshot.Succeeded, "logged"},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				views, stderr := startInFile(t, Options{Quiet: c.quiet})
				start := time.Now()
				views.Watch(func() snapshot.Job { return steadyJob(time.Since(start)) })
				fmt.Fprint(views.Log(), "logged")
				time.Sleep(25 * time.Second)
				views.Finish(snapshot.Job{State: c.state, Elapsed: time.Since(start)})
				time.Sleep(time.Hour)
				if got := stderr(); got != c.want {
					t.Errorf("got\n%s\nwant\n%s", got, c.want)
				}
			})
		})
	}
}

func TestPlainLineSaysWhatHoldsAJobUp(t *testing.T) {
	stage := snapshot.Stage{Name: "assign", Tasks: 4, Done: 1, Lost: 3, Fraction: 0.25}
	job := snapshot.Job{Round: 2, KeptBytes: 2048, Waiting: "waiting for workers to start", Stages: []snapshot.Stage{stage}}
	const want = "[0s] round 2: assign 25%, 0 B, 3 tasks to run again; waiting for workers to start; 2.0 KiB kept"
	if got := plainLine(job, new(progress.Tracker).Update(job)); got != want {
		t.Errorf("got %q", got)
	}
}

func TestPlainLinesGrowRare(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		views, stderr := startInFile(t, Options{})
		start := time.Now()
		views.Watch(func() snapshot.Job { return snapshot.Job{Elapsed: time.Since(start)} })
		time.Sleep(time.Hour)
		views.Finish(snapshot.Job{State: snapshot.Failed})
		if n := strings.Count(stderr(), "no task is running\n"); n < 12 || n > 30 {
			t.Errorf("%d lines in an hour:\n%s", n, stderr())
		}
	})
}

func TestSummary(t *testing.T) {
	job := snapshot.Job{
		Elapsed: 83 * time.Second, Retries: 1, Backups: 2,
		Totals: plan.Stats{
			RecordsIn: 1234567, BytesIn: 3 << 30, RecordsOut: 8900, BytesOut: 20 << 20,
			CompressedIn: 1 << 30, StoredOut: 5 << 20, CompressedOut: 5 << 20,
			ShuffledBytes: 96 << 20, SpilledBytes: 20 << 20, Rejected: 3,
		},
		Counters: map[string]int64{"zebras": 1000, "clear\x1b[2J\n": -1},
		Stages: []snapshot.Stage{{
			Name: "reduce", Tasks: 4, Done: 4, Stats: plan.Stats{BytesIn: 96 << 20},
			Largest: snapshot.Partition{Index: 2, Bytes: 90 << 20, Records: 6000,
				HotKeys: []plan.HotKey{{Key: "été", Records: 5000}, {Key: "\xff\a", Records: 60}, {Key: "cold", Records: 59}}},
		}},
	}
	const want = `Done in 1m23s: 1,234,567 records in (3.0 GiB, of which 1.0 GiB compressed), 8,900 out (5.0 MiB compressed)
  96 MiB shuffled, 20 MiB spilled, 1 retry, 2 backups, 3 bad records skipped
  clear\x1b[2J\n: -1
  zebras: 1,000
Skew in reduce: partition 2 read 90 MiB, the rest 2.0 MiB on average
  key "été": 5,000 records
  key "\xff\a": 60 records
`
	if got := summary(job, false); got != want {
		t.Errorf("got\n%s\nwant\n%s", got, want)
	}

	for i := range 100 {
		job.Counters[fmt.Sprint(i)] = 1
	}
	if got := summary(job, false); strings.Count(got, "\n") > 30 || !strings.Contains(got, "and 82 more counters") {
		t.Errorf("with many counters:\n%s", got)
	}
}

func TestReportOfAJobThatNeverBegan(t *testing.T) {
	path := filepath.Join(t.TempDir(), "report.json")
	views, _ := startInFile(t, Options{Report: path})
	if _, err := os.Stat(path); err == nil {
		t.Error("Start left a file behind")
	}
	views.Finish(snapshot.Job{State: snapshot.Failed, Error: "no such input"})
	var got report.Report
	if err := json.Unmarshal([]byte(readFile(t, path)), &got); err != nil || got.State != "failed" || got.Error != "no such input" {
		t.Errorf("got %+v, %v", got, err)
	}
}

func TestEarlierReportOutlastsARunThatIsRefused(t *testing.T) {
	for name, start := range map[string]string{"REPORT.HTML": "<!doctype html>", "report.json": "{"} {
		path := filepath.Join(t.TempDir(), name)
		run := func(final snapshot.Job) string {
			views, _ := startInFile(t, Options{Report: path})
			views.Finish(final)
			return readFile(t, path)
		}
		first := run(steadyJob(time.Second))
		if !strings.HasPrefix(first, start) {
			t.Errorf("%s starts with %.40q", name, first)
		}
		if run(snapshot.Job{State: snapshot.Failed, Refused: true}) != first || run(snapshot.Job{State: snapshot.Succeeded, AlreadyDone: true}) != first {
			t.Errorf("%s was replaced by a run without tasks", name)
		}
		if run(steadyJob(time.Minute)) == first {
			t.Errorf("%s was not replaced", name)
		}
	}
}

func TestStartRefuses(t *testing.T) {
	dir := t.TempDir()
	for want, o := range map[string]Options{
		"no such file or directory": {Report: filepath.Join(dir, "missing", "report.json")},
		"is a directory":            {Report: dir},
		"missing port":              {UI: "8080"},
	} {
		o.Stderr = os.Stderr
		if _, err := Start(o); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%+v: got %v, want %q", o, err, want)
		}
	}
}

func BenchmarkPlainRun(b *testing.B) {
	for b.Loop() {
		views, err := Start(Options{Stderr: os.Stderr})
		if err != nil {
			b.Fatal(err)
		}
		views.Watch(func() snapshot.Job { return snapshot.Job{} })
		views.Finish(snapshot.Job{State: snapshot.Interrupted})
	}
}
