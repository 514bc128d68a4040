package lab

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"syscall"

	"github.com/thresh/thresh/internal/protocol"
	"github.com/thresh/thresh/internal/storage/lockfile"
)

// DefaultSocket is where a coordinator and its workers meet unless they are told otherwise.
func DefaultSocket() string {
	return cmp.Or(os.Getenv("MR_SOCKET"), fmt.Sprintf("/var/tmp/5840-mr-%d", os.Getuid()))
}

// listen takes a socket that only this user can reach. Closing the listener removes it.
func listen(path string) (net.Listener, error) {
	// Without the lock, two coordinators could find the same stale socket, and each replace the other's.
	folder, err := os.Open(filepath.Dir(path))
	if err != nil {
		return nil, err
	}
	defer folder.Close() //nolint:errcheck // only locked
	if err := syscall.Flock(int(folder.Fd()), syscall.LOCK_EX); err != nil && !lockfile.IsUnsupported(err) {
		return nil, err
	}
	if err := removeStale(path); err != nil {
		return nil, err
	}
	return listenPrivately(path)
}

func removeStale(path string) error {
	info, err := os.Lstat(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err != nil {
		return err
	}
	if info.Mode().Type() != fs.ModeSocket {
		return errors.New("a file that is not a socket is in the way")
	}
	conn, err := net.Dial("unix", path)
	if err == nil {
		conn.Close()
		return errors.New("another coordinator is using it: stop that one, or set MR_SOCKET")
	}
	if !errors.Is(err, syscall.ECONNREFUSED) {
		return err
	}
	return os.Remove(path)
}

// listenPrivately sets the mode between binding and listening, when nobody can connect yet. net.Listen does both at
// once, and the umask belongs to the whole process.
func listenPrivately(path string) (net.Listener, error) {
	if limit := len(syscall.RawSockaddrUnix{}.Path) - 1; len(path) > limit {
		return nil, fmt.Errorf("a socket's path may have at most %d bytes", limit)
	}
	syscall.ForkLock.RLock()
	fd, err := syscall.Socket(syscall.AF_UNIX, syscall.SOCK_STREAM, 0)
	if err == nil {
		syscall.CloseOnExec(fd)
	}
	syscall.ForkLock.RUnlock()
	if err != nil {
		return nil, err
	}
	socket := os.NewFile(uintptr(fd), path)
	defer socket.Close() //nolint:errcheck // the listener has a copy

	if err := syscall.Bind(fd, &syscall.SockaddrUnix{Name: path}); err != nil {
		return nil, err
	}
	if err := os.Chmod(path, 0o600); err != nil {
		return nil, err
	}
	if err := syscall.Listen(fd, syscall.SOMAXCONN); err != nil {
		return nil, err
	}
	l, err := net.FileListener(socket)
	if err != nil {
		return nil, err
	}
	l.(*net.UnixListener).SetUnlinkOnClose(true)
	return l, nil
}

// checkOwner refuses another user's socket. Anybody can take a name in /var/tmp, and a worker does as it is told.
func checkOwner(path string) error {
	info, err := os.Stat(path)
	if err != nil {
		return err
	}
	if owner := int(info.Sys().(*syscall.Stat_t).Uid); owner != os.Geteuid() {
		return fmt.Errorf("%w: socket %s belongs to user %d: set MR_SOCKET to another path", protocol.ErrRefused, path, owner)
	}
	return nil
}
