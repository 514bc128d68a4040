package e2e

import (
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/thresh/thresh/internal/driver/journal"
	"github.com/thresh/thresh/internal/status/report"
)

const (
	subjectPackage = "e2e/testdata/subject"
	subjectMaps    = 8
	subjectReduces = 4
	poisonLine     = 301
)

var subjectInput = prose(1, poisonLine-1) + "poison\n" + prose(2, 100)

// job is the subject's command line, but for its output.
func (r *rig) job(args ...string) *exec.Cmd {
	return r.subject(append([]string{
		"in.txt", fmt.Sprint("--split-size=", len(subjectInput)/subjectMaps+1), fmt.Sprint("--reducers=", subjectReduces),
		"--slots=1", "--memory=32MiB", "--report=r.json",
	}, args...)...)
}

// sequentially is what the subject should write for an input: its words, and as a pipeline also their shares.
func sequentially(input string) (words, shares []string) {
	offsets, offset := map[string][]int{}, 0
	for line := range strings.Lines(input) {
		for _, word := range strings.Fields(line) {
			offsets[word] = append(offsets[word], offset)
		}
		offset += len(line)
	}
	byCount := map[int]int{}
	for _, word := range slices.Sorted(maps.Keys(offsets)) {
		at := offsets[word]
		words = append(words, fmt.Sprintf("%s\t%d\t%d\t%d\n", word, len(at), at[0], at[len(at)-1]))
		byCount[len(at)]++
	}
	for _, count := range slices.Sorted(maps.Keys(byCount)) {
		shares = append(shares, fmt.Sprintf("%d\t%d of %d\n", count, byCount[count], len(offsets)))
	}
	return words, shares
}

// wantRight requires the sequential result in the folder out, and counters that count each record once.
func (r *rig) wantRight() {
	r.t.Helper()
	r.wantResultOf(subjectInput)
}

func (r *rig) wantResultOf(input string) {
	r.t.Helper()
	words, shares := sequentially(input)
	dir := "out"
	if r.has("out/words") {
		dir = "out/words"
		if got := strings.Join(r.parts("out/shares"), ""); got != strings.Join(shares, "") {
			r.t.Fatalf("the shares are\n%s\nwant\n%s", got, strings.Join(shares, ""))
		}
	}
	if got := slices.Sorted(strings.Lines(strings.Join(r.parts(dir), ""))); !slices.Equal(got, words) {
		r.t.Fatalf("the %d words differ from the sequential %d", len(got), len(words))
	}
	want := map[string]int64{"lines": int64(strings.Count(input, "\n")), "words": int64(len(words))}
	if got := r.report().Counters; !maps.Equal(got, want) {
		r.t.Fatalf("the counters are %v, want %v", got, want)
	}
}

func (r *rig) has(name string) bool {
	_, err := os.Stat(r.path(name))
	return err == nil
}

// attemptsThat counts the last run's attempts with an outcome.
func (r *rig) attemptsThat(outcome string) int {
	r.t.Helper()
	return len(slices.DeleteFunc(r.report().Attempts, func(a report.Attempt) bool { return a.Outcome != outcome }))
}

// matching lists the paths that match a pattern, in the place or in its folder for temporary files.
func (r *rig) matching(pattern string) []string {
	here, _ := filepath.Glob(r.path(pattern))
	temporary, _ := filepath.Glob(filepath.Join(r.tmp, pattern))
	return append(here, temporary...)
}

// wantNoLeftovers requires that no state, scratch data or shared map output is left.
func (r *rig) wantNoLeftovers() {
	r.t.Helper()
	left := slices.Concat(names(r.t, r.tmp), r.matching(".*.thresh"), r.matching("out/.*"), r.matching("shuffle/*"), r.matching("state/*"))
	if len(left) > 0 {
		r.t.Fatalf("left behind: %q", left)
	}
}

// awaitJournal waits until the journal in a folder has so many finished tasks.
func (r *rig) awaitJournal(dir string, winners int) {
	r.t.Helper()
	r.await("the journal to catch up", func() bool {
		contents, _ := journal.Read(filepath.Join(r.path(dir), journal.Name))
		return len(contents.Winners) >= winners
	})
}
