package engine

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"sync"
	"time"

	"github.com/thresh/thresh/internal/output"
	"github.com/thresh/thresh/internal/plan"
	"github.com/thresh/thresh/internal/protocol"
	"github.com/thresh/thresh/internal/scratch"
	"github.com/thresh/thresh/internal/storage"
	"github.com/thresh/thresh/internal/task"
	"github.com/thresh/thresh/internal/worker"
)

// Network is how a worker process reaches the others.
type Network struct {
	Coordinator protocol.Coordinator
	// Reconnect drops the connections to the coordinator.
	Reconnect func()
	// Patience is how long to wait for a coordinator that is not up.
	Patience time.Duration
	// Transient says that the host is only lent to this worker, which must leave nothing there for a successor.
	Transient bool
	// Connect lets other workers fetch through serve. It returns their address for this worker, and a way to fetch
	// from them that gives up after silence.
	Connect func(ctx context.Context, serve protocol.Fetch, silence time.Duration) (addr string, fetch protocol.Fetch, err error)
}

// Work is the life of a worker process. It changes to the coordinator's working directory, if this host has it, and
// has parse turn the coordinator's command line into the job. It returns nil if the job succeeded.
func Work(ctx context.Context, resources Resources, network Network, parse func(args []string) (Spec, error)) (err error) {
	if err := resources.Validate(); err != nil {
		return err
	}
	w := workplace{Resources: resources.withDefaults(), coordinator: network.Coordinator, network: &network}
	err = w.persist(ctx, func(ctx context.Context) (err error) {
		w.job, err = w.coordinator.Describe(ctx)
		return err
	})
	if err != nil {
		return err
	}
	if w.scratch, err = scratch.Create(w.Workdir); err != nil {
		return err
	}
	w.fs = w.Storage(w.scratch.Path)

	var end protocol.End
	program, err := w.rebuild(ctx, parse)
	if err == nil {
		end, err = w.work(ctx, program)
	} else {
		err = w.beRefused(ctx, err)
	}
	if err != nil && ctx.Err() == nil && w.succeeded(ctx) {
		err = nil
	}
	keep := program != nil && (err != nil || end.Resumable) && !network.Transient && w.owner().Resumable()
	if end.Error != "" {
		err = &EndedError{end.Error}
	}
	return errors.Join(err, w.scratch.Close(keep))
}

// persist makes a call until the coordinator answers it, or has been away for too long.
func (w *workplace) persist(ctx context.Context, call func(context.Context) error) error {
	var note sync.Once
	return worker.Persist(ctx, w.network.Patience, func() error {
		attempt, cancel := context.WithTimeout(ctx, DefaultWorkerTimeout)
		defer cancel()
		err := call(attempt)
		if err != nil && ctx.Err() == nil && w.network.Patience > 0 && !errors.Is(err, protocol.ErrRefused) {
			note.Do(func() { w.Logger.Info(fmt.Sprintf("waiting up to %s: %v", w.network.Patience, err)) })
		}
		return err
	})
}

// succeeded reports whether all of the job's outputs are published. It is how a worker that was late, stopped or cut
// off learns of the end from a coordinator that has exited.
func (w *workplace) succeeded(ctx context.Context) bool {
	return len(w.job.Outputs) > 0 && !slices.ContainsFunc(w.job.Outputs, func(dir string) bool {
		return output.WrittenBy(ctx, w.fs, dir) != w.job.ID
	})
}

// EndedError is the coordinator's word that the job failed, or that this worker is no longer wanted.
type EndedError struct{ Reason string }

func (e *EndedError) Error() string { return "the coordinator says: " + e.Reason }

// workplace is a worker's surroundings, whether it is a process of its own or the coordinator's.
type workplace struct {
	Resources
	fs          storage.FS
	scratch     *scratch.Dir
	coordinator protocol.Coordinator
	job         protocol.Job
	network     *Network // nil in the coordinator's process
	hello       protocol.Hello
}

func (w *workplace) owner() scratch.Owner {
	return scratch.Owner{JobID: w.job.ID, Journal: w.job.Journal}
}

// WorkerName is how the worker in a process on this host is known to the coordinator.
func WorkerName(pid int) string {
	host, _ := os.Hostname()
	return fmt.Sprintf("%s/%d", host, pid)
}

func (w *workplace) rebuild(ctx context.Context, parse func([]string) (Spec, error)) (program *task.Program, err error) {
	if w.hello.Executable, err = executableDigest(); err != nil || w.hello.Executable != w.job.Executable {
		return nil, errors.Join(err, errors.New("it is a different executable"))
	}
	if err := w.checkStorage(ctx); err != nil {
		return nil, err
	}
	_ = os.Chdir(w.job.Dir) // the engine's own paths are absolute, so a job may well do without
	spec, err := parse(w.job.Args)
	if err != nil {
		return nil, fmt.Errorf("it cannot read the job's arguments: %w", err)
	}
	if program, err = spec.compile(ctx, &inputs{fs: w.fs, spooled: w.job.Spooled, spoolDir: w.scratch.Path}); err != nil {
		return nil, fmt.Errorf("it cannot build the job: %w", err)
	}
	return program, nil
}

func (w *workplace) checkStorage(ctx context.Context) error {
	for _, probe := range w.job.Probes {
		seen, err := w.fs.Stat(ctx, probe.Path)
		switch {
		case err != nil && slices.Contains(w.job.Spooled, probe):
			return fmt.Errorf("it cannot see the copy of input %s, so the coordinator needs a --workdir that all workers share: %w", probe.Name, err)
		case err != nil:
			return fmt.Errorf("it cannot see the job's storage, which all workers must share: %w", err)
		case !probe.Matches(seen):
			return fmt.Errorf("its %s is not the file that the coordinator listed: that has changed, or the storage is not shared", probe.Path)
		}
	}
	return nil
}

// beRefused tells the coordinator why this worker cannot join, so that whoever watches the job learns of it too.
func (w *workplace) beRefused(ctx context.Context, why error) error {
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	w.hello.JobID, w.hello.Name, w.hello.Unfit = w.job.ID, WorkerName(os.Getpid()), why.Error()
	ctx, cancel := context.WithTimeout(ctx, DefaultWorkerTimeout)
	defer cancel()
	if err := w.coordinator.Join(ctx, w.hello, func(protocol.Order) {}); errors.Is(err, protocol.ErrRefused) {
		return err
	}
	return why
}

func (w *workplace) work(ctx context.Context, program *task.Program) (end protocol.End, err error) {
	if err := w.scratch.Claim(w.owner()); err != nil {
		return end, err
	}
	w.scratch.Sweep(w.owner(), func(name string) bool {
		_, isOutput := task.ParseOutputName(name)
		return isOutput
	})
	config := worker.Config{Job: w.job, Hello: w.hello, Irreplaceable: w.network == nil}
	hello := &config.Hello
	hello.JobID, hello.Name, hello.Shape, hello.Terms = w.job.ID, WorkerName(os.Getpid()), program.Shape(), w.job.Terms
	if hello.Slots, config.SlotMemory = worker.Fit(w.Memory, w.Slots); w.Tight > 0 {
		config.SlotMemory = w.Tight
	}
	for _, name := range w.scratch.Names() {
		if attempt, isOutput := task.ParseOutputName(name); isOutput {
			hello.Held = append(hello.Held, attempt)
		}
	}

	exchange := &task.FileExchange{FS: w.fs, Dir: w.scratch.Path, Shared: w.job.Layout.Shared != ""}
	if exchange.Shared {
		exchange.Dir = w.job.Layout.Shared
	} else if w.network != nil {
		err := w.persist(ctx, func(ctx context.Context) (err error) {
			exchange.Addr, exchange.Fetch, err = w.network.Connect(ctx, exchange.OpenHere, w.job.WorkerTimeout)
			return err
		})
		if err != nil {
			return end, err
		}
		hello.Addr = exchange.Addr
	}
	if w.network != nil {
		config.Patience, config.Reconnect = w.network.Patience, w.network.Reconnect
		config.Succeeded = func() bool { return w.succeeded(ctx) }
	}
	config.Env = &task.Env{
		Program:     program,
		Plan:        plan.Plan{Graph: program.Graph, Layout: w.job.Layout},
		Coordinator: w.coordinator,
		Exchange:    exchange,
		FS:          w.fs,
		Scratch:     w.scratch.Path,
		Logger:      w.Logger,
	}
	return worker.Run(ctx, config)
}
