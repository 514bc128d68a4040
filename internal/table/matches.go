package table

import "github.com/thresh/thresh/internal/task"

// rowCounters names the counters of one side of a join.
type rowCounters struct{ matched, unmatched string }

var (
	leftRows  = rowCounters{"left rows matched", "left rows unmatched"}
	rightRows = rowCounters{"right rows matched", "right rows unmatched"}
)

// rightRowsHeld counts in place of rightRows where the right table is broadcast: no one task knows which rows matched.
const rightRowsHeld = "right rows held"

// matchCounts is what a task has counted of one side.
type matchCounts struct{ matched, unmatched int64 }

func (c *matchCounts) add(rows int64, matched bool) {
	if matched {
		c.matched += rows
	} else {
		c.unmatched += rows
	}
}

// count has the summary list both counters even if they stay at zero, which is when they say most.
func (c rowCounters) count(a *task.Attempt, counts matchCounts) {
	a.Count(c.matched, counts.matched)
	a.Count(c.unmatched, counts.unmatched)
}

// ReviewJoin is given a join's counters, and returns a warning if there were rows and none of them matched.
func ReviewJoin(counters map[string]int64) string {
	switch left, right := counters[leftRows.unmatched], counters[rightRows.unmatched]+counters[rightRowsHeld]; {
	case counters[leftRows.matched] > 0, left+right == 0:
		return ""
	case left == 0:
		return "no rows matched: the left table has none"
	case right == 0:
		return "no rows matched: the right table has none"
	}
	return `no rows matched: check the key's columns. Keys are compared as written, so 1 is not 1.0 or 01, and "de" is not "DE"`
}
