package script

import (
	"bytes"
	"iter"

	"github.com/thresh/thresh/internal/plan"
	"github.com/thresh/thresh/internal/protocol"
	"github.com/thresh/thresh/internal/shuffle"
	"github.com/thresh/thresh/internal/task"
)

// runner is one attempt. Its calls come one after another, and so share its buffers.
type runner struct {
	job     *Job
	attempt *task.Attempt
	dir     string // where programs run; empty for the worker's own folder
	baseEnv []string

	block   []byte // lines that the current call has still to be sent
	reading []byte // for what it prints
}

// toOutlet returns what writes the last step's lines to the output.
//
//go:noinline
func (r *runner) toOutlet(step *Step, outlet *task.Outlet) func(line []byte) {
	parts := r.attempt.Outlet(outlet)
	if step.Finish == nil {
		return parts.WriteLine
	}
	return func(line []byte) {
		parts.Buffer = append(step.Finish(parts.Buffer, line), '\n')
		parts.EndRecord()
	}
}

// toShuffle returns what adds a step's lines to the shuffle.
//
//go:noinline
func toShuffle(step *Step, emitter *task.Emitter) func(line []byte) {
	cut := step.NewCut()
	return func(line []byte) { emitter.AddUnder(cut(line)) }
}

func (r *runner) mapToShuffle(emitter *task.Emitter) error {
	j, a := r.job, r.attempt
	emitter.Partition = j.Partition
	if j.Combine == nil || a.Sampling() {
		return r.mapInput(toShuffle(&j.Map, emitter))
	}
	sorted, err := a.Presort(emitter.Memory, func(add func(key, value []byte)) error {
		cut := j.Map.NewCut()
		return r.mapInput(func(line []byte) {
			_, key, value := cut(line)
			add(key, value)
		})
	})
	if err != nil {
		return err
	}
	if !sorted.Next() {
		return sorted.Err()
	}
	return r.reduce(combiner, sorted, toShuffle(j.Combine, emitter))
}

// mapInput runs the mapper once for each file of the split.
func (r *runner) mapInput(emit func(line []byte)) error {
	a := r.attempt
	switch {
	case a.Sampling():
		return r.sampleInput(emit)
	case a.Settings().SkipBadRecords > 0 && r.job.Map.Command != nil && !r.job.replay.shows(mapper):
		return r.mapSkipping(emit)
	}
	return a.EachRange(func(input plan.Range) error {
		c := r.start(mapper, &input, emit)
		defer c.close()
		a.Fail(c.feedRange(input))
		c.finish()
		c.stderr.keep()
		return nil
	})
}

// sampleInput runs the mapper once for each file too, though a sample has many ranges of one. Should the mapper fail,
// the keys so far will do: the task that reads the file in earnest decides.
func (r *runner) sampleInput(emit func(line []byte)) error {
	a := r.attempt
	var c *call
	finish := func() {
		if c != nil {
			defer c.close()
			c.finish()
		}
	}
	defer finish()
	return a.EachRange(func(input plan.Range) error {
		if c == nil || c.input.File != input.File {
			finish()
			c = r.start(mapper, &input, emit)
			c.onTrial = true
		}
		return c.feedRange(input)
	})
}

func (r *runner) reducePartition(emit func(line []byte)) error {
	a := r.attempt
	sorted, err := a.SortedInput()
	if err != nil {
		return err
	}
	if sorted.Next() {
		return r.reduce(reducer, sorted, emit)
	}
	only := a.Env().Plan.Tasks[a.Task().Stage] == 1
	if sorted.Err() != nil || !only && !r.job.MuteIdle {
		return sorted.Err()
	}
	if r.job.MuteIdle {
		emit = func([]byte) {}
	}
	c := r.start(reducer, nil, emit)
	defer c.close()
	if c.finish(); !r.job.MuteIdle {
		c.stderr.keep()
	}
	return nil
}

// reduce runs a combiner or a reducer on sorted, which stands at its first record.
func (r *runner) reduce(as role, sorted *shuffle.Sorted, emit func(line []byte)) error {
	step, records := r.job.step(as), r.records(sorted, as == reducer)
	if step.Fold != nil {
		if err := step.Fold(records, emit); err != nil {
			return &protocol.Failure{Message: err.Error(), Permanent: true}
		}
		return nil
	}
	c := r.start(as, nil, emit)
	defer c.close()
	for key, value := range records {
		if step.Join == nil {
			r.block = append(append(r.block, key...), value...)
		} else {
			r.block = step.Join(r.block, key, value)
		}
		if c.endLine(); c.ended {
			break
		}
	}
	c.finish()
	c.stderr.keep()
	return nil
}

// records is the rest of sorted. If it is the task's input, its groups are counted, which is how hot keys are found.
func (r *runner) records(sorted *shuffle.Sorted, isInput bool) iter.Seq2[[]byte, []byte] {
	return func(yield func(key, value []byte) bool) {
		a := r.attempt
		var key, value []byte // of the group's first record
		if isInput {
			a.SetKeyText(func() string { return r.job.Reduce.keyText(key, value) })
			defer a.LeaveInput()
		}
		for more := true; more; {
			key, value = append(key[:0], sorted.Key...), append(value[:0], sorted.Value...)
			var count int64
			for ; more && bytes.Equal(sorted.Key, key); more = sorted.Next() {
				if count++; !yield(sorted.Key, sorted.Value) {
					return
				}
			}
			if isInput && !a.NextGroup(count) {
				return
			}
		}
		a.Fail(sorted.Err())
	}
}

// keyText is what to call a record's key. What it is sorted by need not be text, but the line that it makes is.
func (s *Step) keyText(key, value []byte) string {
	if s.Join != nil {
		key, _, _ = bytes.Cut(s.Join(nil, key, value), []byte{'\t'})
	}
	return string(key)
}
