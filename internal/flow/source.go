package flow

import (
	"github.com/thresh/thresh/internal/format"
	"github.com/thresh/thresh/internal/task"
)

// Read starts a map stage, which reads the inputs in one of Thresh's own formats.
func Read[T any](b *Builder, source format.Source[T], inputs []string) Data[T] {
	data := readSource(b, source, b.ReadFiles(inputs, source.Access()))
	data.nodes[0].placed = true
	return data
}

// readSource gives a stage the code that reads its files.
func readSource[T any](b *Builder, source format.Source[T], stage *Stage) Data[T] {
	first := &node[T]{stage: stage}
	first.stage.Note(callSite().String())
	mapper := func(split *task.Split[T], out *task.Outputs) error {
		return first.run(out, func(_ *Task, send func(T)) error { return split.Each(send) })
	}
	first.stage.Run = func(a *task.Attempt) error { return task.Map(a, source, mapper) }
	first.stage.Sample = func(a *task.Attempt) error { return task.Map(a, task.Sample(source), mapper) }
	return first.data(b)
}

// ReadWith is Read for a format of the user's own, whose read needs the task, and may reuse what it emits.
func ReadWith[T any](b *Builder, access format.Access, inputs []string, read func(t *Task, in *format.Input, emit func(T)) error) Data[T] {
	first := &node[T]{stage: b.ReadFiles(inputs, access), borrowed: true}
	first.stage.Note(callSite().String())
	run := func(a *task.Attempt, own *userSource[T], source format.Source[T]) error {
		own.access, own.read = access, read
		return task.Map(a, source, func(split *task.Split[T], out *task.Outputs) error {
			return first.run(out, func(t *Task, send func(T)) error {
				own.task = t
				return split.Each(send)
			})
		})
	}
	first.stage.Run = func(a *task.Attempt) error { own := new(userSource[T]); return run(a, own, own) }
	first.stage.Sample = func(a *task.Attempt) error { own := new(userSource[T]); return run(a, own, task.Sample[T](own)) }
	return first.data(b)
}

// userSource is a user's format, for one attempt.
type userSource[T any] struct {
	access format.Access
	read   func(t *Task, in *format.Input, emit func(T)) error
	task   *Task
}

func (s *userSource[T]) Access() format.Access { return s.access }

func (s *userSource[T]) Read(in *format.Input, emit func(T)) error { return s.read(s.task, in, emit) }
