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
	b, room := &s.batch, len(key)+len(value)+shortRecordRoom
	if !b.fits(s.putBytes+room, s.putRecords+1) || s.putRecords == BatchSize {
		if err := s.indexPut(); err != nil {
			return err
		}
		if !b.fits(room, 1) {
			return s.addBlock(recordSize(key, value), 1, func(dst []byte) error { putRecord(dst, key, value); return nil })
		}
	}
	free := b.space[b.used+s.putBytes:]
	if s.putRecords++; copiesWide(key) && copiesWide(value) {
		s.putBytes += putShortRecord((*[shortRecordRoom]byte)(free), key, value)
	} else {
		s.putBytes += putRecord(free, key, value)
	}
	return nil
}

// indexPut has the batch take in the records that Put has left after its own.
func (s *Sorter) indexPut() error {
	length, records := s.putBytes, s.putRecords
	s.putBytes, s.putRecords = 0, 0
	return s.batch.index(length, records)
}

// Folded is how many fewer records there are to sort than were added, so far.
func (s *Sorter) Folded() int64 {
	kept := s.spilled + int64(s.batch.records+s.putRecords)
	if s.Aggregator != nil {
		kept += int64(s.Aggregator.Len())
	}
	return s.Records - kept
}
