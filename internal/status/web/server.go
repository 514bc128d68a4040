// Package web serves a job's live page and its Prometheus metrics, and makes the same page into a file.
package web

import (
	"context"
	"log/slog"
	"net"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	"github.com/thresh/thresh/internal/coordinator/snapshot"
	"github.com/thresh/thresh/internal/rpc/connlimit"
)

// finishGrace is how long a job that has ended waits for a page to take its final state.
const finishGrace = 2 * time.Second

// Server is read-only: nothing that it answers changes the job.
type Server struct {
	http       http.Server
	access     access
	hangUp     context.CancelFunc // ends every request, even one whose connection has become a WebSocket
	take       atomic.Pointer[func() snapshot.Job]
	finished   chan struct{} // closed once take gives the final state
	pageTokens chan struct{} // holds a token for each open page, so that pages too cannot take all descriptors
	pages      sync.RWMutex  // every open page holds it for reading
}

// Listen serves on address. The secret may be empty; one is then made up if the address needs it.
func Listen(address, secret string) (*Server, error) {
	listener, err := net.Listen("tcp", address)
	if err != nil {
		return nil, err
	}
	access := newAccess(address, listener.Addr().(*net.TCPAddr), secret)
	requests, hangUp := context.WithCancel(context.Background())
	s := &Server{access: access, hangUp: hangUp, finished: make(chan struct{}), pageTokens: make(chan struct{}, connlimit.Share())}
	s.Watch(func() snapshot.Job { return snapshot.Job{State: snapshot.Running} })

	mux := http.NewServeMux()
	mux.HandleFunc("GET /{$}", serveLivePage)
	mux.HandleFunc("GET /updates", s.serveUpdates)
	mux.Handle("GET /metrics", metricsHandler(s.snapshot))
	s.http.Handler = access.guard(mux)
	s.http.ReadHeaderTimeout = 10 * time.Second
	s.http.IdleTimeout = 2 * time.Minute
	s.http.ErrorLog = slog.NewLogLogger(slog.DiscardHandler, slog.LevelError) // a visitor's troubles are not the job's
	s.http.BaseContext = func(net.Listener) context.Context { return requests }
	s.http.ConnContext = func(ctx context.Context, conn net.Conn) context.Context {
		return context.WithValue(ctx, connKey{}, conn)
	}
	go s.http.Serve(connlimit.Listen(listener, connlimit.Share())) //nolint:errcheck // Finish ends it, and the job goes on without a page
	return s, nil
}

// connKey finds a request's connection in its context.
type connKey struct{}

// URL is the page's address, with its secret if it has one.
func (s *Server) URL() string { return s.access.url() }

// Watch sets the source of snapshots.
func (s *Server) Watch(take func() snapshot.Job) { s.take.Store(&take) }

func (s *Server) snapshot() snapshot.Job { return (*s.take.Load())() }

// Finish sends the final state to the pages that are open, and stops. It waits only for those, and not for long.
func (s *Server) Finish(final snapshot.Job) {
	s.Watch(func() snapshot.Job { return final })
	close(s.finished)
	hangUp := func() {
		s.hangUp()
		_ = s.http.Close() // nothing is left to lose
	}
	deadline := time.AfterFunc(finishGrace, hangUp)
	defer deadline.Stop()
	s.pages.Lock()
	defer s.pages.Unlock()
	hangUp()
}
