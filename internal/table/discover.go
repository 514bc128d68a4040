package table

import (
	"fmt"
	"strings"

	"github.com/thresh/thresh/internal/flow"
	"github.com/thresh/thresh/internal/format"
	"github.com/thresh/thresh/internal/format/cell"
)

// maxFields is how many different fields objects may have, if each is to become a column.
const maxFields = 10_000

// discoverFields returns the names of the fields that the input's objects have, in the order that they first come. Any
// object may bring a new one, so it takes a round to read them all; or with a limit, those within it.
func (in *input) discoverFields() ([]string, error) {
	scout := *in
	if scout.previewing, scout.scouting, scout.verbatim = true, true, true; in.Limit == 0 {
		scout.Sample, scout.pruneOnly = 0, true
	}
	if in.filesIn(anyFormat).Len() == 0 { // every folder is ruled out, and a result without rows still needs columns
		const someRows = 1000
		scout.Conditions, scout.Sample, scout.pruneOnly, scout.Limit = nil, 0, false, someRows
	}
	objects, err := scout.read([]string{otherMembers})
	if err != nil {
		return nil, err
	}
	firsts, err := flow.Collect(flow.Transform(objects.rows, func(_ *flow.Task, send func(string)) func(*format.Batch) {
		seen := map[string]bool{}
		return func(b *format.Batch) {
			for _, members := range b.Columns[0] {
				for m := range cell.Members(members) {
					if !seen[m.Name] && len(seen) <= maxFields {
						seen[strings.Clone(m.Name)] = true
						send(cell.Text(m.Name))
					}
				}
			}
		}
	}))
	var names []string
	var seen nameSet
	for _, name := range firsts {
		if !seen.has(name) {
			seen.add(name)
			names = append(names, name)
		}
	}
	if len(names) > maxFields {
		return nil, fmt.Errorf("the objects have more than %d different fields, which is too many for columns; keep them as JSON Lines, or name some with --columns", maxFields)
	}
	return names, err
}

// previewTask is one that reads ahead of the job. Bad records are left for the job itself to report, unless the first of
// them is sure to fail it.
type previewTask struct {
	format.Task
	failsEarly bool
}

func (previewTask) Warn(string) {}

func (t previewTask) Reject(reason error) {
	if t.failsEarly {
		t.Task.Reject(reason)
	}
}
