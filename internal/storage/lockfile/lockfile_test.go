package lockfile

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

var realFlock = flock

// failFlock has flock fail with errno, or work if that is zero.
func failFlock(t *testing.T, errno syscall.Errno) {
	t.Cleanup(func() { flock = realFlock })
	if flock = realFlock; errno != 0 {
		flock = func(int, int) error { return errno }
	}
}

func deadProcess(t *testing.T) holder {
	cmd := exec.Command("true")
	check(t, cmd.Run())
	dead := thisProcess()
	dead.pid = cmd.Process.Pid
	return dead
}

func TestOneHolderAtATimeAndTheNoteStays(t *testing.T) {
	for _, errno := range []syscall.Errno{0, syscall.ENOSYS, syscall.ENOLCK, syscall.EOPNOTSUPP, 524} {
		failFlock(t, errno)
		path := filepath.Join(t.TempDir(), "lock")
		first, err := Take(path, 0o600)
		check(t, err)
		check(t, first.SetNote("two\nlines"))
		if _, err := Take(path, 0o600); !errors.Is(err, ErrHeld) {
			t.Errorf("errno %d: a second Take gives %v", errno, err)
		}
		check(t, first.Unlock())
		second, err := Take(path, 0o600)
		check(t, err)
		if second.Note() != "two\nlines" {
			t.Errorf("errno %d: the note is %q", errno, second.Note())
		}
		check(t, second.Remove())
		if left, _ := os.ReadDir(filepath.Dir(path)); len(left) > 0 {
			t.Errorf("errno %d: left %v", errno, left)
		}
	}
}

func TestLockChangesHandsOnlyIfItsHolderIsKnownToBeGone(t *testing.T) {
	dead := deadProcess(t)
	samePID := thisProcess()
	samePID.started += "0"
	golden, err := os.ReadFile("testdata/v1.lock")
	check(t, err)
	for _, c := range []struct {
		contents           string
		withFlock, without string // words of the refusal
	}{
		{contents: dead.String()},
		{contents: released},
		{contents: samePID.String()}, // as in a container that was started again
		{thisProcess().String(), "holds", "holds"},
		{string(golden), "process 4194305 on node17", "process 4194305 on node17"},
		{holder{pid: dead.pid, host: dead.host}.String(), "no telling", "no telling"},
		{contents: "", without: "no telling"}, // as a holder with flock leaves it, alive or not
	} {
		for errno, refusal := range map[syscall.Errno]string{0: c.withFlock, syscall.ENOSYS: c.without} {
			failFlock(t, errno)
			path := filepath.Join(t.TempDir(), "lock")
			check(t, os.WriteFile(path, []byte(c.contents), 0o600))
			lock, err := Take(path, 0o600)
			if refusal == "" {
				check(t, err)
				check(t, lock.Remove())
				continue
			}
			if after, _ := os.ReadFile(path); !errors.Is(err, ErrHeld) || !strings.Contains(err.Error(), refusal) || string(after) != c.contents {
				t.Errorf("%q, errno %d: got %v, and left %q", c.contents, errno, err, after)
			}
		}
	}
}

func TestOnlyOneTakesOverFromTheDead(t *testing.T) {
	failFlock(t, syscall.ENOLCK)
	dead := deadProcess(t)
	for range 30 {
		path := filepath.Join(t.TempDir(), "lock")
		check(t, os.WriteFile(path, []byte(dead.String()), 0o600))
		var winners atomic.Int32
		var rivals sync.WaitGroup
		for range 8 {
			rivals.Go(func() {
				if lock, err := Take(path, 0o600); err == nil {
					winners.Add(1)
					t.Cleanup(func() { check(t, lock.Remove()) })
				}
			})
		}
		if rivals.Wait(); winners.Load() != 1 {
			t.Fatalf("%d took the lock", winners.Load())
		}
	}
}

func FuzzHolder(f *testing.F) {
	f.Add(holder{pid: 42, host: "a \"b\"\n", pidSpace: "c d", started: "7"}.String() + "note")
	f.Fuzz(func(t *testing.T, contents string) {
		line, _ := cutHolder(contents)
		if h, ok := parseHolder(line); ok {
			line, note := cutHolder(h.String() + contents)
			if again, ok := parseHolder(line); !ok || again != h || note != contents || h.pid < 1 {
				t.Errorf("%q names %+v, and then %+v", contents, h, again)
			}
		}
	})
}
