// Package driver takes a job from its description to its committed output: it lists the input, lays out the tasks,
// has a coordinator and some workers run them, and commits. Every job but a lab program's comes through Run.
package driver

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"sync"
	"time"

	"github.com/thresh/thresh/internal/coordinator"
	"github.com/thresh/thresh/internal/coordinator/snapshot"
	"github.com/thresh/thresh/internal/flow"
	"github.com/thresh/thresh/internal/plan"
	"github.com/thresh/thresh/internal/protocol"
	"github.com/thresh/thresh/internal/sched"
	"github.com/thresh/thresh/internal/storage"
	"github.com/thresh/thresh/internal/storage/listing"
	"github.com/thresh/thresh/internal/storage/scratch"
	"github.com/thresh/thresh/internal/task"
	"github.com/thresh/thresh/internal/worker"
)

// printGrace is how long a job that has failed waits for a write to stdout to return.
const printGrace = 500 * time.Millisecond

// job is one run of a job, on the coordinator's side. The method run fills in its fields from top to bottom, and may
// fail at any point, so cleanUp must cope with the later ones being unset. Once tasks have started, none is replaced.
type job struct {
	Config

	// prepare sets these. It changes nothing outside the scratch folder.
	scratch *scratch.Dir // this process's folder for temporary files
	fs      storage.FS
	inputs  *listing.Listing
	program *task.Program // the stages, with their code

	shipment shipment // zero unless Config.Ship is set

	// claim sets these, and takes the locks that keep other runs away.
	outputs outputs
	state   state

	// plan gets its graph from prepare, and the rest from layOut and placeShared. The coordinator then shares it, so it
	// must not change.
	plan   plan.Plan
	shared *sharedShuffle // nil if workers keep their own map output

	// coordinator is nil until tasks can start. It stays nil if an earlier run had already committed the output.
	coordinator *coordinator.Coordinator
}

// Run runs a job, and returns its last snapshot whether it succeeded or not.
func Run(ctx context.Context, config Config) (snapshot.Job, error) {
	started := time.Now()
	j := &job{Config: config}
	err := j.run(ctx)
	if err != nil && ctx.Err() != nil {
		err = context.Cause(ctx)
	} else if j.scratch != nil {
		err = scratch.Explain(err, j.scratch.Path)
	}
	j.cleanUp(context.WithoutCancel(ctx), j.worthKeeping(ctx, err))

	final := j.snapshot()
	final.Started, final.Elapsed, final.State = started, time.Since(started), snapshot.Succeeded
	final.AlreadyDone = err == nil && j.coordinator == nil
	if err != nil {
		final.State, final.Error = snapshot.Failed, err.Error()
		final.Refused = j.coordinator == nil && j.isRefusal(ctx, err)
		if ctx.Err() != nil {
			final.State = snapshot.Interrupted
		}
	}
	return final, err
}

func (j *job) snapshot() snapshot.Job {
	var taken snapshot.Job
	if j.coordinator != nil {
		taken = j.coordinator.Snapshot()
	}
	taken.Name = j.Name
	return taken
}

// prepare builds the graph.
func (j *job) prepare(ctx context.Context) (err error) {
	if err := j.Validate(); err != nil {
		return err
	}
	j.Resources = j.WithDefaults()
	if j.scratch, err = scratch.Create(j.Workdir); err != nil {
		return err
	}
	j.fs = j.Storage(j.scratch.Path)
	j.inputs = &listing.Listing{FS: j.fs, Stdin: j.Stdin, SpoolDir: j.scratch.Path}
	if j.program, err = flow.Compile(ctx, j.Spec, j.inputs, j.Budget()); err != nil {
		return err
	}
	j.plan.Graph = j.program.Graph
	return nil
}

func (j *job) run(ctx context.Context) error {
	if err := j.prepare(ctx); err != nil {
		return err
	}
	for _, warning := range j.Warnings {
		j.Logger.Warn(warning)
	}
	// All that can refuse the job comes before stdin is read, since it cannot be read again.
	if j.Preflight != nil {
		if err := j.Preflight(ctx, j.fs); err != nil {
			return err
		}
	}
	if err := j.packShipment(ctx); err != nil {
		return err
	}
	if err := j.inputs.ListStored(ctx, &j.plan.Graph); err != nil {
		return err
	}
	if err := j.claim(ctx); err != nil {
		return refusal{err}
	}
	if err := j.layOut(ctx); err != nil {
		return err
	}
	j.warnOfScratchInMemory()
	if err := j.state.checkStreams(hex(&j.inputs.Streams)); err != nil {
		return refusal{err}
	}
	if err := j.placeShared(ctx); err != nil {
		return err
	}
	if j.outputs.published() {
		j.Logger.Info("the job had already finished")
		return nil
	}
	return j.execute(ctx)
}

// claim makes the outputs and the journal this run's own.
func (j *job) claim(ctx context.Context) error {
	if err := j.inputs.RefuseIfInput(j.Report); err != nil {
		return err
	}
	if err := j.openOutputs(ctx); err != nil {
		return err
	}
	if err := j.openState(ctx); err != nil {
		return err
	}
	err := j.outputs.begin(ctx, j.state.header.JobID)
	j.state.begun = err == nil
	return err
}

// execute runs the tasks, and commits.
func (j *job) execute(ctx context.Context) (err error) {
	// Whatever fails first ends this context, and so the job.
	running, fail := context.WithCancelCause(ctx)
	defer fail(nil)
	if err := j.state.start(fail); err != nil {
		return err
	}
	if err := j.scratch.Claim(j.state.owner()); err != nil {
		return err
	}
	if err := j.shared.open(ctx, j.outputs); err != nil {
		return err
	}
	description, err := j.describe()
	if err != nil {
		return err
	}
	j.coordinator = coordinator.New(j.coordinatorConfig(ctx, description))
	if j.Watch != nil {
		j.Watch(j.snapshot)
	}

	// The pool outlasts the job's context, so that workers can be told how the job ended.
	poolCtx, dismissPool := context.WithCancel(context.WithoutCancel(ctx))
	var pool sync.WaitGroup
	pool.Go(func() {
		err := j.runPool(poolCtx, description)
		select {
		case <-j.coordinator.Settled(): // workers are no longer needed
		default:
			fail(cmp.Or(err, errors.New("the workers stopped before the job ended")))
		}
	})
	defer func() {
		end := protocol.End{Resumable: j.worthKeeping(ctx, err)}
		if err != nil {
			end.Error = err.Error()
		}
		j.coordinator.End(end)
		dismissPool()
		pool.Wait()
	}()
	printed := make(chan struct{})
	go func() {
		defer close(printed)
		if err := j.print(running); err != nil {
			fail(err)
		}
	}()
	if err := j.coordinator.Wait(running); err != nil {
		fail(err)
	}
	select {
	case <-printed:
	case <-running.Done():
		select { // a reader of stdout that has stopped reading must not hold the job up
		case <-printed:
		case <-time.After(printGrace):
		}
	}
	if err := context.Cause(running); err != nil {
		return err
	}
	if j.Review != nil {
		if warning := j.Review(j.coordinator.Snapshot().Counters); warning != "" {
			j.Logger.Warn(warning)
		}
	}
	return j.outputs.commit(ctx, j.coordinator)
}

func (j *job) runPool(ctx context.Context, description protocol.Job) error {
	if j.Pool != nil {
		return j.Pool.Run(ctx, j.coordinator)
	}
	here := worker.Process{Resources: j.Resources, FS: j.fs, Scratch: j.scratch, Coordinator: j.coordinator, Job: description}
	_, err := here.Work(ctx, j.program)
	return err
}

func (j *job) describe() (protocol.Job, error) {
	description := protocol.Job{
		ID:          j.state.header.JobID,
		Args:        j.Args,
		Shape:       j.program.Shape(),
		Layout:      j.plan.Layout,
		Journal:     j.state.path,
		TaskTimeout: j.TaskTimeout,
	}
	if j.Pool == nil {
		return description, nil
	}
	description.WorkerTimeout = j.WorkerTimeout
	description.Terms = digestOf(fmt.Sprintf("%#v", j.program.Settings), j.plan.Shared, j.WorkerTimeout.String(), j.TaskTimeout.String())
	description.Outputs = j.outputs.paths()
	description.Spooled = j.inputs.Spooled
	description.Probes = append(j.inputs.Probes(), j.outputs.probes()...)
	if j.shared != nil {
		description.Probes = append(description.Probes, j.shared.probe)
	}
	var err error
	if description.Dir, err = os.Getwd(); err != nil {
		return description, err
	}
	description.Executable, err = worker.ExecutableDigest()
	return description, err
}

func (j *job) coordinatorConfig(ctx context.Context, description protocol.Job) coordinator.Config {
	config := coordinator.Config{
		Plan: &j.plan,
		Job:  description,
		Policy: sched.Policy{
			MaxFailures:   cmp.Or(j.MaxAttempts, DefaultMaxAttempts),
			MaxDeaths:     maxDeaths,
			WorkerTimeout: description.WorkerTimeout,
			Backups:       !j.NoBackups,
			SharedOutput:  j.shared != nil,
		},
		Epoch:            j.state.header.Epoch,
		Restored:         j.restored(ctx),
		MaxRejected:      j.program.Settings.SkipBadRecords,
		MaxRejectedFiles: j.program.Settings.SkipBadFiles,
		History:          j.History,
		Remote:           j.Pool != nil && j.Pool.Remote,
		Logger:           j.Logger,
		Record:           j.state.record,
		Receive:          j.receive,
	}
	if j.Ship != nil {
		config.Shipment = j.shipmentPage
	}
	if j.shared != nil {
		config.DiscardShared = j.shared.discard
	}
	return config
}
