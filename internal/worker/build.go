package worker

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/thresh/thresh/internal/flow"
	"github.com/thresh/thresh/internal/memory"
	"github.com/thresh/thresh/internal/protocol"
	"github.com/thresh/thresh/internal/storage/listing"
	"github.com/thresh/thresh/internal/task"
)

// UnfitError is why a worker cannot work on its job.
type UnfitError struct{ Err error }

func (e *UnfitError) Error() string { return e.Err.Error() }
func (e *UnfitError) Unwrap() error { return e.Err }

var errDiverged = errors.New("it built a different plan from the same arguments")

// build is the job's function in a worker's own process. It runs no task to get an answer: it is told the coordinator's.
type build struct {
	ctx     context.Context // the worker's. The function cannot be interrupted, so it must outlast sessions
	spec    flow.Spec
	inputs  listing.Listing
	budget  memory.Budget
	timeout time.Duration // for getting from one pause to the next; zero for none
	rounds  *Rounds

	building *flow.Building // nil until it has started
	probed   map[protocol.Probe]bool
}

// catchUp builds on to the coordinator's open round, and opens that. An error of recap can be tried again; any other
// is an *UnfitError, or the end of ctx.
func (b *build) catchUp(ctx context.Context, recap func(ctx context.Context, from int) (protocol.Recap, error)) error {
	if err := b.rounds.Close(ctx); err != nil {
		return err
	}
	for {
		var from int
		if b.building != nil {
			from = b.building.Answers
		}
		page, err := recap(ctx, from)
		if err != nil {
			return err
		}
		if err := b.follow(page); err != nil {
			return &UnfitError{err}
		}
		if at := b.building.Pause; at.Answers == page.Open.Answers {
			b.rounds.Open(task.NewRound(at.Program, page.Open.Layout), Built{at.Answers, at.Shape})
			return nil
		}
	}
}

// follow gives the function a page of answers, and checks at each pause that it has built what the coordinator did.
func (b *build) follow(page protocol.Recap) (err error) {
	if err := b.checkStorage(page.Open.Probes); err != nil {
		return err
	}
	if b.inputs.Spooled = page.Open.Spooled; b.building == nil {
		if b.building, err = flow.Start(b.ctx, b.spec, &b.inputs, b.budget); err != nil {
			return fmt.Errorf("it cannot build the job: %w", err)
		}
	}
	for _, answer := range page.Answers {
		if err := b.checkShape(answer.Shape); err != nil {
			return err
		}
		if err := b.resume(answer.Value); err != nil {
			return fmt.Errorf("it cannot build the job: %w", err)
		}
	}
	if b.building.Answers == page.Open.Answers {
		return b.checkShape(page.Open.Shape)
	}
	return nil
}

func (b *build) resume(answer []byte) error {
	ctx := b.ctx
	if b.timeout > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeoutCause(ctx, b.timeout,
			fmt.Errorf("%s: the job's function has run on from here for longer than --task-timeout: slow work belongs in Decide", b.building.Place))
		defer cancel()
	}
	return b.building.Resume(ctx, answer)
}

func (b *build) checkShape(want string) error {
	if b.building.Shape == want {
		return nil
	}
	return fmt.Errorf("%w, by %s: the job must be built the same way in every process, "+
		"so what can differ, such as the time, a random number or the order of a map, belongs in Decide", errDiverged, b.building.Place)
}

func (b *build) checkStorage(probes []protocol.Probe) error {
	for _, probe := range probes {
		if b.probed[probe] {
			continue
		}
		switch seen, err := b.inputs.FS.Stat(b.ctx, probe.File.Path); {
		case err != nil && probe.Need != "":
			return fmt.Errorf("it cannot see %s: %w", probe.Need, err)
		case err != nil:
			return fmt.Errorf("it cannot see the job's storage, which all workers must share: %w", err)
		case !probe.File.Matches(seen):
			return fmt.Errorf("its %s is not the file that the coordinator listed: that has changed, or the storage is not shared", probe.File.Path)
		}
		b.probed[probe] = true
	}
	return nil
}

// close ends the function wherever it has paused, and releases what it has set up.
func (b *build) close() error {
	if b.building == nil {
		return nil
	}
	ctx, cancel := context.WithTimeout(context.Background(), grace)
	defer cancel()
	return errors.Join(b.building.Stop(ctx, nil), b.building.CleanUp())
}
