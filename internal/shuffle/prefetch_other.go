//go:build !amd64 || purego

package shuffle

import "unsafe"

func prefetch(base unsafe.Pointer, extents []extent) { touch(base, extents) }

// prefetchToWrite does nothing: a load in its place would make each fresh page fault twice.
func prefetchToWrite(unsafe.Pointer, int) {}

func prefetchEach(base unsafe.Pointer, numbers []uint32, stride int) {
	touchEach(base, numbers, stride)
}
