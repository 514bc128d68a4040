package task

import (
	"fmt"
	"log/slog"

	"github.com/zeebo/xxh3"

	"github.com/thresh/thresh/internal/format"
	"github.com/thresh/thresh/internal/memory"
	"github.com/thresh/thresh/internal/output"
	"github.com/thresh/thresh/internal/plan"
	"github.com/thresh/thresh/internal/protocol"
	"github.com/thresh/thresh/internal/shuffle"
	"github.com/thresh/thresh/internal/storage"
)

// Program is a round's graph with its code.
type Program struct {
	Graph    plan.Graph
	Code     []Code // by stage
	Settings Settings

	// Checks turns on the checks of lifetimes that cost time for every record.
	Checks bool
	// AfterCode, if set, is called in each attempt before its outputs are closed. A test uses it to fail attempts.
	AfterCode func(*Attempt)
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
	// Run is a task of the stage, such as a call of Map or Reduce.
	Run        func(*Attempt) error
	Shuffles   []*ShuffleEdge
	Sinks      []*SinkEdge
	Broadcasts []AnyBroadcast
	// Surveys is the one of Broadcasts that says where records start, if the stage's format needs that.
	Surveys *Broadcast[Surveys]
	// Division is set if a task's partition may be reduced in pieces, as far as its reducer is concerned.
	Division *shuffle.Division
}

// Shape is a digest of the graph, which tells whether two processes have built the same job.
func (p *Program) Shape() string {
	return fmt.Sprintf("%016x", xxh3.HashString(fmt.Sprintf("%#v", p.Graph)))
}

// Env is what the attempts of one worker share.
type Env struct {
	*Round
	Coordinator protocol.Coordinator
	MapOutputs  MapOutputStore
	FS          storage.FS
	Scratch     string // a folder of this worker's own
	Logger      *slog.Logger
	Slots       IdleSlots // nil if there are none to borrow
}

// IdleSlots is those of a worker that have no task. Any goroutine may use it.
type IdleSlots interface {
	// Len is the number of slots, idle or not.
	Len() int
	// Borrow takes the arena of one, and with that its share of the cores. It returns nil if none is idle.
	Borrow() (arena *memory.Arena, giveBack func())
}

// Round is the part of an Env that lasts only as long as one round.
type Round struct {
	Program *Program
	Plan    plan.Plan

	locations  cache[[]plan.MapOutput] // by stage
	broadcasts cache[any]              // by shuffle
	prepared   cache[struct{}]
	lines      format.LineIndex
}

// NewRound returns a Round with nothing cached.
func NewRound(program *Program, layout plan.Layout) *Round {
	program = program.withMerges(layout.Merged)
	return &Round{Program: program, Plan: plan.Plan{Graph: program.Graph, Layout: layout}}
}
