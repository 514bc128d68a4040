// Package task runs one attempt of one task, from its input to its result.
//
// A stage's code is one function, which is handed an [Attempt]. It reads the attempt's input (files.go and lines.go, or
// input.go for a shuffle), and writes to ports (port.go) and outlets (outlet.go). Package flow puts stages together.
//
// The functions that are called for each record return no error. They note the first one in the Attempt, and the loop
// that reads the input stops at the next record.
package task

import (
	"fmt"
	"log/slog"

	"github.com/zeebo/xxh3"

	"github.com/thresh/thresh/internal/format"
	"github.com/thresh/thresh/internal/output"
	"github.com/thresh/thresh/internal/plan"
	"github.com/thresh/thresh/internal/protocol"
	"github.com/thresh/thresh/internal/storage"
)

// Program is a job's graph with its code.
type Program struct {
	Graph    plan.Graph
	Code     []Code // by stage
	Settings Settings
}

// Settings are the flags that tasks obey.
type Settings struct {
	Format         format.Options
	Compression    output.Compression
	SkipBadRecords int64
	SkipBadFiles   int64
}

// Code is the part of a stage that cannot be sent to a worker. Its lists run parallel to those of the plan.Stage.
type Code struct {
	Run        func(*Attempt) error
	Ports      []*Port
	Outlets    []*Outlet
	Broadcasts []*Broadcast
}

// Shape is a digest of the graph, which tells whether two processes have built the same job.
func (p *Program) Shape() string {
	return fmt.Sprintf("%016x", xxh3.HashString(fmt.Sprintf("%#v", p.Graph)))
}

// Env is what the attempts of one worker share.
type Env struct {
	Program     *Program
	Plan        plan.Plan
	Coordinator protocol.Coordinator
	Exchange    Exchange
	FS          storage.FS
	Scratch     string // a folder of this worker's own
	Logger      *slog.Logger

	locations  cache[[]plan.MapOutput] // by stage
	broadcasts cache[any]              // by shuffle
	prepared   cache[struct{}]
	lines      format.LineIndex
}
