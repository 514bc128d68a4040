package harness

import (
	"bytes"
	"os"
	"os/exec"
	"regexp"
	"sync"
)

// Process is a command that runs in the background. If the test fails, its stderr is logged.
type Process struct {
	Cmd *exec.Cmd

	sandbox        *Sandbox
	stdout, stderr lockedBuffer
	exited         chan struct{}
}

// Start runs a command in the background.
func (s *Sandbox) Start(cmd *exec.Cmd) *Process {
	s.T.Helper()
	return s.StartWith((*exec.Cmd).Start, cmd)
}

// StartWith is like Start, but has a function start the command, for example in a network namespace.
func (s *Sandbox) StartWith(start func(*exec.Cmd) error, cmd *exec.Cmd) *Process {
	s.T.Helper()
	p := &Process{Cmd: cmd, sandbox: s, exited: make(chan struct{})}
	cmd.Stdout, cmd.Stderr = &p.stdout, &p.stderr
	if err := start(cmd); err != nil {
		s.T.Fatal(err)
	}
	go func() {
		defer close(p.exited)
		_ = cmd.Wait() // ProcessState says how it ended
	}()
	s.T.Cleanup(func() {
		if <-p.exited; s.T.Failed() {
			s.T.Logf("%d %s: %s\n%s", p.PID(), cmd.Args[1:], cmd.ProcessState, p.Stderr())
		}
	})
	return p
}

// PID is the process's id.
func (p *Process) PID() int { return p.Cmd.Process.Pid }

// Stderr is what the process has written to stderr so far.
func (p *Process) Stderr() string { return p.stderr.String() }

// Exited is closed when the process has ended.
func (p *Process) Exited() <-chan struct{} { return p.exited }

// HasExited reports whether the process has ended.
func (p *Process) HasExited() bool {
	select {
	case <-p.exited:
		return true
	default:
		return false
	}
}

// Wait waits for the process to end. It may be called more than once.
func (p *Process) Wait() Result {
	<-p.exited
	return Result{p.sandbox.T, p.stdout.String(), p.Stderr(), p.Cmd.ProcessState.ExitCode()}
}

// Signal sends a signal, and returns p so that Wait can follow.
func (p *Process) Signal(signal os.Signal) *Process {
	_ = p.Cmd.Process.Signal(signal) // if it has exited, Wait says how
	return p
}

// AwaitStderr waits until stderr matches a regular expression, and fails the test if the process ends first.
func (p *Process) AwaitStderr(pattern string) {
	p.sandbox.T.Helper()
	wanted := regexp.MustCompile(pattern)
	matches := func() bool { return wanted.MatchString(p.Stderr()) }
	if p.sandbox.Await(pattern, func() bool { return p.HasExited() || matches() }); !matches() {
		p.sandbox.T.Fatalf("the process exited without saying %q", pattern)
	}
}

// lockedBuffer can be read while a process writes to it.
type lockedBuffer struct {
	mutex sync.Mutex
	text  bytes.Buffer
}

func (b *lockedBuffer) Write(p []byte) (int, error) {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	return b.text.Write(p)
}

func (b *lockedBuffer) String() string {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	return b.text.String()
}
