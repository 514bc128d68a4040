package format

import (
	"cmp"
	"slices"
	"sync"
)

// LineIndex remembers where some lines of each file start, so that one task's count goes on from another's. Without it
// every task that needs a line number would read its file from the start. The zero value is ready for concurrent use.
type LineIndex struct {
	mutex  sync.Mutex
	starts map[countedFile][]lineStart // in ascending order
}

// A countedFile is a file, and the options that say what a line of it is.
type countedFile struct {
	path    string
	options Options
}

type lineStart struct{ offset, line int64 }

func byOffset(s lineStart, offset int64) int { return cmp.Compare(s.offset, offset) }

// before returns the last line that is known to start at offset or earlier.
func (x *LineIndex) before(f countedFile, offset int64) lineStart {
	x.mutex.Lock()
	defer x.mutex.Unlock()
	starts := x.starts[f]
	if after, _ := slices.BinarySearchFunc(starts, offset+1, byOffset); after > 0 {
		return starts[after-1]
	}
	return lineStart{offset: 0, line: 1}
}

func (x *LineIndex) add(f countedFile, start lineStart) {
	x.mutex.Lock()
	defer x.mutex.Unlock()
	if x.starts == nil {
		x.starts = map[countedFile][]lineStart{}
	}
	if i, known := slices.BinarySearchFunc(x.starts[f], start.offset, byOffset); !known {
		x.starts[f] = slices.Insert(x.starts[f], i, start)
	}
}
