package threshtest

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/thresh/thresh"
	"github.com/thresh/thresh/internal/flow/opaque"
)

// Slice is a source of the given records, for a job under [Run]. A message names the third record of the job's first
// Slice as "slice1:3".
func Slice[T any](job *thresh.Job, records []T) thresh.Data[T] {
	// The engine cuts files into tasks, so it is given one with an empty line for each record. A line's offset is then
	// the record's index, and its number the record's place.
	path, err := standIn(job, len(records))
	opaque.Unwrap(job).Fail(err)
	return thresh.FlatMap(thresh.ReadLines(job, path), func(t *thresh.Task, _ string, emit func(T)) error {
		emit(records[t.Offset()])
		return nil
	})
}

func standIn(job *thresh.Job, lines int) (string, error) {
	t, ok := opaque.Unwrap(job).Env().Context.Value(trialKey{}).(*trial)
	if !ok {
		return "", errors.New("threshtest.Slice is only for jobs under threshtest.Run")
	}
	t.slices++
	path := filepath.Join(t.dir, fmt.Sprint("slice", t.slices))
	return path, os.WriteFile(path, []byte(strings.Repeat("\n", lines)), 0o600)
}
