// Package cli is the command line that every Thresh program shares: the common flags, the worker command, signals and
// exit codes. The program supplies the jobs. This package links S3, the launchers and the status views, so that a program on
// package mr need not.
package cli

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/thresh/thresh/internal/cli/printable"
	"github.com/thresh/thresh/internal/coordinator/snapshot"
	"github.com/thresh/thresh/internal/driver"
	"github.com/thresh/thresh/internal/flow"
	"github.com/thresh/thresh/internal/launch/kubernetes"
	"github.com/thresh/thresh/internal/plan"
	"github.com/thresh/thresh/internal/storage"
	"github.com/thresh/thresh/internal/storage/stores"
)

// Exit codes.
const (
	exitFailed      = 1
	exitUsage       = 2
	exitInterrupted = 130
)

// Job is a command that runs a job.
type Job struct {
	// Command has the job's name, help and own flags, but nothing to run.
	Command *cobra.Command
	// Prepare is given the arguments that are not flags, and a config that has the common flags' values. It sets Build
	// and Inputs. It is called in the workers too. To pass them something that only the coordinator can read, it may put flags before Args.
	Prepare func(args []string, config *driver.Config) error

	// Caller, if set, is the program that runs the command, in place of a person.
	Caller Caller

	// The rest are for a job that stands in for another program's command.

	// Rewrite turns the arguments, less the job's name, into flags of the usual form. It must leave those as they are.
	Rewrite func(args []string) []string
	// ExitCode is given the error that the job ends with and the usual code for it, and returns the code to exit with.
	ExitCode func(err error, usual int) int
}

// Caller is a program that runs a job for its own user.
type Caller interface {
	// Watch returns a context that also ends when the caller withdraws the job, or goes away.
	Watch(ctx context.Context) context.Context
	// Tell hands over how the job has ended, and reports whether the caller has got that. If so, no error is printed.
	Tell(final snapshot.Job, err error) (told bool)

	// These two are for a job on Kubernetes, which is always shipped.

	// PodNeeds is a stock image that can run the job, and what to ship with it: local folders, by their names in the bundle.
	PodNeeds() (image string, folders map[string]string)
	// Relay passes the lines of the coordinator's log on to stderr, but for what its Tell has said there.
	Relay(stderr io.Writer) io.Writer
}

// Program is a command with subcommands.
type Program struct {
	Root *cobra.Command // with any subcommands that are not jobs
	Jobs []Job          // one of which may be Root itself
}

// ExitError is a failure with an exit code of its own.
type ExitError struct {
	Code int
	Err  error // nil if there is nothing to say
}

func (e *ExitError) Error() string {
	if e.Err == nil {
		return fmt.Sprint("the job ended with exit code ", e.Code)
	}
	return e.Err.Error()
}

func (e *ExitError) Unwrap() error { return e.Err }

// Storage is local files and every store that has a URL scheme.
func Storage(scratch string, logger *slog.Logger) storage.FS { return stores.All(scratch, logger) }

// Files is Storage for use outside a job.
func Files() storage.FS { return Storage("", new(processFlags).newLogger("thresh", os.Stderr)) }

// RunJob runs a program that is one job, with its own flags among the common ones, and returns its exit code.
func RunJob(args []string, own *flag.FlagSet, build flow.Build) int {
	name := filepath.Base(args[0])
	all, err := withCommonFlags(own)
	if err != nil {
		fmt.Fprintf(os.Stderr, "%s: %v\n", name, err)
		return exitUsage
	}
	_ = own.Parse(nil) // so that it counts as parsed
	return Run(withDoubleDashes(args[1:], all), func() Program {
		root := &cobra.Command{
			Use:               name + " [flags] INPUT...",
			Example:           fmt.Sprintf("  %[1]s data/\n  %[1]s -o out --workers 4 'logs/*.gz'", name),
			CompletionOptions: cobra.CompletionOptions{HiddenDefaultCmd: true},
		}
		root.Flags().AddGoFlagSet(own)
		configureReplay := addReplay(root.Flags())
		return Program{Root: root, Jobs: []Job{{Command: root, Prepare: func(args []string, config *driver.Config) error {
			config.Build, config.Inputs = build, args
			return configureReplay(config)
		}}}}
	})
}

// reservedFlags is the names that a program may not give to a flag of its own. It is the first release's, and never
// grows: a common flag that is added later gives way to a program that already uses its name.
var reservedFlags = strings.Fields(`o output overwrite compress reducers encoding record-separator max-record
	skip-bad-records memory slots workdir split-size resume state max-attempts task-timeout worker-timeout no-backups
	workers listen token-file shuffle cluster slurm-arg image namespace pod-template dry-run worker-pods
	explain ui report q quiet verbose h help`)

// withCommonFlags returns the program's own flags together with the common ones.
func withCommonFlags(own *flag.FlagSet) (all *pflag.FlagSet, err error) {
	all = pflag.NewFlagSet("", pflag.ContinueOnError)
	own.VisitAll(func(f *flag.Flag) {
		if slices.Contains(reservedFlags, f.Name) {
			err = fmt.Errorf("the program defines the flag -%s, which Thresh has already: give it another name", f.Name)
		} else {
			all.AddGoFlag(f)
		}
	})
	new(jobFlags).register(all)
	addReplay(all)
	all.BoolP("help", "h", false, "")
	return all, err
}

// withDoubleDashes lets long flags be written as a Go program's usually are, with one dash.
func withDoubleDashes(args []string, flags *pflag.FlagSet) []string {
	args = slices.Clone(args)
	for i := 0; i < len(args) && args[i] != "--"; i++ {
		name, isFlag := strings.CutPrefix(args[i], "-")
		name, _, hasValue := strings.Cut(name, "=")
		f := flags.Lookup(strings.TrimPrefix(name, "-"))
		if len(name) == 1 {
			f = flags.ShorthandLookup(name)
		}
		if !isFlag || f == nil {
			continue
		}
		if len(name) > 1 && name[0] != '-' {
			args[i] = "-" + args[i]
		}
		if !hasValue && f.NoOptDefVal == "" {
			i++ // its value, whatever that looks like
		}
	}
	return args
}

// Run runs a command line, and returns its exit code. A worker calls newProgram a second time, to read the
// coordinator's command line with.
func Run(args []string, newProgram func() Program) int {
	ctx, stop := withSignals()
	defer stop()
	submitted := takeSubmission()
	args, err := submitted.allArgs(kubernetes.DecodeArgs(args))
	code := exitFailed
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
	} else {
		code = run(ctx, args, newProgram, submitted)
	}
	submitted.end(ctx, code)
	return code
}

func run(ctx context.Context, args []string, newProgram func() Program, submitted *submission) int {
	program := newProgram()
	var final snapshot.Job
	root := assemble(program, args, func(job Job, flags *jobFlags, config driver.Config) error {
		if flags.submitted = submitted; job.Caller != nil {
			job.Command.SetContext(job.Caller.Watch(ctx))
			flags.views.Brief = true
		}
		return runJob(job.Command, flags, config, &final)
	})
	root.AddCommand(workerCommand(root.Name(), func(args []string) (spec flow.Spec, err error) {
		again := assemble(newProgram(), args, func(_ Job, _ *jobFlags, config driver.Config) error {
			spec = config.Spec
			return nil
		})
		return spec, again.ExecuteContext(ctx)
	}))
	addHelp(root)

	started := false // until then, every error is cobra's own, and so one of usage
	root.PersistentPreRun = func(*cobra.Command, []string) { started = true }
	cmd, err := root.ExecuteContextC(ctx)

	var job Job
	if i := slices.IndexFunc(program.Jobs, func(j Job) bool { return j.Command == cmd }); i >= 0 {
		job = program.Jobs[i]
	}
	told := job.Caller != nil && job.Caller.Tell(final, err)
	code := exitFailed
	var exit *ExitError
	var usage *plan.UsageError
	switch {
	case err == nil:
		return 0
	case errors.As(err, &exit):
		code, err = exit.Code, exit.Err
	case ctx.Err() != nil:
		code, err = exitInterrupted, context.Cause(ctx)
	case !started || errors.As(err, &usage):
		code, err = exitUsage, fmt.Errorf("%w\nSee '%s --help'", err, cmd.CommandPath())
	}
	if err != nil && !told {
		fmt.Fprintf(os.Stderr, "%s: %s\n", root.Name(), printable.Lines(err.Error()))
	}
	if failed, ok := errors.AsType[*driver.ReplayableError](err); ok {
		fmt.Fprintf(os.Stderr, "To run that task again, in one process: %s\n", printable.Line(failed.Command))
	}
	if job.ExitCode != nil && exit == nil {
		return job.ExitCode(err, code)
	}
	return code
}

// assemble gives each job the common flags, and has it call run.
func assemble(program Program, args []string, run func(Job, *jobFlags, driver.Config) error) *cobra.Command {
	root := program.Root
	root.SilenceErrors, root.SilenceUsage = true, true
	for _, job := range program.Jobs {
		flags := &jobFlags{caller: job.Caller}
		flags.register(job.Command.Flags())
		if job.Command.Args == nil {
			job.Command.Args = cobra.ArbitraryArgs
		}
		checkArgs := job.Command.Args
		job.Command.Args = func(cmd *cobra.Command, positional []string) error {
			if flags.inputsFrom != "" { // they are not all there yet
				return nil
			}
			return checkArgs(cmd, positional)
		}
		job.Command.RunE = func(cmd *cobra.Command, positional []string) error {
			config := flags.config
			flags.typed = args
			config.Name, config.Args, config.Identity = cmd.Name(), args, identity(cmd, args)
			if flags.inputsFrom != "" {
				listed, err := flags.listedInputs(cmd.Context(), &config)
				if err != nil {
					return err
				}
				positional = append(positional, listed...)
				if err := checkArgs(cmd, positional); err != nil {
					return &plan.UsageError{Err: err}
				}
			}
			if err := job.Prepare(positional, &config); err != nil {
				return err
			}
			return run(job, flags, config)
		}
		if job.Command != root {
			root.AddCommand(job.Command)
		}
	}
	if !root.Runnable() {
		allowCommonFlags(root)
	}
	named, rest, _ := root.Find(args) // running root reports any error
	for _, job := range program.Jobs {
		if job.Command == named && job.Rewrite != nil {
			args = append([]string{named.Name()}, job.Rewrite(rest)...)
		}
	}
	root.SetArgs(append([]string{}, args...))
	return root
}

// allowCommonFlags lets them stand before a job's name. To find the name, cobra must know which of them take a value.
func allowCommonFlags(root *cobra.Command) {
	common := pflag.NewFlagSet("", pflag.ContinueOnError)
	new(jobFlags).register(common)
	common.VisitAll(func(f *pflag.Flag) { f.Hidden = true })
	root.Flags().AddFlagSet(common)
}
