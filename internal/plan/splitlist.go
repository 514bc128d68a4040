package plan

import (
	"iter"
	"slices"
)

// SplitList is the splits of one stage, a split for each task. It refers to its files by their indexes in a FileList,
// so a split of a thousand small files is no larger than a split of one. A Split is made only when one is asked for.
//
// The zero SplitList is empty. A copy shares the original's memory, so only one of the two may be added to.
type SplitList struct {
	files FileList
	spans []span
	// starts has, for each split, the index of its first span. Its spans go on to where the next split's start.
	starts []int
}

// span is consecutive ranges: from byte start of the file at index first, to byte end of the file at index last. The
// files between are covered whole.
type span struct {
	first, last int
	start, end  int64
}

// NewSplitList returns a list that has no splits yet, of the given files.
func NewSplitList(files FileList) SplitList { return SplitList{files: files} }

// Add appends a split of one range: from start to end in the file at the given index.
func (l *SplitList) Add(file int, start, end int64) {
	l.starts = append(l.starts, len(l.spans))
	l.spans = append(l.spans, span{file, file, start, end})
}

// Extend appends a range to the last split. If there is no split yet, it is Add.
func (l *SplitList) Extend(file int, start, end int64) {
	if len(l.spans) == 0 {
		l.Add(file, start, end)
		return
	}
	if s := &l.spans[len(l.spans)-1]; file == s.last+1 && start == 0 && s.end == l.files.Size(s.last) {
		s.last, s.end = file, end
		return
	}
	l.spans = append(l.spans, span{file, file, start, end})
}

// Len is the number of splits.
func (l SplitList) Len() int { return len(l.starts) }

// At returns split i.
func (l SplitList) At(i int) Split {
	spans := l.spans[l.starts[i]:]
	if i+1 < len(l.starts) {
		spans = l.spans[l.starts[i]:l.starts[i+1]]
	}
	return slices.AppendSeq(make(Split, 0, spans[0].last-spans[0].first+1), l.rangesOf(spans))
}

// Ranges yields the ranges of all the splits in order.
func (l SplitList) Ranges() iter.Seq[Range] { return l.rangesOf(l.spans) }

func (l SplitList) rangesOf(spans []span) iter.Seq[Range] {
	return func(yield func(Range) bool) {
		for _, s := range spans {
			for file := s.first; file <= s.last; file++ {
				r := Whole(l.files.At(file))
				if r.FileIndex = file; file == s.first {
					r.Start = s.start
				}
				if file == s.last {
					r.End = s.end
				}
				if !yield(r) {
					return
				}
			}
		}
	}
}

// Bytes is the stored size of all the splits.
func (l SplitList) Bytes() int64 {
	var total int64
	for _, s := range l.spans {
		for file := s.first; file < s.last; file++ {
			total += l.files.Size(file)
		}
		total += s.end - s.start
	}
	return total
}
