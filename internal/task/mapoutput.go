package task

import (
	"context"
	"fmt"
	"io"

	"github.com/thresh/thresh/internal/plan"
	"github.com/thresh/thresh/internal/protocol"
	"github.com/thresh/thresh/internal/shuffle"
	"github.com/thresh/thresh/internal/storage"
)

// MapOutputStore is where map output is kept between the attempt that writes it and those that read it.
type MapOutputStore interface {
	// SpillSize is the most that is worth gathering in memory for one spill of so many partitions.
	SpillSize(partitions int) int
	Create(ctx context.Context, attempt plan.AttemptID, partitions int) (MapOutputWriter, error)
	// Open reads segments in the given order. An error, then or later, has that one's output made again.
	Open(ctx context.Context, segments []plan.Segment) protocol.Segments
	// Discard removes an output that this worker holds.
	Discard(ctx context.Context, attempt plan.AttemptID) error
}

// MapOutputWriter is a map output that is being written.
type MapOutputWriter interface {
	shuffle.Destination
	// Close completes the output, and returns what the store must be told to read it: its Indexes, and what is Empty.
	Close() (plan.MapOutput, error)
	// Abort removes the output, unless it is complete.
	Abort()
}

// FileStore keeps each map output as one file in a folder, which is either this worker's own or shared by all.
type FileStore struct {
	FS       storage.FS
	Dir      string
	Shared   bool
	Addr     string         // at which this worker serves Dir
	Fetch    protocol.Fetch // reads from other workers
	MaxPeers int            // that one attempt may fetch from at once
}

const outputPrefix = "map-"

// outputName is the name of a map output within the folder.
func outputName(attempt plan.AttemptID) string { return fmt.Sprint(outputPrefix, uint64(attempt)) }

// ParseOutputName undoes outputName.
func ParseOutputName(name string) (attempt plan.AttemptID, ok bool) {
	_, err := fmt.Sscanf(name, outputPrefix+"%d", &attempt)
	return attempt, err == nil && outputName(attempt) == name
}

func (s *FileStore) path(attempt plan.AttemptID) string {
	return storage.Join(s.Dir, outputName(attempt))
}

// SpillSize implements MapOutputStore. Small spills keep a map's memory in the cache, and cost a local reader little.
// In shared storage each costs every reader two requests, so there they are as large as can be.
func (s *FileStore) SpillSize(partitions int) int {
	if s.Shared {
		return shuffle.MaxRecord
	}
	return max(partitions<<17, 2<<20)
}

// Create implements MapOutputStore.
func (s *FileStore) Create(ctx context.Context, attempt plan.AttemptID, partitions int) (MapOutputWriter, error) {
	return s.create(ctx, attempt, partitions)
}

func (s *FileStore) create(ctx context.Context, attempt plan.AttemptID, partitions int) (*fileWriter, error) {
	out, err := s.FS.Create(ctx, s.path(attempt), storage.Scratch)
	if err != nil {
		return nil, err
	}
	return &fileWriter{File: shuffle.NewFile(out, partitions), out: out}, nil
}

// Open implements MapOutputStore.
func (s *FileStore) Open(ctx context.Context, segments []plan.Segment) protocol.Segments {
	switch {
	case s.Shared:
		return OneByOne(ctx, segments, s.OpenHere, sharedAhead)
	case s.Fetch == nil:
		return OneByOne(ctx, segments, s.OpenHere, 0)
	}
	return &byHolder{ctx: ctx, store: s, later: segments}
}

// OpenHere is the protocol.Serve of this worker.
func (s *FileStore) OpenHere(ctx context.Context, segment plan.Segment) (io.ReadCloser, error) {
	file, err := storage.OpenRanges(ctx, s.FS, s.path(segment.Output.Attempt))
	if err != nil {
		return nil, err
	}
	return shuffle.OpenSegment(file, segment)
}

// Discard implements MapOutputStore.
func (s *FileStore) Discard(ctx context.Context, attempt plan.AttemptID) error {
	return s.FS.RemoveAll(ctx, s.path(attempt))
}

type fileWriter struct {
	*shuffle.File
	out storage.Writer
}

func (w *fileWriter) Abort() { w.out.Abort() }

func (w *fileWriter) Close() (plan.MapOutput, error) {
	output, err := w.File.Close()
	if err != nil {
		return output, err
	}
	return output, w.out.Close()
}
