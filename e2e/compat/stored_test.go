package compat

import (
	"os"
	"testing"

	"github.com/thresh/thresh/e2e/internal/harness"
)

func TestJournalOfTheFirstReleaseIsRefusedAndLeftIntact(t *testing.T) {
	t.Parallel()
	s := harness.NewSandbox(t)
	released, err := os.ReadFile(harness.RepoPath("internal/driver/journal/testdata/v1.db"))
	if err != nil {
		t.Fatal(err)
	}
	s.Write("in", "a\n")
	s.Write("state/journal.db", string(released))
	s.Thresh("sort", "in", "-o", "out", "--state=state", "--resume").Exits(1, "cannot resume", "the program has changed")
	if s.Read("state/journal.db") != string(released) {
		t.Error("the journal was changed")
	}
	s.Thresh("sort", "in", "-o", "out", "--state=state").OK()
	s.ExpectNames("state")
}
