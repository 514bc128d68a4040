// Package protocol is the conversation between a coordinator and its workers. In a plain run the worker calls the
// coordinator directly; package rpc carries the same calls over a network.
//
// A worker describes the job, rebuilds it, and joins. While Join is open it has a session: each slot calls Next in a
// loop, and the worker sends heartbeats. After any error but a refusal it drops the session, abandons its attempts and
// joins again, naming the map output that it still holds.
//
// A worker that is given a task of a later round than it has built calls Recap, and builds on with the answers.
//
// Strings here are bytes: paths, arguments and messages need not be UTF-8.
package protocol

import (
	"context"
	"errors"
	"io"
	"time"

	"github.com/thresh/thresh/internal/plan"
)

// Coordinator is what a worker sees of the coordinator. Its methods are safe for concurrent use.
type Coordinator interface {
	// Describe tells a worker what it needs to rebuild the job.
	Describe(ctx context.Context) (Job, error)
	// Recap returns the open round, and a page of the answers that led to it, from the given one on.
	Recap(ctx context.Context, from int) (Recap, error)
	// Join opens a session and hands its orders to obey, one at a time, starting with a welcome. It returns nil after
	// an order that ends the job. The worker is lost the moment that Join returns.
	Join(ctx context.Context, hello Hello, obey func(Order)) error
	// Next takes a slot's report, if it has one, and waits until there is a task for the slot.
	Next(ctx context.Context, request Request) (Assignment, error)
	// Heartbeat says that the worker lives, and how far its attempts are.
	Heartbeat(ctx context.Context, beat Beat) error
	// Locate lists the map outputs of a stage's tasks in order, from the given task on: at least one, and at most a
	// page. One that is lost at the moment is listed where it last lay. It fails once the round is over.
	Locate(ctx context.Context, round, stage, from int) ([]plan.MapOutput, error)
	// Deliver stores a part that only the coordinator reads, such as one for stdout, and returns where it is staged.
	Deliver(ctx context.Context, attempt plan.AttemptID, part int, contents io.Reader) (staged string, err error)
	// Profile takes a worker's CPU profile, when it has done its last task.
	Profile(ctx context.Context, worker string, profile []byte) error
	// Shipment returns a page of the files that the job ships to its workers, from offset on. At their end it is empty.
	Shipment(ctx context.Context, offset int64) ([]byte, error)
}

// Fetch asks the worker at addr for some segments that it holds, all in one request.
type Fetch func(ctx context.Context, addr string, segments []plan.Segment) (Segments, error)

// Serve opens one segment for another worker. Of the output it is given only the attempt's id and the indexes, never a path.
type Serve func(ctx context.Context, segment plan.Segment) (io.ReadCloser, error)

// Segments reads several segments, one after another. It must be closed.
type Segments interface {
	// Next returns the next one, once the last has been read to its end. Any error, then or later, is that one's fault.
	Next() (io.Reader, error)
	Close() error
}

var (
	// ErrNoSession answers a call from a worker that was given up for lost, or that joined an earlier coordinator.
	ErrNoSession = errors.New("the coordinator no longer knows this worker")
	// ErrRefused marks an answer that asking again cannot change, such as a wrong token or another executable.
	ErrRefused = errors.New("refused")
)

// Job is what a worker needs to rebuild a job.
type Job struct {
	ID            string   // the same after a resume
	Args          []string // the job's command line, without the program's name
	Dir           string   // the coordinator's working directory
	Executable    string   // digest of the program
	Terms         string   // digest of the flags that workers obey, and that a resumed job may change
	Outputs       []string // the folders that the job publishes
	Shared        string   // the folder in shared storage for all map output; empty if each worker keeps its own
	Journal       string   // path of the journal; empty if the job cannot be resumed
	WorkerTimeout time.Duration
	TaskTimeout   time.Duration // zero for none
	Profiled      bool          // workers are to profile themselves
}

// Recap brings a worker's build up to date.
type Recap struct {
	Answers []plan.Answer // at least one, unless the worker has them all
	Open    Round
}

// Round is what a worker cannot work out about a round by building it.
type Round struct {
	Answers int    // how many the job's function is given before it has built the round
	Shape   string // digest of the graph, and of all before it
	Layout  plan.Layout
	Spooled []plan.File // copies of stdin and pipes, under the names that they were given by
	Probes  []Probe
}

// Probe is a file that a worker must be able to see.
type Probe struct {
	File plan.File
	Need string // completes "it cannot see", with what to do about that; empty for input and output
}

// Hello introduces a worker.
type Hello struct {
	JobID      string
	Executable string
	Answers    int    // those of the last Round that it has built,
	Shape      string // and its shape
	Terms      string // of the Job that it was described
	Name       string // for people: host and process id
	Addr       string // where it serves map output
	Slots      int
	Held       []plan.AttemptID // map output that it has from earlier sessions or processes
	Unfit      string           // why it cannot work on this job; it is then refused, and both sides can say why
	Diverged   bool             // that is because its build has come out differently, as any other worker's would
}

// Order is a message from the coordinator to a worker.
type Order struct {
	Welcome plan.WorkerID    // set in the first order
	Cancel  []plan.AttemptID // running attempts that can no longer win
	Discard []plan.AttemptID // map output that nobody will read
	End     *End
}

// End tells a worker to exit.
type End struct {
	Error     string // empty if the job succeeded
	Resumable bool   // map output is worth keeping
}

// Request asks for a slot's next task.
type Request struct {
	Worker plan.WorkerID
	Slot   int
	Seq    uint64  // counts the slot's requests in this session from 1, so a repeated or late one is recognised
	Report *Report // on the slot's last task
	Last   bool    // the slot wants no more tasks: Next returns at once, with no attempt
}

// Report is the end of an attempt.
type Report struct {
	Attempt plan.AttemptID
	Outcome plan.Outcome
	Result  plan.Result    // if Finished; otherwise only its Warnings, Stats and HotKeys
	Failure Failure        // if Failed or FetchFailed
	Missing plan.AttemptID // if FetchFailed
}

// Failure says why an attempt failed.
type Failure struct {
	Message   string // one line, with the record's place
	Detail    string // a stack, or a script's stderr
	Permanent bool   // another attempt would fail alike
	Exception []byte // for a caller in another language; only its front door knows the form
	Cause     error  // for errors.Is in a plain run; does not cross a network

	// These two are for a list of attempts, which has no room for Detail.
	Input     string // the file at fault, in words, if the task reads several and it is known which
	LastWords string // the last line of a script's stderr
}

func (f *Failure) Error() string {
	if f.Detail == "" {
		return f.Message
	}
	return f.Message + "\n" + f.Detail
}

func (f *Failure) Unwrap() error { return f.Cause }

// Assignment is a task for a slot.
type Assignment struct {
	Attempt plan.AttemptID
	Round   int
	Task    plan.TaskID
	Split   plan.Split // if the task reads files
	Inputs  []Input    // the stages whose map output it reads
	// Suspect is set when workers have died running this task. The attempt then sends heartbeats as it goes, most
	// densely just after record TraceFrom, so that each death narrows down the record that causes it.
	Suspect   bool
	TraceFrom int64
}

// Input is a stage that a task reads. What a worker has located or loaded of it holds while Version stays the same.
type Input struct {
	Stage   int
	Version uint64
}

// Beat is a heartbeat.
type Beat struct {
	Worker   plan.WorkerID
	Attempts []Progress
}

// Progress is how far an attempt is.
type Progress struct {
	Attempt  plan.AttemptID
	Fraction float64 // of its work, from 0 to 1
	Stats    plan.Stats
	Place    string        // of the current record; only for a suspect task
	Status   string        // a script's own words
	HotKeys  []plan.HotKey // of a reduce task, with their records so far
}
