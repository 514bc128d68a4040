package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"runtime/debug"
	"strings"

	"github.com/thresh/thresh/internal/cli/shell"
	"github.com/thresh/thresh/internal/driver"
	"github.com/thresh/thresh/internal/launch"
	"github.com/thresh/thresh/internal/launch/kubernetes"
	"github.com/thresh/thresh/internal/launch/slurm"
	"github.com/thresh/thresh/internal/storage"
	"github.com/thresh/thresh/internal/worker"
)

// These are in a bundle, beside the program.
const (
	argsFile     = "arguments" // those that were not typed, each ended by a NUL
	shipmentFile = "shipment"
)

// submission is what a coordinator that a cluster has started knows of that. It is zero in any other process.
type submission struct {
	id       string
	shipped  string // the copy of the program
	unpacked string // the folder that has a bundle's contents
	inSlurm  bool
}

// takeSubmission moves it out of the environment, which workers and a job's own programs would inherit.
func takeSubmission() *submission {
	take := func(name string) string {
		defer os.Unsetenv(name) //nolint:errcheck // never fails
		return os.Getenv(name)
	}
	shell.Program() // the first call removes ProgramVariable from the environment
	s := &submission{id: take(launch.SubmissionVariable), shipped: take(launch.ShippedVariable), unpacked: take(kubernetes.UnpackedVariable)}
	s.inSlurm = s.id != "" && s.id == os.Getenv("SLURM_JOB_ID")
	if s.id != "" && !s.inSlurm {
		fmt.Fprintln(os.Stderr, kubernetes.ProgramMark+describeProgram())
	}
	return s
}

// describeProgram is the same for two builds of one commit or release. Any other build is told by its digest.
func describeProgram() string {
	name := filepath.Base(os.Args[0])
	if info, ok := debug.ReadBuildInfo(); ok {
		if name = info.Path; strings.HasPrefix(info.Main.Version, "v") && !strings.HasSuffix(info.Main.Version, "+dirty") {
			return name + " " + info.Main.Version
		}
	}
	digest, _ := worker.ExecutableDigest() // without one, the two differ
	return fmt.Sprintf("%s (build %.8s)", name, digest)
}

// allArgs adds those that have come in a bundle.
func (s *submission) allArgs(args []string) ([]string, error) {
	if s.unpacked == "" {
		return args, nil
	}
	text, err := os.ReadFile(filepath.Join(s.unpacked, argsFile))
	more := strings.Split(string(text), "\x00")
	return append(more[:len(more)-1], args...), err
}

// configure fits a job to having been submitted.
func (s *submission) configure(config *driver.Config) {
	config.Submission = s.id
	if s.inSlurm && slurm.LeaveAllocation() {
		config.Resume = true
	}
	if s.unpacked != "" && config.Ship != nil { // the files were packed where they lie
		config.Ship = func(ctx context.Context, files storage.Reader, to io.Writer) error {
			_, err := storage.CopyTo(ctx, files, to, filepath.Join(s.unpacked, shipmentFile))
			return err
		}
	}
}

// end clears up after a job that the cluster will not start again.
func (s *submission) end(ctx context.Context, exitCode int) {
	if s.id == "" || exitCode == exitInterrupted && (!s.inSlurm || errors.Is(context.Cause(ctx), driver.ErrSuspended)) {
		return
	}
	if launch.IsShipped(s.shipped) {
		if err := Files().RemoveAll(context.WithoutCancel(ctx), s.shipped); err != nil {
			fmt.Fprintf(os.Stderr, "warning: could not clean up: %v\n", err)
		}
	}
	if s.inSlurm {
		fmt.Fprint(os.Stderr, slurm.LastLine(s.id, exitCode))
	}
}
