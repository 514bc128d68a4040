//go:build services && linux

package netns

import (
	"bytes"
	"context"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"sync"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"
)

// Host has its own network, host name, processes, /run and Disk. All other files are the machine's, and so stand for
// shared storage.
type Host struct {
	Name string
	IP   string
	// Disk is an empty folder in memory. It has the same path on every host, and each host sees only its own.
	Disk string

	t          testing.TB
	pid        int // of the host's first process, as the test sees it
	namespaces map[string]*os.File

	mu      sync.Mutex
	started []*os.Process
}

// firstProcess reaps orphans while cat waits for the pipe to close. When it exits, the kernel kills the rest.
const firstProcess = `
mount --make-rprivate /
mount -t proc proc /proc
mount -t tmpfs -o mode=755 run /run
mount -t tmpfs disk "$2"
echo "$1" >/proc/sys/kernel/hostname
ip link set lo up
echo
cat
exit`

func boot(t testing.TB, name, disk string) *Host {
	t.Helper()
	var stderr bytes.Buffer
	first := script(firstProcess, name, disk)
	first.Stderr = &stderr
	first.SysProcAttr = &syscall.SysProcAttr{
		Cloneflags: unix.CLONE_NEWNET | unix.CLONE_NEWNS | unix.CLONE_NEWPID | unix.CLONE_NEWUTS,
	}
	lifeline, err := first.StdinPipe()
	check(t, err)
	ready, err := first.StdoutPipe()
	check(t, err)
	if err := first.Start(); err != nil {
		t.Fatalf("making namespaces, which takes root: %v", err)
	}
	if _, err := ready.Read(make([]byte, 1)); err != nil {
		t.Fatalf("starting host %s: %v: %s", name, first.Wait(), &stderr)
	}

	h := &Host{Name: name, Disk: disk, t: t, pid: first.Process.Pid, namespaces: map[string]*os.File{}}
	t.Cleanup(func() {
		check(t, lifeline.Close())
		h.mu.Lock()
		defer h.mu.Unlock()
		// The first process cannot finish exiting while the host has a zombie.
		for _, p := range h.started {
			_, _ = p.Wait() // fails if the test has waited already
		}
		check(t, first.Wait())
		for _, ns := range h.namespaces {
			check(t, ns.Close())
		}
	})
	for _, kind := range []string{"net", "mnt", "pid", "uts"} {
		h.namespaces[kind], err = os.Open(fmt.Sprintf("/proc/%d/ns/%s", h.pid, kind))
		check(t, err)
	}
	return h
}

// Start is cmd.Start on the host. The process is the test's own child: signal it and wait for it as usual.
// It is killed when the test ends, with all that it started.
func (h *Host) Start(cmd *exec.Cmd) (err error) {
	// Entering a mount namespace forgets the working directory.
	if cmd.Dir, err = filepath.Abs(cmd.Dir); err != nil {
		return err
	}
	if err := h.inside(cmd.Start); err != nil {
		return err
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	h.started = append(h.started, cmd.Process)
	return nil
}

// Output runs cmd on the host and returns its stdout. An error includes its stderr.
func (h *Host) Output(cmd *exec.Cmd) (string, error) {
	var stdout, stderr bytes.Buffer
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	err := h.Start(cmd)
	if err == nil {
		err = cmd.Wait()
	}
	if err != nil {
		err = fmt.Errorf("%s: %s: %w\n%s", h.Name, cmd, err, &stderr)
	}
	return stdout.String(), err
}

// Run is Output for a command that must succeed.
func (h *Host) Run(cmd *exec.Cmd) string {
	h.t.Helper()
	out, err := h.Output(cmd)
	check(h.t, err)
	return out
}

// Shell runs a script, of which every command must succeed, with args as $1, $2 and so on. It returns stdout.
func (h *Host) Shell(text string, args ...string) string {
	h.t.Helper()
	return h.Run(script(text, args...))
}

// Serve starts a server on the host. If the test fails, the end of the server's output is logged.
func (h *Host) Serve(name string, cmd *exec.Cmd) {
	h.t.Helper()
	log, err := os.Create(h.Path("/run/" + name + ".log"))
	check(h.t, err)
	cmd.Stdout, cmd.Stderr = log, log
	h.t.Cleanup(func() {
		if text, err := os.ReadFile(log.Name()); err == nil && h.t.Failed() {
			h.t.Logf("%s on %s ended with:\n%s", name, h.Name, text[max(0, len(text)-1000):])
		}
		check(h.t, log.Close())
	})
	check(h.t, h.Start(cmd))
}

// Await runs the commands that probe makes until one succeeds, and fails the test after a minute.
func (h *Host) Await(probe func() *exec.Cmd) {
	h.t.Helper()
	for deadline := time.Now().Add(time.Minute); ; time.Sleep(200 * time.Millisecond) {
		if _, err := h.Output(probe()); err == nil || time.Now().After(deadline) {
			check(h.t, err)
			return
		}
	}
}

// Path returns the name under which the test finds the file that the host calls path.
func (h *Host) Path(path string) string {
	return fmt.Sprintf("/proc/%d/root%s", h.pid, path)
}

// NetworkNamespace is the file by which nsenter finds the host's network.
func (h *Host) NetworkNamespace() string { return fmt.Sprintf("/proc/%d/ns/net", h.pid) }

// Listen opens a TCP port of the host, on which the test itself serves until it ends.
func (h *Host) Listen() net.Listener {
	h.t.Helper()
	var l net.Listener
	check(h.t, h.inside(func() (err error) {
		l, err = net.Listen("tcp", h.IP+":0")
		return err
	}))
	h.t.Cleanup(func() { l.Close() })
	return l
}

// DialContext connects from the host to an IP address and port. It fits http.Transport.
func (h *Host) DialContext(ctx context.Context, network, address string) (conn net.Conn, err error) {
	err = h.inside(func() (err error) {
		conn, err = new(net.Dialer).DialContext(ctx, network, address)
		return err
	})
	return conn, err
}

// inside calls f on a thread that has joined the host's namespaces, and that ends with the call.
func (h *Host) inside(f func() error) error {
	result := make(chan error)
	go func() {
		runtime.LockOSThread()
		if unix.Gettid() == os.Getpid() {
			// The main thread never ends, and /proc/self describes it. Holding it makes the next try land elsewhere.
			defer runtime.UnlockOSThread()
			result <- h.inside(f)
			return
		}
		// A thread may change its mount namespace only once it has a root and working directory of its own.
		err := unix.Unshare(unix.CLONE_FS)
		for _, ns := range h.namespaces {
			if err == nil {
				err = unix.Setns(int(ns.Fd()), 0)
			}
		}
		if err == nil {
			err = f()
		}
		result <- err
	}()
	return <-result
}

func script(text string, args ...string) *exec.Cmd {
	return exec.Command("sh", append([]string{"-ec", text, "sh"}, args...)...)
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
