package shuffle

import (
	"fmt"
	"unsafe"

	"github.com/thresh/thresh/internal/memory"
)

// An Aggregator stands in front of a Sorter, and folds the records of repeated keys so that only one of each is sorted.
// What it releases, or has no room for, it gives to the Sorter's Put. The order of a key's values is then lost.
type Aggregator interface {
	// Reserve makes room for so many keys, before any comes.
	Reserve(keys int)
	// Fold takes up to BatchSize records, which are valid only during the call.
	Fold(keys []string, values [][]byte)
	// Len is the number of records that it holds.
	Len() int
	// Flush releases them all.
	Flush()
	// Whole returns its Table, if the rows of that are all it holds, and otherwise nil. They can be sorted as they are.
	Whole() *Table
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
	keys, values := &s.block.keys, &s.block.values
	for at := 0; at < length; {
		count := 0
		for ; count < BatchSize && at < length; count++ {
			keyStart, keyEnd := field(data, at)
			valueStart, valueEnd := field(data, keyEnd)
			if at = valueEnd; at > length {
				return &SourceError{fmt.Errorf("%w: a record overruns its block", ErrDamaged)}
			}
			keys[count], values[count] = memory.StringAt(unsafe.Pointer(&data[keyStart]), keyEnd-keyStart), data[valueStart:valueEnd]
		}
		s.Aggregator.Fold(keys[:count], values[:count])
	}
	return nil
}

type blockBuffer struct {
	keys   [BatchSize]string
	values [BatchSize][]byte
	data   [maxBlockSize]byte
}

// EndAggregation takes over what the aggregator holds. Records that are added later go straight to the sort.
func (s *Sorter) EndAggregation() {
	if s.Aggregator != nil {
		s.Aggregator.Flush()
		s.Aggregator = nil
	}
}

// sortTable sorts the aggregator's rows where they lie, if they are all the records. Otherwise it returns nil.
func (s *Sorter) sortTable() *Sorted {
	if s.Aggregator == nil {
		return nil
	}
	table := s.Aggregator.Whole()
	if table == nil || table.count == 0 || s.spilled+int64(s.batch.records+s.putRecords) > 0 || !s.batch.fits(0, table.count) {
		return nil
	}
	return table.sort(s.space)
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
