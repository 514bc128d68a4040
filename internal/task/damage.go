package task

import (
	"context"
	"errors"
	"fmt"

	"github.com/thresh/thresh/internal/format"
	"github.com/thresh/thresh/internal/plan"
	"github.com/thresh/thresh/internal/storage"
)

// sampleCheckBytes is how far into a file a sample looks for damage. One task samples many files, so it must not read
// each to its end; and damage beyond what it reads can cost only the balance of the key ranges.
const sampleCheckBytes = 8 * SampleBytes

// SkipsFile reports whether --skip-bad-files will leave f out, for code that reads input before the job starts.
func (s *Settings) SkipsFile(ctx context.Context, fs storage.FS, f plan.File) (bool, error) {
	if s.SkipBadFiles == 0 {
		return false, nil
	}
	_, err := format.Check{Options: s.Format}.Run(ctx, fs, plan.Whole(f))
	if format.IsDamage(err) {
		return true, nil
	}
	return false, err
}

// isToBeRead reports false for a range that --skip-bad-files leaves out. A record that has been handed on cannot be
// taken back, so the file is checked before it is read.
func (a *Attempt) isToBeRead(r plan.Range, check format.Check) bool {
	if a.Settings().SkipBadFiles == 0 {
		return true
	}
	if check.Pulse = a.Pulse; a.Sampling() {
		check.Limit = sampleCheckBytes
	}
	empty, err := check.Run(a.ctx, a.env.FS, r)
	if damage, ok := errors.AsType[*format.Damage](err); ok {
		a.rejectFile(damage)
	} else {
		a.Fail(err)
	}
	return !empty && err == nil
}

// rejectFile lists a damaged file among the rejected records, or fails if the job tolerates no more.
func (a *Attempt) rejectFile(damage *format.Damage) {
	switch limit := a.Settings().SkipBadFiles; {
	case a.stage.Kind != plan.Map: // a survey or a sample: the task that reads the file in earnest decides
	case a.stats.RejectedFiles >= limit:
		a.Fail(&format.DataError{Err: fmt.Errorf("%w (more damaged files than --skip-bad-files %d)", damage, limit)})
	default:
		a.stats.RejectedFiles++
		a.writeRejection(rejection{File: damage.File, Reason: damage.Reason, WholeFile: true})
	}
}
