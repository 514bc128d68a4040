package output

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/thresh/thresh/internal/plan"
	"github.com/thresh/thresh/internal/storage"
	"github.com/thresh/thresh/internal/storage/storagetest"
)

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// files is the content of each file, by name.
type files map[string]string

var (
	oldParts = files{"part-00000": "old 0", "part-00001": "old 1", "de/part-00000": "old de"}
	newParts = files{"part-00000": "new 0", "en/part-00000": "new en", plan.RejectedName: "bad"}
)

// site is a folder that holds nothing but the output "out".
type site struct {
	fsys storage.FS
	root string
}

// unsynced spares the tests that run hundreds of commits from waiting for the disk.
type unsynced struct{ storage.Local }

func (u unsynced) Create(ctx context.Context, path string, _ storage.Durability) (storage.Writer, error) {
	return u.Local.Create(ctx, path, storage.Scratch)
}

func (u unsynced) WriteNew(ctx context.Context, path string, data []byte) error {
	if _, err := os.Stat(path); err == nil {
		return fs.ErrExist
	}
	w, err := u.Create(ctx, path, storage.Scratch)
	if err != nil {
		return err
	}
	_, err = w.Write(data)
	return errors.Join(err, w.Close())
}

func (unsynced) SyncDir(_ context.Context, dir string) error {
	_, err := os.Stat(dir)
	return err
}

type withoutExchange struct{ storage.FS }

func (withoutExchange) Exchange(context.Context, string, string) error { return errors.ErrUnsupported }

var sites = map[string]func(*testing.T) site{
	"local":       func(t *testing.T) site { return site{unsynced{}, storage.Resolve(t.TempDir())} },
	"no exchange": func(t *testing.T) site { return site{withoutExchange{unsynced{}}, storage.Resolve(t.TempDir())} },
	"bucket":      func(*testing.T) site { return site{new(storagetest.Bucket), "s3://bucket"} },
}

func onEverySite(t *testing.T, test func(t *testing.T, newSite func(*testing.T) site)) {
	for name, newSite := range sites {
		t.Run(name, func(t *testing.T) { test(t, newSite) })
	}
}

func (s site) out() string { return s.root + "/out" }

func (s site) put(t *testing.T, name, content string) {
	t.Helper()
	w, err := s.fsys.Create(t.Context(), s.root+"/"+name, storage.Scratch)
	check(t, err)
	_, err = io.WriteString(w, content)
	check(t, errors.Join(err, w.Close()))
}

func (s site) read(t *testing.T, dir string) files {
	t.Helper()
	listed, err := s.fsys.List(t.Context(), dir, storage.Filter{})
	if !errors.Is(err, fs.ErrNotExist) {
		check(t, err)
	}
	found := files{}
	for _, file := range listed.All() {
		var content strings.Builder
		_, err := storage.CopyTo(t.Context(), s.fsys, &content, file.Path)
		check(t, err)
		found[file.Name] = content.String()
	}
	return found
}

// visible returns the parts of a complete output, and nil if there is none that a job would take as input.
func (s site) visible(t *testing.T) files {
	t.Helper()
	found := s.read(t, s.out())
	maps.DeleteFunc(found, func(name, _ string) bool { return strings.HasPrefix(name, storage.InnerState) })
	if _, complete := found[storage.ManifestName]; !complete {
		if listed, err := storage.Expand(t.Context(), s.fsys, s.out()); err == nil {
			t.Fatalf("an unfinished output passes for the input %v", listed)
		}
		return nil
	}
	_, err := Verify(t.Context(), s.fsys, s.out())
	check(t, err)
	delete(found, storage.ManifestName)
	return found
}

// expect fails unless the site holds an output of these parts, or none if they are nil, and nothing else.
func (s site) expect(t *testing.T, when string, want files) {
	t.Helper()
	count, folders := 0, 0
	if want != nil {
		count, folders = len(want)+1, 1
	}
	if all := s.read(t, s.root); !maps.Equal(s.visible(t), want) || len(all) != count {
		t.Fatalf("%s: found %q, want %q", when, all, want)
	}
	if entries, _ := os.ReadDir(s.root); !storage.IsURL(s.root) && len(entries) != folders {
		t.Fatalf("%s: left %v", when, entries)
	}
}

func stage(ctx context.Context, fsys storage.FS, staging string, attempt plan.AttemptID, name, content string) (plan.Part, error) {
	w, err := CreatePart(ctx, fsys, PartSpec{Staging: staging, Name: name, Attempt: attempt, Durability: storage.Durable})
	if err != nil {
		return plan.Part{}, err
	}
	defer w.Abort()
	if _, err := io.WriteString(w, content); err != nil {
		return plan.Part{}, err
	}
	return w.Finish(1)
}

// job does what a coordinator does. Its journal is the parts that it has staged.
type job struct {
	id        string
	parts     files
	journal   map[string]plan.Part
	attempts  plan.AttemptID
	rewritten int // parts in the journal that had to be staged again
	published bool
}

func newJob(id string, parts files) *job {
	return &job{id: id, parts: parts, journal: map[string]plan.Part{}}
}

func (j *job) run(ctx context.Context, fsys storage.FS, dir string) (err error) {
	o, err := Open(ctx, fsys, dir, Options{Overwrite: true})
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, o.Close(ctx, false)) }()
	if err := o.Begin(ctx, j.id); err != nil {
		return err
	}
	var parts []plan.Part
	for name, content := range j.parts {
		part, journalled := j.journal[name]
		if !journalled || !o.Has(ctx, part) {
			if journalled {
				j.rewritten++
			}
			j.attempts++
			if part, err = stage(ctx, fsys, o.Staging(), j.attempts, name, content); err != nil {
				return err
			}
			j.journal[name] = part
		}
		parts = append(parts, part)
	}
	if err := o.Prepare(ctx, parts, Notes{}); err != nil {
		return err
	}
	err = o.Publish(ctx)
	j.published = err == nil
	return err
}

// atEveryOperation runs the new job with a fault at its first operation, then at its second, and so on, both with and
// without an earlier output.
func atEveryOperation(t *testing.T, fault func(storage.FS, int64) *storagetest.Faulty,
	inspect func(t *testing.T, s site, when string, j *job, earlier files, err error)) {
	onEverySite(t, func(t *testing.T, newSite func(*testing.T) site) {
		for _, earlier := range []files{nil, oldParts} {
			for n := int64(1); ; n++ {
				s := newSite(t)
				if earlier != nil {
					check(t, newJob("old", earlier).run(t.Context(), s.fsys, s.out()))
				}
				j, faulty := newJob("new", newParts), fault(s.fsys, n)
				err := j.run(t.Context(), faulty, s.out())
				if !faulty.Failed() {
					check(t, err)
					s.expect(t, "without a fault", newParts)
					break
				}
				inspect(t, s, fmt.Sprintf("operation %d (%v)", n, err), j, earlier, err)
			}
		}
	})
}

func TestFailureLeavesTheEarlierOutput(t *testing.T) {
	atEveryOperation(t, storagetest.FailNth, func(t *testing.T, s site, when string, j *job, earlier files, err error) {
		if err != nil && !errors.Is(err, storagetest.ErrInjected) {
			t.Fatalf("%s: the cause is lost", when)
		}
		if !j.published {
			s.expect(t, when, earlier)
		} else if got := s.visible(t); !maps.Equal(got, newParts) {
			t.Fatalf("%s: published %q", when, got)
		}
	})
}

func TestKilledJobResumes(t *testing.T) {
	atEveryOperation(t, storagetest.FailFrom, func(t *testing.T, s site, when string, j *job, earlier files, _ error) {
		if got := s.visible(t); got != nil && !maps.Equal(got, earlier) && !maps.Equal(got, newParts) {
			t.Fatalf("%s: found %q", when, got)
		}
		check(t, j.run(t.Context(), s.fsys, s.out()))
		s.expect(t, when, newParts)
		if j.rewritten > 0 {
			t.Fatalf("%s: %d staged parts were lost", when, j.rewritten)
		}
	})
}

func TestKilledJobIsUndoneByTheNext(t *testing.T) {
	atEveryOperation(t, storagetest.FailFrom, func(t *testing.T, s site, when string, _ *job, want files, _ error) {
		if maps.Equal(s.visible(t), newParts) {
			want = newParts
		}
		o, err := Open(t.Context(), s.fsys, s.out(), Options{})
		check(t, err)
		check(t, o.Close(t.Context(), false))
		s.expect(t, when, want)
	})
}

func begin(t *testing.T, s site, id string) *Output {
	t.Helper()
	o, err := Open(t.Context(), s.fsys, s.out(), Options{})
	check(t, err)
	check(t, o.Begin(t.Context(), id))
	return o
}

func commitAndClose(t *testing.T, o *Output, parts ...plan.Part) {
	t.Helper()
	check(t, o.Prepare(t.Context(), parts, Notes{}))
	check(t, errors.Join(o.Publish(t.Context()), o.Close(t.Context(), false)))
}

func TestLosersNeverAppear(t *testing.T) {
	onEverySite(t, func(t *testing.T, newSite func(*testing.T) site) {
		s := newSite(t)
		o := begin(t, s, "job")
		_, err := stage(t.Context(), s.fsys, o.Staging(), 1, "part-00000", "finished too late")
		check(t, err)
		stopped, err := CreatePart(t.Context(), s.fsys, PartSpec{Staging: o.Staging(), Name: "part-00000", Attempt: 2})
		check(t, err)
		winner, err := stage(t.Context(), s.fsys, o.Staging(), 3, "part-00000", "won")
		check(t, err)
		commitAndClose(t, o, winner)

		_, writeErr := io.WriteString(stopped, "woke up")
		_, finishErr := stopped.Finish(1)
		_, lateErr := stage(t.Context(), s.fsys, o.Staging(), 4, "part-00001", "started late")
		if errors.Join(writeErr, finishErr) == nil || lateErr == nil {
			t.Errorf("parts were staged after the job's end: %v, %v", finishErr, lateErr)
		}
		s.expect(t, "after the losers woke", files{"part-00000": "won"})
	})
}

func TestRejectedRecordsAreJoinedInOrder(t *testing.T) {
	s := sites["local"](t)
	o := begin(t, s, "job")
	var parts []plan.Part
	for i, line := range []string{"c\n", "a\n", "b\n"} {
		part, err := stage(t.Context(), s.fsys, o.Staging(), plan.AttemptID(9-i), plan.RejectedName, line)
		check(t, err)
		parts = append(parts, part)
	}
	commitAndClose(t, o, parts...)
	s.expect(t, "after the commit", files{plan.RejectedName: "c\na\nb\n"})
	if got, err := Verify(t.Context(), s.fsys, s.out()); got != (Summary{Rejected: 3}) {
		t.Errorf("got %+v, %v", got, err)
	}
}

func TestOutputWithoutPartsIsValidInput(t *testing.T) {
	onEverySite(t, func(t *testing.T, newSite func(*testing.T) site) {
		s := newSite(t)
		commitAndClose(t, begin(t, s, "job"))
		s.expect(t, "after the commit", files{})
		if listed, err := storage.Expand(t.Context(), s.fsys, s.out()); listed.Len() > 0 || err != nil {
			t.Errorf("got %v, %v", listed, err)
		}
	})
}

func TestStagingSurvivesOnlyForItsJob(t *testing.T) {
	onEverySite(t, func(t *testing.T, newSite func(*testing.T) site) {
		s := newSite(t)
		o := begin(t, s, "first")
		part, err := stage(t.Context(), s.fsys, o.Staging(), 1, "part-00000", "data")
		check(t, errors.Join(err, o.Close(t.Context(), true)))

		o = begin(t, s, "first")
		cut := part
		cut.Bytes++
		if !o.Has(t.Context(), part) || o.Has(t.Context(), cut) || o.Prepare(t.Context(), []plan.Part{cut}, Notes{}) == nil {
			t.Error("a whole part is not told from one that was cut short")
		}
		if o.Prepare(t.Context(), []plan.Part{part, part}, Notes{}) == nil {
			t.Error("two parts of one name were accepted")
		}
		probe := o.Probe()
		check(t, o.Close(t.Context(), true))

		o = begin(t, s, "second")
		if _, err := s.fsys.Stat(t.Context(), probe.Path); err == nil || o.Has(t.Context(), part) {
			t.Error("another job's staging was kept")
		}
		check(t, o.Close(t.Context(), false))
		s.expect(t, "after closing", nil)
	})
}

func TestOutputTakesThePlaceAndModeOfALinkedFolder(t *testing.T) {
	s := site{storage.Local{}, storage.Resolve(t.TempDir())}
	link := filepath.Join(t.TempDir(), "link")
	check(t, errors.Join(os.Mkdir(s.out(), 0o700), os.Symlink(s.out(), link)))
	for i, parts := range []files{oldParts, newParts} {
		check(t, newJob(fmt.Sprint(i), parts).run(t.Context(), s.fsys, link+"/"))
		s.expect(t, "through a link", parts)
		if info, err := os.Stat(link); err != nil || info.Mode().Perm() != 0o700 {
			t.Errorf("got %v, %v", info, err)
		}
	}
	if got, want := StateDir(link), s.root+"/.out.thresh"; got != want {
		t.Errorf("the state is in %s, want %s", got, want)
	}
}
