package driver

import (
	"context"
	"errors"

	"github.com/thresh/thresh/internal/output"
	"github.com/thresh/thresh/internal/plan"
	"github.com/thresh/thresh/internal/storage"
)

// refusal marks an error that comes of what another run has left, or is doing.
type refusal struct{ error }

func (r refusal) Unwrap() error { return r.error }

// isRefusal tells, of a run that failed before its first task, whether an earlier run's report should stand. It should
// not if this run was to take that one's place, and failed on its input: whoever reads the report must learn of that.
func (j *job) isRefusal(ctx context.Context, err error) bool {
	if errors.As(err, new(refusal)) || errors.As(err, new(*plan.UsageError)) || j.inputs == nil {
		return true
	}
	if j.Report == "" {
		return false
	}
	for _, name := range j.Inputs { // the listing may have stopped short of the report
		if !storage.IsStream(name) {
			_, _ = j.inputs.Find(ctx, name)
		}
	}
	return j.inputs.RefuseIfInput(j.Report) != nil || j.Output != "" && !j.Overwrite && output.WrittenBy(ctx, j.fs, j.Output) != ""
}
