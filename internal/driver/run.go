// Package driver takes a job from its description to its committed output: it lists the input, lays out the tasks,
// has a coordinator and some workers run them, and commits. Every job but a lab program's comes through Run.
//
// run.go has a job from top to bottom, and rounds.go the loop within it.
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
	"github.com/thresh/thresh/internal/output"
	"github.com/thresh/thresh/internal/plan"
	"github.com/thresh/thresh/internal/protocol"
	"github.com/thresh/thresh/internal/sched"
	"github.com/thresh/thresh/internal/storage"
	"github.com/thresh/thresh/internal/storage/listing"
	"github.com/thresh/thresh/internal/storage/scratch"
	"github.com/thresh/thresh/internal/worker"
)

// job is one run of a job, on the coordinator's side. The method run fills in its fields from top to bottom, and may
// fail at any point, so cleanUp must cope with the later ones being unset.
type job struct {
	Config
	watched *watched

	// prepare sets these. It changes nothing outside the scratch folder.
	scratch *scratch.Dir // this process's folder for temporary files
	fs      storage.FS
	inputs  *listing.Listing
	build   *flow.Building // the job's function. Its Program is the round at hand: the stages, with their code

	shipment shipment // zero unless Config.Ship is set

	// claim sets these, and takes the locks that keep other runs away.
	outputs outputs
	state   state

	shared *sharedShuffle     // nil if workers keep their own map output
	past   past               // what earlier rounds have left
	later  output.LaterInputs // those that were named after the first pause, if the job has a journal
	noted  map[string]bool    // see noteOnce
	// plan is the round that was last laid out. The coordinator shares it, so it is replaced, and never changed.
	plan *plan.Plan

	// coordinator is nil until tasks can start. It stays nil if an earlier run had already committed the output.
	coordinator *coordinator.Coordinator
	here        *worker.Rounds // for the tasks that run in this process
}

func newJob(config Config) *job {
	config.configureReplay()
	watched := &watched{name: config.Name, pool: config.Pool, started: time.Now()}
	return &job{Config: config, watched: watched, noted: map[string]bool{}, past: past{tables: map[int]plan.Table{}, kept: map[plan.KeptID]keptData{}}}
}

// Run runs a job, and returns its last snapshot whether it succeeded or not.
func Run(ctx context.Context, config Config) (snapshot.Job, error) {
	j := newJob(config)
	if j.Watch != nil {
		j.Watch(j.watched.snapshot)
	}
	err := j.stopBuild(j.run(ctx))
	if err != nil && ctx.Err() != nil {
		err = context.Cause(ctx)
	} else if j.scratch != nil {
		err = scratch.Explain(err, j.scratch.Path)
	}
	j.cleanUp(context.WithoutCancel(ctx), j.worthKeeping(ctx, err), err)

	final := j.watched.snapshot()
	final.State, final.Waiting = snapshot.Succeeded, ""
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

// prepare runs the job's function up to its first pause.
func (j *job) prepare(ctx context.Context) (err error) {
	if err := j.Validate(); err != nil {
		return err
	}
	j.Resources = j.WithDefaults()
	if j.scratch, err = scratch.Create(j.Workdir); err != nil {
		return err
	}
	j.fs = j.Storage(j.scratch.Path, j.Logger)
	j.inputs = &listing.Listing{FS: j.fs, Stdin: j.Stdin, SpoolDir: j.scratch.Path, Copied: j.watched.noteCopied}
	j.build, err = flow.Start(ctx, j.Spec, j.inputs, j.Budget())
	return err
}

// stopBuild ends the job's function, which is told of err if it is still waiting, and releases what it has set up.
func (j *job) stopBuild(err error) error {
	if j.build == nil {
		return err
	}
	err = j.build.Stop(context.Background(), err)
	if err := j.build.CleanUp(); err != nil {
		j.Logger.Warn("could not clean up: " + err.Error())
	}
	return err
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
	if err := j.listFirstInputs(ctx); err != nil {
		return err
	}
	if err := j.claim(ctx); err != nil {
		return refusal{err}
	}
	if err := j.listAllInputs(ctx); err != nil {
		return err
	}
	j.warnOfAlteredOutputs(ctx)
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
	if j.state.begun = err == nil; j.Resume && j.state.header.Epoch == 1 && errors.Is(err, output.ErrExists) && output.WrittenBy(ctx, j.fs, j.outputs[0].path) != "" {
		return fmt.Errorf("%w. There is nothing to resume: it was written by a job whose code, options or input differ", err)
	}
	return err
}

// execute runs the rounds, and commits.
func (j *job) execute(ctx context.Context) (err error) {
	// Whatever fails first ends this context, and so the job.
	running, fail := context.WithCancelCause(ctx)
	defer fail(nil)
	j.state.failed = fail
	if err := j.reachRound(running); err != nil {
		return err
	}
	if err := j.state.start(); err != nil {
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
	j.here = worker.NewRounds()
	first, err := j.openRound(ctx)
	if err != nil {
		return err
	}
	j.coordinator = coordinator.New(j.coordinatorConfig(ctx, description, first))
	j.watched.coordinator.Store(j.coordinator)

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
	if err := j.runRounds(running, fail); err != nil {
		return err
	}
	if j.coordinator.Close(); j.Replay != nil {
		return j.endReplay()
	}
	if j.Review != nil {
		if warning := j.Review(j.coordinator.Snapshot().Counters); warning != "" {
			j.Logger.Warn(warning)
		}
	}
	j.watched.committing.Store(true)
	return j.outputs.commit(ctx, &j.past, output.Notes{LaterInputs: j.later, Submission: j.Submission})
}

func (j *job) runPool(ctx context.Context, description protocol.Job) error {
	if j.Pool != nil {
		return j.Pool.Run(ctx, j.coordinator)
	}
	here := worker.Process{Resources: j.Resources, FS: j.fs, Scratch: j.scratch, Coordinator: j.coordinator, Job: description}
	_, err := here.Work(ctx, j.here)
	return err
}

func (j *job) describe() (protocol.Job, error) {
	description := protocol.Job{
		ID:          j.state.header.JobID,
		Args:        j.Args,
		Shared:      j.shared.dir(),
		Journal:     j.state.path,
		TaskTimeout: j.TaskTimeout,
		Profiled:    j.AddProfile != nil,
	}
	if j.Pool == nil {
		return description, nil
	}
	description.WorkerTimeout = j.WorkerTimeout
	description.Terms = digestOf(fmt.Sprintf("%#v", j.build.Program.Settings), description.Shared, j.WorkerTimeout.String(), j.TaskTimeout.String())
	description.Outputs = j.outputs.paths()
	var err error
	if description.Dir, err = os.Getwd(); err != nil {
		return description, err
	}
	description.Executable, err = worker.ExecutableDigest()
	return description, err
}

func (j *job) coordinatorConfig(ctx context.Context, description protocol.Job, first coordinator.Round) coordinator.Config {
	config := coordinator.Config{
		Round:   first,
		Job:     description,
		Started: j.watched.started,
		Policy: sched.Policy{
			MaxFailures:   cmp.Or(j.MaxAttempts, DefaultMaxAttempts),
			MaxDeaths:     maxDeaths,
			WorkerTimeout: description.WorkerTimeout,
			Backups:       !j.NoBackups,
			SharedOutput:  j.shared != nil,
		},
		Epoch:            j.state.header.Epoch,
		Restored:         j.restored(ctx),
		Earlier:          j.past.replayed,
		MaxRejected:      j.build.Program.Settings.SkipBadRecords,
		MaxRejectedFiles: j.build.Program.Settings.SkipBadFiles,
		History:          j.History,
		Remote:           j.Pool != nil && j.Pool.Remote,
		Logger:           j.Logger,
		Record:           j.state.record,
		Receive:          j.receive,
	}
	if j.Pool != nil {
		config.AddProfile = j.AddProfile
	}
	if j.Ship != nil {
		config.Shipment = j.shipmentPage
	}
	if j.shared != nil {
		config.DiscardShared = j.shared.discard
	}
	return config
}
