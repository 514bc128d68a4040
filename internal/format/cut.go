package format

import "github.com/thresh/thresh/internal/plan"

// Splittable reports whether f can be read from the middle, as far as its name and the options tell.
func Splittable(f plan.File, o Options) bool { return o.Encoding == "" && !IsCompressed(f) }

// Cut divides files, in order, into the inputs of map tasks. A large file gives near-equal ranges of at most
// splitSize bytes, or one range if it is not splittable. Smaller files, empty ones included, are packed together.
func Cut(files []plan.File, splitSize int64, splittable func(plan.File) bool) []plan.Split {
	var splits []plan.Split
	var room int64 // left in the last split
	for _, f := range files {
		if f.Size > splitSize && splittable(f) {
			splits, room = appendRanges(splits, f, splitSize), 0
			continue
		}
		cost := f.Size + plan.OpeningCost
		if cost > room {
			splits, room = append(splits, nil), splitSize
		}
		last := &splits[len(splits)-1]
		*last = append(*last, plan.Whole(f))
		room -= cost
	}
	return splits
}

func appendRanges(splits []plan.Split, f plan.File, splitSize int64) []plan.Split {
	var start int64
	for left := (f.Size-1)/splitSize + 1; left > 0; left-- {
		end := start + (f.Size-start)/left
		splits = append(splits, plan.Split{{File: f, Start: start, End: end}})
		start = end
	}
	return splits
}
