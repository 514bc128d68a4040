package shuffle

import (
	"bytes"
	"cmp"
	"slices"
	"sort"

	"github.com/thresh/thresh/internal/memory"
)

// Division says where the sorted records of a partition may be cut into pieces. Between two keys they always may.
type Division struct {
	// WithinKeys lets one key's values lie in several pieces.
	WithinKeys bool
	// Leading is a flag in the first byte of some values, such as the right rows of a join. Those were all added before the
	// others, and each piece of their key needs them.
	Leading byte
}

// maxLeading bounds the leading records that are copied out of runs. A key with more stays whole.
const maxLeading = 1 << 20

func flagsOf(value []byte) byte {
	if len(value) == 0 {
		return 0
	}
	return value[0]
}

// A source is the place of a record in the order of adding: the index of its run, and then its own index in that.
type source int64

const recordsPerRun = 1 << 40

func firstOfRun(index int) source { return source(index) * recordsPerRun }
func (s source) run() int         { return int(s / recordsPerRun) }

// A bound is where a piece starts.
type bound struct {
	withinKey bool
	leading   Sorted // the key's leading records, if the bound lies within a key that has any

	entry int // in memory, the index of the piece's first

	// In runs, the piece starts at those records of a key that come from a source or a later one.
	key    []byte
	prefix uint64 // of the key, to compare with that of a record
	source source
}

func boundAt(key []byte, from source) bound {
	return bound{withinKey: from > 0, key: key, prefix: prefixOf(key, 0, len(key)), source: from}
}

// isAfter reports whether a record of a run belongs to an earlier piece.
func (b *bound) isAfter(key []byte, from source) bool {
	order := bytes.Compare(key, b.key)
	return order < 0 || order == 0 && from < b.source
}

// landmarkFor returns where a run must be read from, so as to miss nothing after a bound, which may be nil.
func (r *run) landmarkFor(start *bound, first source) landmark {
	if start != nil {
		isLate := func(i int) bool { return !start.isAfter(r.landmarks[i].key, first+r.landmarks[i].record-1) }
		if late := sort.Search(len(r.landmarks), isLate); late > 1 { // the first is the start of the run, or else of no use
			return r.landmarks[late-1]
		}
	}
	return landmark{sum: seed(0)}
}

// Pieces is a Sorter's records, cut so that several goroutines can each read some. Put end to end, they are what Sort would
// have returned. They last as long as the Sorter.
type Pieces struct {
	Size int64 // of a usual piece, in bytes
	// The Sorter has no more use for these. ForOpen is enough to open one piece.
	ForOpen, Spare memory.Block

	bounds []bound // piece i+1 starts at bounds[i]
	sorted Sorted  // all the records, if they are in memory
	runs   []run
}

// Divide takes the place of Sort. It makes pieces of about the given size, or larger ones if that would waste time.
func (s *Sorter) Divide(size int64, division Division) (*Pieces, error) {
	if err := s.endAdding(); err != nil {
		return nil, err
	}
	p := &Pieces{Size: size, runs: s.runs}
	if len(s.runs) == 0 {
		p.sorted, p.Spare = *s.batch.sort(), s.batch.space[s.batch.used:len(s.batch.space)-s.batch.records*entrySize]
		p.cutEntries(int(size*int64(s.batch.records)/int64(s.batch.used+1))+1, division)
		return p, nil
	}
	needed := len(s.runs) * bufferSize(s.runs)
	space, err := s.memoryFor(needed)
	if p.ForOpen = space.Take(needed); err != nil || needed > len(s.space) { // no other goroutine has so much
		return p, err
	}
	p.Spare = space
	p.cutRuns(division)
	return p, p.holdLeading(s.scratch, division.Leading)
}

// Len is the number of pieces.
func (p *Pieces) Len() int { return len(p.bounds) + 1 }

// cutEntries starts a piece after every so many records, or as soon after that as it may.
func (p *Pieces) cutEntries(perPiece int, division Division) {
	data, entries := p.sorted.data, p.sorted.entries
	isLeading := func(e entry) bool {
		start, end := field(data, int(e.key+e.keyLen&^repeated))
		return flagsOf(data[start:end])&division.Leading != 0
	}
	keyStart, next := 0, perPiece
	for i, e := range entries {
		if e.keyLen < repeated {
			keyStart = i
		}
		// Each piece of a key must have a record that is not leading.
		if i < next || i > keyStart && (!division.WithinKeys || isLeading(entries[i-1])) {
			continue
		}
		before := entries[keyStart:i]
		leading := before[:sort.Search(len(before), func(j int) bool { return !isLeading(before[j]) })]
		p.bounds, next = append(p.bounds, bound{withinKey: i > keyStart, leading: Sorted{data: data, entries: leading}, entry: i}), i+perPiece
	}
}

// cutRuns is cutEntries for runs, of which only the landmarks are known.
func (p *Pieces) cutRuns(division Division) {
	type sample struct {
		landmark
		source source
		bytes  int64 // that it stands for
	}
	var samples []sample
	var strides int64
	for i, r := range p.runs {
		stride := r.size / int64(max(len(r.landmarks), 1))
		for _, at := range r.landmarks {
			samples = append(samples, sample{at, firstOfRun(i) + at.record, stride})
		}
		strides += stride * int64(min(len(r.landmarks), 1))
	}
	slices.SortStableFunc(samples, func(a, b sample) int { return bytes.Compare(a.key, b.key) })
	p.Size = max(p.Size, 2*strides) // opening a piece skips half a stride of each run

	var passed int64
	for i := 1; i < len(samples); i++ {
		last, next := samples[i-1], samples[i]
		switch passed += last.bytes; {
		case passed < p.Size:
		case !bytes.Equal(last.key, next.key):
			p.bounds, passed = append(p.bounds, boundAt(next.key, 0)), 0
		case division.WithinKeys && last.flags&division.Leading == 0:
			p.bounds, passed = append(p.bounds, boundAt(next.key, next.source)), 0
		}
	}
}

// holdLeading gives each bound within a key that key's leading records, or else drops it.
func (p *Pieces) holdLeading(scratch *Scratch, flag byte) error {
	var kept []bound
	var last bound // whose leading records were read
	room, fits := maxLeading, false
	for _, b := range p.bounds {
		if !b.withinKey || flag == 0 {
			kept = append(kept, b)
			continue
		}
		if !last.withinKey || !bytes.Equal(b.key, last.key) {
			held, err := p.readLeading(scratch, b.key, flag, room)
			if err != nil {
				return err
			}
			if last, fits = b, held != nil; fits {
				last.leading, room = *held.sort(), room-len(held.space)
			}
		}
		if b.leading = last.leading; fits {
			kept = append(kept, b)
		}
	}
	p.bounds = kept
	return nil
}

// readLeading returns the leading records of a key, or nil if they need more than room.
func (p *Pieces) readLeading(scratch *Scratch, key []byte, flag byte, room int) (*batch, error) {
	start := boundAt(key, 0)
	sorted, err := merge(scratch, p.runs, &start, nil, p.ForOpen)
	if err != nil {
		return nil, err
	}
	defer sorted.Close()
	var records []byte
	count := 0
	for sorted.Next() && bytes.Equal(sorted.Key, key) && flagsOf(sorted.Value)&flag != 0 {
		at, size := len(records), recordSize(key, sorted.Value)
		if count++; batchSize(at+size, count) > room {
			return nil, nil
		}
		records = append(records, make([]byte, size)...)
		putRecord(records[at:], key, sorted.Value)
	}
	held := &batch{space: make(memory.Block, batchSize(len(records), count))}
	copy(held.space, records)
	return held, cmp.Or(sorted.Err(), held.index(len(records), count))
}

// Piece is one of Pieces.
type Piece struct {
	*Sorted
	Repeated int  // the leading records that it starts with, of a key that began in an earlier piece
	GoesOn   bool // its last key is also the first of the next piece
}

// Open returns a piece, for a goroutine with scratch and memory of its own. It must be closed.
func (p *Pieces) Open(index int, scratch *Scratch, space memory.Block) (piece Piece, err error) {
	var start, end *bound
	records := p.sorted
	if index < len(p.bounds) {
		end = &p.bounds[index]
		records.entries, piece.GoesOn = records.entries[:end.entry], end.withinKey
	}
	if index > 0 {
		start = &p.bounds[index-1]
		records.entries, piece.Repeated = records.entries[start.entry:], len(start.leading.entries)
	}
	if piece.Sorted = &records; len(p.runs) > 0 {
		piece.Sorted, err = merge(scratch, p.runs, start, end, space.Take(len(p.ForOpen)))
	}
	if piece.Repeated > 0 && err == nil {
		leading := start.leading
		leading.then, piece.Sorted = piece.Sorted, &leading
	}
	return piece, err
}
