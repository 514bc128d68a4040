package web

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"time"

	"github.com/coder/websocket"

	"github.com/thresh/thresh/internal/cli/printable"
	"github.com/thresh/thresh/internal/rpc/connlimit"
	"github.com/thresh/thresh/internal/status/progress"
	"github.com/thresh/thresh/internal/status/report"
)

const (
	updateInterval = time.Second // a browser may be drawing on the job's own cores
	updateAttempts = 10_000      // at most in one update, so that a page opened late costs little memory
)

// update is a report that lists only the ended attempts that the page has not seen, and those that run.
type update struct {
	report.Report
	Waiting string             `json:"waiting,omitzero"` // what the job does while no task can run
	Left    map[string]float64 `json:"left"`             // seconds, for each step that is under way and has a pace to go by
	More    bool               `json:"more"`             // the next update follows at once, so this one is not worth drawing
	Last    bool               `json:"last"`
}

// serveUpdates streams updates until the job has ended. A client that connects again starts again from nothing.
//
// The page asks for a WebSocket, since a browser opens only six plain connections to a server, for all its tabs
// together. Any other client gets server-sent events.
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
	if r.Header.Get("Upgrade") == "" {
		s.serveEvents(w, r)
	} else {
		s.serveSocket(w, r)
	}
}

func (s *Server) serveSocket(w http.ResponseWriter, r *http.Request) {
	// Any web site may open a WebSocket to localhost, so Accept refuses other origins. One that knows the secret is no
	// stranger, and may well come through a proxy that changes the Host.
	socket, err := websocket.Accept(w, r, &websocket.AcceptOptions{InsecureSkipVerify: s.access.secret != ""})
	if err != nil {
		return // Accept has answered
	}
	defer socket.CloseNow() //nolint:errcheck // the page knows the last update by its mark
	ctx := socket.CloseRead(r.Context())
	s.sendUpdates(ctx, func(data []byte) error { return socket.Write(ctx, websocket.MessageText, data) })
}

func (s *Server) serveEvents(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("Content-Type", "text/event-stream")
	w.Header().Set("Transfer-Encoding", "identity") // Finish may hang up before a closing chunk could be sent
	s.sendUpdates(r.Context(), func(data []byte) error {
		if _, err := fmt.Fprintf(w, "data: %s\n\n", data); err != nil {
			return err
		}
		return http.NewResponseController(w).Flush()
	})
}

// sendUpdates returns after the last one, or once the client has gone.
func (s *Server) sendUpdates(ctx context.Context, send func(data []byte) error) {
	var tracked progress.Tracker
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
		next := update{Report: report.New(job), Waiting: printable.Line(job.Waiting), Left: map[string]float64{}, More: more, Last: finished && !more}
		for _, stage := range tracked.Update(job) {
			if stage.Left > 0 {
				next.Left[stage.Name] = stage.Left.Seconds()
			}
		}
		if data, err := json.Marshal(next); err != nil || send(data) != nil || next.Last {
			return
		}
		if more {
			continue
		}
		select {
		case <-time.After(updateInterval):
		case <-s.finished:
		case <-ctx.Done():
			return
		}
	}
}

func isClosed(c <-chan struct{}) bool {
	select {
	case <-c:
		return true
	default:
		return false
	}
}
