package shuffle

import (
	"encoding/binary"
	"math"
	"math/bits"
	"unsafe"

	"github.com/zeebo/xxh3"

	"github.com/thresh/thresh/internal/codec"
	"github.com/thresh/thresh/internal/memory"
)

const (
	probeBatch = 128 // keys whose slots are pulled into the cache together
	maxProbes  = 6
	minSlots   = 64
	maxSlots   = 1 << 20
	maxTable   = 1 << 30 // bytes
	// A table of values with pointers cannot lie in lent memory, and so is kept small.
	heapSlots = 1 << 13
	heapTable = 1 << 20 // bytes
	// A larger slot costs more to copy than to wait for, so it is not batched.
	maxBatchedSlot = 1 << 10

	maxTabledKey = 1 << 10
	longKey      = 0xff << 56

	period        = 32 << 10 // records between two looks at the hit rate
	bypassPeriods = 16
)

// slot is a key and its combined value. A key of up to maxPackedKey bytes is packed into low and high. For a longer
// one, low is its hash, and high is longKey with its length and offset. In an empty slot, high is zero.
type slot[V any] struct {
	low, high uint64
	value     V
}

// hash depends on the key alone, and not on where a long one is kept.
func (s *slot[V]) hash() uint64 { return Mix(s.low, min(s.high, longKey)) }

func longKeyAt(keys []byte, high uint64) []byte {
	return keys[uint32(high):][:uint16(high>>32)]
}

// CombinerConfig is what a Combiner needs to know of its values.
type CombinerConfig[V any] struct {
	Combine func(V, V) V
	// Release takes the records that leave the table. The key is valid only during the call.
	Release func(key []byte, value *V)
	// Pass takes those that never enter it, each with the very key that was added.
	Pass func(key string, value *V)
	// Hash digests a value.
	Hash func(value *V) uint64
	// Flat says that V holds no pointers, and Dense that it has no padding either.
	Flat, Dense bool
	// Expected is roughly how many keys to make room for.
	Expected int
}

// Combiner folds the values of repeated keys before they are shuffled. It is a cache, not a complete table: a key
// that finds no room passes straight through, and the reducer combines the rest.
type Combiner[V any] struct {
	config   CombinerConfig[V]
	slots    []slot[V] // a power of two, and then maxProbes more, so that probes need not wrap; or none
	shift    uint      // turns a hash into a slot
	occupied int
	keys     []byte // the long keys in slots

	// Finding a slot is a cache miss. So while one batch fills, the slots of the other are on their way to the cache.
	// Both are nil if values are too large to batch.
	filling, waiting *keyBatch[V]

	seen, hits int // in this period
	bypass     int // records left for which the table is not tried
	digest     uint64
	unpacked   [16]byte
}

// keyBatch is records that have not met the table yet.
type keyBatch[V any] struct {
	count   int
	records [probeBatch]slot[V]
	homes   [probeBatch]extent // where in the table each one's probes start
	keys    []byte             // the long ones
}

// NewCombiner returns a Combiner that uses space and a little of the heap. If not even a few values fit there, it has
// no table, and passes every record on.
func NewCombiner[V any](config CombinerConfig[V], space memory.Block) *Combiner[V] {
	c, slotSize := &Combiner[V]{config: config}, int(unsafe.Sizeof(slot[V]{}))
	if slotSize <= maxBatchedSlot {
		c.filling, c.waiting = new(keyBatch[V]), new(keyBatch[V])
	}
	room := min(len(space)*2/3, maxTable) / slotSize
	if !config.Flat {
		room = min(room, heapSlots, heapTable/slotSize)
	}
	room = max(room, min(minSlots, heapTable/slotSize)) // so small a table may lie on the heap
	if room < minSlots {
		room -= maxProbes
	}
	if room < 2 {
		c.Close()
		return c
	}

	width := bits.Len(uint(min(max(2*config.Expected, minSlots), room, maxSlots))) - 1
	count := 1<<width + maxProbes
	if size := count*slotSize + memory.CacheLine; config.Flat && size <= len(space) {
		c.slots = memory.ViewAs[slot[V]](space.Take(size))[:count]
		clear(c.slots)
	} else {
		c.slots = make([]slot[V], count)
	}
	c.shift, c.keys = uint(64-width), space.Take(min(count*maxTabledKey, 1<<30))[:0]
	return c
}

// Adder returns the function that folds a value into its key's. The value is kept as it is, but the key is copied.
// K's kind must be string or []byte, so that the function can be a job's emit itself.
//
// As a method value, it would cost two more calls a record; and were Adder inlined, nothing would be inlined in it.
//
//go:noinline
func Adder[K, V any](c *Combiner[V]) func(key K, value V) {
	if c.filling == nil {
		return unbatchedAdder[K](c)
	}
	return func(rawKey K, value V) {
		key, b := codec.RawString(&rawKey), c.filling
		p := &b.records[uint(b.count)%probeBatch]
		p.value = value
		if packsInPlace(key) {
			p.low, p.high = packInPlace(key)
		} else {
			c.holdKey(p, key, &b.keys)
		}
		if c.bypass > 0 || len(key) > maxTabledKey {
			c.pass(p, key)
			return
		}
		if b.count++; b.count == probeBatch {
			c.swapBatches()
		}
	}
}

// unbatchedAdder is Adder for large values. It takes each record straight to the table.
func unbatchedAdder[K, V any](c *Combiner[V]) func(key K, value V) {
	p := new(slot[V])
	var longKeys []byte
	return func(rawKey K, value V) {
		key := codec.RawString(&rawKey)
		p.value, longKeys = value, longKeys[:0]
		if c.holdKey(p, key, &longKeys); c.bypass > 0 || len(key) > maxTabledKey {
			c.pass(p, key)
			return
		}
		hash := p.hash()
		c.digest += c.digestOf(hash, &p.value)
		c.foldNear((*[maxProbes]slot[V])(c.slots[hash>>c.shift:]), p, longKeys)
	}
}

// holdKey gives p any key. It copies a long one to longKeys, if that is going to meet the table.
func (c *Combiner[V]) holdKey(p *slot[V], key string, longKeys *[]byte) {
	if len(key) <= maxPackedKey {
		p.low, p.high = packCopy(key)
		return
	}
	p.low, p.high = xxh3.HashString(key), longKey
	if c.bypass == 0 && len(key) <= maxTabledKey {
		p.high |= uint64(len(key))<<32 | uint64(len(*longKeys))
		*longKeys = append(*longKeys, key...)
	}
}

func (c *Combiner[V]) pass(p *slot[V], key string) {
	c.digest += c.digestOf(p.hash(), &p.value)
	c.bypass = max(c.bypass-1, 0)
	c.config.Pass(key, &p.value)
}

// digestOf sums up a record, given the hash of its key.
func (c *Combiner[V]) digestOf(hash uint64, value *V) uint64 {
	if unsafe.Alignof(*value) != 8 || !c.config.Dense {
		return Mix(hash, c.config.Hash(value))
	}
	words := unsafe.Slice((*uint64)(unsafe.Pointer(value)), unsafe.Sizeof(*value)/8)
	for ; len(words) >= 2; words = words[2:] {
		hash = Mix(hash+words[0], words[1])
	}
	if len(words) == 1 {
		hash = Mix(hash, words[0])
	}
	return hash
}

// swapBatches prefetches the table slots for the full batch, then inserts the previous batch.
func (c *Combiner[V]) swapBatches() {
	c.filling, c.waiting = c.waiting, c.filling
	c.findHomes(c.waiting)

	b := c.filling
	c.probe(b)
	if c.seen += b.count; c.seen >= period {
		c.endPeriod()
	}
	b.count, b.keys = 0, b.keys[:0]
}

// findHomes hashes a batch, adds it to the digest, and prefetches its slots.
func (c *Combiner[V]) findHomes(b *keyBatch[V]) {
	size, shift, digest := uint32(unsafe.Sizeof(b.records[0])), c.shift&63, c.digest
	records, homes := b.records[:b.count], b.homes[:b.count]
	if unsafe.Sizeof(b.records[0].value) == 8 && unsafe.Alignof(b.records[0].value) == 8 && c.config.Dense {
		for i := range records { // most counts: a loop without a call keeps all in registers
			hash := records[i].hash()
			homes[i] = extent{uint32(hash>>shift) * size, 2*size - 1}
			digest += Mix(hash, *(*uint64)(unsafe.Pointer(&records[i].value)))
		}
	} else {
		for i := range records {
			hash := records[i].hash()
			homes[i] = extent{uint32(hash>>shift) * size, 2*size - 1}
			digest += c.digestOf(hash, &records[i].value)
		}
	}
	c.digest = digest
	prefetch(unsafe.Pointer(&c.slots[0]), homes)
}

// probe first sorts a batch, without branching, into records whose key is in its home slot and the rest: which of the
// two a record is cannot be predicted.
func (c *Combiner[V]) probe(b *keyBatch[V]) {
	table := unsafe.Pointer(&c.slots[0])
	var atHome, elsewhere [probeBatch]uint8
	var found uint
	for i := range uint(len(b.records[:b.count])) {
		p, s := &b.records[i], (*slot[V])(unsafe.Add(table, b.homes[i].offset))
		atHome[found%probeBatch], elsewhere[(i-found)%probeBatch] = uint8(i), uint8(i)
		// Equal words are an equal key unless that is long.
		_, same := bits.Sub64((s.low^p.low)|(s.high^p.high)|p.high>>63, 1, 0)
		found += uint(same)
	}

	if len(b.keys) > 0 {
		c.prefetchLongKeys(b)
	}
	combine := c.config.Combine
	for _, i := range atHome[:found] {
		s := (*slot[V])(unsafe.Add(table, b.homes[i%probeBatch].offset))
		s.value = combine(s.value, b.records[i%probeBatch].value)
	}
	c.hits += int(found)
	for _, i := range elsewhere[:uint(b.count)-found] {
		near := (*[maxProbes]slot[V])(unsafe.Add(table, b.homes[i%probeBatch].offset))
		c.foldNear(near, &b.records[i%probeBatch], b.keys)
	}
}

// prefetchLongKeys prefetches the table's copies of the long keys that seem to be at home.
func (c *Combiner[V]) prefetchLongKeys(b *keyBatch[V]) {
	var keys [probeBatch]extent
	var count uint
	for i := range b.records[:b.count] {
		s := (*slot[V])(unsafe.Add(unsafe.Pointer(&c.slots[0]), b.homes[i].offset))
		keys[count%probeBatch] = extent{uint32(s.high), uint32(uint16(s.high>>32)) - 1}
		_, same := bits.Sub64(s.low^b.records[i].low, 1, 0)
		count += uint(same & (s.high >> 63))
	}
	prefetch(unsafe.Pointer(unsafe.SliceData(c.keys)), keys[:count])
}

// foldNear folds p into the slot that has its key. If there is none, it stores or releases p.
func (c *Combiner[V]) foldNear(near *[maxProbes]slot[V], p *slot[V], longKeys []byte) {
	for i := range near {
		s := &near[i]
		if s.low == p.low && c.sameKey(s, p, longKeys) {
			s.value = c.config.Combine(s.value, p.value)
			c.hits++
			return
		}
		if s.high == 0 {
			if c.place(p, s, longKeys) {
				return
			}
			break
		}
	}
	c.release(p, longKeys)
}

func (c *Combiner[V]) sameKey(s, p *slot[V], longKeys []byte) bool {
	if p.high < longKey {
		return s.high == p.high
	}
	return s.high >= longKey && string(longKeyAt(c.keys, s.high)) == string(longKeyAt(longKeys, p.high))
}

func (c *Combiner[V]) place(p, empty *slot[V], longKeys []byte) bool {
	high := p.high
	if high >= longKey {
		key := longKeyAt(longKeys, high)
		if len(key) > cap(c.keys)-len(c.keys) {
			return false
		}
		high = high>>32<<32 | uint64(len(c.keys))
		c.keys = append(c.keys, key...)
	}
	*empty = slot[V]{p.low, high, p.value}
	c.occupied++
	return true
}

func (c *Combiner[V]) release(s *slot[V], longKeys []byte) {
	if s.high >= longKey {
		c.config.Release(longKeyAt(longKeys, s.high), &s.value)
		return
	}
	binary.LittleEndian.PutUint64(c.unpacked[:], s.low)
	binary.LittleEndian.PutUint64(c.unpacked[8:], s.high)
	c.config.Release(c.unpacked[:s.high>>56-1], &s.value)
}

// endPeriod steps aside for a while if the table finds too few repeats to pay for itself. One that is still filling
// is asked for fewer: keys that will all fit repeat about as often as the table is full.
func (c *Combiner[V]) endPeriod() {
	if wanted := min(c.seen/5, c.seen*c.occupied/(2*len(c.slots))); c.hits < wanted {
		c.releaseAll()
		c.bypass = bypassPeriods * period
	}
	c.seen, c.hits = 0, 0
}

func (c *Combiner[V]) releaseAll() {
	for i := 0; c.occupied > 0; i++ {
		if s := &c.slots[i]; s.high != 0 {
			c.release(s, c.keys)
			*s = slot[V]{}
			c.occupied--
		}
	}
	c.keys = c.keys[:0]
}

// Flush releases every record.
func (c *Combiner[V]) Flush() {
	if c.filling != nil {
		c.swapBatches()
		c.swapBatches()
	}
	c.releaseAll()
}

// Close lets go of the table, whose memory is about to be another task's. A record that is added later is passed on.
func (c *Combiner[V]) Close() { c.slots, c.keys, c.bypass = nil, nil, math.MaxInt }

// Digest sums up the records that were added before the last Flush, whatever their order and the table's size.
func (c *Combiner[V]) Digest() uint64 { return c.digest }
