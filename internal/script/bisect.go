package script

import (
	"cmp"

	"github.com/thresh/thresh/internal/format"
	"github.com/thresh/thresh/internal/shuffle"
)

// A batch is as much input as is held in memory while bad records are sought in it.
const (
	batchBytes   = 1 << 20
	batchRecords = 16 << 10
)

// bisector runs a mapper under --skip-bad-records. What a run prints is held back until it has succeeded. If it fails,
// each half of its input is tried, and so on down to single lines. So every good line is mapped by exactly one run
// that counts, and in order. Of a table, every run is given the header, and whole rows.
type bisector struct {
	plainMapper
	held *shuffle.Spool

	// These are of the range that is being read.
	in     *format.Input
	header string // once it has been read, if it is a table
	emit   func(line []byte)
}

func (b *bisector) Read(in *format.Input, emit func(line []byte)) error {
	a := b.attempt
	b.in, b.header, b.emit = in, "", emit
	whole := b.try(func(c *call) { a.Fail(c.feedRange(in)) })
	if whole.fault == "" || a.Failed() {
		return nil
	}
	b.header = whole.header
	if idle := b.hold(func(*call) {}); idle.fault != "" { // so no record is to blame
		whole.fail(whole.fault, nil)
		return nil
	}
	return b.searchInput()
}

// hold runs the mapper on the lines that feed gives it, and holds what it prints.
func (b *bisector) hold(feed func(*call)) *call {
	b.held.Reset()
	c := b.start(mapper, &b.in.Range, func(line []byte) { b.attempt.Fail(b.held.Add(line)) })
	defer c.close()
	c.onTrial = true
	c.feedHeader(b.header)
	feed(c)
	c.finish()
	return c
}

// try is hold, and if the mapper succeeds, passes on what it printed.
func (b *bisector) try(feed func(*call)) *call {
	a, c := b.attempt, b.hold(feed)
	if c.fault != "" || a.Failed() {
		return c
	}
	c.stderr.keep()
	a.Fail(b.held.Seal())
	lines := b.held.Cursor()
	defer lines.Close()
	for a.Pulse() == nil {
		line, ok := lines.Next()
		if !ok {
			break
		}
		b.emit(line)
	}
	a.Fail(lines.Err())
	return c
}

// searchInput reads the input again, a batch at a time.
func (b *bisector) searchInput() error {
	a := b.attempt
	b.warnIfTable(b.in)
	lines, err := b.reopen(b.in)
	if err != nil {
		return err
	}
	defer lines.Close() //nolint:errcheck // it is checked below, unless a write panics
	var batch []format.Bookmark
	for size := 0; !a.Failed(); {
		text, ok := lines.Next()
		if ok {
			batch, size = append(batch, b.in.Bookmark(lines.Offset(), text)), size+len(text)
		}
		if !ok || size >= batchBytes || len(batch) == batchRecords {
			b.search(batch)
			clear(batch)
			batch, size = batch[:0], 0
		}
		if !ok {
			break
		}
	}
	return cmp.Or(lines.Err(), lines.Close())
}

func (b *bisector) search(records []format.Bookmark) {
	a := b.attempt
	if len(records) == 0 || a.Failed() {
		return
	}
	feed := func(c *call) {
		for _, r := range records {
			c.feed(r.Offset, r.Text)
		}
	}
	if b.try(feed).fault == "" {
		return
	}
	if half := len(records) / 2; half > 0 {
		b.search(records[:half])
		b.search(records[half:])
	} else if again := b.try(feed); again.fault != "" { // once might be chance
		b.in.Revisit(records[0])
		a.Reject(again.reason(), nil)
	}
}
