package task

import (
	"cmp"
	"slices"

	"github.com/thresh/thresh/internal/plan"
)

const (
	// hotKeys is how many of its largest groups a task reports, so that a skewed job can name them.
	hotKeys = 3
	// manyValues is the size from which a group is worth reporting before the task has ended.
	manyValues = 1000
)

// count adds a group that is complete to the attempt's records, and to its hot keys if it is among the largest.
func (g *Groups) count() {
	a, values := g.attempt, g.values
	if values > 1 {
		values, g.repeated = values-g.repeated, 0
	}
	a.cursor.Records += values
	g.values, g.onRoute = 0, g.onRoute+values
	if g.pending && g.SameRoute != nil && g.SameRoute() {
		return
	}
	if hot := a.result.HotKeys; g.onRoute > 1 && (len(hot) < hotKeys || g.onRoute > hot[hotKeys-1].Records) {
		a.result.HotKeys = a.withCurrentKey(hot, g.onRoute)
		if g.onRoute >= manyValues {
			a.interrupt() // to publish it, since the reducer may take long over so many
		}
	}
	g.onRoute = 0
}

// publishHotKeys includes the key that is being read, which is the one that a skewed job waits for.
func (a *Attempt) publishHotKeys() {
	g := a.groups
	if g == nil {
		return
	}
	hot := slices.Clone(a.result.HotKeys)
	if soFar := g.onRoute + g.values; soFar >= manyValues {
		hot = a.withCurrentKey(hot, soFar)
	}
	a.mutex.Lock()
	defer a.mutex.Unlock()
	a.progress.HotKeys = hot
}

func (a *Attempt) withCurrentKey(hot []plan.HotKey, records int64) []plan.HotKey {
	if place := a.here(); place.HasKey {
		return hottest(append(hot, plan.HotKey{Key: place.Key, Records: records}))
	}
	return hot
}

// adoptHotKeys takes those of a helper, and adds up the counts of a key whose values lay in several pieces.
func (a *Attempt) adoptHotKeys(helper *Attempt) {
	hot := a.result.HotKeys
	for _, key := range helper.result.HotKeys {
		if i := slices.IndexFunc(hot, func(known plan.HotKey) bool { return known.Key == key.Key }); i >= 0 {
			hot[i].Records += key.Records
		} else {
			hot = append(hot, key)
		}
	}
	a.result.HotKeys = hottest(hot)
}

func hottest(keys []plan.HotKey) []plan.HotKey {
	slices.SortStableFunc(keys, func(x, y plan.HotKey) int { return cmp.Compare(y.Records, x.Records) })
	return keys[:min(len(keys), hotKeys)]
}
