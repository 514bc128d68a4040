package harness

import (
	"errors"
	"io"
	"net"
	"os/exec"
	"regexp"
	"strings"
	"sync/atomic"
	"testing"
)

// LoopbackAddress matches the addresses that a process prints when it listens on 127.0.0.1:0.
var LoopbackAddress = regexp.MustCompile(`127\.0\.0\.1:\d+`)

// Proxy gives workers one address while coordinators come and go, by forwarding each connection to the latest. The
// coordinators cannot simply reuse a port, since another test might take it in between.
type Proxy struct {
	Addr string // HOST:PORT, open until the test ends

	ctl         *Controller
	coordinator atomic.Pointer[Process]
}

// NewProxy starts a proxy. While it has no coordinator, it closes every connection.
func (ctl *Controller) NewProxy() *Proxy {
	ctl.T.Helper()
	p := &Proxy{ctl: ctl}
	p.Addr = Forward(ctl.T, p.dial)
	return p
}

func (p *Proxy) dial() (net.Conn, error) {
	if coordinator := p.coordinator.Load(); coordinator != nil && !coordinator.HasExited() {
		_, said, _ := strings.Cut(coordinator.Stderr(), "waiting for workers")
		if addr := LoopbackAddress.FindString(said); addr != "" {
			return net.Dial("tcp", addr)
		}
	}
	return nil, errors.New("no coordinator listens")
}

// Forward opens a port on loopback until the test ends, and joins each connection to one from dial, as ssh -L does.
func Forward(t *testing.T, dial func() (net.Conn, error)) (addr string) {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { listener.Close() })
	go func() {
		for client, err := listener.Accept(); err == nil; client, err = listener.Accept() {
			go forward(client, dial)
		}
	}()
	return listener.Addr().String()
}

func forward(client net.Conn, dial func() (net.Conn, error)) {
	defer client.Close()
	server, err := dial()
	if err != nil {
		return
	}
	go func() {
		defer server.Close()
		_, _ = io.Copy(server, client) // with or without an error, the connection is over
	}()
	_, _ = io.Copy(client, server)
}

// StartCoordinator starts the job with --listen, and forwards new connections to it.
func (p *Proxy) StartCoordinator(args ...string) *Process {
	p.ctl.T.Helper()
	return p.StartBehind(p.ctl.JobCommand(args...))
}

// StartBehind is StartCoordinator for any job.
func (p *Proxy) StartBehind(job *exec.Cmd) *Process {
	p.ctl.T.Helper()
	job.Args = append(job.Args, "--listen", "127.0.0.1:0", "--token-file", "token")
	coordinator := p.ctl.Start(job)
	p.coordinator.Store(coordinator)
	return coordinator
}

// WorkerCommand prepares a worker with one slot, which connects through the proxy.
func (p *Proxy) WorkerCommand(args ...string) *exec.Cmd {
	return p.ctl.WorkerCommand(p.Addr, append([]string{"--token-file", "token", "--slots", "1"}, args...)...)
}

// StartWorker starts a WorkerCommand.
func (p *Proxy) StartWorker(args ...string) *Process {
	p.ctl.T.Helper()
	return p.ctl.Start(p.WorkerCommand(args...))
}
