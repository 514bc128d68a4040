package task

import (
	"encoding/binary"
	"errors"
	"io"

	"github.com/thresh/thresh/internal/shuffle"
)

// Records is a shuffle that is read in the order written, without sorting: a broadcast, or the output of one task.
type Records struct {
	Attempt   *Attempt // that reads them
	shuffle   int
	partition int
}

var errStopped = errors.New("stopped reading")

// Each hands the records to use, until it returns false. They are valid only during the call.
func (r *Records) Each(use func(key, value []byte) bool) error {
	a := r.Attempt
	segments, err := a.segments(r.shuffle, r.partition)
	if err != nil {
		return err
	}
	err = a.fetch(segments, func(segment io.Reader, partition int) error {
		records := shuffle.NewStream(segment, partition)
		for records.Next() {
			if !use(records.Key, records.Value) || a.Pulse() != nil {
				return errStopped
			}
		}
		if err := records.Err(); err != nil {
			return &shuffle.SourceError{Err: err}
		}
		return nil
	})
	if errors.Is(err, errStopped) {
		return a.err
	}
	return err
}

// A stage cannot wait for a side input that is computed from its own records. So it is cut in two: the first half
// forwards its records, and each task of the second half reads those of one task of the first. A forwarded record's key
// is its offset, and then the name of its file if that is not the last record's, so that errors can still be placed.

// Forwarder writes records for Forward to read.
type Forwarder struct {
	Writer *ShuffleWriter
	key    []byte
	file   string
}

// Add forwards the encoding of the current record, or of one that came of it.
func (f *Forwarder) Add(value []byte) {
	cursor := &f.Writer.attempt.cursor
	if f.key = binary.AppendVarint(f.key[:0], cursor.Offset); cursor.File != f.file {
		f.file = cursor.File
		f.key = append(append(f.key, 0), f.file...)
	}
	f.Writer.Add(f.key, value)
}

// Forwarded is the input of a task that reads what a Forwarder wrote.
type Forwarded struct{ records Records }

// Forward is Map for such a task.
func Forward(a *Attempt, mapper func(in *Forwarded, out *Outputs) error) error {
	out, err := a.openOutputs()
	if err != nil {
		return err
	}
	a.Fail(mapper(&Forwarded{Records{a, a.stage.Shuffle, a.env.Plan.InputPartition(a.Task())}}, out))
	return out.close()
}

// Each calls use on every record's encoding, in order, until the attempt fails.
func (f *Forwarded) Each(use func(value []byte)) error {
	a := f.records.Attempt
	expected := float64(max(a.expectedBytes(), 1))
	a.measure = func() (int64, float64) { return a.stats.BytesIn, min(float64(a.stats.BytesIn)/expected, 1) }
	err := f.records.Each(func(key, value []byte) bool {
		a.stats.BytesIn += int64(len(key) + len(value))
		offset, n := binary.Varint(key)
		if n < len(key) {
			a.cursor.File = string(key[n+1:])
		}
		if !a.cursor.Advance(offset, "") && !a.attendToRecord() {
			return false
		}
		use(value)
		return true
	})
	a.leaveInput()
	return err
}
