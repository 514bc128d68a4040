package task

import "github.com/thresh/thresh/internal/shuffle"

// newSorter returns the sorter of a reduce task, with an aggregator in front if that can be of use. One segment has been
// combined already, and a suspect task has to say which key it is at.
func (a *Attempt) newSorter(aggregate NewAggregator, segments int) *shuffle.Sorter {
	space := a.memory.Sort
	if aggregate == nil || segments < 2 || a.trace != nil {
		return shuffle.NewSorter(&a.scratch, space)
	}
	table := space.Take(len(space) / 2)
	sorter := shuffle.NewSorter(&a.scratch, space)
	sorter.Aggregator = aggregate(a, table, func(key, value []byte) {
		if a.err == nil {
			a.Fail(sorter.Put(key, value))
		}
	})
	const bytesPerKey = 48 // a guess, for a few small records of each
	sorter.Aggregator.Reserve(int(a.expectedBytes() / bytesPerKey))
	return sorter
}

// seldomRepeats reports whether the segments so far have shared too few keys for the aggregator to pay for itself. The
// share of repeats grows in step with the segments fetched, so it is asked only to be on course for a half.
func seldomRepeats(sorter *shuffle.Sorter, fetched, segments int) bool {
	const enoughToTell = 4 << 10
	if sorter.Aggregator == nil || sorter.Records < enoughToTell {
		return false
	}
	return sorter.Folded()*int64(segments) < sorter.Records*int64(fetched-1)/2
}
