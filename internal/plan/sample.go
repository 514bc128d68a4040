package plan

// SurveySplits is the ranges that later ranges depend on: of each file that was cut, all but the last.
func SurveySplits(splits SplitList) SplitList {
	surveyed := NewSplitList(splits.files)
	for r := range splits.Ranges() {
		if r.End < r.File.Size {
			surveyed.Add(r.FileIndex, r.Start, r.End)
		}
	}
	return surveyed
}

const (
	windowsPerRange = 8
	minWindows      = 64
	manyWindows     = 1024 // one task reads them all in turn
	windowSize      = 8 << 10
	// A range that cannot be entered in the middle costs more to sample, so only every few windows open one.
	windowsPerOpening = 4
)

// SampleSplits is the input of the task that samples keys for the given number of ranges: windows spread evenly over
// the splits. Where a file is not seekable it is the whole range, of which the task reads only the start.
func SampleSplits(splits SplitList, ranges int, seekable func(File) bool) SplitList {
	total := splits.Bytes()
	if ranges == 1 || total == 0 {
		return SplitList{}
	}
	// In input that is nearly sorted a window shows only one place among the keys, so each range needs its own.
	windows := int64(max(min(windowsPerRange*ranges, manyWindows), min(ranges, maxDefaultPartitions), minWindows))
	stride := max(total/windows, 1)
	size := min(max(stride/4, 1), windowSize)

	sample := NewSplitList(splits.files)
	var passed, next int64 // offsets into all the input: of the current range, and of the next window
	for r := range splits.Ranges() {
		end := passed + r.End - r.Start
		if next < end && !seekable(r.File) {
			sample.Extend(r.FileIndex, r.Start, r.End)
			next = max(end, next+windowsPerOpening*stride)
		}
		for ; next < end; next += stride {
			start := r.Start + next - passed
			sample.Extend(r.FileIndex, start, min(start+size, r.End))
		}
		passed = end
	}
	return sample
}
