// Package snapshot is the state of a job at one moment, as plain data. The coordinator makes it, and every view of
// the job (terminal, page, metrics, report) draws on it alone. Times are durations since the job's start.
package snapshot

import (
	"time"

	"github.com/thresh/thresh/internal/plan"
)

// State says whether a job has ended, and how.
type State string

// The states of a job.
const (
	Running     State = "running"
	Succeeded   State = "succeeded"
	Failed      State = "failed"
	Interrupted State = "interrupted"
)

// Job is a snapshot. Taking one costs time in proportion to stages, workers, running attempts and lost
// outputs, not to tasks.
type Job struct {
	Name     string
	State    State
	Error    string
	Started  time.Time
	Elapsed  time.Duration
	Waiting  string   // what the job does while no task can run, as a sentence without its full stop; else empty
	Stages   []Stage  // of the latest round
	Workers  []Worker // every one that ever joined
	Running  []Attempt
	Ended    []Attempt // the round's, in order of ending; only grows, and is shared between snapshots; kept only on request
	Counters map[string]int64
	Totals   plan.Stats // of winning attempts; records and bytes in count input files only
	Retries  int        // attempts that failed, or were lost with their worker or their input
	Backups  int

	Round     int   // counts from 1; zero in a job that has only one
	KeptBytes int64 // that earlier rounds have stored

	// AlreadyDone says that an earlier run had committed the output, so this one has nothing to count.
	AlreadyDone bool
	// Refused says that the run was turned away before it began, and that what an earlier run did still stands.
	Refused bool
}

// Stage is a set of tasks that run the same code.
type Stage struct {
	Name       string // unique in the round: "map", "reduce", "reduce 2"
	Kind       plan.Kind
	Reads      []int         // the stages that it waits for
	Tasks      int           // a stage without tasks is not worth showing
	Done       int           // less those that are Lost
	Lost       int           // had finished, but must run again because their output is gone
	Fraction   float64       // of its work, with running attempts; falls when output is lost
	TotalBytes int64         // to read; zero while unknown
	Stats      plan.Stats    // of winning attempts
	TaskTime   time.Duration // the mean of the attempts that have finished; zero before the first
	LiveBytes  int64         // read so far by running attempts
	Largest    Partition     // of a reduce stage, by the bytes that its tasks have fetched
}

// Partition is the input of one reduce task.
type Partition struct {
	Index   int
	Bytes   int64
	Records int64
	HotKeys []plan.HotKey
	Running bool // its task has not finished, so these are the figures so far
}

// Worker is one session of a worker.
type Worker struct {
	ID     plan.WorkerID
	Name   string
	Slots  int
	Joined time.Duration
	Left   time.Duration
	Gone   string // why it left; empty while it works
}

// Attempt is one run of a task.
type Attempt struct {
	ID         plan.AttemptID
	Task       plan.TaskID
	Worker     plan.WorkerID
	Slot       int
	Backup     bool
	Start, End time.Duration
	Outcome    plan.Outcome
	Fraction   float64
	Stats      plan.Stats
	Input      string // the files or the partition, in words
	Status     string // a script's own words
	Error      string
	Detail     string // a stack, or a script's stderr
}
