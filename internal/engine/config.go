package engine

import (
	"cmp"
	"context"
	"io"
	"log/slog"
	"runtime"
	"time"

	"github.com/KimMachineGun/automemlimit/memlimit"

	"github.com/thresh/thresh/internal/coordinator"
	"github.com/thresh/thresh/internal/op"
	"github.com/thresh/thresh/internal/plan"
	"github.com/thresh/thresh/internal/snapshot"
	"github.com/thresh/thresh/internal/storage"
	"github.com/thresh/thresh/internal/task"
)

// Defaults and limits of a Config.
const (
	MinMemory            = 32 << 20
	DefaultMaxAttempts   = 4
	DefaultWorkerTimeout = 10 * time.Second
	DefaultTaskTimeout   = 10 * time.Minute
	maxDeaths            = 20
	minWorkerTimeout     = 100 * time.Millisecond
)

// Spec is what a job computes. The coordinator and every worker must have the same.
type Spec struct {
	Build    op.Build
	Inputs   []string
	Output   string // empty for stdout
	Settings task.Settings
}

// Resources is what one process may use. Zero values are defaults.
type Resources struct {
	Memory  int64
	Slots   int
	Workdir string
	// Storage returns the job's files, given a scratch folder. By default they are the local ones.
	Storage func(scratch string) storage.FS
	Logger  *slog.Logger
	// Tight, if set, is the size of each slot's arena. A test uses it to make a small job spill.
	Tight int
}

// Config is a job, and how to run it.
type Config struct {
	Spec
	Resources
	Name      string
	Overwrite bool
	Reducers  int
	SplitSize int64
	Shuffle   string // shared storage for map output; empty keeps it with the workers

	MaxAttempts   int
	TaskTimeout   time.Duration // zero for none
	WorkerTimeout time.Duration
	NoBackups     bool

	Journal bool
	State   string // the journal's folder
	Resume  bool
	// Args is the command line that workers rebuild the Spec from, and Identity the part of it that decides the result.
	Args, Identity []string

	// Warnings are doubts about the command line. They are printed at the start, by the coordinator alone.
	Warnings []string
	// Review, if set, is shown the counters once all tasks are done, and may return a warning about the result.
	Review func(counters map[string]int64) string
	// Preflight, if set, can refuse the job before anything is touched.
	Preflight func(ctx context.Context, fs storage.FS) error
	// Ship, if set, writes what workers can fetch as the job's shipment. A job cannot be resumed once that differs.
	Ship func(ctx context.Context, fs storage.FS, to io.Writer) error
	// Splitter, if set, divides the input among map tasks in place of the usual rules.
	Splitter Splitter

	Crew *Crew // nil runs the tasks in this process

	Stdin    io.Reader
	Stdout   io.Writer
	Rejected io.Writer // takes the skipped records of a job whose first output is stdout
	Report   string    // a file that the caller writes afterwards, and that must not be an input
	History  bool      // snapshots are to list ended attempts
	// Watch, if set, is given a way to take snapshots once tasks can start.
	Watch func(take func() snapshot.Job)
}

// Splitter is a way to divide files among map tasks.
type Splitter interface {
	// DefaultSize is the split size for so many stored bytes, unless the user or the journal gives one.
	DefaultSize(bytes int64) int64
	// Cut may read the files, and must give the same splits whenever they and the size are the same.
	Cut(ctx context.Context, fs storage.FS, files []plan.File, size int64, splittable func(plan.File) bool) ([]plan.Split, error)
}

// Crew is workers in other processes.
type Crew struct {
	// Run lets workers reach the coordinator, and perhaps starts them, until ctx ends. An error fails the job.
	Run func(ctx context.Context, c *coordinator.Coordinator) error
	// Slots is how many there will be in all, roughly.
	Slots int
	// Remote says that workers may not share this process's scratch folder.
	Remote bool
}

// DefaultMemory is a quarter of what the machine or the container has. The page cache, through which all map output
// passes, has a use for the rest.
func DefaultMemory() int64 {
	limit, _ := memlimit.FromSystem()
	if contained, err := memlimit.FromCgroup(); err == nil {
		limit = min(limit, contained)
	}
	return max(int64(limit/4), MinMemory)
}

// withDefaults fills in the zero values.
func (r Resources) withDefaults() Resources {
	if r.Memory == 0 {
		r.Memory = DefaultMemory()
	}
	r.Slots = cmp.Or(r.Slots, runtime.GOMAXPROCS(0))
	r.Logger = cmp.Or(r.Logger, slog.New(slog.DiscardHandler))
	if r.Storage == nil {
		r.Storage = func(string) storage.FS { return storage.Route(storage.Local{}, nil) }
	}
	return r
}

// Validate returns an *op.UsageError for a value that is out of range.
func (r Resources) Validate() error {
	switch {
	case r.Memory != 0 && r.Memory < MinMemory:
		return op.Usagef("--memory must be at least %dMiB", MinMemory>>20)
	case r.Slots < 0:
		return op.Usagef("--slots must be at least 1")
	case storage.IsURL(r.Workdir):
		return op.Usagef("--workdir must be a folder, not a bucket")
	}
	return nil
}

// Validate returns an *op.UsageError for a value that is out of range.
func (c *Config) Validate() error {
	if err := cmp.Or(c.Settings.Format.Validate(), c.Settings.Compression.Validate()); err != nil {
		return &op.UsageError{Err: err}
	}
	switch {
	case c.Reducers < 0 || c.Reducers > plan.MaxPartitions:
		return op.Usagef("--reducers must be from 1 to %d", plan.MaxPartitions)
	case c.SplitSize < 0:
		return op.Usagef("--split-size must be at least 1 byte")
	case c.Settings.SkipBadRecords < 0:
		return op.Usagef("--skip-bad-records must not be negative")
	case c.Settings.SkipBadFiles < 0:
		return op.Usagef("--skip-bad-files must not be negative")
	case storage.IsURL(c.State):
		return op.Usagef("--state must be a folder, not a bucket")
	case c.MaxAttempts < 0:
		return op.Usagef("--max-attempts must be at least 1")
	case c.TaskTimeout < 0 || c.WorkerTimeout < 0:
		return op.Usagef("a timeout must not be negative")
	case c.Crew != nil && c.WorkerTimeout < minWorkerTimeout:
		return op.Usagef("--worker-timeout must be at least %s", minWorkerTimeout)
	}
	return c.Resources.Validate()
}
