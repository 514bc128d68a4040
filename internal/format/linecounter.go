package format

import (
	"github.com/thresh/thresh/internal/plan"
)

const (
	// maxCountedOffset bounds the reading that one error message may cost.
	maxCountedOffset = 1 << 30
	// indexStride is how far apart the lines are that a counter adds to the index on its way.
	indexStride = 1 << 20
)

// LineCounter turns offsets into line numbers, for messages. A task that starts in the middle of a file does not
// know them, so they are counted only when asked for.
type LineCounter struct {
	opener  Opener
	file    plan.File
	index   *LineIndex
	sc      *scanner  // nil until asked
	current lineStart // of the line that the scanner is in
	indexed int64     // the offset of the last line that was taken from the index, or added to it
	asked   int64     // the last offset
}

// NewCounter returns a counter for f, which it does not open yet.
func (x *LineIndex) NewCounter(o Opener, f plan.File) *LineCounter {
	o.Cursor = nil // its own scanner needs no runningCount
	return &LineCounter{opener: o, file: f, index: x}
}

// LineAt returns the number, from 1, of the line that holds offset. Rising offsets cost one pass in all, even if they
// are put to different counters of one index. It reports false if the offset is past 1 GiB or the file cannot be read.
func (c *LineCounter) LineAt(offset int64) (line int64, ok bool) {
	if offset > maxCountedOffset {
		return 0, false
	}
	if (c.sc == nil || offset < c.asked) && !c.openBefore(offset) {
		return 0, false
	}
	c.asked = offset
	for sc, find := c.sc, c.opener.Options.finder(); ; {
		end, next := find(sc.text[sc.at:], sc.final())
		switch {
		case sc.offset()+int64(end) >= offset, sc.offset()+int64(next) > offset:
			return c.current.line, true
		case next >= 0:
			sc.at += next
			if c.current = (lineStart{sc.offset(), c.current.line + 1}); c.current.offset-c.indexed >= indexStride {
				c.remember()
			}
		case sc.final():
			return c.current.line, true
		default:
			if sc.at += end; !sc.fill() {
				c.Close()
				return 0, false
			}
		}
	}
}

// openBefore opens the file at the last known line that starts at offset or earlier.
func (c *LineCounter) openBefore(offset int64) bool {
	c.Close()
	start := c.index.before(countedFile{c.file.Path, c.opener.Options}, offset)
	sc, err := c.opener.openScanner(plan.Range{File: c.file, Start: start.offset, End: c.file.Size}, start.offset)
	if err == nil {
		c.sc, c.current, c.indexed = sc, start, start.offset
	}
	return err == nil
}

// remember adds the current line to the index, unless the file can only be read from its start.
func (c *LineCounter) remember() {
	if c.indexed = c.current.offset; c.sc.isAsStored() {
		c.index.add(countedFile{c.file.Path, c.opener.Options}, c.current)
	}
}

// Close releases the file.
func (c *LineCounter) Close() {
	if c.sc == nil {
		return
	}
	if c.current.offset-c.indexed >= maxBlock { // less is read anyway, and small files would only fill the index
		c.remember()
	}
	_ = c.sc.Close() // the task's own reader reports a file that changed
	c.sc = nil
}
