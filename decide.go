package thresh

import (
	"github.com/thresh/thresh/internal/flow"
	"github.com/thresh/thresh/internal/flow/opaque"
)

// Decide calls decide in the coordinator's process alone, and returns its value in every process. It is for what the
// job's function must not do in each: read a clock, draw random numbers, print, or work for long. The value must be
// plain data, within the limits of [Collect]. Decide does not end the round, and decide must not add to the job.
//
// A resumed job is given the value again without a call, unless it was killed just as decide returned.
//
// An error, such as one from decide, means that the job has failed. Return it.
func Decide[T any](job *Job, decide func() (T, error)) (T, error) {
	return flow.Decide(opaque.Unwrap(job), decide)
}
