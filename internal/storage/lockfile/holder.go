package lockfile

import (
	"errors"
	"fmt"
	"os"
	"strings"
	"sync"
	"syscall"
)

// The first line of a lock that is held without flock. The number is the format's version.
const (
	holderPrefix = "thresh-lock 1 "
	holderFormat = holderPrefix + "held %d %q %q %q\n"
	released     = holderPrefix + "released\n"
)

// holder is a process.
type holder struct {
	pid  int
	host string // for people; two containers can have the same
	// pidSpace names the boot of the machine and the container within which pid means something. It may be empty.
	pidSpace string
	started  string // tells it from a later process with the same pid; may be empty
}

var thisProcess = sync.OnceValue(func() holder {
	host, _ := os.Hostname()
	return holder{pid: os.Getpid(), host: host, pidSpace: pidSpace(), started: startOf(os.Getpid())}
})

func (h holder) String() string {
	return fmt.Sprintf(holderFormat, h.pid, h.host, h.pidSpace, h.started)
}

func parseHolder(line string) (h holder, ok bool) {
	_, err := fmt.Sscanf(line, holderFormat, &h.pid, &h.host, &h.pidSpace, &h.started)
	return h, err == nil && h.pid > 0
}

// cutHolder divides a lock's contents into the holder's line, if there is one, and the note.
func cutHolder(contents string) (line, note string) {
	if !strings.HasPrefix(contents, holderPrefix) {
		return "", contents
	}
	line, note, _ = strings.Cut(contents, "\n")
	return line + "\n", note
}

// isLocal reports whether this process can see if h is alive.
func (h holder) isLocal() bool { return h.pidSpace != "" && h.pidSpace == thisProcess().pidSpace }

// isAlive errs on the safe side where it cannot learn when a process started.
func (h holder) isAlive() bool {
	if errors.Is(syscall.Kill(h.pid, 0), syscall.ESRCH) {
		return false
	}
	started := startOf(h.pid)
	return started == "" || h.started == "" || started == h.started
}
