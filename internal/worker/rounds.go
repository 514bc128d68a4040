package worker

import (
	"context"
	"math"
	"sync"

	"golang.org/x/sync/semaphore"

	"github.com/thresh/thresh/internal/task"
)

// allAttempts outweighs any number of slots.
const allAttempts = math.MaxInt32

// Rounds holds the round that a process's attempts run in. It keeps them and the job's function from running at once:
// their code is closures of that function, whose variables change when it goes on. It is safe for concurrent use.
type Rounds struct {
	attempts *semaphore.Weighted // each holds one unit while it runs

	mutex sync.Mutex
	open  *task.Round // nil while the function may be running
	built Built       // of the last round that was open
}

// Built says how far a process's build has come, as in protocol.Hello.
type Built struct {
	Answers int
	Shape   string
}

// NewRounds returns Rounds with none open.
func NewRounds() *Rounds { return &Rounds{attempts: semaphore.NewWeighted(allAttempts)} }

// Open lets the attempts of a round start.
func (r *Rounds) Open(round *task.Round, built Built) {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	r.open, r.built = round, built
}

// Close lets no more attempts start, and waits for those that are running to return.
func (r *Rounds) Close(ctx context.Context) error {
	r.mutex.Lock()
	r.open = nil
	r.mutex.Unlock()
	if r.attempts.Acquire(ctx, allAttempts) != nil {
		return context.Cause(ctx)
	}
	r.attempts.Release(allAttempts)
	return nil
}

// enter returns the round of the given number, or nil unless that is open. Whoever gets it must call leave.
func (r *Rounds) enter(number int) *task.Round {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	if r.open == nil || r.open.Plan.Round != number || !r.attempts.TryAcquire(1) {
		return nil
	}
	return r.open
}

func (r *Rounds) leave() { r.attempts.Release(1) }

// hasReached reports whether the round of the given number is open, or over.
func (r *Rounds) hasReached(number int) bool {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	return r.open != nil && r.open.Plan.Round >= number
}

func (r *Rounds) lastBuilt() Built {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	return r.built
}
