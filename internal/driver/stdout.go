package driver

import (
	"context"
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/thresh/thresh/internal/output"
	"github.com/thresh/thresh/internal/plan"
	"github.com/thresh/thresh/internal/storage"
	"github.com/thresh/thresh/internal/task"
)

// printGrace is how long a job that has failed waits for a write to stdout to return.
const printGrace = 500 * time.Millisecond

func (j *job) checkStdout() error {
	if j.Stdout == nil && j.build.Program.Graph.Stdout() != plan.None {
		return plan.Usagef("the job has neither an output folder nor a stdout to write to")
	}
	return nil
}

// awaitRound waits until the open round's tasks are done, and all that it prints has been printed.
func (j *job) awaitRound(ctx context.Context, fail context.CancelCauseFunc) error {
	finished, printed := make(chan struct{}), make(chan struct{})
	go func() {
		defer close(printed)
		if err := j.print(ctx, finished); err != nil {
			fail(err)
		}
	}()
	if err := j.coordinator.Wait(ctx); err != nil {
		fail(err)
	} else {
		close(finished)
	}
	select {
	case <-printed:
	case <-ctx.Done():
		select { // a reader of stdout that has stopped reading must not hold the job up
		case <-printed:
		case <-time.After(printGrace):
		}
	}
	return context.Cause(ctx)
}

// print prints the round's results, and then, once it has finished, the records that it rejected if no folder has those.
func (j *job) print(ctx context.Context, finished <-chan struct{}) error {
	if sink := j.plan.Stdout(); sink != plan.None {
		if err := j.printSink(ctx, sink); err != nil {
			return err
		}
	}
	select {
	case <-finished:
	case <-ctx.Done():
		return context.Cause(ctx)
	}
	if j.Rejected == nil || j.outputs.of(0) != nil {
		return nil
	}
	rejected := slices.DeleteFunc(j.coordinator.Parts(), func(part plan.Part) bool { return part.Name != plan.RejectedName })
	return j.printParts(ctx, j.Rejected, rejected)
}

// printSink copies the parts that are bound for stdout there, in order, each as soon as its task has finished. Tasks
// write them to files first, since only a winner's may be seen.
func (j *job) printSink(ctx context.Context, sink int) error {
	if header := j.plan.Sinks[sink].Header; header != "" { // even an empty write commits an HTTP response
		if _, err := io.WriteString(j.Stdout, header); err != nil {
			return fmt.Errorf("write the result: %w", err)
		}
	}
	for _, edge := range j.plan.Sinks[sink].Writers {
		first := j.plan.FirstPart(edge)
		for index := range j.plan.Tasks[edge.Stage] {
			parts, err := j.coordinator.Take(ctx, plan.TaskID{Stage: edge.Stage, Index: index}, sink, task.PartName(first+index))
			if err == nil {
				err = j.printParts(ctx, j.Stdout, parts)
			}
			if err != nil {
				return err
			}
		}
	}
	return nil
}

func (j *job) printParts(ctx context.Context, to io.Writer, parts []plan.Part) error {
	for _, part := range parts {
		if err := output.CopyPart(ctx, j.fs, to, part); err != nil {
			return fmt.Errorf("write the result: %w", err)
		}
		_ = j.fs.RemoveAll(ctx, part.Staged) // else it goes with the scratch folder
	}
	return nil
}

// receive stages a part from a worker that cannot write to this process's scratch folder.
func (j *job) receive(ctx context.Context, attempt plan.AttemptID, part int, contents io.Reader) (string, error) {
	path := storage.Join(j.scratch.Path, fmt.Sprintf("delivered-%s-%d", attempt, part))
	_, err := storage.Save(ctx, j.fs, path, contents)
	return path, err
}
