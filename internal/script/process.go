package script

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

const (
	posixShell = "/bin/sh"
	// guardScript leads a program's process group, and kills the group when its stdin closes. Only the worker holds the
	// other end, so that happens however the worker dies.
	guardScript = `trap '' HUP INT TERM; read -r _; kill -s KILL 0`

	// lingerTime is how long a process that outlives the program may hold its stdin or stdout in silence.
	lingerTime = time.Second
)

// The pipes of a process.
const (
	stdinPipe = iota
	stdoutPipe
	stderrPipe
	exitPipe // closes when the program has exited
	guardPipe
	pipeCount
)

// launch is how to start a program.
type launch struct {
	args         []string
	baseEnv, env []string // see Job
	dir          string
	foreground   bool // it has the worker's stdout, stderr and process group
	smallStdin   bool
}

// process is a running program. One goroutine serves all its pipes, whichever is ready, so neither side can block the
// other, and what it prints is handled where the attempt runs.
type process struct {
	stdout, stderr func(block []byte)
	moved          func() error // is told of progress, and can stop the work
	buffer         []byte

	ctx        context.Context
	cmd, guard *exec.Cmd
	pipes      pipes
	waited     chan struct{} // closed once cmd has its ProcessState
	trickling  bool          // the last round moved little
	quietSince time.Time     // once the program has exited: when stdin or stdout last moved
	lingered   bool
}

// start must be followed by close, even if it fails.
func (p *process) start(ctx context.Context, l launch) error {
	p.ctx, p.pipes = ctx, newPipes()
	var theirs [pipeCount]*os.File
	defer func() {
		for _, end := range theirs {
			_ = end.Close() // some are nil
		}
	}()
	for i := range theirs {
		if l.foreground && i != stdinPipe && i != exitPipe {
			continue
		}
		var err error
		large := i == stdoutPipe || i == stdinPipe && !l.smallStdin
		if theirs[i], err = p.pipes.open(i, i == stdinPipe || i == guardPipe, large); err != nil {
			return err
		}
	}
	if !l.foreground {
		guard := exec.Command(posixShell, "-c", guardScript)
		guard.Stdin, guard.Env, guard.SysProcAttr = theirs[guardPipe], []string{}, &syscall.SysProcAttr{Setpgid: true}
		if err := guard.Start(); err != nil {
			return err
		}
		p.guard = guard
	}

	cmd := p.command(l, theirs, l.findProgram(), l.args[1:])
	err := cmd.Start()
	if errors.Is(err, syscall.ENOEXEC) { // a script without a #! line, which is the shell's by custom
		cmd = p.command(l, theirs, posixShell, cmd.Args)
		err = cmd.Start()
	}
	if err != nil {
		return err
	}
	p.cmd, p.waited = cmd, make(chan struct{})
	exited := theirs[exitPipe]
	theirs[exitPipe] = nil
	go func() {
		_ = cmd.Wait() // see exit
		close(p.waited)
		_ = exited.Close()
	}()
	return nil
}

func (p *process) command(l launch, theirs [pipeCount]*os.File, program string, args []string) *exec.Cmd {
	cmd := exec.CommandContext(p.ctx, program, args...)
	cmd.Dir = l.dir
	cmd.Env = slices.Concat(cmd.Environ(), l.baseEnv, l.env)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = theirs[stdinPipe], os.Stdout, os.Stderr
	if !l.foreground {
		cmd.Stdout, cmd.Stderr = theirs[stdoutPipe], theirs[stderrPipe]
		cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true, Pgid: p.guard.Process.Pid}
	}
	return cmd
}

// findProgram prefers a program in the folder that it is to run in to one on PATH.
// A name that it returns as it is, is left for package exec to find on the worker's PATH.
func (l launch) findProgram() string {
	name := l.args[0]
	if strings.Contains(name, "/") {
		return name
	}
	if info, err := os.Stat(filepath.Join(l.dir, name)); err == nil && info.Mode().IsRegular() {
		return "./" + name
	}
	for _, variable := range l.baseEnv {
		folders, isPath := strings.CutPrefix(variable, "PATH=")
		if !isPath {
			continue
		}
		for _, folder := range filepath.SplitList(folders) {
			if !filepath.IsAbs(folder) {
				folder = filepath.Join(l.dir, folder)
			}
			program, _ := filepath.Abs(filepath.Join(folder, name)) // if that fails, so does the look at it
			if _, err := exec.LookPath(program); err == nil {
				return program
			}
		}
	}
	return name
}

// write gives the program a block, and reports whether it was still reading.
func (p *process) write(block []byte) (taken bool, err error) {
	for len(block) > 0 && p.pipes.isOpen(stdinPipe) && err == nil {
		block, err = p.exchange(block)
	}
	p.trickling = false
	return len(block) == 0, err
}

// wait ends the program's input, and reads on until it has exited and its stdout has closed.
func (p *process) wait() (err error) {
	p.pipes.close(stdinPipe)
	for (p.pipes.isOpen(exitPipe) || p.pipes.isOpen(stdoutPipe)) && err == nil {
		_, err = p.exchange(nil)
	}
	// What the program wrote to stderr is in the pipe by now. Its children might write for ever.
	for left := largePipe; left > 0 && err == nil; {
		var n int
		if n, err = p.read(stderrPipe, p.stderr); n == 0 {
			break
		}
		left -= n
	}
	return err
}

// exchange waits until a pipe is ready, serves all that are, and returns what is left of input.
func (p *process) exchange(input []byte) ([]byte, error) {
	if p.trickling {
		letPipesFill()
	}
	timeout := forever
	if !p.pipes.isOpen(exitPipe) {
		timeout = lingerTime
	}
	err := p.pipes.poll(timeout)
	if err := cmp.Or(context.Cause(p.ctx), err); err != nil {
		return input, err
	}

	written, inErr := p.pipes.write(stdinPipe, input)
	var printed, complained int
	var outErr, errErr error
	if p.pipes.isReady(stdoutPipe) {
		printed, outErr = p.read(stdoutPipe, p.stdout)
	}
	if p.pipes.isReady(stderrPipe) {
		complained, errErr = p.read(stderrPipe, p.stderr)
	}
	p.watchExit(written+printed > 0)
	moved := written + printed + complained
	p.trickling = moved > 0 && moved < trickle
	return input[written:], cmp.Or(inErr, outErr, errErr, p.moved())
}

// watchExit gives up on the processes that outlive the program, once they have been silent for long enough.
func (p *process) watchExit(dataMoved bool) {
	switch {
	case p.pipes.isReady(exitPipe):
		p.pipes.close(exitPipe)
		p.quietSince = time.Now()
	case p.pipes.isOpen(exitPipe):
	case dataMoved:
		p.quietSince = time.Now()
	case time.Since(p.quietSince) >= lingerTime:
		p.lingered = p.lingered || p.pipes.isOpen(stdoutPipe)
		p.pipes.close(stdinPipe)
		p.pipes.close(stdoutPipe)
	}
}

func (p *process) read(pipe int, use func(block []byte)) (int, error) {
	n, err := p.pipes.read(pipe, p.buffer)
	use(p.buffer[:n])
	return n, err
}

// exit is how a program ended that has been waited for.
func (p *process) exit() (status int, how string) {
	<-p.waited
	if wait, ok := p.cmd.ProcessState.Sys().(syscall.WaitStatus); ok && wait.Signaled() {
		return 128 + int(wait.Signal()), "was killed by " + unix.SignalName(wait.Signal())
	}
	status = p.cmd.ProcessState.ExitCode()
	return status, fmt.Sprintf("exited with status %d", status)
}

// close kills the program and all that it started.
func (p *process) close() {
	if p.guard != nil { // until the guard is waited for, the group's number cannot be another's
		_ = unix.Kill(-p.guard.Process.Pid, unix.SIGKILL)
		_ = p.guard.Wait()
	}
	if p.cmd != nil {
		_ = p.cmd.Process.Kill() // in case it has left the group
		<-p.waited
	}
	for i := range pipeCount {
		p.pipes.close(i)
	}
}
