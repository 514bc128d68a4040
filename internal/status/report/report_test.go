package report

import (
	"encoding/json"
	"os"
	"testing"
	"time"

	"github.com/thresh/thresh/internal/coordinator/snapshot"
	"github.com/thresh/thresh/internal/plan"
)

// The golden file may gain fields. Any other change to it breaks somebody's program.
func TestGolden(t *testing.T) {
	const ms, epoch = time.Millisecond, 1 << plan.EpochShift
	stats := plan.Stats{RecordsIn: 1, BytesIn: 9 << 20, RecordsOut: 3, BytesOut: 4, ShuffledBytes: 5, SpilledBytes: 6, Rejected: 7}
	job := snapshot.Job{
		Name: "wordcount", State: snapshot.Failed, Error: "map a.txt:7: no\nsecond line",
		Started: time.Date(2026, 3, 4, 6, 6, 7, 0, time.FixedZone("", 3600)), Elapsed: 2500 * ms,
		Totals: stats, Retries: 1, Backups: 2, Counters: map[string]int64{"lines": 8, "\xff": 9},
		Stages: []snapshot.Stage{
			{Name: "map", Kind: plan.Map, Tasks: 2, Done: 1, Fraction: 0.75, TotalBytes: 10},
			{Name: "sample", Kind: plan.Sample, Reads: []int{0}},
			{Name: "reduce", Kind: plan.Reduce, Reads: []int{0, 1}, Tasks: 3, Done: 3, Fraction: 1, Stats: stats,
				Largest: snapshot.Partition{Index: 2, Bytes: 8 << 20, Records: 11, HotKeys: []plan.HotKey{{Key: "a\tb", Records: 12}}}},
		},
		Workers: []snapshot.Worker{
			{ID: epoch + 1, Name: "one", Slots: 2, Joined: 10 * ms, Left: 900 * ms, Gone: "connection closed"},
			{ID: epoch + 2, Name: "two", Slots: 4, Joined: 20 * ms},
		},
		Ended: []snapshot.Attempt{{
			ID: epoch + 1, Task: plan.TaskID{Index: 1}, Worker: epoch + 1, Slot: 1, Start: 30 * ms, End: 800 * ms,
			Outcome: plan.Failed, Stats: stats, Input: "a.txt", Error: "exit status 1", Detail: "\tat \x1b[31mred\r\n",
		}},
		Running: []snapshot.Attempt{{
			ID: epoch + 2, Task: plan.TaskID{Stage: 2}, Worker: epoch + 2, Backup: true, Start: 1000 * ms,
			Outcome: plan.Running, Status: "half way",
		}},
	}
	got, err := json.MarshalIndent(New(job), "", "  ")
	if err != nil {
		t.Fatal(err)
	}
	want, err := os.ReadFile("testdata/v1.json")
	if err != nil || string(got)+"\n" != string(want) {
		t.Errorf("%v; got\n%s", err, got)
	}
}

func TestSkewed(t *testing.T) {
	for name, c := range map[string]struct {
		done           int
		largest, total int64
		want           bool
	}{
		"even":               {8, 11 << 20, 80 << 20, false},
		"four times":         {8, 40 << 20, 110 << 20, true},
		"just under":         {8, 39 << 20, 109 << 20, false},
		"the rest are empty": {2, 5 << 20, 5 << 20, true},
		"alone":              {1, 5 << 20, 5 << 20, false},
		"too small to slow":  {8, 1000, 1010, false},
	} {
		stage := snapshot.Stage{Done: c.done, Stats: plan.Stats{BytesIn: c.total}, Largest: snapshot.Partition{Bytes: c.largest}}
		if got := Skewed(stage); got != c.want {
			t.Errorf("%s: got %v", name, got)
		}
	}
}

func TestSkewShowsWhileItsTaskRuns(t *testing.T) {
	for name, c := range map[string]struct {
		stage snapshot.Stage
		want  bool
	}{
		"most of all the input":   {snapshot.Stage{Tasks: 8, TotalBytes: 50 << 20}, true},
		"its share of that":       {snapshot.Stage{Tasks: 8, TotalBytes: 300 << 20}, false},
		"beside a small one":      {snapshot.Stage{Tasks: 8, Done: 1, Stats: plan.Stats{BytesIn: 1 << 20}}, true},
		"nothing to compare with": {snapshot.Stage{Tasks: 8}, false},
	} {
		if c.stage.Largest = (snapshot.Partition{Bytes: 40 << 20, Running: true}); Skewed(c.stage) != c.want {
			t.Errorf("%s: want %v", name, c.want)
		}
	}
}
