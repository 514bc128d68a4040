package driver

import (
	"fmt"
	"log/slog"
	"path/filepath"

	"github.com/thresh/thresh/internal/plan"
	"github.com/thresh/thresh/internal/task"
)

// warnOfScratchInMemory speaks if map output is likely to take more RAM than --memory, in a place that nobody chose.
func (j *job) warnOfScratchInMemory() {
	if j.Workdir != "" || j.Shuffle != "" || j.Pool != nil && j.Pool.Remote || !j.scratch.InMemory() {
		return
	}
	var bytes int64
	for stage, splits := range j.plan.Splits {
		if j.plan.Stages[stage].Kind != plan.Map || len(j.plan.Stages[stage].ToShuffles) == 0 {
			continue
		}
		for r := range splits.Ranges() {
			bytes += task.TextSize(r)
		}
	}
	if bytes > j.Memory {
		j.noteOnce(slog.LevelWarn, fmt.Sprintf("%s is held in memory, so scratch data there takes RAM on top of --memory; give --workdir a folder on a disk",
			filepath.Dir(j.scratch.Path)))
	}
}
