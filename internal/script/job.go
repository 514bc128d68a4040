// Package script runs mappers, combiners and reducers that are programs: they read lines, and print lines.
//
// A [Job] says which programs, and how lines become records of the shuffle and back. stream.go makes one for
// `thresh stream`, and package hadoop makes another. From there on down:
//
//   - runner.go: one attempt, which makes a call for each input file, or for its partition.
//   - input.go: the mapper as a source of lines, and what it is given: lines, or the header and the rows of a table.
//   - call.go: one run of one program, from its first line to the verdict on it.
//   - stderr.go, failure.go, replay.go and bisect.go: what happens when it fails.
//
// Package process has a program's pipes and its process group, and package ship the files that it needs.
package script

import (
	"context"
	"io"
	"iter"
	"sync/atomic"

	"github.com/thresh/thresh/internal/driver"
	"github.com/thresh/thresh/internal/flow"
	"github.com/thresh/thresh/internal/plan"
	"github.com/thresh/thresh/internal/script/ship"
	"github.com/thresh/thresh/internal/storage"
	"github.com/thresh/thresh/internal/task"
)

// Job is a mapper and, if there is to be a shuffle, a reducer.
type Job struct {
	Map     Script
	Combine *Script
	Reduce  *Script

	// Header says that the files are tables. They are cut between rows, and every mapper gets its file's header first.
	Header bool
	// WarnOfCutTables is for a job that could have Header: it warns if a file that is named like a table is cut without.
	WarnOfCutTables bool

	TotalOrder bool
	// Partition, if set, routes records in place of the hash.
	Partition func(route []byte, partitions int) int
	// Route is set if the partition depends on only some of the key. It returns that much of a record's key, by which hot
	// keys are then counted and named.
	Route func(key, value []byte) []byte
	// Lazy leaves out parts that would be empty.
	Lazy bool

	Files []ship.File
	// Note, if set, is shown in the plan. It is part of the job's shape, so a worker whose note differs is refused.
	Note string
	// Env lists the variables that a program gets on top of the worker's. A mapper's input is given; else it is nil.
	Env func(a *task.Attempt, input *plan.Range) []string
	// BaseEnv, if set, lists variables that count as the worker's own, given the folder that programs run in. Env
	// overrules them. Unlike one in Env, a PATH among them is where programs are sought.
	BaseEnv func(a *task.Attempt, dir string) []string
	// Around, if set, is what an attempt runs. It calls run.
	Around func(out *task.Outputs, run func() error) error

	// Succeeded judges an exit status. For a signal it is 128 and the signal's number, as in a shell.
	Succeeded func(status int) bool
	// Reporter starts the lines of stderr that set counters and the status.
	Reporter string
	// LoneCR has a CR end a line that a program prints, with or without an LF after it.
	LoneCR bool
	// MuteIdle starts the reducer of an empty partition, and drops what it prints. Otherwise only a job's one reducer
	// is started without input, since many print a line of nonsense then.
	MuteIdle bool

	replay      *replay  // nil unless this run is one
	commandLine []string // from the job's name on: what a replay needs of it
	echoed      atomic.Int64
	warned      atomic.Bool
}

// Script is a mapper, a combiner or a reducer. Without a Command or a Fold, it prints its input.
type Script struct {
	Command []string // the program, sought where it is to run and then on PATH, and its arguments
	Text    string   // the command as the user wrote it
	// Fold is a reducer that is built in.
	Fold func(records iter.Seq2[[]byte, []byte], emit func(line []byte)) error
	// MayLeaveAfter is how many lines the program must have printed before it may exit with much of its input unread.
	MayLeaveAfter int64

	// Feed appends the line that a mapper reads for a line of input. By default it is the same.
	Feed func(dst []byte, offset int64, line string) []byte
	// Join returns the line that a combiner or a reducer reads for a record, in three sections, so that a long one need
	// not be copied. By default it is the key, then the value.
	Join func(key, value []byte) (start, separator, end []byte)
	// NewCut makes, for one attempt, the Cut of a script that prints to the shuffle.
	NewCut func() Cut
	// Finish returns the line of output for one that the last script printed, in three sections as Join does.
	// By default it is the same.
	Finish func(line []byte) (start, separator, end []byte)
}

// Cut turns a line into a record, which is sorted by key and goes where route does. They are valid until the next call.
type Cut func(line []byte) (route, key, value []byte)

// Configure makes config run the job or, if replaying is not empty, the one task of it that a failure named.
func (j *Job) Configure(config *driver.Config, replaying string) (err error) {
	if err := ship.Check(j.Files); err != nil {
		return err
	}
	if len(j.Files) > 0 {
		config.Ship = func(ctx context.Context, fs storage.Reader, to io.Writer) error {
			return ship.Pack(ctx, j.Files, fs, to)
		}
	}
	config.Build, j.commandLine = j.build, replayableCommandLine(config)
	if replaying != "" {
		return j.configureReplay(config, replaying)
	}
	return nil
}

func (j *Job) build(b *flow.Builder) error {
	maps := b.ReadFiles(b.Env().Inputs, j.access())
	if j.Note != "" {
		maps.Note(j.Note)
	}
	sink := b.NewSink(b.Env().Output, "")
	sink.Unordered = j.replay != nil
	if j.Reduce == nil {
		toSink := maps.WriteSink(sink)
		toSink.Lazy = j.Lazy
		maps.Run = j.mapTask(false, func(_ *runner, lines *task.Split[[]byte], out *task.Outputs) error {
			return lines.Each(toPart(&j.Map, out.Sink(toSink).Part()))
		})
		return nil
	}

	shuffle := &flow.Shuffle{Routing: plan.ByKey}
	if j.TotalOrder {
		shuffle.Routing = plan.ByRange
	}
	toShuffle := maps.WriteShuffle(shuffle)
	toShuffle.Combined = j.Combine != nil
	mapToShuffle := func(r *runner, lines *task.Split[[]byte], out *task.Outputs) error {
		return r.mapToShuffle(lines, out.Shuffle(toShuffle, j.Partition))
	}
	maps.Run, maps.Sample = j.mapTask(false, mapToShuffle), j.mapTask(true, mapToShuffle)

	reduces := shuffle.Reader()
	toSink := reduces.WriteSink(sink)
	toSink.Lazy = j.Lazy
	reduces.Run = j.reduceTask(toSink)
	return nil
}

// mapTask returns a task whose records are the lines that the mapper prints. work reads them.
func (j *Job) mapTask(sampling bool, work func(*runner, *task.Split[[]byte], *task.Outputs) error) func(*task.Attempt) error {
	return func(a *task.Attempt) error {
		r := &runner{job: j, attempt: a, sampling: sampling}
		return task.Map(a, r.mapperSource(), func(lines *task.Split[[]byte], out *task.Outputs) error {
			if needed, err := j.replay.needs(r, mapper); !needed {
				return err
			}
			return r.run(out, func() error {
				defer r.finishSample()
				return work(r, lines, out)
			})
		})
	}
}

func (j *Job) reduceTask(toSink *task.SinkEdge) func(*task.Attempt) error {
	return func(a *task.Attempt) error {
		r := &runner{job: j, attempt: a}
		if needed, err := j.replay.needs(r, reducer); !needed {
			return err
		}
		return task.Reduce(a, nil, func(groups *task.Groups, out *task.Outputs) error {
			return r.run(out, func() error { return r.reducePartition(groups, toPart(j.Reduce, out.Sink(toSink).Part())) })
		})
	}
}

// role is what a script is called in messages.
type role string

const (
	mapper   role = "mapper"
	combiner role = "combiner"
	reducer  role = "reducer"
)

func (j *Job) script(r role) *Script {
	switch r {
	case mapper:
		return &j.Map
	case combiner:
		return j.Combine
	case reducer:
		return j.Reduce
	}
	return nil
}
