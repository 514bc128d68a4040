package table

import "github.com/thresh/thresh"

// rowCounters names the counters of one side of a join.
type rowCounters struct{ matched, unmatched string }

var (
	leftRows  = rowCounters{"left rows matched", "left rows unmatched"}
	rightRows = rowCounters{"right rows matched", "right rows unmatched"}
)

// count counts the rows of one key.
func (c rowCounters) count(t *thresh.Task, rows int, matched bool) {
	switch {
	case matched:
		t.Count(c.matched, int64(rows))
	case rows > 0:
		t.Count(c.unmatched, int64(rows))
	}
}

// show has the summary list both counters even if they stay at zero, which is when they say most.
func (c rowCounters) show(t *thresh.Task) {
	t.Count(c.matched, 0)
	t.Count(c.unmatched, 0)
}

// ReviewJoin is given a join's counters, and returns a warning if there were rows and none of them matched.
func ReviewJoin(counters map[string]int64) string {
	switch left, right := counters[leftRows.unmatched], counters[rightRows.unmatched]; {
	case counters[leftRows.matched] > 0, left+right == 0:
		return ""
	case left == 0:
		return "no rows matched: the left table has none"
	case right == 0:
		return "no rows matched: the right table has none"
	}
	return `no rows matched: check the key's columns. Keys are compared as written, so 1 is not 1.0 or 01, and "de" is not "DE"`
}
