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
// build the same graph in each. What could differ, such as the time or a random number, belongs in [Decide].
type Job struct{ hidden[*flow.Builder] }

// Inputs is the files, folders, globs and URLs that the job was given; "-" is stdin.
func (j *Job) Inputs() []string { return slices.Clone(opaque.Unwrap(j).Env().Inputs) }

// Output is the folder that the job was given with -o, or "", which every sink takes to mean stdout.
//
// A job with several sinks gives each a folder below that one, by naming it here. It then cannot run without -o.
//
// A job that calls [Collect] or [Decide] must name all its subfolders before the first such call, though it may write
// each in any round. One that it never writes is committed empty.
func (j *Job) Output(subfolder ...string) string {
	b := opaque.Unwrap(j)
	dir := b.Env().Output
	if len(subfolder) == 0 {
		return dir
	}
	if dir == "" {
		b.Fail(plan.Usagef("this job writes folders, so it needs -o"))
	}
	dir = storage.Join(strings.TrimSuffix(dir, "/"), strings.Join(subfolder, "/"))
	b.NameOutput(dir)
	return dir
}
