package sched

import (
	"iter"
	"math"
	"math/bits"
)

// set is a set whose order, unlike a map's, depends only on what was done to it.
type set[T comparable] struct {
	items []T
	index map[T]int
}

func (s *set[T]) len() int { return len(s.items) }

func (s *set[T]) has(item T) bool {
	_, ok := s.index[item]
	return ok
}

func (s *set[T]) add(item T) {
	if s.index == nil {
		s.index = map[T]int{}
	}
	if !s.has(item) {
		s.index[item] = len(s.items)
		s.items = append(s.items, item)
	}
}

func (s *set[T]) remove(item T) {
	i, ok := s.index[item]
	if !ok {
		return
	}
	last := len(s.items) - 1
	s.items[i], s.index[s.items[last]] = s.items[last], i
	s.items = s.items[:last]
	delete(s.index, item)
}

// all yields the items. The loop may remove the one in hand, and may add others, which it will not see.
func (s *set[T]) all() iter.Seq[T] {
	return func(yield func(T) bool) {
		for i := len(s.items) - 1; i >= 0; i-- {
			if !yield(s.items[i]) {
				return
			}
		}
	}
}

// none is an index beyond all others.
const none = math.MaxInt

// indexSet is an ordered set of task indexes: a bitmap, with a smaller indexSet of its words that are not zero. Every
// operation visits one word for each factor of 64.
type indexSet struct {
	len      int
	words    []uint64
	occupied *indexSet // of the words after the first, counted from 0
}

// put adds or removes an index.
func (s *indexSet) put(index int, present bool) {
	word, bit := index/64, uint64(1)<<(index%64)
	if present == (word < len(s.words) && s.words[word]&bit != 0) {
		return
	}
	for word >= len(s.words) {
		s.words = append(s.words, 0)
	}
	s.words[word] ^= bit
	if present {
		s.len++
	} else {
		s.len--
	}
	if word > 0 {
		if s.occupied == nil {
			s.occupied = new(indexSet)
		}
		s.occupied.put(word-1, s.words[word] != 0)
	}
}

// next returns the least index at or after from, or none.
func (s *indexSet) next(from int) int {
	word := from / 64
	if s == nil || s.len == 0 || word >= len(s.words) {
		return none
	}
	if rest := s.words[word] >> (from % 64); rest != 0 {
		return from + bits.TrailingZeros64(rest)
	}
	later := s.occupied.next(word)
	if later == none {
		return none
	}
	return s.next((later + 1) * 64)
}

// all yields the indexes in order. The loop may change the set.
func (s *indexSet) all() iter.Seq[int] {
	return func(yield func(int) bool) {
		for index := s.next(0); index != none; index = s.next(index + 1) {
			if !yield(index) {
				return
			}
		}
	}
}
