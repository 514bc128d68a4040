package task

import (
	"github.com/thresh/thresh/internal/format"
	"github.com/thresh/thresh/internal/plan"
)

// SampleBytes is as much of one range as a sample reads.
const SampleBytes = 128 << 10

// reading is the range that is being read.
type reading struct {
	start    int64
	consumed func() int64
}

// Split is the attempt's input, if it reads files.
func (a *Attempt) Split() plan.Split { return a.assignment.Split }

// RangeReader is a format of Thresh's own whose files may be cut at any byte. A value given to thresh.Read that is one
// reads the ranges of a task itself, and need not copy what it emits.
type RangeReader[T any] interface {
	ReadRange(a *Attempt, r plan.Range, emit func(T)) error
}

// EachRange calls read for each range of the split, with its file as the current one, until the attempt fails. It
// passes over the files that --skip-bad-files leaves out.
func (a *Attempt) EachRange(read func(plan.Range) error) error {
	return a.eachRange(format.Check{Options: a.Settings().Format}, read)
}

// EachBinaryRange is EachRange for files that are decompressed, but not decoded as text.
func (a *Attempt) EachBinaryRange(read func(plan.Range) error) error {
	return a.eachRange(format.Check{Binary: true}, read)
}

func (a *Attempt) eachRange(check format.Check, read func(plan.Range) error) error {
	total := float64(max(a.assignment.Split.Bytes(), 1))
	current := &reading{}
	a.measure = func() (int64, float64) {
		bytes := a.stats.BytesIn
		if current.consumed != nil {
			bytes += current.consumed()
		}
		return bytes, float64(bytes) / total
	}
	for _, r := range a.assignment.Split {
		*current = reading{start: r.Start}
		a.position = position{file: r.File.Name, offset: NoOffset, reading: current}
		a.CountLines(r.File, a.Settings().Format)
		if a.Sampling() {
			a.poke()
		}
		if a.isToBeRead(r, check) {
			a.Fail(read(r))
		}
		a.LeaveInput()
		current.consumed = nil
		a.stats.BytesIn += r.End - r.Start
		if err := a.Pulse(); err != nil {
			return err
		}
	}
	return nil
}

// Consuming lets the reader of the current range say how many of its stored bytes it has read.
func (a *Attempt) Consuming(consumed func() int64) { a.reading.consumed = consumed }

// CountLines says where the lines of the current file end, if its reader does not go by the job's settings.
func (a *Attempt) CountLines(f plan.File, o format.Options) {
	a.lines = a.env.lines.NewCounter(a.env.FS, f, o)
}

func (a *Attempt) sampledEnough() bool {
	return a.Sampling() && a.reading != nil && a.offset > a.reading.start+SampleBytes
}

// TextSize estimates the size of a range once it is decompressed.
func TextSize(r plan.Range) int64 {
	const usualRatio = 4
	if format.IsCompressed(r.File) {
		return usualRatio * r.File.Size
	}
	return r.End - r.Start
}
