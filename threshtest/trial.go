package threshtest

import (
	"cmp"
	"context"
	"errors"
	"path/filepath"
	"sync"

	"github.com/thresh/thresh"
	"github.com/thresh/thresh/internal/codec"
	"github.com/thresh/thresh/internal/driver"
	"github.com/thresh/thresh/internal/flow"
	"github.com/thresh/thresh/internal/flow/opaque"
	"github.com/thresh/thresh/internal/task"
)

const (
	// Under spill, the input is cut into about this many tasks, and a slot holds about this share of a shuffle.
	spillTasks = 16
	minMemory  = 64
	// partitions is how many a shuffle has under partition, unless it was given Partitions.
	partitions = 16
)

// trial is one way to run the job.
type trial struct {
	name, dir               string
	retry, spill, partition bool
	fault                   string // what it means if the result is not the plain one

	slices int // made so far
}

type trialKey struct{}

var errForced = errors.New("a failure forced by threshtest")

// runTrial runs the job in one slot, so that a function with state fails in the same way each time. plain is what
// the plain trial did, and is empty for that one itself.
func runTrial[T any](ctx context.Context, t trial, plain *result[T], build func(*thresh.Job) thresh.Data[T]) (*result[T], error) {
	values, err := codec.ForValue[T]()
	if err != nil {
		return nil, err
	}
	found := &result[T]{values: values, dir: filepath.Join(t.dir, t.name, "result")}
	config := driver.Config{Reducers: 1, MaxAttempts: 1, NoBackups: true, SplitSize: 1 << 30, TaskTimeout: driver.DefaultTaskTimeout}
	config.Output, config.Workdir = filepath.Join(t.dir, t.name, "output"), t.dir
	config.Slots, config.Memory = 1, 256<<20

	ctx, stop := context.WithCancelCause(context.WithValue(ctx, trialKey{}, &t))
	defer stop(nil)
	hooks := flow.Trial{Checks: true, Answered: found.pauses.add, Decided: plain.pauses.decided}
	switch {
	case t.retry:
		config.MaxAttempts, hooks.AfterCode = 2, failOnce()
	case t.spill:
		config.SplitSize = max(plain.stats.BytesIn/spillTasks, 1)
		config.Tight = int(max(plain.stats.ShuffledBytes/spillTasks, minMemory))
	case t.partition:
		// By hash, a later shuffle would get its values in another order, which a job may fairly depend on.
		config.Reducers, hooks.InKeyOrder = partitions, true
	default:
		hooks.UnsafeCombiner = stop
	}
	config.Build = func(b *flow.Builder) error {
		b.Env().Trial, t.slices = hooks, 0
		b.NameOutput(found.dir)
		found.write(build(new(opaque.Wrap[thresh.Job](b))))
		return nil
	}
	final, err := driver.Run(ctx, config)
	if err := cmp.Or(context.Cause(ctx), err); err != nil {
		return nil, err
	}
	if found.stats = final.Totals; plain.pauses == nil && len(found.pauses) > 1 {
		hooks.Answered = nil
		if err := found.pauses.replay(ctx, config); err != nil {
			return nil, err
		}
	}
	return found, found.read()
}

func failOnce() func(*task.Attempt) {
	var failed sync.Map // by round, stage and index
	return func(a *task.Attempt) {
		if _, again := failed.LoadOrStore([3]int{a.Env().Plan.Round, a.Task().Stage, a.Task().Index}, true); !again {
			a.Fail(errForced)
		}
	}
}
