package shuffle

import (
	"bytes"
	"math/bits"
	"math/rand/v2"
	"slices"
	"sort"

	"github.com/zeebo/xxh3"
)

// Partitioner says which partition a key belongs to.
type Partitioner interface {
	Partition(key []byte) int
}

// Hash is the usual Partitioner. Its value is the number of partitions.
type Hash int

// Partition implements Partitioner.
func (h Hash) Partition(key []byte) int {
	if h == 1 {
		return 0
	}
	return HashPartition(key, int(h))
}

// HashPartition says which part of an output holds a key. Users may rely on that, so it can never change.
func HashPartition(key []byte, partitions int) int {
	partition, _ := bits.Mul64(xxh3.Hash(key), uint64(partitions))
	return int(partition)
}

const mixFirst, mixSecond = 0xa0761d6478bd642f, 0xe7037ed1a0b428db

// Mix hashes two words into one.
func Mix(a, b uint64) uint64 {
	high, low := bits.Mul64(a^mixFirst, b^mixSecond)
	return high ^ low
}

// Ranges is the Partitioner for total order. It cuts keys so that the partitions, one after another, are in order.
type Ranges struct {
	bounds   [][]byte // partition i+1 starts at bounds[i]
	shared   []byte   // the prefix that all bounds have
	prefixes []uint64 // of what follows it, padded with exhausted to one less than a power of two
}

// NewRanges cuts the sample, which it sorts, into equal partitions.
func NewRanges(sample [][]byte, partitions int) *Ranges {
	r := &Ranges{bounds: quantiles(sample, partitions)}
	if len(r.bounds) == 0 {
		return r
	}
	first, last := r.bounds[0], r.bounds[len(r.bounds)-1]
	r.shared = first[:sharedLength(first, last)]
	r.prefixes = slices.Repeat([]uint64{exhausted}, 1<<bits.Len(uint(len(r.bounds)))-1)
	for i, bound := range r.bounds {
		r.prefixes[i] = prefixOf(bound, len(r.shared), len(bound)-len(r.shared))
	}
	return r
}

// quantiles sorts keys, and returns those that cut them into the given number of equal parts.
func quantiles(keys [][]byte, parts int) [][]byte {
	if len(keys) == 0 {
		return nil
	}
	slices.SortFunc(keys, bytes.Compare)
	cuts := make([][]byte, parts-1)
	for i := range cuts {
		cuts[i] = bytes.Clone(keys[(i+1)*len(keys)/parts])
	}
	return cuts
}

// Digest sums up the bounds.
func (r *Ranges) Digest() uint64 {
	var digest uint64
	for _, bound := range r.bounds {
		digest = Mix(digest, xxh3.Hash(bound))
	}
	return digest
}

// Partition is the number of bounds that are not after key.
func (r *Ranges) Partition(key []byte) int {
	if len(r.shared) > 0 && !bytes.HasPrefix(key, r.shared) {
		if bytes.Compare(key, r.shared) < 0 {
			return 0
		}
		return len(r.bounds)
	}
	prefix := prefixOf(key, len(r.shared), len(key)-len(r.shared))
	// A binary search without branches: with keys in no order, every other branch would be mispredicted.
	before, prefixes := 0, r.prefixes
	for step := (len(prefixes) + 1) >> 1; step > 0; step >>= 1 {
		_, less := bits.Sub64(prefixes[before+step-1], prefix, 0)
		before += step & -int(less)
	}
	if before == len(r.bounds) || r.prefixes[before] != prefix {
		return before
	}
	rest := r.bounds[before:]
	return before + sort.Search(len(rest), func(i int) bool { return bytes.Compare(rest[i], key) > 0 })
}

const (
	maxSampledKey     = 256 // a bound need not be a whole key
	keysPerPartition  = 128
	minSampledKeys    = 4 << 10
	maxSampledKeys    = 32 << 10
	quantilesPerRange = 8
)

// Sampler keeps a bounded, uniform and repeatable sample of keys.
type Sampler struct {
	partitions int
	keys       [][]byte
	seen       int64
	random     *rand.Rand
}

// NewSampler returns a Sampler that is large enough to choose the given number of ranges.
func NewSampler(partitions int) *Sampler {
	capacity := min(max(keysPerPartition*partitions, minSampledKeys), maxSampledKeys)
	return &Sampler{partitions: partitions, keys: make([][]byte, 0, capacity), random: rand.New(rand.NewPCG(1, 1))}
}

// Add offers a key to the sample.
func (s *Sampler) Add(key []byte) {
	key = key[:min(len(key), maxSampledKey)]
	s.seen++
	if len(s.keys) < cap(s.keys) {
		s.keys = append(s.keys, bytes.Clone(key))
	} else if i := s.random.Int64N(s.seen); i < int64(len(s.keys)) {
		s.keys[i] = append(s.keys[i][:0], key...)
	}
}

// Summary is a few keys that are spread as the sample is. With distinct, a repeated key counts once, which is nearer
// to what a combiner leaves.
func (s *Sampler) Summary(distinct bool) [][]byte {
	if distinct {
		slices.SortFunc(s.keys, bytes.Compare)
		s.keys = slices.CompactFunc(s.keys, bytes.Equal)
	}
	return quantiles(s.keys, min(quantilesPerRange*s.partitions, maxSampledKeys))
}
