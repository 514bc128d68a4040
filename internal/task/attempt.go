package task

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/thresh/thresh/internal/format"
	"github.com/thresh/thresh/internal/memory"
	"github.com/thresh/thresh/internal/plan"
	"github.com/thresh/thresh/internal/protocol"
	"github.com/thresh/thresh/internal/shuffle"
	"github.com/thresh/thresh/internal/storage"
)

const maxCounters = 1000

// ErrStalled makes an attempt fail if it is the cause of its context's end. For any other cause it is handed back.
var ErrStalled = errors.New("no progress")

// errEnded is what a function is told that outlives its attempt.
var errEnded = errors.New("thresh: emit, or a task's records, were used after the task had ended: " +
	"they belong to the call that was handed them, and must not be kept")

// Attempt is one run of a task. A task may have several, one after another or side by side, and the first to finish
// wins. So an attempt changes nothing that others can see: all that it writes is under its own name.
//
// It belongs to the goroutine that runs it, except where a method says otherwise.
type Attempt struct {
	ctx        context.Context
	env        *Env
	assignment protocol.Assignment
	stage      *plan.Stage
	code       *Code
	arena      *memory.Arena // nil in a helper that has been given its memory
	memory     *memory.Loan  // of the arena, while Run runs
	spools     int           // made so far
	scratch    shuffle.Scratch

	// err is the first failure. Once it is set, no more input is read, and nothing is written.
	err error
	// ended is set when Run returns, and err then is too. The arena is another task's from then on.
	ended bool

	cursor  format.Cursor
	input   *format.Input                // the range that is being read, if any
	keyText func() (string, bool)        // see DescribeKey
	inSlice bool                         // the cursor's Offset is an index of a slice
	aside   bool                         // see Aside
	root    *plan.Root                   // nil until RelativeFile needs it
	reading atomic.Pointer[enteredRange] // the last that was entered, for log lines and progress on any goroutine
	groups  *Groups                      // nil unless it reduces
	meter

	pieces     *shuffle.Pieces // nil unless its partition is divided
	piece      *piece          // nil unless it is a helper
	goroutines goroutines

	broadcasts []any    // loaded; parallel to code.Broadcasts
	outputs    *Outputs // nil until they are opened
	rejected   *Part    // nil until a record is rejected
	collected  int      // the bytes that it has added to the round's answer
	counters   map[string]*int64
	result     plan.Result
	setUps     []setUp
	closers    []io.Closer // of set-ups that are the attempt's own, and are still open
	cleanUps   []func()
}

// New returns an attempt that may use arena until Run returns. For a suspect task, trace is called before records
// that might kill the process.
func New(ctx context.Context, env *Env, assignment protocol.Assignment, arena *memory.Arena, trace func(protocol.Progress)) *Attempt {
	a := &Attempt{
		ctx:        ctx,
		env:        env,
		assignment: assignment,
		stage:      &env.Plan.Stages[assignment.Task.Stage],
		code:       &env.Program.Code[assignment.Task.Stage],
		arena:      arena,
	}
	a.scratch = shuffle.Scratch{
		Context: ctx,
		FS:      env.FS,
		Prefix:  storage.Join(env.Scratch, fmt.Sprintf("run-%s", assignment.Attempt)),
		Pulse:   a.Pulse,
	}
	a.progress.Attempt = assignment.Attempt
	if assignment.Suspect {
		a.trace, a.traceAt = trace, assignment.TraceFrom
	}
	return a
}

// Run runs the attempt, and reports how it ended. Unless it finished, it leaves no files.
func (a *Attempt) Run() protocol.Report {
	defer a.goroutines.enter()()
	defer context.AfterFunc(a.ctx, a.interrupt)()
	defer a.end()
	defer a.closeSetUps() // in case the code calls runtime.Goexit
	a.Fail(a.runCode())
	a.closeSetUps()
	return a.report()
}

// runCode calls the stage's code. A panic in it is the attempt's failure.
func (a *Attempt) runCode() (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			a.FailRecord(PanicFailure(cause))
		}
	}()
	if err := a.loadBroadcasts(); err != nil {
		return err
	}
	if a.arena != nil {
		if a.memory, err = a.arena.Lend(a.ctx, a.needs(), a.env.Program.Checks, a.Alive); err != nil {
			return err
		}
	}
	return a.code.Run(a)
}

// needs is what the attempt will keep in its arena.
func (a *Attempt) needs() memory.Needs {
	needs := memory.Needs{
		Windows: slices.ContainsFunc(a.assignment.Split, func(r plan.Range) bool { return format.NeedsWindow(r.File) }),
		Sorts:   a.stage.Shuffle != plan.None && a.env.Plan.Shuffles[a.stage.Shuffle].Routing != plan.Forward,
	}
	needs.Pages = slices.ContainsFunc(a.code.Sinks, func(edge *SinkEdge) bool { return edge.Pages })
	for _, edge := range a.code.Shuffles {
		if edge.Combined {
			needs.Combiners++
		}
	}
	if edges := len(a.code.Shuffles); edges > 0 {
		needs.Shuffle = a.env.MapOutputs.SpillSize(a.firstPartition(edges))
	}
	return needs
}

// end gives back all that the attempt holds. User code may have kept a way in, such as emit; every such way now leads
// to Failed before it leads to the arena, with no test added for each record.
func (a *Attempt) end() {
	a.leaveInput()
	for _, cleanUp := range a.cleanUps {
		cleanUp()
	}
	if a.arena != nil && a.memory != nil {
		a.memory.Return()
	}
	a.err, a.ended = errEnded, true
	a.interrupt()
}

// Fail ends the attempt at the next record, if err is its first error. An error that is or wraps a *protocol.Failure
// can add detail, and forbid retries.
func (a *Attempt) Fail(err error) {
	if err != nil && a.err == nil {
		a.publish() // as it stands now, and not once the input has been let go
		a.err = err
		a.interrupt()
	}
}

// Failed reports whether the attempt has an error. It panics if the attempt has ended, since only a function that was
// wrongly kept can still be asking.
func (a *Attempt) Failed() bool {
	if a.err == nil {
		return false
	}
	if a.ended {
		panic(errEnded)
	}
	return true
}

// Err is the attempt's first error.
func (a *Attempt) Err() error { return a.err }

// Split is the attempt's input, if it reads files.
func (a *Attempt) Split() plan.Split { return a.assignment.Split }

// Context ends when the attempt is cancelled.
func (a *Attempt) Context() context.Context { return a.ctx }

// ID names the attempt.
func (a *Attempt) ID() plan.AttemptID { return a.assignment.Attempt }

// Task names the task.
func (a *Attempt) Task() plan.TaskID { return a.assignment.Task }

// Env is the worker's.
func (a *Attempt) Env() *Env { return a.env }

// Settings are the job's.
func (a *Attempt) Settings() *Settings { return &a.env.Program.Settings }

// IsPreliminary reports whether the attempt only samples or surveys records that a later task reads again. It is for
// that task to count them, and to warn of them or reject them.
func (a *Attempt) IsPreliminary() bool {
	return a.stage.Kind == plan.Sample || a.stage.Kind == plan.Survey
}

// Defer has cleanUp called when the attempt ends, however it ends.
func (a *Attempt) Defer(cleanUp func()) { a.cleanUps = append(a.cleanUps, cleanUp) }

// TempDir makes a local folder, which is removed when the attempt ends.
func (a *Attempt) TempDir() (string, error) {
	dir, err := os.MkdirTemp(a.env.Scratch, "task-")
	if err == nil {
		a.Defer(func() { _ = os.RemoveAll(dir) }) // else it goes with the worker's folder
	}
	return dir, err
}

// Count adds to one of the user's counters.
func (a *Attempt) Count(name string, delta int64) {
	count := a.counters[name]
	if count == nil {
		if len(a.counters) == maxCounters {
			a.FailRecord(&protocol.Failure{Message: fmt.Sprintf("a task may have at most %d counters", maxCounters), Permanent: true})
			return
		}
		if a.counters == nil {
			a.counters = map[string]*int64{}
		}
		count = new(int64)
		a.counters[strings.Clone(name)] = count
	}
	*count += delta
}

// NewSpool returns a spool. The first two have memory; any more keep their values in files.
func (a *Attempt) NewSpool() *shuffle.Spool {
	size := len(a.memory.Spools)
	if a.spools++; a.spools == 1 { // the second gets the other half
		size /= 2
	}
	spool := shuffle.NewSpool(&a.scratch, a.memory.Spools.Take(size))
	a.Defer(spool.Reset)
	return spool
}

// expectedBytes is a rough size of the attempt's input.
func (a *Attempt) expectedBytes() (bytes int64) {
	if a.stage.Shuffle == plan.None {
		for _, r := range a.assignment.Split {
			bytes += TextSize(r)
		}
		return bytes + a.env.Plan.Sources[a.stage.Source].Slice.Bytes/int64(a.env.Plan.Tasks[a.Task().Stage])
	}
	for _, edge := range a.env.Plan.Shuffles[a.stage.Shuffle].Writers {
		outputs, _ := a.locate(edge.Stage) // reading the input reports the error
		for i := range outputs {
			bytes += outputs[i].Bytes
		}
	}
	return bytes / int64(a.env.Plan.Readers(a.stage.Shuffle))
}

// TextSize estimates the size of a range once it is decompressed.
func TextSize(r plan.Range) int64 {
	const usualRatio = 4
	if format.IsCompressed(r.File) {
		return usualRatio * r.File.Size
	}
	return r.End - r.Start
}
