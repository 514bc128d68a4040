package task

import (
	"bytes"
	"cmp"
	"io"

	"github.com/thresh/thresh/internal/memory"
	"github.com/thresh/thresh/internal/shuffle"
)

// Reducer is the code of a reduce task. It takes its writers from out, and then walks the groups once.
type Reducer func(groups *Groups, out *Outputs) error

// NewAggregator makes the aggregator of a task whose values are combined. It lives in space, and releases records to put.
type NewAggregator func(a *Attempt, space memory.Block, put func(key, value []byte)) shuffle.Aggregator

// Reduce is a reduce task: it fetches its partition from every map output, sorts it by key, and has reducer turn each
// key and its values into parts, or into map output for a later stage. aggregate may be nil.
func Reduce(a *Attempt, aggregate NewAggregator, reducer Reducer) error {
	groups := &Groups{attempt: a}
	a.groups = groups
	var err error
	if a.piece != nil {
		err = a.openPiece(groups)
	} else {
		groups.Record, err = a.fetchAndSort(aggregate)
	}
	if err != nil {
		return err
	}
	out, err := a.openOutputs()
	if err != nil {
		return err
	}
	if groups.pending = groups.Record.Next(); groups.Record.Err() != nil {
		return groups.Record.Err()
	}
	own := *a.memory
	if a.Fail(reducer(groups, out)); a.pieces != nil {
		a.reduceInPieces(a.pieces, own, out)
	}
	return out.close()
}

// fetchAndSort adds the segments in the order of the map tasks, and the sort is stable. That is why a key's values come
// in input order, wherever and whenever the maps ran.
func (a *Attempt) fetchAndSort(aggregate NewAggregator) (*shuffle.Sorted, error) {
	segments, err := a.segments(a.stage.Shuffle, a.env.Plan.InputPartition(a.Task()))
	if err != nil {
		return nil, err
	}
	sorter := a.newSorter(aggregate, len(segments))
	a.Defer(sorter.Close)
	sorter.Borrow = a.borrowForSorting
	fetched := 0
	a.measure = func() (int64, float64) { // fetching and reducing count as half each
		return sorter.Bytes, (float64(fetched)/float64(max(len(segments), 1)) + float64(a.recordsRead())/float64(max(sorter.Records, 1))) / 2
	}
	err = a.fetch(segments, func(segment io.Reader, partition int) error {
		err := sorter.Add(segment, partition)
		if fetched++; err == nil && fetched < len(segments) && seldomRepeats(sorter, fetched, len(segments)) {
			sorter.EndAggregation()
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	a.Publish() // the partition's size is known now
	sorted := new(shuffle.Sorted)
	if a.shouldDivide(sorter.Bytes) {
		a.pieces, err = sorter.Divide(a.pieceSize(), *a.code.Division)
	} else {
		sorted, err = sorter.Sort()
	}
	a.stats.BytesIn, a.cursor.Records = sorter.Bytes, sorter.Folded() // those have been reduced
	return sorted, cmp.Or(a.err, err)
}

// Groups walks a sorted partition key by key:
//
//	for groups.NextKey() {
//		for more := true; more; more = groups.NextValue() {
//			gather(groups.Record.Value)
//		}
//		if groups.Complete() {
//			reduce(groups.Key, ...)
//		}
//	}
type Groups struct {
	// Key is that of the current group, until the next NextKey.
	Key []byte
	// KeyIsFree says that Key is a long one in memory of its own, which the caller may keep instead of copying it.
	KeyIsFree bool
	// Record stands at the current record. Only Groups moves it.
	Record *shuffle.Sorted
	// SameRoute is for a shuffle that partitions by only some of the key. It reports whether the next group, at which Record
	// stands, agrees with this one in that. Such groups count as one hot key. It may be nil.
	SameRoute func() bool

	attempt   *Attempt
	keyLength func(stored []byte) int // nil if a record's whole key is its group's
	buffer    []byte                  // holds Key, if Record's own bytes will not last
	values    int64                   // read so far of the current group; zero once that is complete
	onRoute   int64                   // the values of the groups just before it that have the same route
	repeated  int64                   // how many of the first group's values an earlier piece has already counted
	goesOn    bool                    // the last group's key has more values, in the next piece
	pending   bool                    // Record stands at the first record of the next group
}

// GroupByPrefix has records grouped by the start of their keys, so that the rest orders the values within a group. No
// such start may be the start of another.
func (g *Groups) GroupByPrefix(length func(stored []byte) int) { g.keyLength = length }

// More reports whether there is another group.
func (g *Groups) More() bool { return g.pending }

// EndsKey follows a group's last value. It is false if a later piece has more values of the key. See shuffle.Division.
func (g *Groups) EndsKey() bool { return g.pending || !g.goesOn }

// NextKey starts the next group, at its first value.
func (g *Groups) NextKey() bool {
	if g.attempt.Failed() || !g.pending {
		g.attempt.leaveInput()
		return false
	}
	g.Key, g.KeyIsFree, g.values = g.Record.Key, false, 1
	if g.keyLength != nil {
		g.Key = g.Key[:g.keyLength(g.Key)]
	}
	if !g.Record.InMemory() {
		g.copyKey()
	}
	return true
}

func (g *Groups) copyKey() {
	if g.KeyIsFree = len(g.Key) > memory.LongRecord; g.KeyIsFree {
		memory.MakeRoom()
		g.Key = bytes.Clone(g.Key)
		return
	}
	g.buffer = append(g.buffer[:0], g.Key...)
	g.Key = g.buffer
}

// NextValue moves on to the group's next value, if it has one.
func (g *Groups) NextValue() bool {
	if g.pending = g.Record.Next(); !g.pending {
		g.attempt.Fail(g.Record.Err())
		return false
	}
	if !g.Record.Repeats && !g.continuesKey() {
		return false
	}
	g.values++
	return g.attempt.Pulse() == nil
}

// continuesKey reports whether a record belongs to the current group, though the sort has not marked it as a repeat.
func (g *Groups) continuesKey() bool {
	if g.keyLength != nil {
		return bytes.HasPrefix(g.Record.Key, g.Key)
	}
	return !g.Record.InMemory() && bytes.Equal(g.Record.Key, g.Key)
}

// Complete follows a group's last value. It reports whether all of them could be read, and the task is to go on: a
// reducer must never be given part of a group.
func (g *Groups) Complete() bool {
	a := g.attempt
	if g.values == 1 && g.SameRoute == nil { // most often
		a.cursor.Records++
		g.values = 0
	} else {
		g.count()
	}
	return a.cursor.Records < a.cursor.AttendAt.Load() || a.attendToRecord()
}
