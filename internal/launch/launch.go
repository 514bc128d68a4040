// Package launch starts worker processes, and keeps them running. Its subpackages have a cluster do the starting.
package launch

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"sync"
	"syscall"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/thresh/thresh/internal/cli/shell"
)

// TokenVariable is the environment variable that carries a job's token, which arguments would show to everyone.
const TokenVariable = "THRESH_TOKEN"

const (
	// falseStarts is how many times each process may exit, with no worker joining meanwhile, before it is rested.
	falseStarts = 5
	retryPause  = 50 * time.Millisecond
	stopGrace   = 3 * time.Second
	tailBytes   = 2 << 10
)

// restPause is a variable so that a test need not wait for it.
var restPause = 30 * time.Second

// Worker says how to start one worker process.
type Worker struct {
	Executable func() string // asked at each start, since the program's file may be rebuilt while the job runs
	Name       string        // the path that the worker calls itself by
	Args       []string      // "worker", the coordinator's address, and flags as --name=value
	Token      string
}

// Command starts the worker on this machine.
func (w Worker) Command() *exec.Cmd {
	cmd := Command(w.Executable(), w.Args, w.Token)
	cmd.Args[0] = w.Name
	return cmd
}

// Command runs a program that is given the job's token.
func Command(program string, args []string, token string) *exec.Cmd {
	cmd := exec.Command(program, args...)
	cmd.Env = append(os.Environ(), TokenVariable+"="+token, shell.ProgramVariable+"="+shell.Program())
	return cmd
}

// Supervisor keeps some commands running.
type Supervisor struct {
	Count   int
	Command func() *exec.Cmd
	Stderr  io.Writer       // takes all that they print
	Joined  func() int      // how many workers have ever joined the job
	Settled <-chan struct{} // closed when those that exit are no longer to be replaced
	// Farewells, if set, matches what a command says of being stopped, which is dropped once the job is settled.
	Farewells *regexp.Regexp
	// Withdraw, if set, is called when Run's context ends, to end the commands that have yet to start a worker.
	Withdraw func()
	// Patience is how long the others then have to exit by themselves, before they are interrupted.
	Patience time.Duration
	// JoinWithin, if set, is how long a command may run before HasJoined must hold for it. No heartbeat is due from
	// one that stalls sooner, so it is killed from here.
	JoinWithin time.Duration
	HasJoined  func(pid int) bool

	mutex     sync.Mutex
	running   map[int]*os.Process
	lastDeath string
	failing   map[int]bool // by keeper
	failingAt int          // what Joined was when failing was begun
}

// Run starts the commands, and replaces each that exits. When ctx ends it interrupts them, kills those that linger,
// and returns once all are gone. It fails if all of them keep exiting without joining the job.
func (s *Supervisor) Run(ctx context.Context) error {
	s.mutex.Lock()
	s.running = map[int]*os.Process{}
	s.mutex.Unlock()
	ctx, giveUp := context.WithCancel(ctx)
	defer giveUp()
	if s.Withdraw != nil {
		defer context.AfterFunc(ctx, s.Withdraw)()
	}
	var keepers errgroup.Group
	for keeper := range s.Count {
		keepers.Go(func() error {
			err := s.keepOne(ctx, keeper)
			if err != nil {
				giveUp()
			}
			return err
		})
	}
	return keepers.Wait()
}

// keepOne keeps one command running. If that will not join the job, it fails only when none of the others will either:
// the job can do without it, and it is tried again now and then.
func (s *Supervisor) keepOne(ctx context.Context, keeper int) error {
	for failures := 0; ; {
		joined := s.Joined()
		if err := s.runOnce(ctx); err != nil {
			s.noteDeath("cannot start it: " + err.Error())
		}
		if failures++; s.Joined() > joined {
			failures = 0
		}
		pause := time.Duration(failures) * retryPause
		if failures >= falseStarts && !s.isOver(ctx) {
			if pause = restPause; s.noteFailing(keeper) == s.Count {
				return fmt.Errorf("workers exit without joining the job: %s", s.LastDeath())
			}
			if failures == falseStarts && s.Joined() > 0 {
				why, _, _ := strings.Cut(s.LastDeath(), "\n")
				s.print(fmt.Appendf(nil, "a worker will not start (%s), so the job goes on with the others\n", why))
			}
		}
		select {
		case <-ctx.Done():
		case <-s.Settled:
		case <-time.After(pause):
		}
		if s.isOver(ctx) {
			return nil
		}
	}
}

// noteFailing notes that a keeper's command will not start, and returns how many keepers' are known not to. A worker
// that joins may be any keeper's, so the count then begins again.
func (s *Supervisor) noteFailing(keeper int) int {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if joined := s.Joined(); s.failing == nil || joined != s.failingAt {
		s.failing, s.failingAt = map[int]bool{}, joined
	}
	s.failing[keeper] = true
	return len(s.failing)
}

// isOver reports whether commands that exit are no longer to be replaced.
func (s *Supervisor) isOver(ctx context.Context) bool { return ctx.Err() != nil || s.isSettled() }

func (s *Supervisor) isSettled() bool {
	select {
	case <-s.Settled:
		return true
	default:
		return false
	}
}

// runOnce returns an error only if the command cannot be started.
func (s *Supervisor) runOnce(ctx context.Context) error {
	output := &tail{to: s.print}
	cmd := s.Command()
	cmd.Stdout, cmd.Stderr = output, output
	// In a group of its own, a worker hears of Ctrl-C from the coordinator, not from the terminal.
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	cmd.WaitDelay = retryPause // a child that it leaves may hold its stderr open
	if err := cmd.Start(); err != nil {
		return err
	}
	s.mutex.Lock()
	s.running[cmd.Process.Pid] = cmd.Process
	s.mutex.Unlock()

	// A signal to a process that has been waited for is not sent, so none of these can reach another.
	defer context.AfterFunc(ctx, func() {
		time.Sleep(s.Patience)
		_ = cmd.Process.Signal(os.Interrupt)
		_ = cmd.Process.Signal(syscall.SIGCONT)
		time.AfterFunc(stopGrace, func() { _ = cmd.Process.Kill() })
	})()
	if s.JoinWithin > 0 {
		defer time.AfterFunc(s.JoinWithin, func() {
			if !s.HasJoined(cmd.Process.Pid) {
				s.print(fmt.Appendf(nil, "killing worker process %d, which has not joined the job after %s\n", cmd.Process.Pid, s.JoinWithin))
				_ = cmd.Process.Kill()
			}
		}).Stop()
	}
	_ = cmd.Wait() // ProcessState says how it ended

	s.mutex.Lock()
	delete(s.running, cmd.Process.Pid)
	s.mutex.Unlock()
	s.noteDeath(strings.TrimSpace(cmd.ProcessState.String() + "\n" + string(output.last)))
	return nil
}

// noteDeath keeps the death that decided the job, rather than those that follow from its end.
func (s *Supervisor) noteDeath(how string) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if s.lastDeath == "" || !s.isSettled() {
		s.lastDeath = how
	}
}

func (s *Supervisor) print(text []byte) {
	if s.Farewells != nil && s.isSettled() {
		text = s.Farewells.ReplaceAll(text, nil)
	}
	_, _ = s.Stderr.Write(text) // a worker must not die because nobody reads its stderr
}

// Kill ends those of the running commands whose process id matches, and so has them replaced.
func (s *Supervisor) Kill(matches func(pid int) bool) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	for pid, process := range s.running {
		if matches(pid) {
			_ = process.Kill() // it may have just exited
		}
	}
}

// LastDeath is the exit status of the command that died last, and the end of what it printed.
func (s *Supervisor) LastDeath() string {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	return s.lastDeath
}

// tail passes output on, and keeps its last lines.
type tail struct {
	to   func([]byte)
	last []byte
}

func (t *tail) Write(p []byte) (int, error) {
	if t.last = append(t.last, p...); len(t.last) > tailBytes {
		cut := t.last[len(t.last)-tailBytes:]
		t.last = bytes.Clone(cut[bytes.IndexByte(cut, '\n')+1:])
	}
	t.to(p)
	return len(p), nil
}
