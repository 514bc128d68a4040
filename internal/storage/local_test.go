package storage_test

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/thresh/thresh/internal/plan"
	"github.com/thresh/thresh/internal/storage"
)

var local storage.Local

func TestOpenReadsRanges(t *testing.T) {
	const content = "abcd"
	inTree(t, content)
	pinned, err := local.Stat(t.Context(), content)
	check(t, err)
	for _, file := range []plan.File{pinned, {Path: content}} {
		for offset := range len(content) + 2 {
			for _, length := range []int{storage.ToEnd, 0, 1, 3, 9, 1<<63 - 1} {
				want := content[min(offset, len(content)):]
				if length != storage.ToEnd {
					want = want[:min(length, len(want))]
				}
				r, err := local.Open(t.Context(), file, int64(offset), int64(length))
				check(t, err)
				got, err := io.ReadAll(r)
				if err = errors.Join(err, r.Close()); string(got) != want || err != nil {
					t.Errorf("%d bytes from %d: got %q, %v", length, offset, got, err)
				}
			}
		}
	}
}

func TestOpenNoticesChange(t *testing.T) {
	const name = "input.txt"
	changes := map[string]func() error{
		"grown":     func() error { return os.Truncate(name, 100) },
		"shrunk":    func() error { return os.Truncate(name, 3) },
		"rewritten": func() error { return os.Chtimes(name, time.Time{}, time.Unix(1, 0)) },
	}
	afterChange := map[string]func(io.ReadCloser) error{
		"before opening":    nil,
		"reading to EOF":    func(r io.ReadCloser) error { _, err := io.ReadAll(r); return err },
		"reading the range": func(r io.ReadCloser) error { _, err := io.ReadFull(r, make([]byte, 4)); return err },
		"stopping early":    io.ReadCloser.Close,
	}
	for kind, change := range changes {
		for moment, proceed := range afterChange {
			inTree(t, name)
			file, err := local.Stat(t.Context(), name)
			check(t, err)
			if proceed == nil {
				check(t, change())
			}
			r, err := local.Open(t.Context(), file, 0, 5)
			if proceed != nil {
				check(t, err)
				_, err = r.Read(make([]byte, 1))
				check(t, errors.Join(err, change()))
				err = proceed(r)
				r.Close()
			}
			if !errors.Is(err, storage.ErrChanged) || !strings.Contains(err.Error(), name) {
				t.Errorf("%s, %s: got %v", kind, moment, err)
			}
		}
	}
}

func TestOpenTellsAReplacedFileFromOneThatWasOnlyHandled(t *testing.T) {
	for script, changed := range map[string]bool{
		"echo b >new; touch -r in new; mv new in":           true,
		"echo b >new; touch -r in new; rm in; cp -p new in": true, // which may get the same inode
		"chmod 400 in; ln in link; mv in away; mv away in":  false,
	} {
		inTree(t)
		check(t, os.WriteFile("in", []byte("a\n"), 0o600))
		listed, err := local.List(t.Context(), ".", storage.Filter{})
		check(t, err)
		check(t, exec.Command("sh", "-ec", "sleep 0.02; "+script).Run()) // the kernel's clock for files is coarse
		r, err := local.Open(t.Context(), listed.At(0), 0, storage.ToEnd)
		if err == nil {
			err = r.Close()
		}
		if errors.Is(err, storage.ErrChanged) != changed {
			t.Errorf("%s: got %v", script, err)
		}
	}

	file, err := local.Stat(t.Context(), "in")
	check(t, err)
	file.Inode++ // as another host's mount may number it
	r, err := local.Open(t.Context(), file, 0, storage.ToEnd)
	check(t, err)
	check(t, r.Close())
}

func create(t *testing.T, path, content string) storage.Writer {
	t.Helper()
	w, err := local.Create(t.Context(), path, storage.Durable)
	check(t, err)
	_, err = io.WriteString(w, content)
	check(t, err)
	return w
}

func TestWriter(t *testing.T) {
	inTree(t)
	w := create(t, "a/b/file", "one")
	check(t, w.Suspend())
	_, err := io.WriteString(w, " two")
	check(t, errors.Join(err, w.Suspend(), w.Close()))
	w.Abort()

	check(t, local.Copy(t.Context(), "a/b/file", "c/copy"))
	check(t, create(t, "a/b/file", "three").Close())
	if got, err := os.ReadFile("c/copy"); string(got) != "one two" {
		t.Errorf("after its source was written anew, the copy holds %q, %v", got, err)
	}
	err = local.Copy(t.Context(), "a/b/file", "c/copy")
	if got, _ := os.ReadFile("c/copy"); string(got) != "one two" || !errors.Is(err, fs.ErrExist) {
		t.Errorf("a copy over a file left %q, %v", got, err)
	}
	if err := local.WriteNew(t.Context(), "c/copy", nil); !errors.Is(err, fs.ErrExist) {
		t.Errorf("WriteNew over a file: %v", err)
	}

	create(t, "aborted", "x").Abort()
	w = create(t, "a/vanished", "x")
	check(t, errors.Join(w.Suspend(), os.Remove("a/vanished")))
	if _, err := w.Write([]byte("y")); !strings.HasPrefix(fmt.Sprint(err), "writing in a:") || w.Close() == nil {
		t.Errorf("a file that lost its start was written on: %v", err)
	}
	expectations{".": "./a/b/file|./c/copy"}.check(t, local)
}

func TestLockExcludesAndLeavesNothing(t *testing.T) {
	dir := t.TempDir()
	lock, err := local.Lock(t.Context(), filepath.Join(dir, "made/for/the/lock"))
	check(t, err)
	check(t, errors.Join(lock.Check(t.Context()), lock.Release(t.Context())))

	var holders, turns atomic.Int64
	var rivals sync.WaitGroup
	for range 4 {
		rivals.Go(func() {
			for range 300 {
				lock, err := local.Lock(t.Context(), filepath.Join(dir, "state/lock"))
				if errors.Is(err, storage.ErrLocked) {
					continue
				} else if err != nil {
					t.Error(err)
					return
				}
				turns.Add(1)
				if n, err := holders.Add(1), lock.Check(t.Context()); n != 1 || err != nil {
					t.Errorf("%d holders, %v", n, err)
				}
				holders.Add(-1)
				if err := lock.Release(t.Context()); err != nil {
					t.Error(err)
				}
			}
		})
	}
	rivals.Wait()
	if left, err := os.ReadDir(dir); len(left) > 0 || err != nil || turns.Load() == 0 {
		t.Errorf("after %d turns: %v, %v", turns.Load(), left, err)
	}
}

func TestResolve(t *testing.T) {
	inTree(t, "real/", "link -> real", "dangling -> link/new", "loop -> loop")
	wd, err := os.Getwd()
	check(t, err)
	wd = storage.Resolve(wd)
	for path, want := range map[string]string{
		"link": "real", "link/a/b": "real/a/b", "dangling": "real/new", "dangling/c": "real/new/c", "loop": "loop",
	} {
		if got := storage.Resolve(wd + "/" + path); got != wd+"/"+want {
			t.Errorf("%s: got %s", path, got)
		}
	}
}

// BenchmarkSmallFiles lists and reads a folder of 10,000 files.
func BenchmarkSmallFiles(b *testing.B) {
	dir := b.TempDir()
	buffer := make([]byte, 1024)
	for i := range 10_000 {
		check(b, os.WriteFile(filepath.Join(dir, fmt.Sprint(i)), buffer, 0o666))
	}
	files, err := storage.Expand(b.Context(), local, dir)
	check(b, err)
	b.Run("list", func(b *testing.B) {
		for b.Loop() {
			_, err := storage.Expand(b.Context(), local, dir)
			check(b, err)
		}
	})
	b.Run("read", func(b *testing.B) {
		for b.Loop() {
			for _, file := range files.All() {
				r, err := local.Open(b.Context(), file, 0, storage.ToEnd)
				if err == nil {
					_, err = io.ReadFull(r, buffer)
					err = errors.Join(err, r.Close())
				}
				if err != nil {
					b.Fatal(err)
				}
			}
		}
	})
}
