package scratch

import (
	"errors"
	"fmt"
	"os"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"
)

// defaultWorkdir is the system's folder for temporary files. Some systems keep /tmp in memory, where scratch data would
// defeat the memory budget, and /var/tmp on a disk.
func defaultWorkdir() string {
	const onDisk = "/var/tmp"
	if os.Getenv("TMPDIR") == "" && isInMemory(os.TempDir()) && unix.Access(onDisk, unix.W_OK|unix.X_OK) == nil && !isInMemory(onDisk) {
		return onDisk
	}
	return os.TempDir()
}

// InMemory reports whether the folder's files take up RAM rather than disk.
func (d *Dir) InMemory() bool { return isInMemory(d.Path) }

// Explain adds advice to an error that says that the scratch folder dir is full.
func Explain(err error, dir string) error {
	if (errors.Is(err, syscall.ENOSPC) || errors.Is(err, syscall.EDQUOT)) && strings.Contains(err.Error(), dir) {
		const advice = "; give --workdir a folder with more room for scratch data"
		if !strings.Contains(err.Error(), advice) {
			return fmt.Errorf("%w%s", err, advice)
		}
	}
	return err
}
