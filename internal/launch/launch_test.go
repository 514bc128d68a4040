package launch

import (
	"bufio"
	"context"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

// supervise runs a shell script in a new folder. No worker ever joins.
func supervise(t *testing.T, script string) (s *Supervisor, dir string) {
	dir = t.TempDir()
	return &Supervisor{Count: 1, Stderr: io.Discard, Joined: func() int { return 0 }, Command: func() *exec.Cmd {
		cmd := exec.Command("sh", "-c", script)
		cmd.Dir = dir
		return cmd
	}}, dir
}

// onceStarted returns a context that ends when the script has made the file "started".
func onceStarted(t *testing.T, dir string) context.Context {
	ctx, cancel := context.WithCancel(t.Context())
	go func() {
		defer cancel()
		for _, err := os.Stat(filepath.Join(dir, "started")); err != nil && ctx.Err() == nil; {
			time.Sleep(5 * time.Millisecond)
			_, err = os.Stat(filepath.Join(dir, "started"))
		}
	}()
	return ctx
}

func TestCommandThatNeverJoinsIsGivenUpWithItsLastWords(t *testing.T) {
	t.Parallel()
	s, dir := supervise(t, "printf x >>runs; echo no licence >&2; exit 3")
	if err := s.Run(t.Context()); err == nil || !strings.HasSuffix(err.Error(), "exit status 3\nno licence") {
		t.Errorf("got %v", err)
	}
	if runs, _ := os.ReadFile(filepath.Join(dir, "runs")); len(runs) != falseStarts {
		t.Errorf("it ran %d times", len(runs))
	}
}

func TestCommandThatIgnoresTheInterruptIsKilled(t *testing.T) {
	t.Parallel()
	s, dir := supervise(t, "trap '' INT; touch started; exec sleep 600")
	if err := s.Run(onceStarted(t, dir)); err != nil || s.LastDeath() != "signal: killed" {
		t.Errorf("got %v, and %q", err, s.LastDeath())
	}
}

func TestPatienceLetsAWithdrawnCommandEndByItself(t *testing.T) {
	t.Parallel()
	s, dir := supervise(t, "touch started; until [ -d withdrawn ]; do sleep 0.01; done; sleep 0.1")
	s.Patience = time.Minute
	s.Withdraw = func() {
		if err := os.Mkdir(filepath.Join(dir, "withdrawn"), 0o777); err != nil {
			t.Error(err)
		}
	}
	if err := s.Run(onceStarted(t, dir)); err != nil || s.LastDeath() != "exit status 0" {
		t.Errorf("got %v, and %q", err, s.LastDeath())
	}
}

func TestCommandThatStallsBeforeJoiningIsKilled(t *testing.T) {
	t.Parallel()
	s, _ := supervise(t, "kill -STOP $$")
	s.JoinWithin, s.HasJoined = time.Millisecond, func(int) bool { return false }
	if err := s.Run(t.Context()); err == nil || !strings.HasSuffix(err.Error(), "without joining the job: signal: killed") {
		t.Errorf("got %v", err)
	}
}

func TestCommandThatHasJoinedMayRunOn(t *testing.T) {
	t.Parallel()
	s, dir := supervise(t, "until [ -d asked ]; do sleep 0.01; done; sleep 0.1")
	settled := make(chan struct{})
	close(settled)
	s.Settled, s.JoinWithin = settled, time.Millisecond
	s.HasJoined = func(int) bool { return os.Mkdir(filepath.Join(dir, "asked"), 0o777) == nil }
	if err := s.Run(t.Context()); err != nil || s.LastDeath() != "exit status 0" {
		t.Errorf("got %v, and %q", err, s.LastDeath())
	}
}

func TestCommandThatWillNotStartFailsTheJobOnlyOnceAllOthersDoToo(t *testing.T) {
	t.Parallel()
	s, dir := supervise(t, "if mkdir working; then until [ -d ended ]; do sleep 0.01; done; fi; exit 3")
	said, says := io.Pipe()
	s.Count, s.Stderr, s.Joined = 2, says, func() int { return 1 }
	failed := make(chan error, 1)
	go func() {
		failed <- s.Run(t.Context())
		says.CloseWithError(io.EOF)
	}()
	goesOn := false
	for lines := bufio.NewScanner(said); lines.Scan(); {
		if strings.Contains(lines.Text(), "goes on with the others") {
			goesOn = os.Mkdir(filepath.Join(dir, "ended"), 0o777) == nil
		}
	}
	if err := <-failed; !goesOn || err == nil {
		t.Errorf("it went on: %v, and ended with %v", goesOn, err)
	}
}

// In a cluster's queue, commands take turns to fail.
func TestCommandsThatFailOneAtATimeFailTheJob(t *testing.T) {
	defer func(usual time.Duration) { restPause = usual }(restPause)
	restPause = 0
	s, _ := supervise(t, "until mkdir turn 2>/dev/null; do sleep 0.01; done; sleep 0.02; rmdir turn; exit 3")
	s.Count = 4
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	if err := s.Run(ctx); err == nil {
		t.Error("it went on for ever")
	}
}
