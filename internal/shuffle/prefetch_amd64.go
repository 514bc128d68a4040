//go:build !purego

package shuffle

import "unsafe"

// prefetch starts to pull into the cache the first and the middle byte of each extent, and the byte that follows it.
//
//go:noescape
func prefetch(base unsafe.Pointer, extents []extent)

// prefetchToWrite starts to pull into the cache the two lines at offset, which need not exist.
//
//go:noescape
func prefetchToWrite(base unsafe.Pointer, offset int)

// prefetchEach starts to pull into the cache the byte at stride times each of the numbers.
//
//go:noescape
func prefetchEach(base unsafe.Pointer, numbers []uint32, stride int)
