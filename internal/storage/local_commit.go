package storage

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"
)

// RemoveAll implements FS.
func (Local) RemoveAll(_ context.Context, path string) error {
	// An attempt that has not yet heard of the job's end may add a file while the folder is being emptied.
	const tries = 5
	var err error
	for range tries {
		if err = os.RemoveAll(path); !errors.Is(err, syscall.ENOTEMPTY) {
			break
		}
	}
	return err
}

// Copy implements FS with a hard link, where the file system has them.
func (l Local) Copy(ctx context.Context, from, to string) error {
	if withParents(to, func() error { return os.Link(from, to) }) == nil {
		return nil
	}
	w, err := createNew(to, Durable)
	if err != nil {
		return err
	}
	defer w.Abort()
	if _, err := CopyTo(ctx, l, w, from); err != nil {
		return err
	}
	return w.Close()
}

// Rename implements FS.
func (Local) Rename(_ context.Context, from, to string) error {
	inheritMode(from, to)
	// os.Rename refuses to replace even an empty folder.
	if err := uninterrupted(func() error { return syscall.Rename(from, to) }); err != nil {
		return &os.LinkError{Op: "rename", Old: from, New: to, Err: err}
	}
	return nil
}

// Exchange implements FS.
func (Local) Exchange(_ context.Context, a, b string) error {
	inheritMode(a, b)
	err := uninterrupted(func() error { return exchange(a, b) })
	if errors.Is(err, syscall.EINVAL) { // how Linux says that the file system lacks it
		err = errors.ErrUnsupported
	}
	if err != nil {
		return &os.LinkError{Op: "exchange", Old: a, New: b, Err: err}
	}
	return nil
}

// inheritMode keeps a private folder private when another takes its place. Not every file system has modes.
func inheritMode(heir, replaced string) {
	if info, err := os.Stat(replaced); err == nil && info.IsDir() {
		_ = os.Chmod(heir, info.Mode()|0o700)
	}
}

// Restrict closes the folder dir, which holds a job's unfinished data, to users who have no part in the job. Others
// keep their rights only if they may write in dir. The group keeps its rights if it may write there, or if dir has
// inherited the setgid bit. Nobody keeps rights who cannot reach the outputs.
// It does nothing in a bucket, or where modes cannot be set.
func Restrict(dir string, outputs ...string) {
	const group, others, write, enter = 0o070, 0o007, 0o222, 0o111
	info, err := os.Lstat(dir)
	if IsURL(dir) || err != nil || !info.IsDir() {
		return
	}
	mode, working, admitted := info.Mode(), info.Mode()&write, fs.FileMode(enter)
	if mode&fs.ModeSetgid != 0 { // inherited from a group's folder
		working |= group
	}
	for _, path := range outputs {
		// A folder that is above dir too keeps people out by itself.
		for ; filepath.IsAbs(path) && !strings.HasPrefix(dir, Join(path, "")); path = filepath.Dir(path) {
			if folder, err := os.Stat(path); err == nil {
				admitted &= folder.Mode()
			}
		}
	}
	for _, class := range []fs.FileMode{group, others} {
		if working&class == 0 || admitted&class == 0 {
			mode &^= class
		}
	}
	if mode != info.Mode() {
		_ = os.Chmod(dir, mode)
	}
}

// SyncDir implements FS.
func (Local) SyncDir(_ context.Context, dir string) error {
	file, err := os.Open(dir)
	if err != nil {
		return err
	}
	// Some network file systems cannot sync a folder; they change names synchronously.
	if err = file.Sync(); errors.Is(err, syscall.EINVAL) || errors.Is(err, errors.ErrUnsupported) {
		err = nil
	}
	return errors.Join(err, file.Close())
}

// CheckReplaceable fails if another folder cannot, or had better not, be renamed over the local folder dir.
func CheckReplaceable(dir string) error {
	info, err := os.Stat(dir)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	const advice = "and an output takes the place of its folder; name a new folder inside it"
	if wd, err := os.Stat("."); err == nil && os.SameFile(info, wd) {
		return fmt.Errorf("%s is the current folder, %s", dir, advice)
	}
	if info.IsDir() && isMountPoint(dir) {
		return fmt.Errorf("%s is a mount point, %s", dir, advice)
	}
	return nil
}

func onOtherDeviceThanParent(dir string) bool {
	var own, parent syscall.Stat_t
	return syscall.Stat(dir, &own) == nil && syscall.Stat(filepath.Dir(dir), &parent) == nil && own.Dev != parent.Dev
}
