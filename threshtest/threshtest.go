// Package threshtest runs a job on slices, in a test, and looks for the faults that small data usually hides.
package threshtest

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/thresh/thresh"
)

// Run runs the job that build describes, and returns the records of the collection that build returns, part after part.
// A shuffle has one partition unless it was given [thresh.Partitions], so after one they are in order of key. They are
// encoded on the way, so T must be a type that can cross a shuffle.
//
// The job runs four times: plainly; with every task failing once at its end; cut into many tasks, with so little memory
// that shuffles spill; and with several partitions, when the order of the result and the rounding of floats may change.
// It is an error if the results otherwise differ, which means that a function is not deterministic, keeps state between records, or expects to see every
// key. It is also an error if the result of [thresh.Combine] or [thresh.Aggregate] proves to depend on order or grouping, or if an
// emit or a [thresh.Values] is used after the call that it was handed to.
// An error that one of the job's functions returned can be found in Run's error with [errors.Is].
//
// What each [thresh.Collect] returns is compared like the result, and [thresh.Decide] returns what it did the first time.
// A function that calls those is also run once more, as in a worker, and must build the same again. It may ignore
// their errors, which Run returns.
//
// Any sinks that build adds should write to [thresh.Job.Output], which is a temporary folder.
func Run[T any](ctx context.Context, build func(job *thresh.Job) thresh.Data[T]) (records []T, err error) {
	dir, err := os.MkdirTemp("", "threshtest-")
	if err != nil {
		return nil, err
	}
	defer func() {
		if err = errors.Join(err, os.RemoveAll(dir)); err != nil {
			records, err = nil, &tidyError{err, dir}
		}
	}()

	want, err := runTrial(ctx, trial{name: "plain", dir: dir}, &result[T]{}, build)
	if err != nil {
		return nil, err
	}
	for _, t := range []trial{
		{name: "retried", dir: dir, retry: true,
			fault: "a function is not deterministic, or has an effect that a retry repeats: with every task run twice"},
		{name: "spilled", dir: dir, spill: true,
			fault: "a function is not deterministic, or keeps state between records: with the input cut into many tasks"},
		{name: "partitioned", dir: dir, partition: true,
			fault: "a function depends on which keys share a partition, and so needs Partitions(1) or PartitionBy: with several partitions"},
	} {
		got, err := runTrial(ctx, t, want, build)
		if err != nil {
			return nil, fmt.Errorf("%s, the job failed: %w", t.fault, err)
		}
		difference := got.difference(want, t.partition)
		if difference != "" && t.partition { // a job that picks its own partitions orders them as it likes
			difference = got.sorted().difference(want.sorted(), true)
		}
		if !t.partition {
			difference = cmp.Or(got.pauses.difference(want.pauses), difference)
		}
		if difference != "" {
			return nil, fmt.Errorf("%s, %s", t.fault, difference)
		}
	}
	return want.records, nil
}

// tidyError leaves the temporary folder out of a message.
type tidyError struct {
	err error
	dir string
}

func (e *tidyError) Unwrap() error { return e.err }

func (e *tidyError) Error() string {
	return strings.ReplaceAll(e.err.Error(), e.dir+string(filepath.Separator), "")
}
