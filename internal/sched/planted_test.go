//go:build services

package sched_test

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

// TestSimulationCatchesPlantedBugs shows that the simulation can fail. It compiles the scheduler with one line wrong,
// through an overlay that leaves the source alone, and expects the right complaint. It is slow because it compiles.
func TestSimulationCatchesPlantedBugs(t *testing.T) {
	bugs := []struct{ name, file, right, wrong, complaint string }{
		{
			"a rerun's digest is not compared", "output.go",
			"t.winner == 0 || t.digest != report.Digest", "t.winner == 0", "mixed input",
		},
		{
			"readers stand after a restart forgot their input", "output.go",
			"t.winner == 0 || t.digest != report.Digest", "t.winner != 0 && t.digest != report.Digest", "mixed input",
		},
		{
			"a loser's late report is believed", "attempt.go",
			"case a.ended:", "case a.ended && outcome != plan.Finished:", "ends, but is not running",
		},
		{
			"a dead worker's output still counts", "worker.go",
			"t.loseOutput()", "t.setHolder(nil)", "starts on lost input",
		},
		{
			"attempt ids start afresh after a restart", "scheduler.go",
			"plan.AttemptID(origin)", "0", "is used twice",
		},
		{
			"lost output is not recomputed through a freed stage", "stage.go",
			"st.hasPending() || st.needed && st.gone.len > 0", "st.hasPending()", "does not end",
		},
		{
			"requests that wait are forgotten with the round", "scheduler.go",
			"s.stages, s.idle = nil, true", "s.stages, s.idle, s.askers = nil, true, nil", "does not end",
		},
		{
			"a round is done again at every event", "scheduler.go",
			"!s.idle && ", "", "between two rounds",
		},
		{
			"attempt ids start afresh in each round", "scheduler.go",
			"s.stages, s.idle = nil, true", "s.stages, s.idle, s.lastAttempt = nil, true, s.lastAttempt>>plan.EpochShift<<plan.EpochShift", "is used twice",
		},
	}
	for _, bug := range bugs {
		t.Run(bug.name, func(t *testing.T) {
			source := string(must(os.ReadFile(bug.file)))
			if strings.Count(source, bug.right) != 1 {
				t.Fatalf("%s does not have %q exactly once", bug.file, bug.right)
			}
			dir := t.TempDir()
			planted, overlay := filepath.Join(dir, bug.file), filepath.Join(dir, "overlay.json")
			replace := map[string]map[string]string{"Replace": {must(filepath.Abs(bug.file)): planted}}
			for path, contents := range map[string][]byte{
				planted: []byte(strings.Replace(source, bug.right, bug.wrong, 1)), overlay: must(json.Marshal(replace)),
			} {
				if err := os.WriteFile(path, contents, 0o644); err != nil {
					t.Fatal(err)
				}
			}
			out, err := exec.Command("go", "test", "-overlay", overlay, "-vet=off", "-run", "^TestSimulation$", ".").CombinedOutput()
			caught := regexp.MustCompile(`seed \d+.*` + bug.complaint + `.*`).Find(out)
			if err == nil || caught == nil {
				t.Fatalf("want a failure that says %q, got:\n%s", bug.complaint, out)
			}
			t.Logf("%s", caught)
		})
	}
}
