package flow

import (
	"github.com/thresh/thresh/internal/format"
	"github.com/thresh/thresh/internal/plan"
)

// kept is a collection that is stored for later rounds.
type kept[T any] struct {
	id      plan.KeptID
	format  format.Kept[T]
	dropped string // the place of its Drop, if there has been one
}

// Keep stores the records of in. In this round the result is in itself, and in later ones it is read from the files.
func Keep[T any](in Data[T]) Data[T] {
	b := in.Builder
	b.lastKept++
	in.kept = &kept[T]{id: b.lastKept, format: format.Kept[T]{Values: ValueCodec[T](b)}}
	writeForJob(in, in.kept.format, &Sink{kept: b.lastKept, place: callSite().place})
	return in
}

// Drop has kept data deleted once this round is over.
func Drop[T any](in Data[T]) {
	in.mustHaveBuilder("Drop")
	in.Builder.checkNotDeciding()
	switch b := in.Builder; {
	case in.kept == nil:
		b.Misuse("Drop was given data that did not come straight from Keep")
	case in.kept.dropped == "":
		in.kept.dropped, b.dropped = callSite().place, append(b.dropped, in.kept.id)
	}
}

// open returns the kept records for one operator to use. In a later round each use reads them for itself.
func (k *kept[T]) open(d Data[T], operator string) Data[T] {
	b := d.Builder
	if k.dropped != "" {
		b.Misuse("%s was given data that was dropped at %s", operator, k.dropped)
	}
	if d.round != b.round {
		d = readSource(b, k.format, &Stage{kind: plan.Map, source: &plan.Source{Kept: k.id, Cutting: k.format.Access().Cutting}})
	}
	d.kept, d.round = nil, b.round
	return d
}
