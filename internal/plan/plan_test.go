package plan

import (
	"math/rand/v2"
	"testing"
)

// The number of partitions decides which part holds a key, so users' outputs depend on these staying as they are.
func TestDefaultPartitions(t *testing.T) {
	for bytes, want := range map[int64]int{
		0: 1, mib: 1, mib + 1: 2, 16 * mib: 16, 128 * mib: 16, 128*mib + 1: 24, 512 * mib: 64,
		2 << 30: 64, 2<<30 + 1: 72, 32 << 30: 1024, 512 << 30: 1024, 1 << 40: 2048, 1 << 50: 8192,
	} {
		if got := DefaultPartitions(bytes); got != want {
			t.Errorf("%d bytes get %d partitions, want %d", bytes, got, want)
		}
	}
}

func TestDefaultSplitSizeIsWithinItsLimits(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	for range 1000 {
		bytes, slots := random.Int64N(1<<random.IntN(45)), 1+random.IntN(500)
		size := DefaultSplitSize(bytes, 0, slots)
		if size < minSplit || size > maxSplit || size > minSplit && ceilDiv(bytes, size) < int64(slots) {
			t.Fatalf("%d bytes for %d slots are cut at %d", bytes, slots, size)
		}
	}
}

func TestSamplesAreSmallAndSpreadOverTheInput(t *testing.T) {
	const files, size = 8, 100 * mib
	var list FileListBuilder
	for i := range files {
		list.Add(File{Name: string(rune('a' + i)), Size: size})
	}
	splits := NewSplitList(list.Finish())
	for i := range files {
		splits.Add(i, 0, size/3)
		splits.Add(i, size/3, size)
	}
	seekable := func(File) bool { return true }
	if sample := SampleSplits(splits, 1, seekable); sample.Len() > 0 {
		t.Errorf("one range needs no sample, and got %v", sample)
	}

	sample, windows := SampleSplits(splits, 4, seekable).At(0), map[string]int{}
	for _, r := range sample {
		if windows[r.File.Name]++; r.Start < 0 || r.End <= r.Start || r.End > size {
			t.Errorf("%v is not within its file", r)
		}
	}
	for name, count := range windows {
		if count != minWindows/files {
			t.Errorf("%s has %d windows", name, count)
		}
	}
	if len(windows) != files || sample.Bytes() > mib {
		t.Errorf("the sample has %d bytes, from %d files", sample.Bytes(), len(windows))
	}
}

func TestEachOfManyRangesHasAWindow(t *testing.T) {
	const size = 1 << 45
	splits, ranges := NewSplitList(FileListOf(File{Size: size})), DefaultPartitions(size)
	splits.Add(0, 0, size)
	if windows := len(SampleSplits(splits, ranges, func(File) bool { return true }).At(0)); windows != ranges {
		t.Errorf("%d ranges have %d windows", ranges, windows)
	}
}
