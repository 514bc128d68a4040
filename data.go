package thresh

import (
	"slices"

	"github.com/thresh/thresh/internal/flow"
	"github.com/thresh/thresh/internal/task"
)

// Data is a collection of records that the job will compute. One that is used twice is computed once, and both uses
// may be handed the same records, so neither should change what a record points to.
type Data[T any] struct {
	job   *Job
	flows []*node[T] // several after a Union, in its order
	// What Partition, SortValues and Subfolders have asked of the operator that comes next.
	partition *partitioner
	order     valueOrder[T]
	subfolder func(T) string
}

// Pair is a record with a key, which is what a shuffle needs.
type Pair[K, V any] struct {
	Key   K
	Value V
}

// A flow is a point in one stage's code that records pass. Operators between two shuffles are fused: each is a
// function that calls the next.
type node[T any] struct {
	stage *flow.Stage
	lent  bool                      // whoever pushes a record may change it afterwards
	taps  []func(*Task) receiver[T] // each sets up one consumer, once an attempt
}

// receiver takes records. The zero receiver says that nothing needs them in this attempt.
type receiver[T any] struct {
	push func(T)
	pair any // if T is a Pair[K, V], perhaps a func(K, V) that saves a call
}

func (f *node[T]) tap(open func(*Task) receiver[T]) { f.taps = append(f.taps, open) }

// open sets up all that follows the flow.
func (f *node[T]) open(t *Task) receiver[T] {
	var receivers []receiver[T]
	for _, open := range f.taps {
		if r := open(t); r.push != nil {
			receivers = append(receivers, r)
		}
	}
	switch len(receivers) {
	case 0:
		return receiver[T]{}
	case 1:
		return receivers[0]
	}
	return receiver[T]{push: func(record T) {
		for _, r := range receivers {
			r.push(record)
		}
	}}
}

// startFlow is feedFlow for a stage that starts with the operator that is being added.
func startFlow[T any](stage *flow.Stage, read func(t *Task, push func(T)) error) *node[T] {
	stage.Note(callSite().String())
	return feedFlow(stage, read)
}

// feedFlow makes read the code of a stage: it reads the task's input, and pushes records to what follows.
func feedFlow[T any](stage *flow.Stage, read func(t *Task, push func(T)) error) *node[T] {
	f := &node[T]{stage: stage}
	stage.Run = func(a *task.Attempt) error {
		t := &Task{attempt: a}
		push := f.open(t).push
		run := func() {
			a.Fail(read(t, push))
			a.LeaveInput()
		}
		for _, enclose := range slices.Backward(t.enclosing) {
			rest := run
			run = func() { enclose(rest) }
		}
		run()
		return nil
	}
	return f
}

func single[T any](job *Job, f *node[T]) Data[T] { return Data[T]{job: job, flows: []*node[T]{f}} }

// takes is which of a Data's wishes an operator honours. Dropping one silently would give a wrong result.
type takes struct{ partition, order, subfolder bool }

func (d Data[T]) check(operator string, t takes) {
	switch {
	case d.job == nil:
		panic("thresh." + operator + ": the Data did not come from a source or an operator")
	case d.partition != nil && !t.partition:
		d.job.misuse("%s cannot follow Partition, which must come just before Combine, Reduce or CoGroup", operator)
	case d.order != nil && !t.order:
		d.job.misuse("%s cannot follow SortValues, which must come just before Reduce or CoGroup", operator)
	case d.subfolder != nil && !t.subfolder:
		d.job.misuse("%s cannot follow Subfolders, which must come just before a sink", operator)
	}
}

// Union is the records of all its inputs: those of the first, then those of the second, and so on. It moves no data.
func Union[T any](first Data[T], rest ...Data[T]) Data[T] {
	union := Data[T]{job: first.job}
	for _, in := range append([]Data[T]{first}, rest...) {
		in.check("Union", takes{})
		union.flows = append(union.flows, in.flows...)
	}
	return union
}
