//go:build services

package repo

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/thresh/thresh/e2e/internal/harness"
)

// TestInstallAsTheReadmeSays clones what is committed. It needs git, and the module proxy for go mod tidy.
func TestInstallAsTheReadmeSays(t *testing.T) {
	t.Parallel()
	blocks := harness.ReadPage(t, "README.md").Blocks("console")
	commands := func(containing string) string {
		i := slices.IndexFunc(blocks, func(block string) bool { return strings.Contains(block, containing) })
		if i < 0 {
			t.Fatalf("the README has no block with %q", containing)
		}
		return strings.ReplaceAll("\n"+blocks[i], "\n$ ", "\n")
	}
	checkout := harness.RepoPath(".")

	s := harness.NewSandbox(t)
	cmd := s.Command("sh", "-ec", strings.Replace(commands("git clone"), "URL", `"$URL"`, 1)+commands("go mod edit"))
	cmd.Env = append(cmd.Env, "URL=file://"+checkout, "GOBIN="+s.Path("bin"), "CGO_ENABLED=0")
	counts := s.Run(cmd).OK()
	if want := strings.Count(harness.ReadPage(t, "LICENSE").Text, "Apache "); want == 0 || !strings.Contains(counts, "\nApache\t"+fmt.Sprintln(want)) {
		t.Errorf("the outside module's counts lack Apache, %d times:\n%.300s", want, counts)
	}

	if err := os.RemoveAll(s.Path("thresh")); err != nil {
		t.Fatal(err)
	}
	s.Write("in", "b a b\n")
	s.Run(s.Command(s.Path("bin/thresh"), "wordcount", "in", "--workers", "2")).Prints("a\t1\nb\t2\n")
}
