// Package status shows a job to people and to monitors: progress and a summary on stderr, a live page, Prometheus
// metrics, and a report in a file. Every view draws on snapshots alone and runs beside the job, so none can slow a task.
//
// The caller calls Start before any work, then Watch, and Finish exactly once.
package status

import (
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/thresh/thresh/internal/cli/printable"
	"github.com/thresh/thresh/internal/coordinator/snapshot"
	"github.com/thresh/thresh/internal/status/web"
	"github.com/thresh/thresh/internal/storage"
)

// Options chooses the views.
type Options struct {
	Program        string // starts a message
	Stderr         *os.File
	Quiet          bool       // no progress or summary
	Brief          bool       // no summary of a job that was over before it showed progress
	StdoutIsResult bool       // results are being printed to stdout, perhaps the same terminal
	UI             string     // HOST:PORT of the live page and the metrics
	UISecret       string     // may be empty
	Report         string     // a file, or a URL
	Files          storage.FS // for the latter
}

// NeedsHistory says whether snapshots must carry the attempts that have ended.
func (o Options) NeedsHistory() bool { return o.UI != "" || o.Report != "" }

// Views is all that shows one job to people, from Start until Finish. It holds none of the job's state: each view
// takes a snapshot when it wants one.
type Views struct {
	options  Options
	terminal *terminal
	server   *web.Server // nil without a UI
}

// Start binds the port and checks that the report can be written, so that neither fails after hours of work.
func Start(o Options) (*Views, error) {
	v := &Views{options: o, terminal: newTerminal(o.Stderr)}
	if o.Report != "" {
		if err := (reportFile{o.Report, o.Files}).checkWritable(); err != nil {
			return nil, fmt.Errorf("--report: %w", err)
		}
	}
	if o.UI != "" {
		server, err := web.Listen(o.UI, o.UISecret)
		if err != nil {
			return nil, fmt.Errorf("--ui: %w", err)
		}
		v.server = server
		// Even when quiet: the port and the secret may be known nowhere else.
		fmt.Fprintf(o.Stderr, "Status page: %s\n", server.URL())
	}
	return v, nil
}

// Watch starts showing the snapshots that take returns. It calls take from several goroutines, until Finish returns.
func (v *Views) Watch(take func() snapshot.Job) {
	if !v.options.Quiet {
		v.terminal.watch(take)
	}
	if v.server != nil {
		v.server.Watch(take)
	}
}

// Log is stderr, for anything that would otherwise tear the bars. It is safe for concurrent use, also after Finish.
func (v *Views) Log() io.Writer { return v.terminal }

// HideBars leaves the terminal to the job's results: when it returns, no progress is shown there, now or later.
func (v *Views) HideBars() {
	if v.terminal.interactive {
		v.terminal.stop()
	}
}

// DropReport has Finish write no report.
func (v *Views) DropReport() { v.options.Report = "" }

// Finish stops the views, prints the summary of a job that succeeded, and writes the report.
// A job that failed before it began has no stages. Its outcome is settled, so a lost report is only worth a warning.
func (v *Views) Finish(final snapshot.Job) {
	v.terminal.stop()
	if wanted := !v.options.Quiet && (!v.options.Brief || v.terminal.shown); wanted && final.State == snapshot.Succeeded && !final.AlreadyDone {
		if v.options.StdoutIsResult && v.terminal.interactive {
			fmt.Fprintln(v.terminal) // sets the summary off from the results
		}
		fmt.Fprint(v.terminal, summary(final, v.terminal.palette))
	}
	if v.server != nil {
		v.server.Finish(final)
	}
	if v.options.Report == "" {
		return
	}
	switch err := (reportFile{v.options.Report, v.options.Files}).write(final); {
	case err != nil && !errors.Is(err, errEarlierKept):
		fmt.Fprintf(v.terminal, "%s: warning: no report was written: %s\n", v.options.Program, printable.Line(err.Error()))
	case err != nil && !v.options.Quiet:
		fmt.Fprintf(v.terminal, "%s: %s\n", v.options.Program, printable.Line(err.Error()))
	}
}
