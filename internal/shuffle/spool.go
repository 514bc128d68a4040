package shuffle

import (
	"slices"

	"github.com/thresh/thresh/internal/memory"
)

// Spool holds the values of one key, in memory or, if they are too many, in a file. They can be read any number of
// times, by several cursors at once.
type Spool struct {
	scratch *Scratch
	space   memory.Block
	used    int
	count   int64
	file    *runWriter // nil while the values fit
	readers []*runReader
}

// NewSpool returns an empty Spool. The caller must Reset it when done.
func NewSpool(scratch *Scratch, space memory.Block) *Spool {
	return &Spool{scratch: scratch, space: space}
}

// Add appends a value.
func (s *Spool) Add(value []byte) error {
	s.count++
	if len(value)+recordOverhead > len(s.space)-s.used || s.file != nil {
		return s.addToFile(value)
	}
	s.used += putLength(s.space[s.used:], len(value))
	if len(value) > 0 {
		s.used += copy(s.space[s.used:], value)
	}
	return nil
}

func (s *Spool) addToFile(value []byte) error {
	if s.file == nil {
		file, err := s.scratch.createRun()
		if err != nil {
			return err
		}
		held := s.Cursor()
		s.file = file
		for value, ok := held.Next(); ok; value, ok = held.Next() {
			if err := file.add(nil, value); err != nil {
				return err
			}
		}
	}
	return s.file.add(nil, value)
}

// Seal ends the adding, and must come before reading.
func (s *Spool) Seal() error {
	if s.file == nil {
		return nil
	}
	return s.file.close()
}

// Len is the number of values.
func (s *Spool) Len() int64 { return s.count }

// Only returns the value of a Spool that has just one, in memory. That spares the usual key of a join a Cursor.
func (s *Spool) Only() (value []byte, ok bool) {
	if s.count != 1 || s.file != nil {
		return nil, false
	}
	start, end := field(s.space, 0)
	return s.space[start:end], true
}

// Reset empties the Spool, and ends its cursors.
func (s *Spool) Reset() {
	s.used, s.count = 0, 0
	if s.file != nil {
		s.dropFile()
	}
}

func (s *Spool) dropFile() {
	for _, r := range s.readers {
		r.file.Close()
	}
	s.file.out.Abort()
	s.scratch.remove(s.file.run)
	s.file, s.readers = nil, nil
}

// Cursor is one pass over a Spool.
type Cursor struct {
	// GaveAway says that the last value is a long one, which the caller may keep instead of copying it.
	GaveAway bool

	rest   []byte // of the values in memory
	spool  *Spool // if they are in its file, until the pass ends
	reader *runReader
	err    error
}

// Cursor starts a pass. One that stops before the end should be closed.
func (s *Spool) Cursor() Cursor {
	if s.file != nil {
		return Cursor{spool: s}
	}
	return Cursor{rest: s.space[:s.used]}
}

// Next returns the next value, which is valid until the next call. When it returns false, see Err.
func (c *Cursor) Next() ([]byte, bool) {
	if len(c.rest) == 0 {
		if c.spool == nil {
			return nil, false
		}
		return c.nextFromFile()
	}
	start, end := field(c.rest, 0)
	value := c.rest[start:end]
	c.rest = c.rest[end:]
	return value, true
}

func (c *Cursor) nextFromFile() ([]byte, bool) {
	if c.reader == nil {
		if c.reader, c.err = c.spool.scratch.openRun(c.spool.file.run, nil); c.err != nil {
			return nil, false
		}
		c.spool.readers = append(c.spool.readers, c.reader)
	}
	if c.reader.Next() {
		if c.GaveAway = len(c.reader.Value) > memory.LongRecord; c.GaveAway { // it has a block to itself
			c.reader.buffer = nil
		}
		return c.reader.Value, true
	}
	c.err = c.reader.Err()
	c.Close()
	return nil, false
}

// Err is why the pass ended early.
func (c *Cursor) Err() error { return c.err }

// Close ends the pass.
func (c *Cursor) Close() {
	if reader := c.reader; reader != nil {
		reader.file.Close()
		c.spool.readers = slices.DeleteFunc(c.spool.readers, func(r *runReader) bool { return r == reader })
	}
	c.rest, c.spool, c.reader = nil, nil, nil
}
