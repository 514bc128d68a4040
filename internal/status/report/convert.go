package report

import (
	"slices"
	"strconv"
	"time"

	"github.com/thresh/thresh/internal/cli/printable"
	"github.com/thresh/thresh/internal/coordinator/snapshot"
	"github.com/thresh/thresh/internal/plan"
)

// New describes job. Lists are empty rather than null, which spares readers a check.
func New(job snapshot.Job) Report {
	r := Report{
		Version: version, Name: printable.Line(job.Name), State: string(job.State), Error: printable.Lines(job.Error),
		Started: job.Started.UTC(), Elapsed: seconds(job.Elapsed),
		Totals: newStats(job.Totals), Retries: job.Retries, Backups: job.Backups, Round: job.Round, KeptBytes: job.KeptBytes,
		Counters: map[string]int64{}, Steps: []Step{}, Workers: []Worker{},
		Attempts: make([]Attempt, 0, len(job.Ended)+len(job.Running)),
	}
	for name, n := range job.Counters {
		r.Counters[printable.Line(name)] += n
	}
	for _, stage := range job.Stages {
		if stage.Tasks > 0 {
			r.Steps = append(r.Steps, newStep(job.Stages, stage))
		}
	}
	for _, w := range job.Workers {
		r.Workers = append(r.Workers, Worker{
			ID: workerID(w.ID), Name: printable.Line(w.Name), Slots: w.Slots,
			Joined: seconds(w.Joined), Left: seconds(w.Left), Gone: printable.Line(w.Gone),
		})
	}
	for _, attempt := range job.Ended {
		r.Attempts = append(r.Attempts, newAttempt(job.Stages, attempt))
	}
	for _, attempt := range job.Running {
		attempt.End = job.Elapsed
		r.Attempts = append(r.Attempts, newAttempt(job.Stages, attempt))
	}
	return r
}

// Skewed says whether one partition of a reduce stage is so much larger than the rest that it holds the job up.
func Skewed(stage snapshot.Stage) bool {
	const (
		factor   = 4
		smallest = 1 << 20 // less than this takes no time, however uneven
	)
	others, known := MeanOfOthers(stage)
	return known && stage.Largest.Bytes >= smallest && stage.Largest.Bytes >= factor*others
}

// MeanOfOthers is the mean size of a stage's partitions, but for the largest. If the stage's whole input has not been
// measured, it goes by the tasks that have finished.
func MeanOfOthers(stage snapshot.Stage) (bytes int64, known bool) {
	largest := stage.Largest
	sum, count := stage.Stats.BytesIn, stage.Done
	if stage.TotalBytes > 0 {
		sum, count = stage.TotalBytes-largest.Bytes, stage.Tasks-1
	} else if !largest.Running {
		sum, count = sum-largest.Bytes, count-1
	}
	return max(sum, 0) / int64(max(count, 1)), count > 0
}

// HotKeys is the keys worth naming in a stage's largest partition: those with a hundredth of its records, and the
// hottest of all if it is skewed.
func HotKeys(stage snapshot.Stage) []plan.HotKey {
	var keys []plan.HotKey
	for i, hot := range stage.Largest.HotKeys {
		if hot.Records >= stage.Largest.Records/100 || i == 0 && Skewed(stage) {
			keys = append(keys, hot)
		}
	}
	return keys
}

func newStep(stages []snapshot.Stage, stage snapshot.Stage) Step {
	step := Step{
		Name: stage.Name, Kind: string(stage.Kind), Reads: appendReads([]string{}, stages, stage),
		Tasks: stage.Tasks, Done: stage.Done, Lost: stage.Lost, Fraction: stage.Fraction,
		TotalBytes: stage.TotalBytes, Stats: newStats(stage.Stats),
	}
	if p := stage.Largest; p.Bytes > 0 {
		step.Largest = &Partition{Index: p.Index, Bytes: p.Bytes, Records: p.Records, Skewed: Skewed(stage), HotKeys: []HotKey{}, Running: p.Running}
		step.Largest.MeanOfOthers, _ = MeanOfOthers(stage)
		for _, hot := range HotKeys(stage) {
			step.Largest.HotKeys = append(step.Largest.HotKeys, HotKey{Key: printable.Line(hot.Key), Records: hot.Records})
		}
	}
	return step
}

// appendReads looks through stages without tasks, which the report leaves out.
func appendReads(names []string, stages []snapshot.Stage, stage snapshot.Stage) []string {
	for _, i := range stage.Reads {
		if read := stages[i]; read.Tasks == 0 {
			names = appendReads(names, stages, read)
		} else if !slices.Contains(names, read.Name) {
			names = append(names, read.Name)
		}
	}
	return names
}

func newAttempt(stages []snapshot.Stage, a snapshot.Attempt) Attempt {
	return Attempt{
		ID: a.ID.String(), Step: stages[a.Task.Stage].Name, Task: a.Task.Index,
		Worker: workerID(a.Worker), Slot: a.Slot, Backup: a.Backup,
		Start: seconds(a.Start), End: seconds(a.End), Outcome: a.Outcome.String(), Stats: newStats(a.Stats),
		Input: printable.Line(a.Input), Status: printable.Line(a.Status), Error: printable.Lines(a.Error), Detail: printable.Lines(a.Detail),
	}
}

func newStats(s plan.Stats) Stats {
	return Stats{
		RecordsIn: s.RecordsIn, BytesIn: s.BytesIn, RecordsOut: s.RecordsOut, BytesOut: s.BytesOut,
		ShuffledBytes: s.ShuffledBytes, SpilledBytes: s.SpilledBytes, Rejected: s.Rejected,
		RejectedFiles: s.RejectedFiles, EmptyRows: s.EmptyRows,
	}
}

// workerID is text because many readers of JSON round large numbers.
func workerID(id plan.WorkerID) string { return strconv.FormatUint(uint64(id), 10) }

func seconds(d time.Duration) float64 { return float64(d.Microseconds()) / 1e6 }
