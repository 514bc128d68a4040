package lab

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/thresh/thresh/internal/plan"
)

const claimFile = "claim.json"

// claim describes the files of an attempt that has finished.
type claim struct {
	Attempt plan.AttemptID
	Output  plan.MapOutput // of a map
	Input   uint64         // of a reduce: the version of the map output that it read
}

// publish gives a task's files their names, and returns our claim, or the one that it gave way to.
//
// An attempt claims its task by renaming its folder to a name that only one can get. Winner or loser, it then moves
// the claimed files to their names, so it does not matter if the winner dies halfway. A loser stops there, unless the
// claim no longer stands; then it tries for the task's next claim.
func (f *folder) publish(task plan.TaskID, ours claim) (claim, error) {
	own := f.attemptDir(ours.Attempt)
	if err := writeClaim(own, ours); err != nil {
		return claim{}, err
	}
	for round := 0; ; round++ {
		claimed := filepath.Join(f.private, fmt.Sprintf("claim-%d-%d-%d", task.Stage, task.Index, round))
		if err := os.Rename(own, claimed); err != nil && !errors.Is(err, fs.ErrExist) {
			return claim{}, err
		}
		for number, name := range f.names(task) {
			if err := os.Rename(numbered(claimed, number), name); err != nil && !errors.Is(err, fs.ErrNotExist) {
				return claim{}, err
			}
		}
		// Read last, the claim also shows that any file which was not there had been moved, not removed.
		winner, err := readClaim(claimed)
		if err != nil || winner.Attempt == ours.Attempt || f.stands(task, winner, ours) {
			return winner, err
		}
	}
}

// stands reports whether another attempt's files are still good: a map's are undamaged, and a reduce's are not from
// map output that has been made again since.
func (f *folder) stands(task plan.TaskID, theirs, ours claim) bool {
	if task.Stage == reduceStage {
		return theirs.Input >= ours.Input
	}
	return mapStore{f}.intact(theirs.Output)
}

func writeClaim(dir string, c claim) error {
	text, err := json.Marshal(c)
	if err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(dir, claimFile), text, 0o666)
}

func readClaim(dir string) (c claim, err error) {
	text, err := os.ReadFile(filepath.Join(dir, claimFile))
	if err == nil {
		err = json.Unmarshal(text, &c)
	}
	return c, err
}
