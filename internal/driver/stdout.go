package driver

import (
	"context"
	"fmt"
	"io"
	"slices"

	"github.com/thresh/thresh/internal/output"
	"github.com/thresh/thresh/internal/plan"
	"github.com/thresh/thresh/internal/storage"
	"github.com/thresh/thresh/internal/task"
)

// print copies the parts that are bound for stdout there, in order, each as soon as its task has finished. Tasks write
// them to files first, since only a winner's may be seen.
func (j *job) print(ctx context.Context) error {
	sink := j.plan.Stdout()
	if sink == plan.None {
		return nil
	}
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

	select {
	case <-j.coordinator.Settled():
		if j.Rejected == nil {
			return nil
		}
		rejected := slices.DeleteFunc(j.coordinator.Parts(sink), func(part plan.Part) bool { return part.Name != output.RejectedName })
		return j.printParts(ctx, j.Rejected, rejected)
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

func (j *job) printParts(ctx context.Context, to io.Writer, parts []plan.Part) error {
	for _, part := range parts {
		if err := output.CopyPart(ctx, j.fs, cancellable{ctx, to}, part); err != nil {
			return fmt.Errorf("write the result: %w", err)
		}
		_ = j.fs.RemoveAll(ctx, part.Staged) // else it goes with the scratch folder
	}
	return nil
}

// cancellable stops writing when its context ends.
type cancellable struct {
	ctx context.Context
	to  io.Writer
}

func (c cancellable) Write(p []byte) (int, error) {
	if err := context.Cause(c.ctx); err != nil {
		return 0, err
	}
	return c.to.Write(p)
}

// receive stages a part from a worker that cannot write to this process's scratch folder.
func (j *job) receive(ctx context.Context, attempt plan.AttemptID, part int, contents io.Reader) (string, error) {
	path := storage.Join(j.scratch.Path, fmt.Sprintf("delivered-%s-%d", attempt, part))
	_, err := storage.Save(ctx, j.fs, path, contents)
	return path, err
}
