package output

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/thresh/thresh/internal/plan"
	"github.com/thresh/thresh/internal/storage"
	"github.com/thresh/thresh/internal/storage/storagetest"
)

// watched tells of the operations that change names, or make them durable, after each has been done.
type watched struct {
	storage.FS
	after func(operation, path string)
}

func (w watched) Copy(ctx context.Context, from, to string) error {
	defer w.after("name", to)
	return w.FS.Copy(ctx, from, to)
}

func (w watched) WriteNew(ctx context.Context, path string, data []byte) error {
	defer w.after("name", path)
	return w.FS.WriteNew(ctx, path, data)
}

func (w watched) Rename(ctx context.Context, from, to string) error {
	defer w.after("move", from)
	return w.FS.Rename(ctx, from, to)
}

func (w watched) Exchange(ctx context.Context, a, b string) error {
	defer w.after("move", a)
	return w.FS.Exchange(ctx, a, b)
}

func (w watched) SyncDir(ctx context.Context, dir string) error {
	defer w.after("sync", dir)
	return w.FS.SyncDir(ctx, dir)
}

// After a power cut, a folder that was renamed before it was synced can be an output without its parts.
func TestFoldersAreSyncedBeforeTheRenameAndTheParentAfterIt(t *testing.T) {
	s := sites["local"](t)
	next := s.root + "/.out.thresh/next"
	for i, parts := range []files{oldParts, newParts} {
		var mutex sync.Mutex
		unsynced, moves := map[string]bool{}, 0
		fsys := watched{s.fsys, func(operation, path string) {
			mutex.Lock()
			defer mutex.Unlock()
			switch operation {
			case "name":
				for dir, _ := storage.Split(path); strings.HasPrefix(dir, next); dir, _ = storage.Split(dir) {
					unsynced[dir] = true
				}
			case "sync":
				delete(unsynced, path)
			case "move":
				if moves++; len(unsynced) > 0 {
					t.Errorf("%s was moved before %v were synced", path, unsynced)
				}
				unsynced[s.root] = true
			}
		}}
		check(t, newJob(fmt.Sprint(i), parts).run(t.Context(), fsys, s.out()))
		if moves != 1 || len(unsynced) > 0 {
			t.Errorf("after %d moves, %v were not synced", moves, unsynced)
		}
	}
}

func TestJobThatLosesItsLockWhileCopyingWritesNoManifest(t *testing.T) {
	bucket := new(storagetest.Bucket)
	s := site{bucket, "s3://bucket"}
	fsys := watched{bucket, func(_, path string) {
		if path == s.out()+"/part-00000" {
			check(t, bucket.RemoveAll(t.Context(), s.out()+"/_thresh/lock"))
		}
	}}
	if err := newJob("new", newParts).run(t.Context(), fsys, s.out()); err == nil || s.visible(t) != nil {
		t.Errorf("got %v, and the output %q", err, s.visible(t))
	}
}

func TestNoMessageAdvisesRemovingTheOnlyCopy(t *testing.T) {
	refusals := 0
	atEveryOperation(t, storagetest.FailFrom, func(t *testing.T, s site, when string, _ *job, _ files, _ error) {
		if _, err := storage.Expand(t.Context(), s.fsys, s.out()); strings.Contains(fmt.Sprint(err), "has not finished") {
			if refusals++; strings.Contains(err.Error(), "remove") || !strings.Contains(err.Error(), "--resume") {
				t.Fatalf("%s: %v", when, err)
			}
		}
	})
	if refusals == 0 {
		t.Error("no kill left an unfinished output")
	}
}

// caseBlind takes names that differ in letter case for one.
type caseBlind struct{ unsynced }

func inLowerCase(path string) string {
	state, name, inNext := strings.Cut(path, "/next/")
	if !inNext || name == storage.ManifestName {
		return path
	}
	return state + "/next/" + strings.ToLower(name)
}

func (c caseBlind) Copy(ctx context.Context, from, to string) error {
	return c.unsynced.Copy(ctx, from, inLowerCase(to))
}

func (c caseBlind) SyncDir(ctx context.Context, dir string) error {
	return c.unsynced.SyncDir(ctx, inLowerCase(dir))
}

func TestNamesThatTheFileSystemMergesAreRefused(t *testing.T) {
	for _, alike := range []string{"en-us/part-00000", "en-us/part-00001"} {
		s, parts := sites["local"](t), files{"en-US/part-00000": "one", alike: "another"}
		err := newJob("job", parts).run(t.Context(), caseBlind{}, s.out())
		if !strings.Contains(fmt.Sprint(err), `"en-US" and "en-us"`) {
			t.Errorf("%s: got %v", alike, err)
		}
		s.expect(t, "after the refusal", nil)
		check(t, newJob("job", parts).run(t.Context(), s.fsys, s.out()))
		s.expect(t, "where case counts", parts)
	}
}

func TestOthersFilesInTheStateFolderAreKept(t *testing.T) {
	onEverySite(t, func(t *testing.T, newSite func(*testing.T) site) {
		s := newSite(t)
		check(t, newJob("old", oldParts).run(t.Context(), s.fsys, s.out()))
		state := strings.TrimPrefix(StateDir(s.out()), s.root+"/")
		others := []string{"notes", "staging-new/notes", "staging-other/deep/1.1-0-" + strings.Repeat("0", 32)}
		for _, name := range others {
			s.put(t, state+"/"+name, "mine")
		}
		check(t, newJob("new", newParts).run(t.Context(), s.fsys, s.out()))
		left := s.read(t, StateDir(s.out()))
		if len(left) != len(others) || slices.ContainsFunc(others, func(name string) bool { return left[name] != "mine" }) {
			t.Errorf("left %q", left)
		}
	})
}

func TestFileAddedJustBeforeTheSwapIsKept(t *testing.T) {
	s := sites["local"](t)
	check(t, newJob("old", oldParts).run(t.Context(), s.fsys, s.out()))
	o, err := Open(t.Context(), s.fsys, s.out(), Options{Overwrite: true})
	check(t, err)
	check(t, errors.Join(o.Begin(t.Context(), "new"), o.Prepare(t.Context(), nil, Notes{})))
	s.put(t, "out/notes.txt", "mine")
	check(t, o.Publish(t.Context()))
	err = o.Close(t.Context(), false)
	if kept := s.read(t, s.root)[".out.thresh/next/notes.txt"]; kept != "mine" || !strings.Contains(fmt.Sprint(err), "notes.txt") {
		t.Errorf("got %v, and the file holds %q", err, kept)
	}
}

func TestDamagedStagedPartIsNotBelieved(t *testing.T) {
	onEverySite(t, func(t *testing.T, newSite func(*testing.T) site) {
		s := newSite(t)
		o := begin(t, s, "job")
		part, err := stage(t.Context(), s.fsys, o.Staging(), 1, "part-00000", "data")
		check(t, err)
		time.Sleep(20 * time.Millisecond) // the kernel's clock for files is coarse
		s.put(t, strings.TrimPrefix(part.Staged, s.root+"/"), "dada")
		if o.Has(t.Context(), part) || CopyPart(t.Context(), s.fsys, io.Discard, part) == nil || o.Prepare(t.Context(), []plan.Part{part}, Notes{}) == nil {
			t.Error("the damage went unnoticed")
		}
		check(t, o.Close(t.Context(), false))
	})
}
