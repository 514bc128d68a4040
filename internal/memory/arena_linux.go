package memory

import "golang.org/x/sys/unix"

// PreferHugePages asks for pages of 2 MiB. Sorting and probing jump all over the arena, and miss the TLB on small
// pages; but a huge page takes long to clear, so tiny jobs are better off without.
func (a *Arena) PreferHugePages() {
	_ = unix.Madvise(a.block, unix.MADV_HUGEPAGE) // only advice
}
