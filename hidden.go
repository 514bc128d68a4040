package thresh

import (
	"github.com/thresh/thresh/internal/flow"
	"github.com/thresh/thresh/internal/flow/opaque"
	"github.com/thresh/thresh/internal/task"
)

// This package is the documented API and nothing else. Its types are handles, and its functions hand their work to
// package flow. This file converts between the two.

type hidden[T any] = opaque.Box[T]

func untyped(build func(*Job) error) flow.Build {
	return func(b *flow.Builder) error { return build(new(opaque.Wrap[Job](b))) }
}

func wrapData[T any](data flow.Data[T]) Data[T] { return opaque.Wrap[Data[T]](data.OfThisRound()) }

// input unwraps the input of the named operator, and refuses one that the operator cannot use.
func input[T any](operator string, in Data[T], accepts flow.Accepts) flow.Data[T] {
	return opaque.Unwrap(in).Use(operator, accepts)
}

func wrapTask(a *task.Attempt) *Task { return &Task{attempt: a} }

func unwrapOptions(options []Option) (given []flow.Option) {
	for _, o := range options {
		given = append(given, o.option)
	}
	return given
}

// These let a user's package inline what the operators call for each record. internal/flow/inline.go says how.
var (
	_ = CoGroup[string, string, string, string]
	_ = Combine[string, int]
	_ = Aggregate[string, int, int]
	_ = Reduce[string, string, string]
	_ = Map[string, string, int]
	_ = MapSplit[string, string]
	_ = WriteText[string]
	_ = ReadCSV[[]string]
	_ = WriteCSV[[]string]
)
