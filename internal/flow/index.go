package flow

import (
	"iter"
	"sort"

	"github.com/thresh/thresh/internal/format"
	"github.com/thresh/thresh/internal/plan"
	"github.com/thresh/thresh/internal/task"
)

// Index lets any task of a later round read just a stretch of kept records that are in order. That joins them with a source
// in the same order, which then need not be shuffled.
type Index[T any] struct {
	format format.Kept[T]
	parts  []indexedPart[T]
}

type indexedPart[T any] struct {
	File  plan.File
	First T
}

// NewIndex takes a round to learn where in lies, which an earlier round must have kept. It must not be dropped.
func NewIndex[T any](in Data[T]) (*Index[T], error) {
	x := &Index[T]{format: in.kept.format}
	stage := &Stage{kind: plan.Map, source: &plan.Source{Kept: in.kept.id, Cutting: plan.CutNever}}
	var err error
	x.parts, err = Collect(readSource[indexedPart[T]](in.Builder, firstRecords[T]{x.format}, stage))
	return x, err
}

// firstRecords reads only the first of each kept file.
type firstRecords[T any] struct{ format.Kept[T] }

func (s firstRecords[T]) Read(in *format.Input, emit func(indexedPart[T])) error {
	for first, err := range s.From(in.Opener, in.Range.File, func(T) bool { return false }) {
		if err == nil {
			emit(indexedPart[T]{in.Range.File, first})
		}
		return err
	}
	return nil
}

// From lists the records from the first for which before is false. An error fails the attempt.
func (x *Index[T]) From(a *task.Attempt, before func(T) bool) iter.Seq[T] {
	return func(yield func(T) bool) {
		after := sort.Search(len(x.parts), func(i int) bool { return !before(x.parts[i].First) })
		for _, part := range x.parts[max(after-1, 0):] {
			for record, err := range x.format.From(format.Opener{Context: a.Context(), FS: a.Env().FS}, part.File, before) {
				if a.Fail(err); err != nil || !yield(record) {
					return
				}
			}
		}
	}
}
