package driver

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/thresh/thresh/internal/coordinator"
	"github.com/thresh/thresh/internal/coordinator/snapshot"
	"github.com/thresh/thresh/internal/flow"
	"github.com/thresh/thresh/internal/plan"
	"github.com/thresh/thresh/internal/storage"
	"github.com/thresh/thresh/internal/worker"
)

// Defaults and limits of a Config.
const (
	DefaultMaxAttempts   = 4
	DefaultWorkerTimeout = worker.DefaultTimeout
	DefaultTaskTimeout   = 10 * time.Minute
	maxDeaths            = 20
	minWorkerTimeout     = 100 * time.Millisecond
)

// Config is a job, and how to run it.
type Config struct {
	flow.Spec
	worker.Resources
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
	State   string // the journal's folder, which may be in a bucket
	Resume  bool
	// Submission is the id that a cluster knows this run by, if any. It goes into the manifest.
	Submission string
	// Args is the command line that workers rebuild the Spec from, and Identity the part of it that decides the result.
	Args, Identity []string

	// Warnings are doubts about the command line. They are printed at the start, by the coordinator alone.
	Warnings []string
	// Review, if set, is shown the counters once all tasks are done, and may return a warning about the result.
	Review func(counters map[string]int64) string
	// Preflight, if set, can refuse the job before anything is touched.
	Preflight func(ctx context.Context, fs storage.Reader) error
	// Ship, if set, writes what workers can fetch as the job's shipment. A job cannot be resumed once that differs.
	Ship func(ctx context.Context, fs storage.Reader, to io.Writer) error
	// Code, if set, decides that in the shipment's place, for a shipment whose bytes differ from run to run.
	Code *Code
	// SlotMemory is what each slot needs outside the budget, for a program that it runs. A cluster is asked for that too.
	SlotMemory int64
	// Splitter, if set, divides the input among map tasks in place of the usual rules.
	Splitter Splitter

	// Replay, if set, runs the job only as far as one task, and writes no output.
	Replay *Replay
	// ReplayCommand, if set, is the command that does so. It is added to the error of a task.
	ReplayCommand func(Replay) string

	Pool *WorkerPool // nil runs the tasks in this process

	Stdin    io.Reader
	Stdout   io.Writer
	Rejected io.Writer // takes the skipped records of a job whose first output is stdout
	Report   string    // a file that the caller writes afterwards, and that must not be an input
	History  bool      // snapshots are to list ended attempts
	// AddProfile is set if this process's CPU is being profiled. It takes the profiles of workers in others.
	AddProfile func(profile []byte) error
	// Watch, if set, is given a way to take snapshots, before the job does anything.
	Watch func(take func() snapshot.Job)
}

// Code identifies the functions of a job that are not in the executable.
type Code struct {
	Digest string
	// Ingredients has a digest of each function, file and so on, under the words that a refusal would name it by.
	Ingredients map[string]string
}

// Splitter is a way to divide files among map tasks.
type Splitter interface {
	// DefaultSize is the split size for so many stored bytes, unless the user or the journal gives one.
	DefaultSize(bytes int64) int64
	// Cut may read the files, and must give the same splits whenever they and the size are the same.
	Cut(ctx context.Context, fs storage.Reader, files plan.FileList, size int64, splittable func(plan.File) bool) (plan.SplitList, error)
}

// WorkerPool is workers in other processes.
type WorkerPool struct {
	// Run lets workers reach the coordinator, and perhaps starts them, until ctx ends. An error fails the job.
	Run func(ctx context.Context, c *coordinator.Coordinator) error
	// Slots is how many there will be in all, roughly.
	Slots int
	// Remote says that workers may not share this process's scratch folder.
	Remote bool
	// Listens is the address at which it waits for workers that the user starts. It is empty if Run starts them.
	Listens string
}

// ResultArgs is what a command line needs to have the same tasks do the same: flags, and then the other arguments.
func (c *Config) ResultArgs() (flags, rest []string) {
	end := slices.Index(c.Identity, "--")
	if end < 0 {
		return nil, nil
	}
	flags = slices.Clone(c.Identity[:end])
	if limit := c.Settings.SkipBadRecords; limit > 0 {
		flags = append(flags, fmt.Sprint("--skip-bad-records=", limit))
	}
	if limit := c.Settings.SkipBadFiles; limit > 0 {
		flags = append(flags, fmt.Sprint("--skip-bad-files=", limit))
	}
	if limit := c.Settings.Format.MaxRecord; limit > 0 {
		flags = append(flags, fmt.Sprint("--max-record=", limit))
	}
	rest = c.Identity[end+1:]
	if slices.ContainsFunc(rest, func(arg string) bool { return arg != "-" && strings.HasPrefix(arg, "-") }) {
		flags = append(flags, "--")
	}
	return flags, rest
}

// Validate returns an *plan.UsageError for a value that is out of range.
func (c *Config) Validate() error {
	if err := cmp.Or(c.Settings.Format.Validate(), c.Settings.Compression.Validate()); err != nil {
		return &plan.UsageError{Err: err}
	}
	switch {
	case c.Reducers < 0 || c.Reducers > plan.MaxPartitions:
		return plan.Usagef("--reducers must be from 1 to %d", plan.MaxPartitions)
	case c.SplitSize < 0:
		return plan.Usagef("--split-size must be at least 1 byte")
	case c.Settings.SkipBadRecords < 0:
		return plan.Usagef("--skip-bad-records must not be negative")
	case c.Settings.SkipBadFiles < 0:
		return plan.Usagef("--skip-bad-files must not be negative")
	case storage.IsHTTP(c.Output) || storage.IsHTTP(c.State) || storage.IsHTTP(c.Shuffle):
		return plan.Usagef("an http:// or https:// URL can be read, but not written")
	case c.MaxAttempts < 0:
		return plan.Usagef("--max-attempts must be at least 1")
	case c.TaskTimeout < 0 || c.WorkerTimeout < 0:
		return plan.Usagef("a timeout must not be negative")
	case c.Pool != nil && c.WorkerTimeout < minWorkerTimeout:
		return plan.Usagef("--worker-timeout must be at least %s", minWorkerTimeout)
	}
	return c.Resources.Validate()
}
