package cli

import (
	"io/fs"
	"maps"
	"os"
	"strings"
	"testing"

	"github.com/thresh/thresh/e2e/internal/harness"
)

// readTree is the contents of every regular file below a folder, by path.
func readTree(s *harness.Sandbox, dir string) map[string]string {
	s.T.Helper()
	found := map[string]string{}
	err := fs.WalkDir(os.DirFS(s.Dir), dir, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Type().IsRegular() {
			found[path] = s.Read(path)
		}
		return err
	})
	if err != nil {
		s.T.Fatal(err)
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
		s := harness.NewSandbox(t)
		s.Write("in/a", "a b a\n")
		s.Bash(c.setUp).OK()
		before := readTree(s, ".")
		s.Thresh(strings.Fields("wordcount in -o out "+c.flags)...).Exits(c.code, c.says)
		after := readTree(s, ".")
		if maps.DeleteFunc(after, func(path, _ string) bool { return strings.HasPrefix(path, "out/") }); !maps.Equal(before, after) {
			t.Errorf("after %q, and %q: %q became %q", c.setUp, c.flags, before, after)
		}
	}
}

func TestStateFolderServesOneJobAtATime(t *testing.T) {
	t.Parallel()
	ctl := harness.NewController(t)
	ctl.HoldFrom("reduce", 1)
	first := ctl.Start(ctl.JobCommand("-o", "out", "--state=state"))
	ctl.AwaitHeld("reduce", 1)
	ctl.Thresh("sort", "in.txt", "-o", "other", "--state=state").Exits(1, "state/journal.db", "in use by another job")
	ctl.Release()
	first.Wait().OK()
	ctl.ExpectCorrectOutput()
	ctl.ExpectNoLeftovers()
}

func TestRerunWithoutTasksKeepsTheReport(t *testing.T) {
	t.Parallel()
	s := harness.NewSandbox(t)
	s.Write("in", "a\n")
	job := []string{"sort", "in", "-o", "out", "--report", "r.json"}
	s.Thresh(job...).OK()
	report := s.Read("r.json")
	s.Thresh(job...).Exits(1, "already exists", "r.json holds an earlier run's report")
	s.Thresh(append(job, "--resume")...).Exits(0, "had already finished")
	s.Bash("mv in gone").OK()
	s.Thresh(job...).Exits(1, "no such file")
	s.Thresh("sort", "in", ".", "--report", "r.json").Exits(1, "no such file")
	if s.Read("r.json") != report {
		t.Errorf("the report became %s", s.Read("r.json"))
	}
	s.Thresh(append(job, "--overwrite")...).Exits(1, "no such file")
	if state := s.Report().State; state != "failed" {
		t.Errorf("after a run that was to replace the output, the report says %s", state)
	}
}

func TestReportOnStdoutFollowsTheResult(t *testing.T) {
	t.Parallel()
	s := harness.NewSandbox(t)
	s.Write("in", "b\na\n")
	s.Bash("echo before >log; thresh sort in --report /dev/stdout >>log").OK()
	if log := s.Read("log"); !strings.HasPrefix(log, "before\na\nb\n{") {
		t.Errorf("the log is %q", log)
	}
}
