package shuffle

import (
	"encoding/binary"
	"math/bits"
	"slices"
	"unsafe"

	"github.com/thresh/thresh/internal/memory"
)

const (
	maxTable = 1 << 30 // bytes
	rowBits  = 21
	rowMask  = 1<<rowBits - 1
	// cachedRows is as many as stay in the processor's cache, so that prefetching them would be a waste.
	cachedRows    = 4 << 10
	maxPrefetched = 4 * memory.CacheLine // of each row
	// cachedHomes is how far the index grows in long strides, since being sparse costs little.
	cachedHomes = 512 << 10

	entriesPerRow = 3 // in the index, at least
	firstEntries  = 4 << 10
	// maxProbes bounds the work for keys whose hashes collide. One that finds no place so near is left out of the index.
	maxProbes = 64

	period        = 32 << 10 // records between two looks at the hit rate
	bypassPeriods = 16
)

// Table is a hash table that keeps one row for each key: the key itself, and some bytes in which the caller accumulates
// its values. It works on a batch of keys at a time, in one short loop for each step, so that cache misses overlap.
//
// It is a cache, not a complete table. When it is full, it releases all its rows and starts again, so a key may leave it
// several times, and whoever comes next must combine the rest.
type Table struct {
	// Rows fill space from the bottom, in the order added, and long keys fill it from the top, each followed by the number
	// of its row. Row 0 matches no key.
	space    memory.Block
	width    int // of the caller's part of a row
	stride   int // the size of a row
	count    int // of rows in use, which are numbered from 1
	capacity int
	keysFrom int // where in space the long keys start

	// An entry of the index is zero, or a row's number under some bits of its key's hash, which are called its tag. A key's
	// entry is the first free one from its home on. maxProbes entries follow the last home, so that a search need not wrap.
	index            []uint32
	homes, mostHomes int // powers of two
	release          func(key []byte, row uint32)

	// The table steps aside for a while when it finds too few repeats to pay for itself.
	horizon     int // how many distinct keys are few enough to be worth waiting for their repeats; zero never to step aside
	seen, added int // in this period
	bypass      int // records left for which the table is not tried

	extents [BatchSize]extent
	missed  [BatchSize]uint16
}

const (
	keySize       = len(packedKey{})
	rowNumberSize = 4
)

func tagOf(hash uint64) uint32 { return uint32(hash) &^ rowMask }

func (t *Table) homeOf(hash uint64) int { return int(hash>>32) & (t.homes - 1) }

// NewTable returns a Table in space, whose rows have width bytes for the caller. release takes each row that leaves it,
// with a key that is valid only during the call. If expectedKeys is not zero, the table may step aside: it is roughly the
// most distinct keys that would still repeat often enough.
func NewTable(space memory.Block, width, expectedKeys int, release func(key []byte, row uint32)) *Table {
	t := &Table{width: width, stride: rowSize(width), release: release}
	space = space.Take(maxTable)
	rows := min(len(space)/(t.stride+4*entriesPerRow), rowMask)
	homes := 1 << bits.Len(uint(rows*entriesPerRow*3/4))
	if 4*(homes+maxProbes)+memory.CacheLine+2*t.stride > len(space) {
		return t
	}
	t.index, t.homes = memory.ViewAs[uint32](space.Take(4*(homes+maxProbes)+memory.CacheLine)), min(homes, firstEntries)
	t.mostHomes = homes
	t.space, t.keysFrom, t.capacity = space, len(space), min(rows, homes/2)
	t.horizon = min(expectedKeys, t.capacity)
	t.clearIndex()
	clear(space[:min(len(space), keySize)])
	return t
}

// rowSize is such that a row lies in as few cache lines as it can, and fills them well.
func rowSize(width int) int {
	const halfLine = memory.CacheLine / 2
	return (keySize + width + halfLine - 1) &^ (halfLine - 1)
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

// Skips reports whether the table has stepped aside for the next so many records, which spares packing their keys.
func (t *Table) Skips(records int) bool {
	if t.bypass <= 0 {
		return false
	}
	t.bypass -= records
	return true
}

// Reserve sizes the index of an empty table for so many rows, so that it need not grow to that.
func (t *Table) Reserve(rows int) {
	if t.capacity > 0 {
		t.homes = min(max(t.homes, 1<<bits.Len(uint(rows*entriesPerRow))), t.mostHomes, cachedHomes)
		t.clearIndex()
	}
}

// Find gives each of the keys a row. If it reports false it has not, and the caller must pass their records on.
func (t *Table) Find(b *Keys) bool {
	if t.Skips(b.Len) {
		return false
	}
	if !t.hasRoom(b) {
		if t.Flush(); !t.hasRoom(b) {
			return false
		}
	}
	if (t.count+b.Len)*entriesPerRow > t.homes && t.homes < t.mostHomes {
		t.growIndex()
	}
	before := t.count
	b.FirstNew = uint32(before + 1)
	t.findOrAdd(b, t.guessRows(b))
	t.gauge(b.Len, t.count-before)
	return true
}

func (t *Table) hasRoom(b *Keys) bool {
	return t.count+b.Len <= t.capacity && (1+t.count+b.Len)*t.stride+b.longBytes+b.Len*rowNumberSize <= t.keysFrom
}

// guessRows gives each key a row, and lists those for which that is the wrong one.
func (t *Table) guessRows(b *Keys) []uint16 {
	missed := runGuess(t.newGuess(b))
	for at := memory.CacheLine; at < min(t.stride, maxPrefetched) && t.count > cachedRows; at += memory.CacheLine {
		prefetchEach(unsafe.Add(t.base(), at), b.Rows[:b.Len], t.stride)
	}
	if b.longBytes > 0 {
		return t.checkLongGuesses(b, t.missed[:missed])
	}
	return t.missed[:missed]
}

func (t *Table) newGuess(b *Keys) *guess {
	return &guess{unsafe.Pointer(unsafe.SliceData(t.index)), t.base(), uint64(t.homes - 1), uint64(t.stride), b, &t.missed}
}

// checkLongGuesses drops from missed the long keys whose guess was right. Their bytes are one more cache miss away.
func (t *Table) checkLongGuesses(b *Keys, missed []uint16) []uint16 {
	var likely uint
	for _, i := range missed {
		kept := t.packedKey(b.Rows[i%BatchSize])
		t.extents[likely%BatchSize] = extent{uint32(kept.high()), uint32(uint16(kept.high()>>32)) - 1}
		_, same := bits.Sub64(kept.low()^b.packed[i%BatchSize].low(), 1, 0)
		likely += uint(same & (kept.high() >> 63))
	}
	prefetch(t.base(), t.extents[:likely])
	wrong := missed[:0]
	for _, i := range missed {
		kept, wanted := t.packedKey(b.Rows[i%BatchSize]), &b.packed[i%BatchSize]
		// A short key has been compared already. The high half of a long one's says how long it is.
		if !wanted.isLong() || kept.high()>>32 != wanted.high()>>32 ||
			!holdsLong(unsafe.Add(t.base(), uint32(kept.high())), b.long[i%BatchSize]) {
			wrong = append(wrong, i)
		}
	}
	return wrong
}

// holds reports whether a row is that of the batch's key i.
func (t *Table) holds(row uint32, b *Keys, i int) bool {
	kept, wanted := t.packedKey(row), &b.packed[i]
	if !wanted.isLong() {
		return kept.low() == wanted.low() && kept.high() == wanted.high()
	}
	return kept.low() == wanted.low() && kept.isLong() && string(t.Key(row)) == b.long[i]
}

// findOrAdd looks for each of some keys in all the entries that could be its own.
func (t *Table) findOrAdd(b *Keys, missed []uint16) {
	index, homeMask := unsafe.Pointer(unsafe.SliceData(t.index)), uint64(t.homes-1)
nextKey:
	for _, i := range missed {
		i %= BatchSize
		tag, near := tagOf(b.hashes[i]), (*[maxProbes]uint32)(unsafe.Add(index, b.hashes[i]>>32&homeMask*4))
		for probe := range near {
			entry := near[probe]
			if entry == 0 {
				near[probe] = tag | uint32(t.count+1)
				break
			}
			if row := entry ^ tag; row <= rowMask && t.holds(row, b, int(i)) {
				b.Rows[i] = row
				continue nextKey
			}
		}

		t.count++
		b.Rows[i] = uint32(t.count)
		key := t.packedKey(b.Rows[i])
		*key = b.packed[i]
		for at := t.stride - keySize; at > 0; at -= keySize { // rows are too short to be worth a call
			*(*packedKey)(unsafe.Add(unsafe.Pointer(key), at)) = packedKey{}
		}
		if key.isLong() {
			t.keepLongKey(key, b.long[i])
		}
	}
}

func (t *Table) keepLongKey(packed *packedKey, key string) {
	t.keysFrom -= len(key) + rowNumberSize
	binary.LittleEndian.PutUint32(t.space[t.keysFrom+copy(t.space[t.keysFrom:], key):], uint32(t.count))
	packed.set(packed.low(), packed.high()|uint64(t.keysFrom))
}

func (t *Table) clearIndex() { clear(t.index[:t.homes+maxProbes]) }

// growIndex builds a larger index from the rows, a batch at a time.
func (t *Table) growIndex() {
	if t.homes *= 2; t.homes < min(t.mostHomes, cachedHomes) {
		t.homes *= 2
	}
	t.clearIndex()
	var homes, entries [BatchSize]uint32
	for first := 1; first <= t.count; first += BatchSize {
		count := min(BatchSize, t.count+1-first)
		for i := range count {
			key := t.packedKey(uint32(first + i))
			high := key.high()
			if key.isLong() {
				high = high >> 32 << 32 // as it was in its batch
			}
			hash := Mix(key.low(), high)
			homes[i], entries[i] = uint32(t.homeOf(hash)), tagOf(hash)|uint32(first+i)
		}
		prefetchEach(unsafe.Pointer(&t.index[0]), homes[:count], 4)
		for i, home := range homes[:count] {
			near := t.index[home:][:maxProbes]
			if free := slices.Index(near, 0); free >= 0 {
				near[free] = entries[i]
			}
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
	t.clearIndex()
}

// sort puts the rows in order of key, where they lie. space must have room for twice as many entries.
func (t *Table) sort(space memory.Block) *Sorted {
	entries := memory.ViewAs[entry](space)[:2*t.count]
	radix := radixSorter{data: t.space, spare: entries[t.count:]}
	entries = entries[:t.count]
	for i := range entries {
		if k := t.packedKey(uint32(i + 1)); k.isLong() {
			entries[i] = entry{key: uint32(k.high()), keyLen: uint32(uint16(k.high() >> 32))}
		} else {
			entries[i] = entry{key: uint32((i + 1) * t.stride), keyLen: uint32(k[15] - 1)}
		}
	}
	radix.sortTie(entries, 0)
	return &Sorted{data: t.space, entries: entries, table: t}
}

// rowAt is the offset of the row whose key lies from start to end.
func (t *Table) rowAt(start, end int) int {
	if end-start <= maxPackedKey {
		return start
	}
	return int(binary.LittleEndian.Uint32(t.space[end:])) * t.stride
}

// Close lets go of the table's memory, which is about to be another task's. Find reports false from then on.
func (t *Table) Close() { t.space, t.index, t.count, t.capacity = nil, nil, 0, 0 }
