// Package lockfile lets one process at a time hold a file, and tells whether an earlier holder is dead.
//
// It uses flock, which the kernel frees when the holder dies. Some cluster file systems have no flock. There the lock
// belongs to the process that creates the file, which names itself in the first line. Such a lock changes hands only
// when its holder has let go or is known to be dead.
package lockfile

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"syscall"
)

// ErrHeld means that another process holds the lock, or may.
var ErrHeld = errors.New("in use by another job")

// Lock is a file that this process holds.
type Lock struct {
	file   *os.File
	holder string // the file's first line; empty under flock
	note   string // the rest
}

// Take locks the file at path, and creates it if it is missing. It fails with fs.ErrNotExist if the folder is missing,
// or if an earlier holder has just removed the file.
func Take(path string, mode fs.FileMode) (*Lock, error) {
	file, err := os.OpenFile(path, os.O_RDWR|os.O_CREATE|os.O_EXCL, mode)
	created := err == nil
	if errors.Is(err, fs.ErrExist) {
		file, err = os.OpenFile(path, os.O_RDWR|syscall.O_NOFOLLOW, 0)
	}
	if err != nil {
		return nil, err
	}
	l := &Lock{file: file}
	switch err = flock(int(file.Fd()), syscall.LOCK_EX|syscall.LOCK_NB); {
	case err == nil:
		err = l.takeWithFlock()
	case errors.Is(err, syscall.EWOULDBLOCK):
		err = ErrHeld
	case !IsUnsupported(err):
		err = &fs.PathError{Op: "lock", Path: path, Err: err}
	case created:
		if err = l.write(thisProcess().String(), ""); err != nil {
			err = errors.Join(err, os.Remove(path)) // a lock that names nobody would never be freed
		}
	default:
		err = l.takeOver()
	}
	if err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return l, nil
}

// flock is a variable so that a test can take it away.
var flock = func(fd, how int) error {
	for {
		if err := syscall.Flock(fd, how); !errors.Is(err, syscall.EINTR) {
			return err
		}
	}
}

// IsUnsupported reports whether flock failed because the file system lacks it.
func IsUnsupported(err error) bool {
	const kernelNotSupported = syscall.Errno(524) // ENOTSUPP, which Cray's DVS lets out of the kernel
	return errors.Is(err, errors.ErrUnsupported) || errors.Is(err, syscall.ENOLCK) || errors.Is(err, kernelNotSupported)
}

// takeWithFlock still respects a holder that is named in the file, since its host may be one without flock.
func (l *Lock) takeWithFlock() error {
	if err := l.read(); err != nil || l.holder == "" {
		return err
	}
	if err := l.checkHolderGone(); err != nil {
		return err
	}
	return l.write("", l.note)
}

// takeOver replaces a holder that is gone. A second file, which only one process can create, keeps two from both
// finding the holder gone and both taking its place.
func (l *Lock) takeOver() error {
	vacant := func() error {
		if err := l.read(); err != nil {
			return err
		}
		return l.checkHolderGone()
	}
	if err := vacant(); err != nil {
		return err
	}
	turnPath := l.file.Name() + ".takeover"
	turn, err := os.OpenFile(turnPath, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if errors.Is(err, fs.ErrExist) {
		return unsure("no job is using it", turnPath)
	} else if err != nil {
		return err
	}
	if err = vacant(); err == nil {
		err = l.write(thisProcess().String(), l.note)
	}
	return errors.Join(err, turn.Close(), os.Remove(turnPath))
}

func (l *Lock) checkHolderGone() error {
	if l.holder == released {
		return nil
	}
	holder, named := parseHolder(l.holder)
	switch {
	case !named:
		return unsure("no job is using it", l.file.Name())
	case !holder.isLocal():
		return unsure(fmt.Sprintf("process %d on %s has ended", holder.pid, holder.host), l.file.Name())
	case holder.isAlive():
		return fmt.Errorf("%w: process %d holds %s", ErrHeld, holder.pid, l.file.Name())
	}
	return nil
}

func unsure(condition, path string) error {
	return fmt.Errorf("%w, or that job was killed: without flock on this file system, there is no telling from here. "+
		"Once you are sure that %s, remove the one file %s", ErrHeld, condition, path)
}

// read fails with fs.ErrNotExist if the file has lost its name, since a lock on it would guard nothing.
func (l *Lock) read() error {
	if !l.StillNamed() {
		return &fs.PathError{Op: "lock", Path: l.file.Name(), Err: fs.ErrNotExist}
	}
	const longest = 64 << 10
	contents, err := io.ReadAll(io.NewSectionReader(l.file, 0, longest))
	l.holder, l.note = cutHolder(string(contents))
	return err
}

func (l *Lock) write(holder, note string) error {
	l.holder, l.note = holder, note
	size, err := l.file.WriteAt([]byte(holder+note), 0)
	if err == nil {
		err = l.file.Truncate(int64(size))
	}
	if err == nil && holder != "" { // other hosts go by it
		err = l.file.Sync()
	}
	return err
}

// Note is what this holder, or an earlier one, has written in the file.
func (l *Lock) Note() string { return l.note }

// SetNote leaves some text for the next holder.
func (l *Lock) SetNote(note string) error { return l.write(l.holder, note) }

// StillNamed reports whether the path still leads to the file that is held.
func (l *Lock) StillNamed() bool {
	held, heldErr := l.file.Stat()
	named, namedErr := os.Lstat(l.file.Name())
	return heldErr == nil && namedErr == nil && os.SameFile(held, named)
}

// Unlock lets go, and leaves the file with its note.
func (l *Lock) Unlock() error {
	var err error
	if l.holder != "" {
		err = l.write(released, l.note)
	}
	return errors.Join(err, l.file.Close())
}

// Remove lets go, and removes the file unless another has taken its name.
func (l *Lock) Remove() error {
	var err error
	if l.StillNamed() {
		err = os.Remove(l.file.Name())
	}
	return errors.Join(err, l.file.Close())
}
