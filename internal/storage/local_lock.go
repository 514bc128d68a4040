package storage

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"

	"github.com/thresh/thresh/internal/storage/lockfile"
)

// Lock implements FS.
func (Local) Lock(_ context.Context, path string) (Lock, error) {
	lock := &localLock{path: path}
	for dir := filepath.Dir(path); isMissing(dir); dir = filepath.Dir(dir) {
		lock.made = append(lock.made, dir)
	}
	// A holder that is just leaving removes the file and its folder.
	const tries = 100
	var err error
	for range tries {
		if err = lock.take(); !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, fs.ErrExist) {
			break
		}
	}
	if err != nil {
		lock.removeFolders()
		return nil, err
	}
	return lock, nil
}

func isMissing(path string) bool {
	_, err := os.Lstat(path)
	return errors.Is(err, fs.ErrNotExist)
}

type localLock struct {
	path string
	made []string // the folders that are there only for the lock, innermost first
	held *lockfile.Lock
}

func (l *localLock) take() error {
	err := withParents(l.path, func() (err error) {
		l.held, err = lockfile.Take(l.path, 0o666)
		return err
	})
	switch {
	case errors.Is(err, ErrLocked):
		return err
	case errors.Is(err, syscall.ELOOP), errors.Is(err, syscall.EISDIR):
		return InTheWay(l.path)
	case err != nil && len(l.made) > 0:
		return writeError(l.made[len(l.made)-1], err)
	case err != nil:
		return writeError(l.path, err)
	case l.held.Note() != "": // Thresh writes none in such a lock
		return errors.Join(InTheWay(l.path), l.held.Unlock())
	}
	return nil
}

func (l *localLock) Check(context.Context) error {
	if !l.held.StillNamed() {
		return fmt.Errorf("%s was removed while the job was running", l.path)
	}
	return nil
}

func (l *localLock) Release(context.Context) error {
	if l.held.StillNamed() {
		defer l.removeFolders()
	}
	return l.held.Remove()
}

// removeFolders removes only those that are empty. The lock's own folder goes even if an earlier holder made it.
func (l *localLock) removeFolders() {
	for _, dir := range append([]string{filepath.Dir(l.path)}, l.made...) {
		_ = syscall.Rmdir(dir)
	}
}
