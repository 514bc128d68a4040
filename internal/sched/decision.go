package sched

import "github.com/thresh/thresh/internal/plan"

// Decision is something for the caller to do: one of the struct types in this file.
type Decision interface{ decision() }

// Start answers the request Seq of a worker's slot with a new attempt.
type Start struct {
	Attempt plan.AttemptID
	Task    plan.TaskID
	Worker  plan.WorkerID
	Slot    int
	Seq     uint64
	Backup  bool // another attempt at the task is running
	Suspect bool // workers have died under the task, so it has this one to itself
}

// Ended follows each Start exactly once, unless the job ends first.
type Ended struct {
	Attempt plan.AttemptID
	Task    plan.TaskID
	Worker  plan.WorkerID
	Outcome plan.Outcome // Finished means that it has won, by the report in this very request
}

// Cancel is to be passed on to a worker. The attempt has Ended, but keeps its slot until the worker asks again.
type Cancel struct {
	Attempt plan.AttemptID
	Worker  plan.WorkerID
}

// Revoke says that a task's winner no longer counts: its input has changed, or a sink part is gone.
type Revoke struct {
	Task plan.TaskID
}

// Adopt says that a winner's map output now lies with Worker, who held it on joining.
type Adopt struct {
	Task    plan.TaskID
	Attempt plan.AttemptID
	Worker  plan.WorkerID
}

// Discard names map output that nobody will read.
type Discard struct {
	Attempts []plan.AttemptID
	Worker   plan.WorkerID // zero for shared storage
}

// Dismiss ends a worker's session.
type Dismiss struct {
	Worker plan.WorkerID
	Reason DismissReason
}

// Done says that every task of the round has a winner, and that they all agree. Those winners are final. No attempt is
// running, and none starts before Extend.
type Done struct{}

// Fail ends the job. Nothing follows it.
type Fail struct {
	Task    plan.TaskID    // the one at fault; for TooManyFetchFailures, the one whose output cannot be read
	Attempt plan.AttemptID // the one that reached the limit, and has just Ended; for TooManyFetchFailures, the reader
	Reason  FailReason
}

func (Start) decision()   {}
func (Ended) decision()   {}
func (Cancel) decision()  {}
func (Revoke) decision()  {}
func (Adopt) decision()   {}
func (Discard) decision() {}
func (Dismiss) decision() {}
func (Done) decision()    {}
func (Fail) decision()    {}

// DismissReason is why a worker has to go.
type DismissReason int

// The reasons to dismiss a worker.
const (
	TimedOut DismissReason = iota + 1 // it fell silent; it is welcome to join again
	Retired                           // it fails tasks that others finish
)

// FailReason is why a job failed.
type FailReason int

// The reasons for a job to fail.
const (
	TooManyFailures FailReason = iota + 1
	TooManyDeaths
	PermanentFailure
	TooManyFetchFailures
)
