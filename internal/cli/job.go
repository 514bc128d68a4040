package cli

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"github.com/thresh/thresh/internal/cli/printable"
	"github.com/thresh/thresh/internal/coordinator/snapshot"
	"github.com/thresh/thresh/internal/driver"
	"github.com/thresh/thresh/internal/output"
	"github.com/thresh/thresh/internal/plan"
	"github.com/thresh/thresh/internal/status"
	"github.com/thresh/thresh/internal/storage"
	"github.com/thresh/thresh/internal/storage/listing"
)

// runJob is the coordinator's process. If it runs the job, it leaves the last snapshot in final.
func runJob(cmd *cobra.Command, flags *jobFlags, config driver.Config, final *snapshot.Job) error {
	if err := cmp.Or(flags.takeSecrets(), config.Validate()); err != nil {
		return err
	}
	if typed := flags.config.Output; cmd.Flags().Changed("output") && (typed == "" || typed == "-") {
		return plan.Usagef("-o needs a folder; for stdout, leave it out")
	}
	if flags.config.Settings.Compression == output.Deflate { // only a Hadoop job's own keys ask for it
		return plan.Usagef("unknown compression %q: use gzip or zstd", output.Deflate)
	}
	if input := sameFileAmong(config.Inputs, flags.views.Report); input != "" {
		return plan.Usagef("%w %s", listing.ErrReportIsInput, input)
	}
	if report := flags.views.Report; storage.IsURL(report) && storage.IsURL(config.Output) && output.Holds(strings.TrimRight(config.Output, "/"), report) {
		return plan.Usagef("--report %s is inside the output %s, which may hold only the result", report, config.Output)
	}
	flags.submitted.configure(&config)
	if flags.submitted.inSlurm {
		flags.detach = false // this is the detached job itself
	}
	switch err := flags.checkCluster(config); {
	case err != nil:
		return err
	case flags.explain:
		return explainJob(cmd, config)
	case flags.cluster == onKubernetes:
		return flags.runInKubernetes(cmd, config)
	case flags.detach:
		return flags.detachInSlurm(cmd, config)
	case flags.dryRun:
		config.Logger = flags.newLogger(cmd.Root().Name(), os.Stderr)
		return flags.showSlurm(cmd.Context(), config)
	}
	var profile *cpuProfile
	if flags.cpuProfile != "" {
		var err error
		if profile, err = startCPUProfile(flags.cpuProfile, config, flags.views.Report); err != nil {
			return fmt.Errorf("--cpu-profile: %w", err)
		}
		config.AddProfile = profile.add
	}
	options := flags.views
	options.Stderr, options.Quiet, options.StdoutIsResult = os.Stderr, flags.quiet || config.Replay != nil, config.Output == ""
	options.UISecret, options.Program, options.Files = flags.uiSecret, cmd.Root().Name(), Files()
	views, err := status.Start(options)
	if errors.Is(err, status.ErrNotAReport) {
		return &plan.UsageError{Err: err}
	} else if err != nil {
		return err
	}
	stdout := &results{views: views}
	config.Logger = flags.newLogger(cmd.Root().Name(), views.Log())
	config.Storage, config.Journal = Storage, flags.journalLasts(config)
	config.Stdin, config.Stdout, config.Rejected = os.Stdin, stdout, printable.JSON(views.Log())
	if flags.workerPods > 0 {
		config.Stdin = nil // a pod's is empty, and is not what the user meant
	}
	config.Watch, config.History = views.Watch, options.NeedsHistory()
	config.Report = options.Report

	pool, err := flags.newPool(cmd, config, views.Log())
	if err != nil {
		views.Finish(snapshot.Job{Name: config.Name, State: snapshot.Failed, Error: err.Error(), Started: time.Now(), Refused: true})
		return err
	}
	config.Pool = pool.forDriver()
	if flags.cluster == onSlurm && !canWriteIn(config.Workdir) { // only the nodes have it
		config.Workdir = ""
	}
	config.TuneCollector()
	*final, err = driver.Run(cmd.Context(), config)
	if profile != nil { // a run that did nothing leaves an earlier one's profile
		if err := profile.finish(!final.Refused && !final.AlreadyDone); err != nil {
			config.Logger.Warn(err.Error())
		}
	}
	if flags.workerPods > 0 && err != nil && strings.Contains(err.Error(), "without --resume") {
		err = fmt.Errorf("%w. On Kubernetes --state implies --resume, so name another --state", err)
	}
	if err = pool.explain(err); err != nil {
		final.Error = err.Error()
	}
	if errors.Is(err, errReaderLeft) && config.Output == "" {
		final.State, err = snapshot.Interrupted, nil
	}
	if errors.Is(err, listing.ErrReportIsInput) {
		views.DropReport()
	}
	views.Finish(*final)
	return err
}

// sameFileAmong returns the one of paths that is the regular file at path, if any.
func sameFileAmong(paths []string, path string) string {
	wanted, err := os.Stat(path)
	if err != nil || !wanted.Mode().IsRegular() {
		return ""
	}
	for _, other := range paths {
		if info, err := os.Stat(other); err == nil && os.SameFile(info, wanted) {
			return other
		}
	}
	return ""
}

func explainJob(cmd *cobra.Command, config driver.Config) error {
	config.Storage, config.Stdin = Storage, os.Stdin
	explanation, err := driver.Explain(cmd.Context(), config)
	if err == nil {
		_, err = os.Stdout.WriteString(printable.Lines(explanation))
	}
	return err
}

// errReaderLeft is how a job ends under `| head`.
var errReaderLeft = errors.New("stdout was closed")

// results is stdout.
type results struct {
	views *status.Views
	first sync.Once
}

func (r *results) Write(p []byte) (int, error) {
	if len(p) == 0 {
		return 0, nil
	}
	r.first.Do(func() {
		// Whatever reads a pipe may well print to the terminal that the bars are on.
		if info, err := os.Stdout.Stat(); err != nil || !info.Mode().IsRegular() {
			r.views.HideBars()
		}
	})
	n, err := os.Stdout.Write(p)
	if errors.Is(err, syscall.EPIPE) {
		err = errReaderLeft
	}
	return n, err
}
