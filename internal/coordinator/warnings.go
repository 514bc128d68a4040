package coordinator

import (
	"slices"

	"github.com/thresh/thresh/internal/plan"
)

// maxReasons keeps a job whose every warning is worded differently from flooding the terminal.
const maxReasons = 100

// warn prints what attempts have warned of: once for each file and reason, however many tasks and attempts met it.
func (c *Coordinator) warn(warnings []plan.Warning) {
	for _, w := range warnings {
		files := c.warned[w.Reason]
		if len(c.warned) > maxReasons || len(files) > plan.WarnedFiles || slices.Contains(files, w.File) {
			continue
		}
		c.warned[w.Reason] = append(files, w.File)
		switch {
		case len(c.warned) > maxReasons:
			c.config.Logger.Warn("there are more warnings, which are not shown")
		case len(files) == plan.WarnedFiles:
			c.config.Logger.Warn("more files, which are not named: " + w.Reason)
		case w.Place == "":
			c.config.Logger.Warn(w.Reason)
		default:
			c.config.Logger.Warn(w.Place + ": " + w.Reason)
		}
	}
}
