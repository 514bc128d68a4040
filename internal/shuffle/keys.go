package shuffle

import (
	"encoding/binary"
	"math/bits"
	"unsafe"

	"github.com/zeebo/xxh3"

	"github.com/thresh/thresh/internal/memory"
	"github.com/thresh/thresh/internal/vector"
)

const (
	// BatchSize is how many keys a Table looks up together.
	BatchSize = 512
	// MaxTabledKey is the longest key that a Table takes.
	MaxTabledKey = 1 << 10

	maxPackedKey = 15
	longKey      = 0xff << 56
)

// A packedKey is two words that stand for a key. A key of up to maxPackedKey bytes lies in them, padded with zeros, and
// the last byte is its length plus one. For a longer key, low is its hash, and high is longKey with its length; and, in a
// Table, with the offset of its bytes.
type packedKey [16]byte

func (k *packedKey) low() uint64  { return binary.LittleEndian.Uint64(k[:]) }
func (k *packedKey) high() uint64 { return binary.LittleEndian.Uint64(k[8:]) }
func (k *packedKey) isLong() bool { return k[15] == longKey>>56 }

func (k *packedKey) set(low, high uint64) {
	binary.LittleEndian.PutUint64(k[:], low)
	binary.LittleEndian.PutUint64(k[8:], high)
}

func (k *packedKey) hash() uint64 { return Mix(k.low(), k.high()) }

// keyMasks[n] selects the first n bytes of two words.
var keyMasks = func() (masks [maxPackedKey + 1][2]uint64) {
	for n := range masks {
		masks[n] = [2]uint64{1<<(8*min(n, 8)) - 1, 1<<(8*max(n-8, 0)) - 1}
	}
	return masks
}()

func packsQuickly(key string) bool { return len(key) <= maxPackedKey && vector.CanLoad(key) }

// packQuickly packs a key without a branch or a call.
func (k *packedKey) packQuickly(key string) {
	mask := &keyMasks[len(key)&maxPackedKey]
	k.set(vector.Load(key, 0)&mask[0], vector.Load(key, 8)&mask[1]|uint64(len(key)+1)<<56)
}

func (k *packedKey) pack(key string) {
	if len(key) > maxPackedKey {
		k.set(hashLong(key), longKey|uint64(uint16(len(key)))<<32)
		return
	}
	*k = packedKey{15: byte(len(key) + 1)}
	copy(k[:], key)
}

// A loop over the bytes of a long key would mispredict its end. Most are covered by three loads, which may overlap.
type third [maxPackedKey + 1]byte

const mostInThirds = 3 * len(third{})

// thirdsAt returns the first, middle and last third of a long key.
func thirdsAt(key unsafe.Pointer, length int) (first, middle, last *third) {
	spare := length - len(third{})
	return (*third)(key), (*third)(unsafe.Add(key, spare>>1)), (*third)(unsafe.Add(key, spare))
}

func thirdsOf(key string) (first, middle, last *third) {
	return thirdsAt(unsafe.Pointer(unsafe.StringData(key)), len(key))
}

// holdsLong reports whether the bytes at kept are those of a long key.
func holdsLong(kept unsafe.Pointer, key string) bool {
	if len(key) > mostInThirds {
		return memory.StringAt(kept, len(key)) == key
	}
	a, b, c := thirdsAt(kept, len(key))
	x, y, z := thirdsOf(key)
	return *a == *x && *b == *y && *c == *z
}

// appendLong appends a long key.
func appendLong(dst []byte, key string) []byte {
	if len(key) > mostInThirds || len(key) > cap(dst)-len(dst) {
		return append(dst, key...)
	}
	a, b, c := thirdsAt(unsafe.Pointer(&dst[:cap(dst)][len(dst)]), len(key))
	x, y, z := thirdsOf(key)
	*a = *x
	*b = *y
	*c = *z
	return dst[:len(dst)+len(key)]
}

// hashLong need not tell lengths apart, since the other half of a packedKey does.
func hashLong(key string) uint64 {
	if len(key) > mostInThirds {
		return xxh3.HashString(key)
	}
	a, b, c := thirdsOf(key)
	return (*packedKey)(a).hash() + bits.RotateLeft64((*packedKey)(b).hash(), 21) + bits.RotateLeft64((*packedKey)(c).hash(), 42)
}

// Keys is a batch of keys on their way to a Table.
type Keys struct {
	packed    [BatchSize]packedKey // first, so that none straddles two cache lines
	long      [BatchSize]string    // where packed is of a long key
	hashes    [BatchSize]uint64
	longBytes int // of the long keys together

	Len int
	// Rows is set by Table.Find: the number of each key's row.
	Rows [BatchSize]uint32
	// FirstNew is set with it: rows from this number on were added for the batch, in the order that their keys come.
	FirstNew uint32
}

// Set makes b the given keys, which must not change until it is set again. It reports false if one is too long.
func (b *Keys) Set(keys []string) (fits bool) {
	b.Len, b.longBytes = len(keys), 0
	packed := b.packed[:len(keys)]
	for i, key := range keys {
		switch {
		case packsQuickly(key):
			packed[i].packQuickly(key)
		case len(key) > MaxTabledKey:
			return false
		default:
			b.setSlowly(i, key)
		}
	}
	return true
}

func (b *Keys) setSlowly(i int, key string) {
	if b.packed[i].pack(key); len(key) > maxPackedKey {
		b.long[i] = key
		b.longBytes += len(key)
	}
}

func (b *Keys) hash() {
	for i := range b.packed[:b.Len] {
		b.hashes[i] = b.packed[i].hash()
	}
}

func (b *Keys) key(i int) []byte {
	if k := &b.packed[i]; !k.isLong() {
		return k[:k[15]-1]
	}
	return memory.AsBytes(b.long[i])
}
