package harness

import (
	"bytes"
	"context"
	"errors"
	"io"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"
	"time"
)

// Command prepares a process in the sandbox. It is killed when the test ends, or after three minutes.
func (s *Sandbox) Command(executable string, args ...string) *exec.Cmd {
	ctx, cancel := context.WithTimeout(s.T.Context(), 3*time.Minute)
	s.T.Cleanup(cancel)
	cmd := exec.CommandContext(ctx, executable, args...)
	cmd.Dir, cmd.WaitDelay = s.Dir, 5*time.Second
	cmd.Env = append(os.Environ(), "TMPDIR="+s.Tmp)
	return cmd
}

// Wrap changes cmd so that another program starts it. The wrapper is that program's path and its first arguments.
func Wrap(cmd *exec.Cmd, wrapper ...string) *exec.Cmd {
	cmd.Path, cmd.Args = wrapper[0], append(wrapper, cmd.Args...)
	return cmd
}

// WithUlimit changes cmd so that it runs under a resource limit, such as "-n 256".
func WithUlimit(cmd *exec.Cmd, limit string) *exec.Cmd {
	return Wrap(cmd, "/bin/sh", "-c", "ulimit "+limit+`; exec "$@"`, "sh")
}

// Run runs a command to its end.
func (s *Sandbox) Run(cmd *exec.Cmd) Result {
	s.T.Helper()
	var stdout, stderr bytes.Buffer
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	if err := cmd.Run(); err != nil && cmd.ProcessState == nil {
		s.T.Fatal(err)
	}
	return Result{s.T, stdout.String(), stderr.String(), cmd.ProcessState.ExitCode()}
}

// Thresh runs the thresh command to its end.
func (s *Sandbox) Thresh(args ...string) Result {
	s.T.Helper()
	return s.Run(s.Command(Program(s.T, "cmd/thresh"), args...))
}

// FullHelp is the help of one of thresh's commands, with the common flags explained if it has those.
func (s *Sandbox) FullHelp(command string) string {
	s.T.Helper()
	help := s.Thresh(command, "--help").OK()
	if strings.Contains(help, "\nCommon flags") {
		return s.Thresh(command, "--help", "--verbose").OK()
	}
	return help
}

// Bash runs a script with thresh on its PATH. The script stops at the first command that fails, even in a pipeline.
func (s *Sandbox) Bash(script string) Result {
	s.T.Helper()
	SkipWithout(s.T, "bash")
	const prelude = `set -o pipefail; PATH=$(dirname "$0"):$PATH; `
	return s.Run(s.Command("bash", "-ec", prelude+script, Program(s.T, "cmd/thresh")))
}

// StartSortOfStdin starts a sort into the folder "out", and returns once the job has claimed that folder. The job then
// waits until its stdin, which is the second result, is closed.
func (s *Sandbox) StartSortOfStdin() (*exec.Cmd, io.WriteCloser) {
	s.T.Helper()
	cmd := s.Command(Program(s.T, "cmd/thresh"), "sort", "-", "-o", "out")
	stdin, err := cmd.StdinPipe()
	if err = errors.Join(err, cmd.Start()); err != nil {
		s.T.Fatal(err)
	}
	s.Await("the job to claim its output", func() bool {
		entries, _ := os.ReadDir(s.Path(".out.thresh"))
		return slices.ContainsFunc(entries, os.DirEntry.IsDir)
	})
	return cmd, stdin
}

// Result is what a process printed, and how it ended.
type Result struct {
	T              *testing.T
	Stdout, Stderr string
	Code           int // the exit code, or -1 if a signal ended the process
}

// OK requires success, and returns stdout.
func (r Result) OK() string {
	r.T.Helper()
	if r.Code != 0 {
		r.T.Fatalf("exit code %d:\n%s", r.Code, r.Stderr)
	}
	return r.Stdout
}

// Prints requires success, and exactly this on stdout.
func (r Result) Prints(want string) {
	r.T.Helper()
	if got := r.OK(); got != want {
		r.T.Fatalf("printed %.300q (%d bytes), want %.300q (%d bytes)", got, len(got), want, len(want))
	}
}

// Exits requires an exit code, and that stderr contains each of the texts.
func (r Result) Exits(code int, texts ...string) {
	r.T.Helper()
	if r.Code != code {
		r.T.Fatalf("exit code %d, want %d:\n%s", r.Code, code, r.Stderr)
	}
	for _, text := range texts {
		if !strings.Contains(r.Stderr, text) {
			r.T.Fatalf("stderr lacks %q:\n%s", text, r.Stderr)
		}
	}
}
