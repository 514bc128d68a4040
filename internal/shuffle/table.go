package shuffle

import (
	"math/bits"
	"unsafe"

	"github.com/thresh/thresh/internal/memory"
	"github.com/thresh/thresh/internal/vector"
)

const (
	maxTable = 1 << 30 // bytes
	maxRows  = 1 << 21
	// cachedRows is as many as stay in the processor's cache, so that prefetching them would be a waste.
	cachedRows = 4 << 10

	bucketLanes   = 6
	rowsPerBucket = 3 // on average, at most
	firstBuckets  = 256
	// maxProbes bounds the work for keys whose hashes collide. One that finds no place so near is left out of the index.
	maxProbes = 8

	period        = 32 << 10 // records between two looks at the hit rate
	bypassPeriods = 16
)

// Table is a hash table that keeps one row for each key: the key itself, and some bytes in which the caller accumulates
// its values. It works on a batch of keys at a time, in one short loop for each step, so that cache misses overlap.
//
// It is a cache, not a complete table. When it is full, it releases all its rows and starts again, so a key may leave it
// several times, and whoever comes next must combine the rest.
type Table struct {
	// Rows fill space from the bottom, in the order added, and long keys fill it from the top. Row 0 matches no key.
	space    memory.Block
	stride   int // the size of a row
	count    int // of rows in use, which are numbered from 1
	capacity int
	keysFrom int // where in space the long keys start

	index   []bucket // a power of two, which grows within its capacity
	release func(key []byte, row uint32)

	// The table steps aside for a while when it finds too few repeats to pay for itself.
	horizon     int // how many distinct keys are few enough to be worth waiting for their repeats; zero never to step aside
	seen, added int // in this period
	bypass      int // records left for which the table is not tried

	extents [BatchSize]extent
	missed  [BatchSize]uint16
}

// A bucket is half a cache line of the index. Each lane in use has a row, and a byte of tags: seven bits of its key's
// hash, and the high bit. Lanes are taken in order.
type bucket struct {
	tags uint64
	rows [bucketLanes]uint32
}

const (
	bucketSize = int(unsafe.Sizeof(bucket{}))
	keySize    = len(packedKey{})
	laneBits   = vector.HighBits >> (64 - 8*bucketLanes)
)

func tagOf(hash uint64) uint64 { return hash&0x7f | 0x80 }

// matches sets the high bit of each lane that has the hash's tag, and now and then of one after such a lane.
func (b *bucket) matches(hash uint64) uint64 {
	differing := b.tags ^ tagOf(hash)*vector.Ones
	return (differing - vector.Ones) &^ differing & laneBits
}

// NewTable returns a Table in space, whose rows have width bytes for the caller. release takes each row that leaves it,
// with a key that is valid only during the call. If expectedKeys is not zero, the table may step aside: it is roughly the
// most distinct keys that would still repeat often enough.
func NewTable(space memory.Block, width, expectedKeys int, release func(key []byte, row uint32)) *Table {
	t := &Table{stride: keySize + (width+7)&^7, release: release}
	space = space.Take(maxTable)
	rows := min(len(space)/(t.stride+bucketSize/2), maxRows)
	if rows < 2 {
		return t
	}
	buckets := 1 << max(bits.Len(uint(rows/2))-1, 1)
	t.index = memory.ViewAs[bucket](space.Take(buckets * bucketSize))[:min(buckets, firstBuckets)]
	t.space, t.keysFrom, t.capacity = space, len(space), min(rows, buckets*(rowsPerBucket+1))
	t.horizon = min(expectedKeys, t.capacity)
	clear(t.index)
	clear(space[:min(len(space), keySize)])
	return t
}

// Len is the number of rows.
func (t *Table) Len() int { return t.count }

// Rows is where the caller's bytes of row 0 are, and how far apart those of two rows. They start as zeros, at a multiple
// of 8 bytes.
func (t *Table) Rows() (first unsafe.Pointer, stride uintptr) {
	if t.capacity == 0 {
		return nil, 0
	}
	return unsafe.Pointer(&t.space[keySize]), uintptr(t.stride)
}

func (t *Table) base() unsafe.Pointer { return unsafe.Pointer(unsafe.SliceData(t.space)) }

func (t *Table) packedKey(row uint32) *packedKey {
	return (*packedKey)(unsafe.Add(t.base(), int(row)*t.stride))
}

// Key is that of a row.
func (t *Table) Key(row uint32) []byte {
	k := t.packedKey(row)
	if k.isLong() {
		return t.space[uint32(k.high()):][:uint16(k.high()>>32)]
	}
	return k[:k[15]-1]
}

// Find gives each of the keys a row. If it reports false it has not, and the caller must pass their records on.
func (t *Table) Find(b *Keys) bool {
	if t.bypass > 0 {
		t.bypass -= b.Len
		return false
	}
	if !t.hasRoom(b) {
		if t.Flush(); !t.hasRoom(b) {
			return false
		}
	}
	if t.count > len(t.index)*rowsPerBucket && len(t.index) < cap(t.index) {
		t.growIndex()
	}
	before := t.count
	b.FirstNew = uint32(before + 1)
	t.guessRows(b)
	for _, i := range t.checkGuesses(b) {
		t.findOrAdd(b, int(i))
	}
	t.gauge(b.Len, t.count-before)
	return true
}

func (t *Table) hasRoom(b *Keys) bool {
	return t.count+b.Len <= t.capacity && (1+t.count+b.Len)*t.stride+b.longBytes <= t.keysFrom
}

// shift turns a hash into the number of its bucket.
func (t *Table) shift() int { return (65 - bits.Len(uint(len(t.index)))) & 63 }

// guessRows gives each key the first row in its bucket that has its tag, or else any row.
func (t *Table) guessRows(b *Keys) {
	index, shift, stride := unsafe.Pointer(unsafe.SliceData(t.index)), t.shift(), uint32(t.stride)
	packed := b.packed[:b.Len]
	hashes, rows, extents := b.hashes[:len(packed)], b.Rows[:len(packed)], t.extents[:len(packed)]
	for i := range packed {
		hashes[i] = packed[i].hash()
	}
	for i, hash := range hashes {
		home := (*bucket)(unsafe.Add(index, int(hash>>shift)*bucketSize))
		lane := bits.TrailingZeros64(home.matches(hash)|1<<(8*bucketLanes-1)) / 8
		rows[i] = *(*uint32)(unsafe.Add(unsafe.Pointer(&home.rows), 4*lane))
	}
	if t.count > cachedRows && t.stride > 2*keySize {
		for i, row := range rows {
			extents[i] = extent{row * stride, stride - 1}
		}
		prefetch(t.base(), extents)
	}
}

// checkGuesses lists the keys whose guess is wrong. It does not branch on that, which cannot be predicted.
func (t *Table) checkGuesses(b *Keys) []uint16 {
	if b.longBytes > 0 {
		return t.checkLongGuesses(b)
	}
	base, stride, missed := t.base(), t.stride, uint(0)
	packed := b.packed[:b.Len]
	for i, row := range b.Rows[:len(packed)] {
		kept := (*packedKey)(unsafe.Add(base, int(row)*stride))
		_, differs := bits.Sub64(0, (kept.low()^packed[i].low())|(kept.high()^packed[i].high()), 0)
		t.missed[missed%BatchSize] = uint16(i)
		missed += uint(differs)
	}
	return t.missed[:missed]
}

// checkLongGuesses is checkGuesses for a batch with long keys, whose bytes are one more cache miss away.
func (t *Table) checkLongGuesses(b *Keys) []uint16 {
	var likely uint
	for i, row := range b.Rows[:b.Len] {
		kept := t.packedKey(row)
		t.extents[likely%BatchSize] = extent{uint32(kept.high()), uint32(uint16(kept.high()>>32)) - 1}
		_, same := bits.Sub64(kept.low()^b.packed[i].low(), 1, 0)
		likely += uint(same & (kept.high() >> 63))
	}
	prefetch(t.base(), t.extents[:likely])
	missed := t.missed[:0]
	for i, row := range b.Rows[:b.Len] {
		if kept, wanted := t.packedKey(row), &b.packed[i]; (wanted.isLong() || *kept != *wanted) && !t.holds(row, b, i) {
			missed = append(missed, uint16(i))
		}
	}
	return missed
}

// holds reports whether a row is that of the batch's key i.
func (t *Table) holds(row uint32, b *Keys, i int) bool {
	kept, wanted := t.packedKey(row), &b.packed[i]
	if !wanted.isLong() {
		return *kept == *wanted
	}
	return kept.low() == wanted.low() && kept.isLong() && string(t.Key(row)) == b.long[i]
}

// findOrAdd looks for one key in its own bucket, and in those that follow while they are full.
func (t *Table) findOrAdd(b *Keys, i int) {
	hash := b.hashes[i]
	home := int(hash >> t.shift())
	for probe := range maxProbes {
		near := &t.index[(home+probe)&(len(t.index)-1)]
		for lanes := near.matches(hash); lanes != 0; lanes &= lanes - 1 {
			if row := near.rows[bits.TrailingZeros64(lanes)/8]; t.holds(row, b, i) {
				b.Rows[i] = row
				return
			}
		}
		if near.add(hash, uint32(t.count+1)) {
			break
		}
	}

	t.count++
	b.Rows[i] = uint32(t.count)
	row, key := t.space[t.count*t.stride:][:t.stride], b.packed[i]
	if key.isLong() {
		t.keysFrom -= len(b.long[i])
		copy(t.space[t.keysFrom:], b.long[i])
		key.set(key.low(), key.high()|uint64(t.keysFrom))
	}
	*(*packedKey)(row) = key
	clear(row[keySize:])
}

// add gives row a lane, unless the bucket is full.
func (b *bucket) add(hash uint64, row uint32) bool {
	lane := bits.TrailingZeros64(^b.tags&vector.HighBits) / 8
	if lane >= bucketLanes {
		return false
	}
	b.tags |= tagOf(hash) << (8 * lane)
	b.rows[lane] = row
	return true
}

func (t *Table) growIndex() {
	t.index = t.index[:min(4*len(t.index), cap(t.index))]
	clear(t.index)
	shift := t.shift()
	for row := uint32(1); int(row) <= t.count; row++ {
		hash := t.packedKey(row).hash()
		for probe := 0; probe < maxProbes && !t.index[(int(hash>>shift)+probe)&(len(t.index)-1)].add(hash, row); {
			probe++
		}
	}
}

// gauge steps aside if a period has had too few repeats. A table that is still filling is asked for fewer: keys that
// will all fit repeat about as often as the table is full.
func (t *Table) gauge(seen, added int) {
	if t.seen, t.added = t.seen+seen, t.added+added; t.seen < period || t.horizon == 0 {
		return
	}
	if hits := t.seen - t.added; hits < min(t.seen/5, t.seen*max(t.count, t.added)/(2*t.horizon)) {
		t.bypass = bypassPeriods * period
	}
	t.seen, t.added = 0, 0
}

// Flush releases every row.
func (t *Table) Flush() {
	if t.count == 0 {
		return
	}
	for row := uint32(1); int(row) <= t.count; row++ {
		t.release(t.Key(row), row)
	}
	t.count, t.keysFrom = 0, len(t.space)
	clear(t.index)
}

// Close lets go of the table's memory, which is about to be another task's. Find reports false from then on.
func (t *Table) Close() { t.space, t.index, t.count, t.capacity = nil, nil, 0, 0 }
