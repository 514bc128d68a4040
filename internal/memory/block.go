package memory

import (
	"fmt"
	"unsafe"

	"golang.org/x/sys/unix"
)

// CacheLine is what the size of every Block that is taken is a multiple of.
const CacheLine = 64

// largestPage is a multiple of the page size of every system that Thresh runs on.
const largestPage = 64 << 10

// Block is lent, uninitialised space for data without pointers. It starts at a multiple of 8 bytes.
type Block []byte

// Take cuts up to size bytes off the front of b.
func (b *Block) Take(size int) Block {
	size = min(size, len(*b)) &^ (CacheLine - 1)
	taken := (*b)[:size:size]
	*b = (*b)[size:]
	return taken
}

// TradeForHeap gives most of b back to the system, and returns how much live data its owner may keep on the Go heap in
// place of that. It is a sixth: garbage takes as much again, sizes are estimates, and the heap is slow to shrink for the
// next task.
func (b *Block) TradeForHeap() int {
	const most = 192 << 20 // a larger heap would cost more to collect than it saves
	traded := b.Take(min(len(*b)/4*3, most))
	skew := int(-uintptr(unsafe.Pointer(unsafe.SliceData(traded))) % largestPage)
	if pages := traded[min(skew, len(traded)):]; len(pages) >= largestPage {
		_ = unix.Madvise(pages[:len(pages)&^(largestPage-1)], unix.MADV_DONTNEED) // only advice
	}
	return len(traded) / 6
}

// ViewAs is b as a slice of T, which must hold no pointers.
func ViewAs[T any](b Block) []T {
	var element T
	count := len(b) / int(unsafe.Sizeof(element))
	if count == 0 {
		return nil
	}
	return unsafe.Slice((*T)(unsafe.Pointer(unsafe.SliceData(b))), count)
}

// Map reserves a Block outside the Go heap. The collector neither scans it nor lets garbage grow in proportion to it,
// and pages that are never touched cost nothing.
func Map(size int) (Block, error) {
	block, err := unix.Mmap(-1, 0, size, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_PRIVATE|unix.MAP_ANON|unix.MAP_NORESERVE)
	if err != nil {
		return nil, fmt.Errorf("reserve %d MiB of memory: %w", size>>20, err)
	}
	return block, nil
}

// Unmap returns a Block from Map to the system. Nothing may use it afterwards.
func Unmap(b Block) { _ = unix.Munmap(b) } // fails only for what was not mapped
