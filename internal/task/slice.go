package task

import "github.com/thresh/thresh/internal/plan"

// sampledRecords is as many of a slice's records as a sample reads.
const sampledRecords = 4096

// Share is the input of a task that reads a slice of the program's own: its share of the indexes.
type Share struct{ attempt *Attempt }

// MapSlice is Map for such a task.
func MapSlice(a *Attempt, mapper func(in Share, out *Outputs) error) error {
	out, err := a.openOutputs()
	if err != nil {
		return err
	}
	a.Fail(mapper(Share{a}, out))
	return out.close()
}

// Each calls use on every index, in order, until the attempt fails.
func (s Share) Each(use func(index int)) {
	a, p := s.attempt, &s.attempt.env.Plan
	first, end := p.SliceShare(a.Task())
	index, stride := first, 1
	if a.stage.Kind == plan.Sample {
		stride += end / sampledRecords
	}
	a.measure = func() (int64, float64) { return 0, float64(index-first) / float64(max(end-first, 1)) }
	for a.inSlice = true; index < end && (a.cursor.Advance(int64(index), "") || a.attendToRecord()); index += stride {
		use(index)
	}
	a.leaveInput()
}
