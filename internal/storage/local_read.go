package storage

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/thresh/thresh/internal/plan"
)

// Local is the file system of this machine. It reads through plain descriptors: an os.File costs several more system
// calls to open, which is most of the cost of a small file.
type Local struct{}

var errStream = errors.New("is a pipe, a device or another file of unknown size; name it as an input of its own")

// IsStream reports whether an input can be read only once, or only by this process, or has a size that says nothing.
// Such an input must be copied to a file before tasks can share it.
func IsStream(input string) bool {
	if input == "-" || input == "/dev/stdin" ||
		strings.HasPrefix(input, "/dev/fd/") || strings.HasPrefix(input, "/proc/self/fd/") {
		return true
	}
	if IsURL(input) {
		return false
	}
	_, err := statFile(unix.AT_FDCWD, input, input)
	return errors.Is(err, errStream)
}

// Stat implements Reader.
func (Local) Stat(_ context.Context, path string) (plan.File, error) {
	return statFile(unix.AT_FDCWD, path, path)
}

// status is what the system says of a file.
type status struct {
	size, blocks      int64
	kind              uint32 // such as unix.S_IFREG
	modified, changed int64  // in nanoseconds
	inode             uint64 // see plan.File
}

func statusOf(stat *unix.Stat_t) status {
	return status{
		size: stat.Size, blocks: stat.Blocks, kind: uint32(stat.Mode) & unix.S_IFMT, //nolint:unconvert // macOS has 16 bits
		modified: stat.Mtim.Nano(), changed: stat.Ctim.Nano(), inode: stat.Ino,
	}
}

// describe leaves the inode out of the version, since it can differ between two hosts' mounts of one file system.
func (s status) describe(path string) plan.File {
	var buffer [32]byte
	version := strconv.AppendInt(append(strconv.AppendInt(buffer[:0], s.size, 36), '-'), s.modified, 36)
	return plan.File{Name: path, Path: path, Size: s.size, Version: string(version), Inode: s.inode, ChangeTime: s.changed}
}

// statFile describes the file called name in the open folder dir. Its whole path is path.
func statFile(dir int, name, path string) (plan.File, error) {
	if name == "" { // which to statAt is dir itself
		return plan.File{}, fmt.Errorf("%s: %w", path, unix.ENOENT)
	}
	stat, err := statAt(dir, name)
	switch {
	case err != nil:
	case stat.kind == unix.S_IFDIR:
		err = unix.EISDIR
	case stat.kind != unix.S_IFREG, stat.blocks == 0 && misstatesSize(path, stat.size):
		err = errStream
	default:
		return stat.describe(path), nil
	}
	return plan.File{}, fmt.Errorf("%s: %w", path, err)
}

// misstatesSize finds the files that the kernel makes up as they are read: those in /proc claim to be empty, and those
// in /sys to fill a page.
func misstatesSize(path string, size int64) bool {
	fd, err := openToRead(path)
	if err != nil {
		return false
	}
	defer closeRead(fd)
	var probe [2]byte
	n, err := unix.Pread(fd, probe[:], max(size-1, 0))
	if err != nil || int64(n) == min(size, 1) {
		return false
	}
	var now unix.Stat_t
	return unix.Fstat(fd, &now) == nil && now.Size == size
}

// Open implements Reader.
func (Local) Open(_ context.Context, file plan.File, offset, length int64) (io.ReadCloser, error) {
	fd, err := openToRead(file.Path)
	if err != nil {
		return nil, &fs.PathError{Op: "open", Path: NameOf(file), Err: err}
	}
	r := &localReader{fd: fd, file: file, offset: offset, end: math.MaxInt64}
	if length != ToEnd {
		r.end = offset + min(length, math.MaxInt64-offset)
	}
	if file.Version != "" {
		size, err := r.checkVersion()
		if err != nil {
			closeRead(fd)
			return nil, err
		}
		r.end = min(r.end, size)
	}
	return r, nil
}

type localReader struct {
	fd          int
	file        plan.File
	offset, end int64
	final       error // once set, the answer to every Read; the version has then been checked
}

func (r *localReader) Read(p []byte) (int, error) {
	if r.final != nil || len(p) == 0 {
		return 0, r.final
	}
	var n int
	if p = p[:max(min(int64(len(p)), r.end-r.offset), 0)]; len(p) > 0 {
		err := uninterrupted(func() (err error) {
			n, err = unix.Pread(r.fd, p, r.offset)
			return err
		})
		if err != nil {
			return 0, &fs.PathError{Op: "read", Path: NameOf(r.file), Err: err}
		}
		r.offset += int64(n)
	}
	if n > 0 && r.offset < r.end {
		return n, nil
	}
	// The last bytes are held back on failure, since a caller that has all it asked for may not look at the error.
	if r.final = r.finish(); r.final != nil {
		return 0, r.final
	}
	if r.final = io.EOF; n == 0 {
		return 0, io.EOF
	}
	return n, nil
}

func (r *localReader) Close() error {
	if r.fd < 0 {
		return nil
	}
	var err error
	if r.final == nil {
		err = r.finish()
	}
	closeRead(r.fd)
	r.fd, r.final = -1, fs.ErrClosed
	return err
}

func (r *localReader) finish() error {
	if r.file.Version == "" {
		return nil
	}
	_, err := r.checkVersion()
	return err
}

func (r *localReader) checkVersion() (size int64, err error) {
	stat, err := statAt(r.fd, "")
	if err != nil {
		return 0, &fs.PathError{Op: "stat", Path: NameOf(r.file), Err: err}
	}
	if !r.file.Matches(stat.describe(r.file.Path)) {
		return 0, fmt.Errorf("%s: %w", NameOf(r.file), ErrChanged)
	}
	return stat.size, nil
}

// openToRead does not wait for a writer, should a pipe have taken the file's place.
func openToRead(path string) (fd int, err error) {
	err = uninterrupted(func() (err error) {
		fd, err = unix.Open(path, unix.O_RDONLY|unix.O_CLOEXEC|unix.O_NONBLOCK, 0)
		return err
	})
	return fd, err
}

// closeRead closes a descriptor that was not written to, which cannot lose data.
func closeRead(fd int) { _ = unix.Close(fd) }

// uninterrupted repeats a system call that a signal cut short, as the runtime's own do on network file systems.
func uninterrupted(call func() error) error {
	for {
		if err := call(); !errors.Is(err, unix.EINTR) {
			return err
		}
	}
}
