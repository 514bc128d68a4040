package thresh

import (
	"slices"
	"strings"

	"github.com/thresh/thresh/internal/flow"
	"github.com/thresh/thresh/internal/flow/opaque"
	"github.com/thresh/thresh/internal/plan"
	"github.com/thresh/thresh/internal/storage"
)

// Job is a job that is being described. The function that describes it runs in every process of the job, and must
// build the same graph in each.
type Job struct{ hidden[*flow.Builder] }

// Inputs is the files, folders, globs and URLs that the job was given; "-" is stdin.
func (j *Job) Inputs() []string { return slices.Clone(opaque.Unwrap(j).Env().Inputs) }

// Output is the folder that the job was given with -o, or "", which every sink takes to mean stdout.
//
// A job with several sinks gives each a folder below that one, by naming it here. It then cannot run without -o.
func (j *Job) Output(subfolder ...string) string {
	dir := opaque.Unwrap(j).Env().Output
	if len(subfolder) == 0 {
		return dir
	}
	if dir == "" {
		opaque.Unwrap(j).Fail(plan.Usagef("this job writes folders, so it needs -o"))
	}
	return storage.Join(strings.TrimSuffix(dir, "/"), strings.Join(subfolder, "/"))
}
