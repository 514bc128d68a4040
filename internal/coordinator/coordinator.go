// Package coordinator connects the scheduler to a clock and to the workers. It turns their calls into events, carries
// out the decisions, and keeps what the winning attempts reported. It never touches a record.
//
// One mutex guards everything, and nothing that can block happens under it.
package coordinator

import (
	"cmp"
	"context"
	"errors"
	"io"
	"log/slog"
	"math/rand/v2"
	"slices"
	"sync"
	"time"

	"github.com/thresh/thresh/internal/coordinator/snapshot"
	"github.com/thresh/thresh/internal/plan"
	"github.com/thresh/thresh/internal/protocol"
	"github.com/thresh/thresh/internal/sched"
)

const (
	tickInterval = 50 * time.Millisecond
	endGrace     = time.Second // how long End waits for workers to hear that the job is over
)

// Config is a job to coordinate.
type Config struct {
	Round            // the first that this coordinator runs
	Job              protocol.Job
	Policy           sched.Policy
	Started          time.Time     // when the job began, which all times count from; by default, now
	Epoch            uint64        // 1 for a new job, and one more each time that it is resumed
	Restored         []plan.Winner // the winners that earlier coordinators of the job left in that round
	Earlier          plan.Tally    // of the rounds before it
	MaxRejected      int64         // the job fails once its winners have skipped more bad records than this,
	MaxRejectedFiles int64         // or more damaged files than this
	History          bool          // keep ended attempts, for snapshots
	Remote           bool          // workers come from elsewhere, and some may be waiting for the job to start
	Logger           *slog.Logger

	// The rest are optional. Record and DiscardShared must not block.

	// Record is told, in order, of each task's new winner or, with no Attempt, that it has none.
	Record func(plan.Winner)
	// DiscardShared removes map output from shared storage.
	DiscardShared func([]plan.AttemptID)
	// Receive implements protocol.Coordinator's Deliver.
	Receive func(ctx context.Context, attempt plan.AttemptID, part int, contents io.Reader) (string, error)
	// AddProfile takes each worker's CPU profile, if the Job is Profiled and they are other processes.
	AddProfile func(profile []byte) error
	// Shipment implements protocol.Coordinator's Shipment.
	Shipment func(ctx context.Context, offset int64) ([]byte, error)
}

// Coordinator runs the tasks of one job on whichever workers join. It implements protocol.Coordinator. The scheduler
// makes every decision; a Coordinator adds what the scheduler has no use for: the workers' open calls, what the
// attempts reported, and a history for people. It is safe for concurrent use.
//
// The caller Waits for each round, takes its results, and then either Extends the job or Closes it. A job ends in two
// moves. It is settled once it has failed or been closed, and from then on no result changes. The caller then commits
// the output, and calls End to send the workers away.
type Coordinator struct {
	// These do not change after New.
	config  Config
	started time.Time // the job
	created time.Time // this coordinator
	// salt is mixed into the session ids that workers are told. Epochs fence off this job's earlier coordinators; this
	// fences off another job's, which may have had the same address and token.
	salt plan.WorkerID

	// mutex guards the fields from here to err. Whoever gives the scheduler an event that can lead to decisions calls
	// carryOut before unlocking, so the other fields always agree with the scheduler.
	mutex     sync.Mutex
	scheduler *sched.Scheduler
	round     round                       // the open one, or the last if that is over
	earlier   plan.Tally                  // of the rounds before it
	sessions  map[plan.WorkerID]*session  // the workers that have joined, less those that were lost
	running   map[plan.AttemptID]*attempt // the attempts that have started and not ended; empty once settled
	history   history
	warned    map[string][]string // for each reason of a warning, the files that it was printed for
	profiled  map[string]bool     // the workers that have sent their CPU profiles, by name
	end       *protocol.End       // nil until End is called
	silenced  func(worker string) // see OnSilence; may be nil
	// onLoopback[true] says that some worker serves map output on a loopback address, and onLoopback[false] that some
	// worker serves it on another.
	onLoopback map[bool]bool
	err        error // why the job failed; final, and free to read, once settled is closed

	settled chan struct{}
	present sync.WaitGroup // counts the calls of Join that have a session
}

// New returns the coordinator of a job. The caller must call Wait, and then End.
func New(config Config) *Coordinator {
	c := &Coordinator{
		config:     config,
		started:    cmp.Or(config.Started, time.Now()),
		created:    time.Now(),
		salt:       plan.WorkerID(rand.Uint64() | 1<<63),
		sessions:   map[plan.WorkerID]*session{},
		running:    map[plan.AttemptID]*attempt{},
		profiled:   map[string]bool{},
		onLoopback: map[bool]bool{},
		warned:     map[string][]string{},
		round:      newRound(config.Round),
		settled:    make(chan struct{}),
	}
	c.earlier.Add(config.Earlier)
	for _, w := range config.Restored {
		c.round.results.win(w.Task, w.Result)
		c.warn(w.Result.Warnings)
	}
	c.scheduler = sched.New(c.round.stages(), config.Policy, config.Epoch, config.Restored)
	c.config.Round, c.config.Restored = Round{}, nil // what is needed of them has been copied
	c.checkLimits()                                  // the limit may be lower than it was
	c.carryOut(nil)
	return c
}

func (c *Coordinator) now() time.Duration { return time.Since(c.started) }

// Wait keeps time for the job until every task of the round is finished, or the job has failed, or ctx has ended.
func (c *Coordinator) Wait(ctx context.Context) error {
	ticker := time.NewTicker(tickInterval)
	defer ticker.Stop()
	for over := c.round.over; ; { // only this goroutine replaces the round
		select {
		case <-over:
			c.mutex.Lock()
			defer c.mutex.Unlock()
			return c.err // of a failure that came between two rounds
		case <-c.settled:
			return c.err
		case <-ctx.Done():
			c.mutex.Lock()
			c.settle(context.Cause(ctx))
			c.mutex.Unlock()
		case <-ticker.C:
			c.mutex.Lock()
			if !c.isSettled() {
				c.scheduler.Tick(c.now())
				c.carryOut(nil)
			}
			c.mutex.Unlock()
		}
	}
}

// Close says that the round that has just ended was the last.
func (c *Coordinator) Close() {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	c.settle(nil)
}

// Settled is closed once the job needs no more tasks run.
func (c *Coordinator) Settled() <-chan struct{} { return c.settled }

func (c *Coordinator) isSettled() bool {
	select {
	case <-c.settled:
		return true
	default:
		return false
	}
}

// settle decides the job. The scheduler hears of nothing afterwards, so the results stay as they are.
func (c *Coordinator) settle(err error) {
	if c.isSettled() {
		return
	}
	c.err = err
	close(c.settled)
	for _, a := range c.running {
		if s := c.sessions[a.Worker]; s != nil {
			s.order(protocol.Order{Cancel: []plan.AttemptID{a.ID}})
		}
	}
	c.cancelRunning()
}

// End tells every worker, and any that joins later, to exit. It waits a moment for them to hear.
func (c *Coordinator) End(end protocol.End) {
	c.mutex.Lock()
	c.settle(errors.New(end.Error)) // unless it is settled already
	c.end = &end
	for _, s := range c.sessions {
		s.order(protocol.Order{End: &end})
	}
	c.mutex.Unlock()
	if c.config.Remote { // a short job can end between two of a waiting worker's calls
		time.Sleep(endGrace - time.Since(c.created))
	}

	heard := make(chan struct{})
	go func() {
		c.present.Wait()
		close(heard)
	}()
	select {
	case <-heard:
	case <-time.After(endGrace):
	}
	c.awaitProfiles()
}

// OnSilence has silenced called, on a goroutine of its own, with the name of each worker that times out.
func (c *Coordinator) OnSilence(silenced func(worker string)) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	c.silenced = silenced
}

// Joined counts the workers that have ever joined.
func (c *Coordinator) Joined() int {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	return len(c.history.workers)
}

// HasJoined reports whether a worker of the given name has ever joined.
func (c *Coordinator) HasJoined(name string) bool {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	return slices.ContainsFunc(c.history.workers, func(w snapshot.Worker) bool { return w.Name == name })
}
