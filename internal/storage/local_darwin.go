package storage

import (
	"os"

	"golang.org/x/sys/unix"
)

// startWriteBack does nothing: macOS has no such call.
func startWriteBack(*os.File, int64, int64) {}

func dropFromCache(*os.File) {}

func exchange(a, b string) error { return unix.RenamexNp(a, b, unix.RENAME_SWAP) }

func isMountPoint(dir string) bool { return onOtherDeviceThanParent(dir) }

// statAt describes the file called name in the open folder dir or, if name is empty, the open file dir. APFS never
// uses an inode's number twice.
func statAt(dir int, name string) (status, error) {
	var stat unix.Stat_t
	err := uninterrupted(func() error {
		if name == "" {
			return unix.Fstat(dir, &stat)
		}
		return unix.Fstatat(dir, name, &stat, 0)
	})
	return statusOf(&stat), err
}
