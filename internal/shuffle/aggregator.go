package shuffle

import (
	"fmt"

	"github.com/thresh/thresh/internal/memory"
)

// An Aggregator stands in front of a Sorter, and folds the records of repeated keys so that only one of each is sorted.
// What it releases, or has no room for, it gives to the Sorter's Put. The order of a key's values is then lost.
type Aggregator interface {
	// Fold takes up to BatchSize records, which are valid only during the call.
	Fold(keys, values []string)
	// Len is the number of records that it holds.
	Len() int
	// Flush releases them all.
	Flush()
}

// foldBlock gives the records of a block to the Sorter's aggregator.
func (s *Sorter) foldBlock(blocks *blockReader, length int) error {
	if s.block == nil {
		s.block = new(blockBuffer)
	}
	data := s.block.data[:length]
	if err := blocks.fill(data); err != nil {
		return &SourceError{err}
	}
	text, keys, values, count := memory.AsString(data), &s.block.keys, &s.block.values, 0
	for at := 0; at < length; {
		keyStart, keyEnd := field(data, at)
		valueStart, valueEnd := field(data, keyEnd)
		if at = valueEnd; at > length {
			return &SourceError{fmt.Errorf("%w: a record overruns its block", ErrDamaged)}
		}
		keys[count], values[count] = text[keyStart:keyEnd], text[valueStart:valueEnd]
		if count++; count == BatchSize || at == length {
			s.Aggregator.Fold(keys[:count], values[:count])
			count = 0
		}
	}
	return nil
}

type blockBuffer struct {
	data         [maxBlockSize]byte
	keys, values [BatchSize]string
}

// Put adds a record from the aggregator.
func (s *Sorter) Put(key, value []byte) error {
	size := recordSize(key, value)
	b, err := s.batchFor(size, 1)
	if err != nil {
		return err
	}
	putRecord(b.space[b.used:], key, value)
	if err := b.index(size, 1); err != nil || b == &s.batch {
		return err
	}
	return s.spill(b)
}
