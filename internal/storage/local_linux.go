package storage

import (
	"errors"
	"os"

	"golang.org/x/sys/unix"
)

// startWriteBack is only a hint: a failure to write shows again in the final sync.
func startWriteBack(file *os.File, offset, length int64) {
	_ = unix.SyncFileRange(int(file.Fd()), offset, length, unix.SYNC_FILE_RANGE_WRITE)
}

func dropFromCache(file *os.File) { _ = unix.Fadvise(int(file.Fd()), 0, 0, unix.FADV_DONTNEED) }

func exchange(a, b string) error {
	return unix.Renameat2(unix.AT_FDCWD, a, unix.AT_FDCWD, b, unix.RENAME_EXCHANGE)
}

// statAt describes the file called name in the open folder dir or, if name is empty, the open file dir. A new file
// often gets the inode of one that was just removed, so the time of its birth is mixed in.
func statAt(dir int, name string) (status, error) {
	var x unix.Statx_t
	err := uninterrupted(func() error {
		return unix.Statx(dir, name, unix.AT_EMPTY_PATH, unix.STATX_BASIC_STATS|unix.STATX_BTIME, &x)
	})
	if errors.Is(err, unix.ENOSYS) || errors.Is(err, unix.EPERM) { // an old kernel, or an old container runtime
		var stat unix.Stat_t
		err = uninterrupted(func() error { return unix.Fstatat(dir, name, &stat, unix.AT_EMPTY_PATH) })
		return statusOf(&stat), err
	}
	nanoseconds := func(t unix.StatxTimestamp) int64 { return t.Sec*1e9 + int64(t.Nsec) }
	return status{
		size: int64(x.Size), blocks: int64(x.Blocks), kind: uint32(x.Mode) & unix.S_IFMT,
		modified: nanoseconds(x.Mtime), changed: nanoseconds(x.Ctime), inode: x.Ino ^ uint64(nanoseconds(x.Btime)),
	}, err
}

// isMountPoint also finds a bind mount, such as a container's volume, which may share its parent's device.
func isMountPoint(dir string) bool {
	var stat unix.Statx_t
	if unix.Statx(unix.AT_FDCWD, dir, 0, 0, &stat) == nil && stat.Attributes&unix.STATX_ATTR_MOUNT_ROOT != 0 {
		return true
	}
	return onOtherDeviceThanParent(dir)
}
