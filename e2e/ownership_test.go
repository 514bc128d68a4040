package e2e

import (
	"io/fs"
	"maps"
	"os"
	"strings"
	"testing"
)

// tree is the contents of every regular file below a folder, by path.
func (p *place) tree(dir string) map[string]string {
	p.t.Helper()
	found := map[string]string{}
	err := fs.WalkDir(os.DirFS(p.dir), dir, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Type().IsRegular() {
			found[path] = p.read(path)
		}
		return err
	})
	if err != nil {
		p.t.Fatal(err)
	}
	return found
}

func TestJobRemovesAndOverwritesOnlyWhatItMade(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		setUp, flags string
		code         int
		says         string
	}{
		{"mkdir mine; echo x >mine/f; ln -s mine .out.thresh", "", 1, ".out.thresh is in the way"},
		{"echo x >.out.thresh", "", 1, ".out.thresh is in the way"},
		{"mkdir -p .out.thresh/{sub,staging-notes}; echo x | tee .out.thresh/{f,sub/f,staging-list,staging-notes/f}", "", 0, ""},
		{"mkdir -p .out.thresh/next; echo x >.out.thresh/next/f", "", 1, "next is in the way"},
		{"mkdir .out.thresh; echo x >.out.thresh/earlier", "", 1, "earlier is in the way"},
		{"mkdir .out.thresh; echo x >.out.thresh/lock", "", 1, "lock is in the way"},
		{"mkdir .out.thresh; : >f; ln -s ../f .out.thresh/lock", "", 1, "lock is in the way"},
		{"mkdir .out.thresh; echo x >.out.thresh/journal.db", "", 1, "journal.db is in the way"},
		{"mkdir .out.thresh; echo x >.out.thresh/journal.db", "--state st", 0, ""},
		{"mkdir st; echo x >st/journal.db", "--state st", 1, "journal.db is in the way"},
		{"mkdir st; echo x >st/journal.db", "--state st --resume", 1, "journal.db is in the way"},
		{"mkdir st; : >mine; ln -s ../mine st/journal.db", "--state st", 1, "journal.db is in the way"},
		{"mkdir st; echo x >st/journal.db.lock", "--state st", 1, "journal.db.lock is in the way"},
		{"", "--report in/a", 2, "--report"},
		{"ln -s in/a r.json", "--report r.json", 2, "--report"},
		{": >in/empty", "--report in/empty", 2, "would overwrite the input in/empty"},
		{"thresh sort in --report r.json; mv r.json in", "--report in/r.json", 2, "would overwrite the input in/r.json"},
		{"echo x >notes.txt", "--report notes.txt", 2, "something other than a report"},
	} {
		p := newPlace(t)
		p.write("in/a", "a b a\n")
		p.bash(c.setUp).ok()
		before := p.tree(".")
		p.thresh(strings.Fields("wordcount in -o out "+c.flags)...).fails(c.code, c.says)
		after := p.tree(".")
		if maps.DeleteFunc(after, func(path, _ string) bool { return strings.HasPrefix(path, "out/") }); !maps.Equal(before, after) {
			t.Errorf("after %q, and %q: %q became %q", c.setUp, c.flags, before, after)
		}
	}
}

func TestStateFolderServesOneJobAtATime(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	r.holdFrom("reduce", 1)
	first := r.start(r.job("-o", "out", "--state=state"))
	r.awaitHeld("reduce", 1)
	r.thresh("sort", "in.txt", "-o", "other", "--state=state").fails(1, "state/journal.db", "in use by another job")
	r.release()
	first.wait().ok()
	r.wantRight()
	r.wantNoLeftovers()
}

func TestRerunWithoutTasksKeepsTheReport(t *testing.T) {
	t.Parallel()
	p := newPlace(t)
	p.write("in", "a\n")
	job := []string{"sort", "in", "-o", "out", "--report", "r.json"}
	p.thresh(job...).ok()
	report := p.read("r.json")
	p.thresh(job...).fails(1, "already exists", "r.json holds an earlier run's report")
	p.thresh(append(job, "--resume")...).fails(0, "had already finished")
	p.bash("mv in gone").ok()
	p.thresh(job...).fails(1, "no such file")
	p.thresh("sort", "in", ".", "--report", "r.json").fails(1, "no such file")
	if p.read("r.json") != report {
		t.Errorf("the report became %s", p.read("r.json"))
	}
	p.thresh(append(job, "--overwrite")...).fails(1, "no such file")
	if state := p.report().State; state != "failed" {
		t.Errorf("after a run that was to replace the output, the report says %s", state)
	}
}

func TestReportOnStdoutFollowsTheResult(t *testing.T) {
	t.Parallel()
	p := newPlace(t)
	p.write("in", "b\na\n")
	p.bash("echo before >log; thresh sort in --report /dev/stdout >>log").ok()
	if log := p.read("log"); !strings.HasPrefix(log, "before\na\nb\n{") {
		t.Errorf("the log is %q", log)
	}
}
