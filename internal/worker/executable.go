package worker

import (
	"fmt"
	"io"
	"os"
	"sync"

	"github.com/zeebo/xxh3"
)

// ExecutableDigest identifies the program that is running, even if its file has been replaced or removed since.
var ExecutableDigest = sync.OnceValues(func() (string, error) {
	path, err := Executable()
	if err != nil {
		return "", err
	}
	file, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer file.Close() //nolint:errcheck // only read
	digest := xxh3.New()
	_, err = io.Copy(digest, file)
	return fmt.Sprintf("%016x", digest.Sum64()), err
})

// Executable returns a path that leads to the running program, also for its children. That is the usual one until the
// program is rebuilt or removed; then only Linux has another.
func Executable() (string, error) {
	path, err := os.Executable()
	pid, procErr := os.Readlink("/proc/self")
	if err != nil || procErr != nil {
		return path, err
	}
	own := "/proc/" + pid + "/exe"
	running, procErr := os.Stat(own)
	if named, err := os.Stat(path); procErr == nil && (err != nil || !os.SameFile(named, running)) {
		return own, nil
	}
	return path, nil
}

// ReadExecutable takes all that a job needs from the executable's file, which may then be removed.
func ReadExecutable() error {
	_, err := ExecutableDigest()
	return err
}
