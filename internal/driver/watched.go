package driver

import (
	"fmt"
	"slices"
	"sync/atomic"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/thresh/thresh/internal/coordinator"
	"github.com/thresh/thresh/internal/coordinator/snapshot"
)

// watched is the part of a job that other goroutines take snapshots of, from its start to its end. The coordinator knows
// only the time in which tasks run.
type watched struct {
	name    string
	pool    *WorkerPool
	started time.Time

	copying     atomic.Pointer[copying] // nil unless a stream is being copied
	coordinator atomic.Pointer[coordinator.Coordinator]
	committing  atomic.Bool
}

type copying struct {
	stream string
	bytes  int64
}

// noteCopied is the Copied of the job's listing.
func (w *watched) noteCopied(stream string, bytes int64, ended bool) {
	if stream == "-" {
		stream = "stdin"
	}
	if ended {
		w.copying.Store(nil)
	} else {
		w.copying.Store(&copying{stream, bytes})
	}
}

func (w *watched) snapshot() snapshot.Job {
	job, c := snapshot.Job{State: snapshot.Running, Started: w.started, Elapsed: time.Since(w.started)}, w.coordinator.Load()
	if c != nil {
		job = c.Snapshot()
	}
	job.Name = w.name
	switch copying := w.copying.Load(); {
	case copying != nil:
		job.Waiting = fmt.Sprintf("reading %s, %s so far; tasks start when it ends", copying.stream, humanize.IBytes(uint64(copying.bytes)))
	case c == nil:
		job.Waiting = "listing the input and planning the tasks"
	case w.committing.Load():
		job.Waiting = "committing the output"
	case w.pool == nil || slices.ContainsFunc(job.Workers, func(worker snapshot.Worker) bool { return worker.Gone == "" }):
	case w.pool.Listens != "":
		job.Waiting = "no worker is connected; waiting for workers at " + w.pool.Listens
	default:
		job.Waiting = "waiting for workers to start"
	}
	return job
}
