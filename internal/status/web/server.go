// Package web serves a job's live page and its Prometheus metrics, and makes the same page into a file.
package web

import (
	"context"
	"encoding/json"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	"github.com/thresh/thresh/internal/coordinator/snapshot"
	"github.com/thresh/thresh/internal/rpc/connlimit"
	"github.com/thresh/thresh/internal/status/report"
)

const (
	updateInterval = time.Second // a browser may be drawing on the job's own cores
	updateAttempts = 10_000      // at most in one update, so that a page opened late costs little memory
	finishGrace    = 2 * time.Second
)

// Server is read-only: nothing that it answers changes the job.
type Server struct {
	http       http.Server
	url        string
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
	s := &Server{url: access.url(), finished: make(chan struct{}), pageTokens: make(chan struct{}, connlimit.Share())}
	s.Watch(func() snapshot.Job { return snapshot.Job{State: snapshot.Running} })

	mux := http.NewServeMux()
	mux.HandleFunc("GET /{$}", serveLivePage)
	mux.HandleFunc("GET /updates", s.serveUpdates)
	mux.Handle("GET /metrics", metricsHandler(s.snapshot))
	s.http.Handler = access.guard(mux)
	s.http.ReadHeaderTimeout = 10 * time.Second
	s.http.IdleTimeout = 2 * time.Minute
	s.http.ErrorLog = slog.NewLogLogger(slog.DiscardHandler, slog.LevelError) // a visitor's troubles are not the job's
	s.http.ConnContext = func(ctx context.Context, conn net.Conn) context.Context {
		return context.WithValue(ctx, connKey{}, conn)
	}
	go s.http.Serve(connlimit.Listen(listener, connlimit.Share())) //nolint:errcheck // Finish ends it, and the job goes on without a page
	return s, nil
}

// connKey finds a request's connection in its context.
type connKey struct{}

// URL is the page's address, with its secret if it has one.
func (s *Server) URL() string { return s.url }

// Watch sets the source of snapshots.
func (s *Server) Watch(take func() snapshot.Job) { s.take.Store(&take) }

func (s *Server) snapshot() snapshot.Job { return (*s.take.Load())() }

// Finish sends the final state to the pages that are open, and stops. It waits only for those, and not for long.
func (s *Server) Finish(final snapshot.Job) {
	s.Watch(func() snapshot.Job { return final })
	close(s.finished)
	hangUp := func() { _ = s.http.Close() } // nothing is left to lose
	deadline := time.AfterFunc(finishGrace, hangUp)
	defer deadline.Stop()
	s.pages.Lock()
	defer s.pages.Unlock()
	hangUp()
}

// update is a report that lists only the ended attempts that the page has not seen, and those that run.
type update struct {
	report.Report
	More bool `json:"more"` // the next update follows at once, so this one is not worth drawing
	Last bool `json:"last"`
}

// serveUpdates streams server-sent events. A page that connects again starts again from nothing.
func (s *Server) serveUpdates(w http.ResponseWriter, r *http.Request) {
	select {
	case s.pageTokens <- struct{}{}:
		defer func() { <-s.pageTokens }()
	default:
		http.Error(w, "Too many pages are open.", http.StatusServiceUnavailable)
		return
	}
	if conn, ok := r.Context().Value(connKey{}).(*connlimit.Conn); ok {
		conn.Admit() // only a page needs its connection for longer than a moment, and it ends with this call
	}
	s.pages.RLock()
	defer s.pages.RUnlock()
	w.Header().Set("Content-Type", "text/event-stream")
	w.Header().Set("Transfer-Encoding", "identity") // Finish may hang up before a closing chunk could be sent
	for sent, round := 0, 0; ; {
		finished := isClosed(s.finished) // before the snapshot, or the last one sent might not be the final one
		job := s.snapshot()
		if job.Round != round {
			sent, round = 0, job.Round
		}
		unseen := job.Ended[min(sent, len(job.Ended)):]
		job.Ended = unseen[:min(len(unseen), updateAttempts)]
		sent += len(job.Ended)
		more := len(job.Ended) < len(unseen)
		next := update{Report: report.New(job), More: more, Last: finished && !more}
		if err := send(w, next); err != nil || next.Last {
			return
		}
		if more {
			continue
		}
		select {
		case <-time.After(updateInterval):
		case <-s.finished:
		case <-r.Context().Done():
			return
		}
	}
}

func send(w http.ResponseWriter, u update) error {
	data, err := json.Marshal(u)
	if err != nil {
		return err
	}
	if _, err := fmt.Fprintf(w, "data: %s\n\n", data); err != nil {
		return err
	}
	return http.NewResponseController(w).Flush()
}

func isClosed(c <-chan struct{}) bool {
	select {
	case <-c:
		return true
	default:
		return false
	}
}
