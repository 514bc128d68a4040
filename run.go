package thresh

import (
	"context"
	"flag"
	"io"
	"log/slog"
	"os"
	"time"

	"github.com/thresh/thresh/internal/cli"
	"github.com/thresh/thresh/internal/driver"
	"github.com/thresh/thresh/internal/flow"
	"github.com/thresh/thresh/internal/format"
	"github.com/thresh/thresh/internal/output"
	"github.com/thresh/thresh/internal/task"
	"github.com/thresh/thresh/internal/worker"
)

// Main makes the program a command that runs the job that build describes, and exits. The command has all of Thresh's
// common flags, and a worker subcommand, so the same executable is the coordinator and the workers.
//
// The program's own flags are those of [flag.CommandLine]. Define them before Main, and do not call [flag.Parse]: they
// are set by the time that build runs, in the workers too. One with the name of a common flag is refused, unless
// it is one of these, where the program's own flag wins: --inputs-from, --skip-bad-files, --detach, --ship, --pod-executable,
// --cpu-profile, --replay, and any that a later release adds.
func Main(build func(job *Job) error) {
	os.Exit(cli.RunJob(os.Args, flag.CommandLine, untyped(build)))
}

// Config is how [Run] runs a job. Each field means what the command's flag of the same name does, and zero is that
// flag's default.
type Config struct {
	Inputs    []string // for Job.Inputs
	Output    string   // for Job.Output
	Overwrite bool     // replaces an earlier output, once the new one is complete
	Compress  string   // the parts, with "gzip" or "zstd"

	Encoding        string // of the input, such as "latin1"
	RecordSeparator string // ends a record in place of LF and CRLF; it has no escapes
	MaxRecord       int64  // in bytes
	SkipBadRecords  int64  // how many to tolerate
	SkipBadFiles    int64  // how many that cannot be decompressed or decoded to leave out

	Reducers  int   // the partitions of a shuffle that was not given Partitions
	SplitSize int64 // bytes of input for each map task
	// Memory bounds Thresh's own buffers, in bytes. Jobs that run at once each have their own.
	Memory      int64
	Slots       int           // tasks at once
	Workdir     string        // for scratch data
	MaxAttempts int           // failures of one task that fail the job
	TaskTimeout time.Duration // fails an attempt that makes no progress for so long; zero is the default, not "never"

	Stdin    io.Reader    // is the input "-"
	Stdout   io.Writer    // takes the output of a sink whose folder is ""
	Rejected io.Writer    // takes the records that such a job skips, as JSON Lines
	Logger   *slog.Logger // takes notes, warnings and what tasks log; nil discards them
}

// Result is what a job counted.
type Result struct {
	Counters   map[string]int64 // from Task.Count
	RecordsIn  int64            // read from the inputs
	RecordsOut int64            // written to the sinks
	Rejected   int64            // bad records that were skipped

	RejectedFiles int64 // damaged files that were left out
	EmptyRows     int64 // blank rows of tables that were left out
}

// Run runs the job that build describes, in this process. It never exits, prints, opens a port or touches the garbage
// collector, and several may run at once.
//
// If ctx ends first, the job is stopped and leaves nothing behind. An error that one of the job's functions
// returned can be found in Run's error with [errors.Is], and a panic becomes an error too.
//
// Go cannot stop a call that blocks, so after a failure one to a task's function, to Stdin or to Stdout may outlast Run.
// Run does wait for build itself, so slow work there, as in a Decide, should watch ctx.
func Run(ctx context.Context, config Config, build func(job *Job) error) (Result, error) {
	if config.TaskTimeout == 0 {
		config.TaskTimeout = driver.DefaultTaskTimeout
	}
	final, err := driver.Run(ctx, driver.Config{
		Spec: flow.Spec{
			Build:  untyped(build),
			Inputs: config.Inputs,
			Output: config.Output,
			Settings: task.Settings{
				Format:         format.Options{Encoding: config.Encoding, Separator: config.RecordSeparator, MaxRecord: config.MaxRecord},
				Compression:    output.Compression(config.Compress),
				SkipBadRecords: config.SkipBadRecords,
				SkipBadFiles:   config.SkipBadFiles,
			},
		},
		Resources:   worker.Resources{Memory: config.Memory, Slots: config.Slots, Workdir: config.Workdir, Logger: config.Logger, Storage: cli.Storage},
		Overwrite:   config.Overwrite,
		Reducers:    config.Reducers,
		SplitSize:   config.SplitSize,
		MaxAttempts: config.MaxAttempts,
		TaskTimeout: config.TaskTimeout,
		Stdin:       config.Stdin,
		Stdout:      config.Stdout,
		Rejected:    config.Rejected,
	})
	if err != nil {
		return Result{}, err
	}
	totals := final.Totals
	return Result{final.Counters, totals.RecordsIn, totals.RecordsOut, totals.Rejected, totals.RejectedFiles, totals.EmptyRows}, nil
}
