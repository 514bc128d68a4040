package hadoop

import (
	"context"
	"fmt"
	"math"

	"github.com/thresh/thresh/internal/driver"
	"github.com/thresh/thresh/internal/format"
	"github.com/thresh/thresh/internal/plan"
	"github.com/thresh/thresh/internal/storage"
)

const (
	blockSize = 32 << 20 // of Hadoop's local file system
	splitSlop = 1.1      // a file's last split may be this much larger
	// maxLineSplits bounds the coordinator's memory, should a large file be given in place of a list.
	maxLineSplits = 1_000_000
)

// splitter returns what cuts files as Hadoop does, so that a job without reducers has the same parts.
func (c *conf) splitter(text format.Options) driver.Splitter {
	if c.inputFormat() == nLineInput {
		return lineSplitter{c.number(keyLinesPerMap, 1, 1, math.MaxInt32), text}
	}
	return sizeSplitter{c.number(keyMaps, 1, 0, math.MaxInt32), c.number(keyMinSplit, 0, 0, math.MaxInt64)}
}

// sizeSplitter cuts files into splits of one size, whatever they hold.
type sizeSplitter struct{ maps, least int64 }

func (s sizeSplitter) DefaultSize(bytes int64) int64 {
	return max(min(s.least, bytes), min(bytes/max(s.maps, 1), blockSize), 1)
}

func (sizeSplitter) Cut(_ context.Context, _ storage.Reader, files plan.FileList, size int64, splittable func(plan.File) bool) (plan.SplitList, error) {
	splits := plan.NewSplitList(files)
	for i, file := range files.All() {
		var start int64
		for ; splittable(file) && float64(file.Size-start)/float64(size) > splitSlop; start += size {
			r := toRange(file, start, start+size)
			splits.Add(i, r.Start, r.End)
		}
		r := toRange(file, start, file.Size)
		splits.Add(i, r.Start, r.End)
	}
	return splits, nil
}

// toRange moves a split's edges on by a byte: a line that starts just where two meet is the earlier one's in Hadoop,
// and the later one's in Thresh.
func toRange(file plan.File, start, end int64) plan.Range {
	if start > 0 {
		start++
	}
	return plan.Range{File: file, Start: start, End: min(end+1, file.Size)}
}

// fromRange undoes toRange. NLineInputFormat ends even a file's last split a byte early.
func fromRange(r plan.Range, byLines bool) (start, end int64) {
	if r.End < r.File.Size || byLines {
		r.End--
	}
	return max(r.Start-1, 0), r.End
}

// lineSplitter is NLineInputFormat's: every task gets so many lines of one file, and an empty file gets no task.
type lineSplitter struct {
	lines int64
	text  format.Options
}

// DefaultSize is one that would cut nothing, since the size is not used.
func (lineSplitter) DefaultSize(bytes int64) int64 { return max(bytes, 1) }

func (s lineSplitter) Cut(ctx context.Context, fs storage.Reader, files plan.FileList, _ int64, _ func(plan.File) bool) (plan.SplitList, error) {
	splits := plan.NewSplitList(files)
	for i, file := range files.All() {
		for r, err := range format.CutByLines(ctx, fs, file, s.text, s.lines) {
			if err != nil {
				return plan.SplitList{}, exitWith(exitIO, "%s: %w", nLineInput, err)
			}
			if splits.Len() == maxLineSplits {
				return plan.SplitList{}, fmt.Errorf("%s would make more than %d map tasks: raise %s", nLineInput, maxLineSplits, keyLinesPerMap)
			}
			splits.Add(i, r.Start, r.End)
		}
	}
	return splits, nil
}
