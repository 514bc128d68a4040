package scratch_test

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/thresh/thresh/internal/storage"
	"github.com/thresh/thresh/internal/storage/scratch"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

func TestSweep(t *testing.T) {
	state := t.TempDir()
	ours, theirs := filepath.Join(state, "ours"), filepath.Join(state, "theirs")
	check(t, os.WriteFile(ours, nil, 0o600))
	check(t, os.WriteFile(theirs, nil, 0o600))
	job := scratch.Owner{JobID: "this", Journal: ours}
	isOutput := func(name string) bool { return name == "output" }

	for _, test := range []struct {
		name        string
		owner       scratch.Owner
		alive       bool
		adopt       func(string) bool
		kept, taken bool
	}{
		{name: "a living process of this job", owner: job, alive: true, adopt: isOutput, kept: true},
		{name: "a living process of no job yet", alive: true, adopt: isOutput, kept: true},
		{name: "a dead process of this job", owner: job, adopt: isOutput, taken: true},
		{name: "the same, left for a resumed job", owner: job, kept: true},
		{name: "the job that this one replaced", owner: scratch.Owner{JobID: "old", Journal: ours}, adopt: isOutput},
		{name: "another job that can be resumed", owner: scratch.Owner{JobID: "other", Journal: theirs}, adopt: isOutput, kept: true},
		{name: "another job whose journal is gone", owner: scratch.Owner{JobID: "other", Journal: theirs + "-gone"}, adopt: isOutput},
		{name: "another job without a journal", owner: scratch.Owner{JobID: "other"}, adopt: isOutput},
		{name: "a process that died before it had a job", adopt: isOutput},
	} {
		t.Run(test.name, func(t *testing.T) {
			workdir := t.TempDir()
			other, err := scratch.Create(workdir)
			check(t, err)
			if test.owner.JobID != "" {
				check(t, other.Claim(test.owner))
			}
			check(t, os.WriteFile(filepath.Join(other.Path, "output"), nil, 0o600))
			check(t, os.WriteFile(filepath.Join(other.Path, "spill"), nil, 0o600))
			if test.alive {
				defer func() { check(t, other.Close(false)) }()
			} else {
				check(t, other.Close(true))
			}

			own, err := scratch.Create(workdir)
			check(t, err)
			own.Sweep(job, test.adopt)
			kept, taken := exists(filepath.Join(other.Path, "output")), slices.Equal(own.Names(), []string{"output"})
			if kept != test.kept || exists(other.Path) != test.kept || taken != test.taken {
				t.Errorf("kept: %v; the sweeper has %q", kept, own.Names())
			}
			check(t, own.Close(false))
		})
	}
}

func TestSweepLeavesWhatIsNotScratch(t *testing.T) {
	workdir := t.TempDir()
	file, link := filepath.Join(workdir, "data", "file"), filepath.Join(workdir, "_thresh-scratch-2")
	check(t, os.Mkdir(filepath.Dir(file), 0o777))
	check(t, os.WriteFile(file, nil, 0o600))
	check(t, os.Symlink(filepath.Dir(file), link))
	lookalikes := []string{filepath.Join(workdir, "_thresh-scratch-notes", "owner"), filepath.Join(workdir, "_thresh-scratch-1", "mine")}
	for _, path := range lookalikes {
		check(t, os.Mkdir(filepath.Dir(path), 0o700))
		check(t, os.WriteFile(path, nil, 0o600))
	}
	own, err := scratch.Create(workdir)
	check(t, err)
	if own.Sweep(scratch.Owner{JobID: "this"}, nil); !exists(file) || !exists(link) || !exists(own.Path) || !exists(lookalikes[0]) || !exists(lookalikes[1]) {
		t.Error("something was removed")
	}
	check(t, own.Close(false))
}

// Between hosts, NFS carries only the locks on files that are open for writing.
func TestSweepSparesAFolderThatAnotherHostHasLocked(t *testing.T) {
	workdir := t.TempDir()
	other, err := scratch.Create(workdir)
	check(t, err)
	check(t, other.Claim(scratch.Owner{JobID: "this"}))
	check(t, other.Close(true))
	remote, err := os.OpenFile(filepath.Join(other.Path, "owner"), os.O_RDWR, 0)
	check(t, err)
	check(t, syscall.Flock(int(remote.Fd()), syscall.LOCK_EX))

	own, err := scratch.Create(workdir)
	check(t, err)
	if own.Sweep(scratch.Owner{JobID: "this"}, nil); !exists(other.Path) {
		t.Error("it was removed while locked")
	}
	check(t, remote.Close())
	if own.Sweep(scratch.Owner{JobID: "this"}, nil); exists(other.Path) {
		t.Error("it was left once unlocked")
	}
	check(t, own.Close(false))
}

func TestScratchInAnInputFolderIsNotInput(t *testing.T) {
	input := t.TempDir()
	check(t, os.WriteFile(filepath.Join(input, "data"), []byte("x"), 0o600))
	dir, err := scratch.Create(filepath.Join(input, "tmp"))
	check(t, err)
	check(t, os.WriteFile(filepath.Join(dir.Path, "map-1"), []byte("y"), 0o600))
	check(t, dir.Close(true))
	for _, name := range []string{input, filepath.Join(input, "**")} {
		if files, err := storage.Expand(t.Context(), storage.Local{}, name, ""); err != nil || files.Len() != 1 {
			t.Errorf("%s is %v, %v", name, files, err)
		}
	}
}

func TestNewFolderSurvivesOthersSweeps(t *testing.T) {
	workdir := t.TempDir()
	var processes sync.WaitGroup
	for range 8 {
		processes.Go(func() {
			for range 50 {
				own, err := scratch.Create(workdir)
				if err != nil {
					t.Error(err)
					return
				}
				own.Sweep(scratch.Owner{}, nil)
				if !exists(own.Path) || own.Close(false) != nil {
					t.Errorf("%s was swept away", own.Path)
				}
			}
		})
	}
	processes.Wait()
}

func TestBadWorkdirNamesTheFlag(t *testing.T) {
	if _, err := scratch.Create(filepath.Join(os.DevNull, "below")); err == nil || !strings.Contains(err.Error(), "--workdir") {
		t.Errorf("got %v", err)
	}
}
