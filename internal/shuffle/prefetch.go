package shuffle

import "unsafe"

// An extent is some bytes that are soon to be read.
type extent struct{ offset, length uint32 }

// touch is prefetch in plain Go. Its loads overlap with each other, but not with the work that follows them.
//
//go:noinline
func touch(base unsafe.Pointer, extents []extent) (sum byte) {
	for _, e := range extents {
		first := unsafe.Add(base, e.offset)
		sum += *(*byte)(first) + *(*byte)(unsafe.Add(first, e.length/2)) + *(*byte)(unsafe.Add(first, e.length))
	}
	return sum
}

// touchEach is prefetchEach in plain Go.
//
//go:noinline
func touchEach(base unsafe.Pointer, numbers []uint32, stride int) (sum byte) {
	for _, n := range numbers {
		sum += *(*byte)(unsafe.Add(base, int(n)*stride))
	}
	return sum
}
