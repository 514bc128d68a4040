package driver

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"strings"
	"sync"

	"github.com/thresh/thresh/internal/plan"
	"github.com/thresh/thresh/internal/storage"
	"github.com/thresh/thresh/internal/task"
)

// sharedShuffle is a job's folder of map output in shared storage. Workers write and read it; the coordinator clears it.
// A nil *sharedShuffle stands for a job that has none.
type sharedShuffle struct {
	store task.FileStore
	probe plan.File // an empty file in the folder, by which a worker tells that it sees the same storage

	// Map output that is no longer needed is removed in the background.
	discarding sync.WaitGroup
	turn       sync.Mutex // lets one batch be removed at a time
	ctx        context.Context
	stop       context.CancelFunc // ends ctx, and so the removals
}

const sharedPrefix = "_thresh-shuffle-" // and the job's id

// placeShared chooses the folder, if the job has one, and removes another that the journal names.
func (j *job) placeShared(ctx context.Context) error {
	if j.Shuffle != "" {
		root, err := storage.Abs(j.Shuffle)
		if err != nil {
			return err
		}
		dir := storage.Join(root, sharedPrefix+j.state.header.JobID)
		j.shared = &sharedShuffle{
			store: task.FileStore{FS: j.fs, Dir: dir, Shared: true},
			probe: plan.File{Name: j.Shuffle, Path: storage.Join(dir, "probe")},
		}
		j.shared.ctx, j.shared.stop = context.WithCancel(ctx)
	}
	j.state.header.Shared = j.shared.dir()
	stale := j.state.earlier.Header.Shared
	if _, name := storage.Split(stale); stale != j.shared.dir() && strings.HasPrefix(name, sharedPrefix) {
		if j.state.hasPartsIn(stale) {
			return refusal{cannotResume("--shuffle, which holds the data of Keep, has changed")}
		}
		if err := j.fs.RemoveAll(ctx, stale); err != nil {
			j.Logger.Warn("could not remove an earlier run's map output: " + err.Error())
		}
	}
	return nil
}

func (s *sharedShuffle) dir() string {
	if s == nil {
		return ""
	}
	return s.store.Dir
}

// open makes the folder, no less private than the outputs. The journal must name it first, so that a later run can
// remove it.
func (s *sharedShuffle) open(ctx context.Context, of outputs) error {
	if s == nil {
		return nil
	}
	if err := s.store.FS.WriteNew(ctx, s.probe.Path, nil); err != nil && !errors.Is(err, fs.ErrExist) {
		return fmt.Errorf("--shuffle %s: %w", s.probe.Name, err)
	}
	storage.Restrict(s.store.Dir, of.paths()...)
	return nil
}

// storedOutputs is the map outputs in the folder. Readers would otherwise find the missing ones one failure at a time.
func (s *sharedShuffle) storedOutputs(ctx context.Context) map[plan.AttemptID]bool {
	if s == nil {
		return nil
	}
	files, _ := s.store.FS.List(ctx, s.store.Dir, storage.Filter{}) // what is not listed is made again
	held := make(map[plan.AttemptID]bool, files.Len())
	for _, file := range files.All() {
		if attempt, isOutput := task.ParseOutputName(file.Name); isOutput {
			held[attempt] = true
		}
	}
	return held
}

func (s *sharedShuffle) discard(attempts []plan.AttemptID) {
	s.discarding.Go(func() {
		s.turn.Lock()
		defer s.turn.Unlock()
		for i := 0; i < len(attempts) && s.ctx.Err() == nil; i++ {
			_ = s.store.Discard(s.ctx, attempts[i]) // else it goes with the folder
		}
	})
}

func (s *sharedShuffle) close(ctx context.Context, keep bool) error {
	if s == nil {
		return nil
	}
	s.stop()
	if s.discarding.Wait(); keep {
		return nil
	}
	return s.store.FS.RemoveAll(ctx, s.store.Dir)
}
