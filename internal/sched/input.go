package sched

import (
	"time"

	"github.com/thresh/thresh/internal/plan"
)

// Stage is a set of tasks that read the same stages. It has map output if another stage reads it.
type Stage struct {
	Tasks int   // a stage with none is complete, and needs nothing
	Reads []int // earlier stages; every task reads the output of all their tasks
}

// Policy says how patient to be.
type Policy struct {
	// The job fails when one task has failed MaxFailures times, or has had MaxDeaths workers die under it.
	MaxFailures, MaxDeaths int
	// WorkerTimeout is the silence after which a worker is dismissed. Zero is never.
	WorkerTimeout time.Duration
	// Backups lets a slot with nothing else to do race a straggler.
	Backups bool
	// BackupAfter, if set, replaces that rule: a task that is unfinished this long after its latest attempt began also
	// goes to another worker, however many have it already.
	BackupAfter time.Duration
	// SharedOutput says that map output outlives its worker.
	SharedOutput bool
}

// Request asks for a slot's next task.
type Request struct {
	Worker plan.WorkerID
	Slot   int
	Seq    uint64  // counts the slot's requests from 1
	Report *Report // on the slot's last attempt
	Last   bool    // the slot wants no more tasks
}

// Report is a worker's word on how an attempt ended.
type Report struct {
	Attempt   plan.AttemptID
	Outcome   plan.Outcome
	Permanent bool            // if Failed: another attempt would fail alike
	Missing   plan.AttemptID  // if FetchFailed: whose output could not be read
	Digest    uint64          // if Finished: equal digests make two outputs interchangeable
	Affinity  []plan.Affinity // if Finished: the tasks that will read most of the output
}

// Progress is how far an attempt is.
type Progress struct {
	Attempt  plan.AttemptID
	Fraction float64 // from 0 to 1
}
