package thresh

import (
	"fmt"
	"path/filepath"
	"reflect"
	"runtime"
	"slices"
	"strings"

	"github.com/thresh/thresh/internal/flow"
	"github.com/thresh/thresh/internal/plan"
	"github.com/thresh/thresh/internal/storage"
)

// Job is a job that is being described. The function that describes it runs in every process of the job, and must
// build the same graph in each.
type Job flow.Builder

func (j *Job) builder() *flow.Builder { return (*flow.Builder)(j) }

func untyped(build func(*Job) error) flow.Build {
	return func(b *flow.Builder) error { return build((*Job)(b)) }
}

// Inputs is the files, folders, globs and URLs that the job was given; "-" is stdin.
func (j *Job) Inputs() []string { return slices.Clone(j.builder().Env().Inputs) }

// Output is the folder that the job was given with -o, or "", which every sink takes to mean stdout.
//
// A job with several sinks gives each a folder below that one, by naming it here. It then cannot run without -o.
func (j *Job) Output(subfolder ...string) string {
	dir := j.builder().Env().Output
	if len(subfolder) == 0 {
		return dir
	}
	if dir == "" {
		j.builder().Fail(plan.Usagef("this job writes folders, so it needs -o"))
	}
	return storage.Join(strings.TrimSuffix(dir, "/"), strings.Join(subfolder, "/"))
}

// misuse has the job refused, naming the line of the user's code that is being run.
func (j *Job) misuse(format string, args ...any) {
	j.builder().Fail(fmt.Errorf("%s: %w", callSite().place, fmt.Errorf(format, args...)))
}

// site is a call from the user's code into this package.
type site struct{ function, place string }

func (s site) String() string { return s.function + " at " + s.place }

// callSite is the call that is under way.
func callSite() site {
	ours := reflect.TypeFor[Job]().PkgPath() + "."
	callers := make([]uintptr, 16)
	frames := runtime.CallersFrames(callers[:runtime.Callers(1, callers)])
	var function string
	frame, more := frames.Next()
	for more && strings.HasPrefix(frame.Function, ours) {
		function, _, _ = strings.Cut(frame.Function[len(ours):], "[")
		frame, more = frames.Next()
	}
	return site{function, fmt.Sprintf("%s:%d", filepath.Base(frame.File), frame.Line)}
}
