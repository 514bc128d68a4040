package rpc

import (
	"context"
	"io"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/thresh/thresh/internal/plan"
	"github.com/thresh/thresh/internal/protocol"
)

var jobToken = NewToken()

// fake is a coordinator made of the functions that a test needs.
type fake struct {
	protocol.Coordinator
	job       protocol.Job
	join      func(context.Context, protocol.Hello, func(protocol.Order)) error
	next      func(context.Context, protocol.Request) (protocol.Assignment, error)
	heartbeat func(protocol.Beat) error
	recap     func(from int) protocol.Recap
	locate    func(round, stage, from int) ([]plan.MapOutput, error)
	deliver   func(plan.AttemptID, int, io.Reader) (string, error)
}

func (f *fake) Describe(context.Context) (protocol.Job, error) { return f.job, nil }

func (f *fake) Recap(_ context.Context, from int) (protocol.Recap, error) { return f.recap(from), nil }

func (f *fake) Join(ctx context.Context, hello protocol.Hello, obey func(protocol.Order)) error {
	return f.join(ctx, hello, obey)
}

func (f *fake) Next(ctx context.Context, request protocol.Request) (protocol.Assignment, error) {
	return f.next(ctx, request)
}

func (f *fake) Heartbeat(_ context.Context, beat protocol.Beat) error { return f.heartbeat(beat) }

func (f *fake) Locate(_ context.Context, round, stage, from int) ([]plan.MapOutput, error) {
	return f.locate(round, stage, from)
}

func (f *fake) Deliver(_ context.Context, attempt plan.AttemptID, part int, contents io.Reader) (string, error) {
	return f.deliver(attempt, part, contents)
}

func (f *fake) Shipment(context.Context, int64) ([]byte, error) { return nil, nil }

func listen(t testing.TB) net.Listener {
	t.Helper()
	l, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { l.Close() })
	return l
}

func listenUnix(t *testing.T) net.Listener {
	t.Helper()
	dir, err := os.MkdirTemp("", "rpc") // t.TempDir can be too long for a socket
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = os.RemoveAll(dir) })
	l, err := net.Listen("unix", filepath.Join(dir, "socket"))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { l.Close() })
	return l
}

func pair(t testing.TB, c protocol.Coordinator) (*Client, *Server) {
	l := listen(t)
	server, client := Serve(Secure(l, jobToken), c), Dial(l.Addr().String(), jobToken)
	t.Cleanup(server.Close)
	t.Cleanup(client.Close)
	return client, server
}

// eachConn hands every connection to handle, and closes it afterwards.
func eachConn(l net.Listener, handle func(net.Conn)) string {
	go func() {
		for {
			conn, err := l.Accept()
			if err != nil {
				return
			}
			go func() {
				defer conn.Close()
				handle(conn)
			}()
		}
	}()
	return l.Addr().String()
}

func await[T any](t *testing.T, c <-chan T) T {
	t.Helper()
	select {
	case value := <-c:
		return value
	case <-time.After(30 * time.Second):
		t.Fatal("still waiting")
		panic("unreachable")
	}
}

func wantError(t *testing.T, err error, words string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), words) {
		t.Fatalf("got error %v, want one with %q", err, words)
	}
}
