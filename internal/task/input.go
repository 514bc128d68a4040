package task

import (
	"errors"
	"io"
	"slices"

	"github.com/thresh/thresh/internal/plan"
	"github.com/thresh/thresh/internal/shuffle"
)

const (
	maxSpoolMemory = 64 << 20
	hotKeys        = 3
	maxKeyText     = 100
)

// Piece is the partition that the attempt reads, if it reads a shuffle.
func (a *Attempt) Piece() int { return a.env.Plan.InputPartition(a.Task()) }

// ExpectedBytes is a rough size of the attempt's input.
func (a *Attempt) ExpectedBytes() int64 {
	if a.stage.Shuffle == plan.None {
		var bytes int64
		for _, r := range a.assignment.Split {
			bytes += TextSize(r)
		}
		return bytes
	}
	var bytes int64
	for _, port := range a.env.Plan.Shuffles[a.stage.Shuffle].Writers {
		outputs, _ := a.locate(port.Stage) // reading the input reports the error
		for i := range outputs {
			bytes += outputs[i].Bytes
		}
	}
	return bytes / int64(a.env.Plan.Readers(a.stage.Shuffle))
}

// NewSpool returns a spool with some of the attempt's memory. After SortedInput, which takes the rest, it gets none.
func (a *Attempt) NewSpool() *shuffle.Spool {
	spool := shuffle.NewSpool(&a.scratch, a.memory.Take(min(len(a.memory)/16, maxSpoolMemory)))
	a.Defer(spool.Reset)
	return spool
}

// SortedInput fetches the attempt's partition, and returns it in order of key. The caller calls NextRecord as it goes.
func (a *Attempt) SortedInput() (*shuffle.Sorted, error) {
	pieces, err := a.pieces(a.stage.Shuffle, a.Piece())
	if err != nil {
		return nil, err
	}
	sorter := shuffle.NewSorter(&a.scratch, a.memory.Take(len(a.memory)))
	a.Defer(sorter.Close)
	fetched := 0
	a.measure = func() (int64, float64) { // fetching and reducing count as half each
		return sorter.Bytes, (float64(fetched)/float64(max(len(pieces), 1)) + float64(a.stats.RecordsIn)/float64(max(sorter.Records, 1))) / 2
	}
	err = a.fetch(pieces, func(source io.Reader, partition int) error {
		defer func() { fetched++ }()
		return sorter.Add(source, partition)
	})
	if err != nil {
		return nil, err
	}
	a.stats.BytesIn = sorter.Bytes
	return sorter.Sort()
}

// NextGroup is NextRecord for a key and all its values.
func (a *Attempt) NextGroup(values int64) bool {
	if hot := a.result.HotKeys; values > 1 && (len(hot) < hotKeys || values > hot[hotKeys-1].Records) {
		a.noteHotKey(values)
	}
	a.stats.RecordsIn += values - 1
	return a.NextRecord(0, "")
}

func (a *Attempt) noteHotKey(values int64) {
	hot := a.result.HotKeys
	hot = append(hot, plan.HotKey{Key: a.shortKeyText(), Records: values})
	slices.SortStableFunc(hot, func(x, y plan.HotKey) int { return int(y.Records - x.Records) })
	a.result.HotKeys = hot[:min(len(hot), hotKeys)]
}

// ReadForwarded hands each record of a forwarded input to use, until it returns false.
func (a *Attempt) ReadForwarded(use func(key, value []byte) bool) error {
	expected := float64(max(a.ExpectedBytes(), 1))
	a.measure = func() (int64, float64) { return a.stats.BytesIn, min(float64(a.stats.BytesIn)/expected, 1) }
	return a.readUnsorted(a.stage.Shuffle, a.Piece(), func(key, value []byte) bool {
		a.stats.BytesIn += int64(len(key) + len(value))
		return use(key, value)
	})
}

var errStopped = errors.New("stopped reading")

func (a *Attempt) readUnsorted(shuffleIndex, share int, use func(key, value []byte) bool) error {
	pieces, err := a.pieces(shuffleIndex, share)
	if err != nil {
		return err
	}
	err = a.fetch(pieces, func(source io.Reader, partition int) error {
		records := shuffle.NewStream(source, partition)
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
