package shuffle

import (
	"math/bits"
	"unsafe"
)

// A guess is the quick part of looking keys up in a Table, which is right for nearly all that the table has. It takes
// three loops, none with a branch that could be mispredicted, and each prefetches what the next will read:
//
//  1. Hash each key, which gives its home in the index.
//  2. Give it the row of the entry there if that has its tag, and else that of the next entry.
//  3. List the keys that differ from that of their row. A long key always does, by the offset in the row's.
//
// It has a version in assembly, which takes half the instructions.
type guess struct {
	index, rows      unsafe.Pointer
	homeMask, stride uint64
	keys             *Keys
	missed           *[BatchSize]uint16
}

// runPortably returns how many keys it has listed.
func (g *guess) runPortably() int {
	b := g.keys
	rows := b.Rows[:b.Len]
	b.hash()
	for i := range rows {
		rows[i] = uint32(b.hashes[i] >> 32 & g.homeMask)
	}
	touchEach(g.index, rows, 4)

	for i, home := range rows {
		near := (*[2]uint32)(unsafe.Add(g.index, 4*uintptr(home)))
		_, otherTag := bits.Sub64(rowMask, uint64(near[0]^uint32(b.hashes[i])), 0)
		rows[i] = near[otherTag&1] & rowMask
	}
	touchEach(g.rows, rows, int(g.stride))

	var missed uint64
	for i, row := range rows {
		kept, wanted := (*packedKey)(unsafe.Add(g.rows, uint64(row)*g.stride)), &b.packed[i]
		_, differs := bits.Sub64(0, (kept.low()^wanted.low())|(kept.high()^wanted.high()), 0)
		g.missed[missed%BatchSize] = uint16(i)
		missed += differs
	}
	return int(missed)
}
