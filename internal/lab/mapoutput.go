package lab

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/thresh/thresh/internal/plan"
	"github.com/thresh/thresh/internal/protocol"
	"github.com/thresh/thresh/internal/shuffle"
	"github.com/thresh/thresh/internal/task"
)

// mapStore is a task.MapOutputStore that keeps partition Y of map X as the file mr-X-Y: a header line, and then the engine's
// checksummed stream. The header names the job and the attempt, so no other's file is ever taken for it. An output's
// only index is that attempt, which is not always the one that reported it.
type mapStore struct{ folder *folder }

func (s mapStore) header(writer plan.AttemptID) string {
	return fmt.Sprintf("thresh-mr 1 %s %s\n", s.folder.job.ID, writer)
}

func (mapStore) SpillSize(int) int { return 32 << 20 }

func (s mapStore) Create(_ context.Context, attempt plan.AttemptID, partitions int) (task.MapOutputWriter, error) {
	return &mapWriter{
		dir: s.folder.attemptDir(attempt), header: s.header(attempt), attempt: attempt, started: make([]bool, partitions),
	}, nil
}

func (s mapStore) Open(ctx context.Context, segments []plan.Segment) protocol.Segments {
	return task.OneByOne(ctx, segments, s.open, 0)
}

func (s mapStore) open(_ context.Context, segment plan.Segment) (io.ReadCloser, error) {
	output := segment.Output
	file, err := os.Open(s.folder.intermediate(output.Task.Index, segment.Partition))
	if err != nil {
		return nil, err
	}
	want := s.header(plan.AttemptID(output.Indexes[0]))
	got := make([]byte, len(want))
	if _, err := io.ReadFull(file, got); err != nil || string(got) != want {
		return nil, errors.Join(fmt.Errorf("%s is not the file that the map left", file.Name()), file.Close())
	}
	return file, nil
}

// Discard leaves the files, as the lab does.
func (mapStore) Discard(context.Context, plan.AttemptID) error { return nil }

// intact reads all of an output, to see that it can be.
func (s mapStore) intact(output plan.MapOutput) bool {
	for partition := range s.folder.reducers {
		file, err := s.open(context.Background(), plan.Segment{Output: &output, Partition: partition})
		if err != nil {
			return false
		}
		records := shuffle.NewStream(file, partition)
		for more := true; more; {
			more = records.Next()
		}
		file.Close()
		if records.Err() != nil {
			return false
		}
	}
	return true
}

// mapWriter writes a map's files in its attempt's folder. It has one open at a time, however many reducers there are.
type mapWriter struct {
	dir, header string
	attempt     plan.AttemptID
	started     []bool // by partition

	file      *os.File
	partition int // that file is for
}

func (w *mapWriter) Write(partition int, data []byte) error {
	if w.file == nil || partition != w.partition {
		if err := w.switchTo(partition); err != nil {
			return err
		}
	}
	_, err := w.file.Write(data)
	return err
}

func (w *mapWriter) switchTo(partition int) error {
	if err := w.EndSpill(); err != nil {
		return err
	}
	file, err := os.OpenFile(numbered(w.dir, partition), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o666)
	if err != nil {
		return err
	}
	w.file, w.partition = file, partition
	if !w.started[partition] {
		w.started[partition] = true
		_, err = file.WriteString(w.header)
	}
	return err
}

func (w *mapWriter) EndSpill() error {
	file := w.file
	if w.file = nil; file == nil {
		return nil
	}
	return file.Close()
}

func (w *mapWriter) Close() (plan.MapOutput, error) {
	return plan.MapOutput{Indexes: []int64{int64(w.attempt)}}, w.EndSpill()
}

// Abort leaves the files to the publisher, which removes the attempt's folder.
func (w *mapWriter) Abort() { _ = w.EndSpill() }
