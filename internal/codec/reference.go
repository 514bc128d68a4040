package codec

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"math"
	"reflect"
	"slices"
	"unsafe"
)

// Pointers, slices and maps are written as a count and then their elements. Decoding them allocates, so a count is
// believed only if the bytes that remain could hold so many, and each element is kept from the bytes that the later
// ones need. That bounds the memory by the length of the record, however the counts nest.

// maxDepth ends a cycle, and keeps damaged bytes from overflowing the stack. encoding/json stops at the same depth.
const maxDepth = 10_000

// nilCount is the count of a nil pointer, slice or map.
const nilCount = -1

func appendCount(dst []byte, count int, isNil bool) []byte {
	if isNil {
		count = nilCount
	}
	return binary.AppendUvarint(dst, uint64(count-nilCount))
}

// cutCount reads the count of elements that take at least least bytes each.
func cutCount(src []byte, least int) (count, used int, err error) {
	v, n := binary.Uvarint(src)
	if n <= 0 || v > math.MaxInt {
		return 0, 0, errDamaged
	}
	count = int(v) + nilCount
	if least > 0 && count > (len(src)-n)/least {
		return 0, 0, errDamaged
	}
	return count, n, nil
}

// leastSize is a lower bound on the encoding of a t.
func leastSize(t reflect.Type) int {
	switch {
	case t.Size() == 0:
		return 0
	case isTime(t) || marshalsItself(t):
	case t.Kind() == reflect.Array:
		return t.Len() * leastSize(t.Elem())
	case t.Kind() == reflect.Struct:
		sum := 0
		for f := range t.Fields() {
			sum += leastSize(f.Type)
		}
		return sum
	}
	return 1
}

// descend returns the depth of a reference's elements.
func (at place) descend(depth int) int {
	if depth >= maxDepth {
		panic(at.refuse(fmt.Sprintf("the value is cyclic, or nested more than %d deep", maxDepth)))
	}
	return depth + 1
}

func pointerValue(t reflect.Type, elem *coder, at place) coder {
	least := leastSize(t.Elem())
	return coder{
		encode: func(dst []byte, p unsafe.Pointer, depth int) []byte {
			target := *(*unsafe.Pointer)(p)
			if dst = appendCount(dst, 1, target == nil); target == nil {
				return dst
			}
			return elem.encode(dst, target, at.descend(depth))
		},
		decode: func(src []byte, p unsafe.Pointer, pool *Pool, depth int) (int, error) {
			*(*unsafe.Pointer)(p) = nil
			count, used, err := cutCount(src, least)
			if err != nil || count == nilCount {
				return used, err
			}
			if count != 1 || depth >= maxDepth {
				return 0, errDamaged
			}
			target := reflect.New(t.Elem()).UnsafePointer()
			pool.Allocated += int(t.Elem().Size())
			*(*unsafe.Pointer)(p) = target
			n, err := elem.decode(src[used:], target, pool, depth+1)
			return used + n, err
		},
	}
}

func sliceValue(t reflect.Type, elem *coder, at place) coder {
	size, least := int(t.Elem().Size()), leastSize(t.Elem())
	return coder{
		encode: func(dst []byte, p unsafe.Pointer, depth int) []byte {
			data, count := sliceAt(p)
			dst = appendCount(dst, count, data == nil)
			for offset := 0; offset < count*size; offset += size {
				dst = elem.encode(dst, unsafe.Add(data, offset), at.descend(depth))
			}
			return dst
		},
		decode: func(src []byte, p unsafe.Pointer, pool *Pool, depth int) (int, error) {
			slice := reflect.NewAt(t, p).Elem()
			slice.SetZero()
			count, used, err := cutCount(src, least)
			if err != nil || count == nilCount {
				return used, err
			}
			if count == 0 || size == 0 {
				slice.Set(reflect.MakeSlice(t, count, count))
				return used, nil
			}
			if depth >= maxDepth {
				return 0, errDamaged
			}
			slice.Grow(count) // one allocation, where MakeSlice takes two
			slice.SetLen(count)
			pool.Allocated += count * size
			data := slice.UnsafePointer()
			for i := range count {
				end := len(src) - (count-1-i)*least
				n, err := elem.decode(src[used:end], unsafe.Add(data, i*size), pool, depth+1)
				if err != nil {
					return 0, err
				}
				used += n
			}
			return used, nil
		},
	}
}

// mapValue writes the entries in the order of their bytes, which makes equal maps equal.
func mapValue(t reflect.Type, key, elem *coder, at place) coder {
	least := leastSize(t.Key()) + leastSize(t.Elem())
	return coder{
		encode: func(dst []byte, p unsafe.Pointer, depth int) []byte {
			m := reflect.NewAt(t, p).Elem()
			if dst = appendCount(dst, m.Len(), m.IsNil()); m.Len() == 0 {
				return dst
			}
			depth = at.descend(depth)
			k, v := reflect.New(t.Key()), reflect.New(t.Elem())
			start, ends := len(dst), make([]int, 0, m.Len())
			for entry := m.MapRange(); entry.Next(); {
				k.Elem().SetIterKey(entry)
				v.Elem().SetIterValue(entry)
				dst = key.encode(dst, k.UnsafePointer(), depth)
				dst = elem.encode(dst, v.UnsafePointer(), depth)
				ends = append(ends, len(dst)-start)
			}
			sortEntries(dst[start:], ends)
			return dst
		},
		decode: func(src []byte, p unsafe.Pointer, pool *Pool, depth int) (int, error) {
			m := reflect.NewAt(t, p).Elem()
			m.SetZero()
			count, used, err := cutCount(src, least)
			if err != nil || count == nilCount {
				return used, err
			}
			if count > 0 && depth >= maxDepth || count > 1 && least == 0 {
				return 0, errDamaged
			}
			pool.Allocated += mapSize(t, count)
			if m.Set(reflect.MakeMapWithSize(t, count)); count == 0 {
				return used, nil
			}
			k, v := reflect.New(t.Key()), reflect.New(t.Elem())
			for i := range count {
				end := len(src) - (count-1-i)*least
				n, err := key.decode(src[used:end], k.UnsafePointer(), pool, depth+1)
				if err != nil {
					return 0, err
				}
				used += n
				if n, err = elem.decode(src[used:end], v.UnsafePointer(), pool, depth+1); err != nil {
					return 0, err
				}
				used += n
				if !k.Elem().Comparable() {
					return 0, errDamaged
				}
				m.SetMapIndex(k.Elem(), v.Elem())
			}
			return used, nil
		},
	}
}

// mapSize estimates the memory of a map: a header, and at least eight slots, of which half may be empty.
func mapSize(t reflect.Type, count int) int {
	const header, fewestSlots = 48, 8
	align := max(t.Key().Align(), t.Elem().Align())
	slot := (int(t.Key().Size()+t.Elem().Size()) + align - 1) &^ (align - 1)
	return header + max(2*count, fewestSlots)*(slot+1)
}

// sortEntries sorts, in place, the entries of data that end at ends.
func sortEntries(data []byte, ends []int) {
	if len(ends) < 2 {
		return
	}
	unsorted, entries := bytes.Clone(data), make([][]byte, len(ends))
	start := 0
	for i, end := range ends {
		entries[i], start = unsorted[start:end], end
	}
	slices.SortFunc(entries, bytes.Compare)
	for _, entry := range entries {
		data = data[copy(data, entry):]
	}
}
