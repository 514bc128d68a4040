package shuffle

import (
	"fmt"
	"io"

	"github.com/thresh/thresh/internal/memory"
)

// Stream reads the records of one stream in the order written.
type Stream struct {
	Key, Value []byte // valid until the next call of Next

	blocks blockReader
	buffer []byte
	rest   []byte // of the current block
	ended  bool
	err    error
}

// NewStream reads the given partition of a map output from source.
func NewStream(source io.Reader, partition int) *Stream {
	return &Stream{blocks: blockReader{source: source, sum: seed(partition)}}
}

// Next moves to the next record. When it returns false, see Err.
func (s *Stream) Next() bool {
	if len(s.rest) == 0 && !s.nextBlock() {
		return false
	}
	keyStart, keyEnd := field(s.rest, 0)
	valueStart, valueEnd := field(s.rest, keyEnd)
	if valueEnd > len(s.rest) {
		s.rest, s.ended, s.err = nil, true, fmt.Errorf("%w: a record overruns its block", ErrDamaged)
		return false
	}
	s.Key, s.Value, s.rest = s.rest[keyStart:keyEnd], s.rest[valueStart:valueEnd], s.rest[valueEnd:]
	return true
}

func (s *Stream) nextBlock() bool {
	if s.ended {
		return false
	}
	length, _, err := s.blocks.next()
	if err == nil && length > 0 {
		if length > len(s.buffer) {
			if s.Key, s.Value, s.rest, s.buffer = nil, nil, nil, nil; length > memory.LongRecord {
				memory.MakeRoom()
			}
			s.buffer = make([]byte, length)
		}
		if err = s.blocks.fill(s.buffer[:length]); err == nil {
			s.rest = s.buffer[:length]
			return true
		}
	}
	s.ended, s.err = true, err
	return false
}

// Err is why the stream ended early.
func (s *Stream) Err() error { return s.err }
