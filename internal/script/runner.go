package script

import (
	"bytes"
	"cmp"
	"iter"

	"github.com/thresh/thresh/internal/memory"
	"github.com/thresh/thresh/internal/protocol"
	"github.com/thresh/thresh/internal/script/ship"
	"github.com/thresh/thresh/internal/task"
)

// runner is one attempt. Its calls come one after another, and so share its buffers.
type runner struct {
	job      *Job
	attempt  *task.Attempt
	sampling bool   // the attempt is a sample stage's
	dir      string // where programs run; empty for the worker's own folder
	baseEnv  []string

	block   []byte // lines that the current call has still to be sent
	reading []byte // for what it prints
	sample  *call  // in a sample, the mapper of the current file
}

// run sets up the place where programs run, and calls work.
func (r *runner) run(out *task.Outputs, work func() error) (err error) {
	j := r.job
	if len(j.Files) > 0 {
		if r.dir, err = ship.LinkFolder(r.attempt); err != nil {
			return err
		}
	}
	if j.BaseEnv != nil {
		r.baseEnv = j.BaseEnv(r.attempt, r.dir)
	}
	if j.Around == nil {
		return work()
	}
	return j.Around(out, work)
}

// toPart returns what writes the last script's lines to the output.
//
//go:noinline
func toPart(script *Script, part *task.Part) func(line []byte) {
	return func(line []byte) {
		var err error
		if script.Finish != nil {
			var start, separator []byte
			start, separator, line = script.Finish(line)
			_, err = part.Write(start)
			part.Buffer = append(part.Buffer, separator...)
		}
		if err == nil {
			_, err = part.Write(line)
		}
		part.Buffer = append(part.Buffer, '\n')
		part.EndRecord(err)
	}
}

// toShuffle returns what adds a script's lines to the shuffle.
//
//go:noinline
func toShuffle(script *Script, writer *task.ShuffleWriter) func(line []byte) {
	cut := script.NewCut()
	return func(line []byte) { writer.AddUnder(cut(line)) }
}

func (r *runner) mapToShuffle(lines *task.Split[[]byte], writer *task.ShuffleWriter) error {
	j := r.job
	if j.Combine == nil || r.sampling {
		return lines.Each(toShuffle(&j.Map, writer))
	}
	sorted, err := writer.Presort(func(add func(key, value []byte)) error {
		cut := j.Map.NewCut()
		return lines.Each(func(line []byte) {
			_, key, value := cut(line)
			add(key, value)
		})
	})
	if err != nil {
		return err
	}
	if sorted.Next() {
		err = r.reduce(combiner, toShuffle(j.Combine, writer), func(yield func(key, value []byte) bool) {
			for yield(sorted.Key, sorted.Value) && r.attempt.Pulse() == nil && sorted.Next() { //nolint:revive // the condition is the whole loop
			}
			r.attempt.Fail(sorted.Err())
		})
	}
	return cmp.Or(err, sorted.Err())
}

func (r *runner) reducePartition(groups *task.Groups, emit func(line []byte)) error {
	a := r.attempt
	if groups.More() {
		return r.reduce(reducer, emit, r.records(groups))
	}
	if only := a.Env().Plan.Tasks[a.Task().Stage] == 1; !only && !r.job.MuteIdle {
		return nil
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

// reduce runs a combiner or a reducer on sorted records.
func (r *runner) reduce(as role, emit func(line []byte), records iter.Seq2[[]byte, []byte]) error {
	script := r.job.script(as)
	if script.Fold != nil {
		if err := script.Fold(records, emit); err != nil {
			return &protocol.Failure{Message: err.Error(), Permanent: true}
		}
		return nil
	}
	c := r.start(as, nil, emit)
	defer c.close()
	for key, value := range records {
		var separator []byte
		if script.Join != nil {
			key, separator, value = script.Join(key, value)
		}
		if len(key)+len(value) < blockSize {
			r.block = append(append(append(r.block, key...), separator...), value...)
		} else {
			c.feedLong(key, separator, value)
		}
		if c.endLine(); c.ended {
			break
		}
	}
	c.finish()
	c.stderr.keep()
	return nil
}

// records is the records of all the groups. A script finds the groups for itself, but they are counted here too, which
// is how hot keys are found.
func (r *runner) records(groups *task.Groups) iter.Seq2[[]byte, []byte] {
	return func(yield func(key, value []byte) bool) {
		route, join, record := r.job.Route, r.job.Reduce.Join, groups.Record
		var start []byte // the group's route, or the start of its first line: what a record is sorted by need not be text
		r.attempt.DescribeKey(func() (string, bool) {
			switch {
			case route != nil:
				return string(start), true
			case join != nil:
				key, _, _ := bytes.Cut(start, []byte{'\t'})
				return string(key), true
			}
			return memory.AsString(groups.Key), true
		})
		if route != nil {
			groups.SameRoute = func() bool { return bytes.Equal(startOf(route(record.Key, record.Value)), start) }
		}
		for groups.NextKey() {
			if route != nil {
				start = append(start[:0], startOf(route(record.Key, record.Value))...)
			} else if join != nil {
				key, separator, value := join(record.Key, record.Value)
				start = append(append(append(start[:0], startOf(key)...), separator...), startOf(value)...)
			}
			for more := true; more; more = groups.NextValue() {
				if !yield(record.Key, record.Value) {
					return
				}
			}
			if !groups.Complete() {
				return
			}
		}
	}
}

// startOf is enough of text for any message.
func startOf(text []byte) []byte { return text[:min(len(text), 200)] }
