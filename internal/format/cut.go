package format

import "github.com/thresh/thresh/internal/plan"

// Splittable reports whether f can be read from the middle, as far as its name and the options tell.
func Splittable(f plan.File, o Options) bool { return o.Encoding == "" && !IsCompressed(f) }

// Cut divides files, in order, into the inputs of map tasks. A large file gives near-equal ranges of at most
// splitSize bytes, or one range if it is not splittable. Smaller files, empty ones included, are packed together.
func Cut(files plan.FileList, splitSize int64, splittable func(plan.File) bool) plan.SplitList {
	splits := plan.NewSplitList(files)
	var room int64 // left in the last split
	for i := range files.Len() {
		size := files.Size(i)
		switch cost := size + plan.OpeningCost; {
		case size > splitSize && splittable(files.At(i)):
			addRanges(&splits, i, size, splitSize)
			room = 0
		case cost > room:
			splits.Add(i, 0, size)
			room = splitSize - cost
		default:
			splits.Extend(i, 0, size)
			room -= cost
		}
	}
	return splits
}

// addRanges cuts the file at the given index into as few splits as splitSize allows.
func addRanges(splits *plan.SplitList, file int, size, splitSize int64) {
	var start int64
	for left := (size-1)/splitSize + 1; left > 0; left-- {
		end := start + (size-start)/left
		splits.Add(file, start, end)
		start = end
	}
}
