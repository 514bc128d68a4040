// Package flow is how a front door describes a job to the engine: as stages of untyped code, joined by shuffles, that
// end in sinks. The typed API, the script runner and the lab's interface all build their jobs here.
//
// Compile drops what no sink needs, adds the stages that sample keys, and puts the rest in order.
package flow

import (
	"context"
	"slices"

	"github.com/thresh/thresh/internal/plan"
	"github.com/thresh/thresh/internal/storage"
	"github.com/thresh/thresh/internal/task"
)

// Build describes a job. It runs in the coordinator and in every worker, and must do the same in each.
type Build func(*Builder) error

// Env is what a Build may depend on.
type Env struct {
	Context  context.Context
	Inputs   []string
	Output   string // empty for stdout
	Settings task.Settings
	FS       storage.FS
	// List turns inputs into files, for a job whose shape depends on what is in them.
	List  func(inputs []string) ([]plan.File, error)
	Trial Trial
}

// Trial is how threshtest has a job look for faults of its own. In any other job it is zero.
type Trial struct {
	// UnsafeCombiner has combiners tested as they run, and is told of one that fails.
	UnsafeCombiner func(problem error)
	// AfterTask is called once an attempt's code has run, and may fail it.
	AfterTask func(*task.Attempt)
}

// Builder gathers a job. Its fields are hidden, since the public Job type is defined on it.
type Builder struct {
	env   Env
	sinks []*Sink
	err   error
}

// Env is the job's environment. A Build may change its Settings.
func (b *Builder) Env() *Env { return &b.env }

// Fail has the job refused, for the first reason given. The Build may carry on.
func (b *Builder) Fail(err error) {
	if b.err == nil {
		b.err = err
	}
}

// Stage is code that runs once a task.
type Stage struct {
	// Run reads the attempt's input, and writes to those of the stage's ports and outlets that the attempt has open.
	Run func(*task.Attempt) error

	kind      plan.Kind
	operators []string
	source    *plan.Source
	input     *Shuffle
	sides     []*Side
	ports     []*port
	outlets   []*outlet
}

// Shuffle carries records from the stages that write to it to the one that reads it.
type Shuffle struct {
	Routing    plan.Routing
	Partitions int // zero for the job's default
	// Chosen says that the user's code picks partitions, so key ranges might part keys that have to stay together.
	Chosen bool

	ports   []*port
	samples *Side // added by Compile
}

// Side is a shuffle that every task of some stages reads whole.
type Side struct {
	Shuffle
	task.Broadcast
}

// Sink is a folder of parts, or stdout.
type Sink struct {
	// Unordered lets the shuffle that feeds stdout keep its routing, though the keys are then not in order.
	Unordered bool

	path, header string
	outlets      []*outlet
}

type port struct {
	code    *task.Port
	stage   *Stage
	shuffle *Shuffle
}

type outlet struct {
	code  *task.Outlet
	stage *Stage
	sink  *Sink
}

// ReadFiles returns a stage with a task for each split of the inputs.
func (b *Builder) ReadFiles(inputs []string, cutting plan.Cutting) *Stage {
	if len(inputs) == 0 {
		b.Fail(plan.Usagef("no input: name files or folders, or - for stdin"))
	}
	return &Stage{kind: plan.Map, source: &plan.Source{Inputs: slices.Clone(inputs), Cutting: cutting}}
}

// ReadShuffle returns a stage with a task for each partition of a shuffle.
func ReadShuffle(s *Shuffle) *Stage {
	if s.Routing == plan.Forward {
		return &Stage{kind: plan.Map, input: s}
	}
	return &Stage{kind: plan.Reduce, input: s}
}

// NewSide returns a side that each worker reads with load.
func NewSide(load func(a *task.Attempt, shuffle int) (any, error)) *Side {
	return &Side{Shuffle{Routing: plan.Broadcast, Partitions: 1}, task.Broadcast{Load: load}}
}

// NewSink adds an output. An empty path is stdout.
func (b *Builder) NewSink(path, header string) *Sink {
	sink := &Sink{path: path, header: header}
	if path == "" && slices.ContainsFunc(b.sinks, func(s *Sink) bool { return s.path == "" }) {
		b.Fail(plan.Usagef("the job has several outputs, and only one can be stdout: give -o"))
	}
	b.sinks = append(b.sinks, sink)
	return sink
}

// Note names a piece of the stage's code, for --explain.
func (s *Stage) Note(operator string) { s.operators = append(s.operators, operator) }

// WriteShuffle gives the stage a port. A key's values arrive in the order that the ports were added.
func (s *Stage) WriteShuffle(to *Shuffle) *task.Port {
	p := &port{code: &task.Port{}, stage: s, shuffle: to}
	s.ports, to.ports = append(s.ports, p), append(to.ports, p)
	return p.code
}

// WriteSink gives the stage an outlet. Parts are numbered in the order that the outlets were added.
func (s *Stage) WriteSink(to *Sink) *task.Outlet {
	o := &outlet{code: &task.Outlet{}, stage: s, sink: to}
	s.outlets, to.outlets = append(s.outlets, o), append(to.outlets, o)
	return o.code
}

// ReadSide has the stage wait for a side, and load it. The side must not depend on the stage.
func (s *Stage) ReadSide(side *Side) {
	if !slices.Contains(s.sides, side) {
		s.sides = append(s.sides, side)
	}
}

// DependsOn reports whether the side needs the stage to have run.
func (s *Side) DependsOn(stage *Stage) bool { return needsAny(s.writers(), []*Stage{stage}) }

// needsAny reports whether some stages are, or wait for, any of the others.
func needsAny(stages, others []*Stage) bool {
	found := false
	walk(stages, map[*Stage]bool{}, func(earlier *Stage) { found = found || slices.Contains(others, earlier) })
	return found
}

func (s *Shuffle) writers() []*Stage {
	var stages []*Stage
	for _, p := range s.ports {
		stages = append(stages, p.stage)
	}
	return stages
}

// reads lists the shuffles that the stage waits for.
func (s *Stage) reads() []*Shuffle {
	var shuffles []*Shuffle
	if s.input != nil {
		shuffles = append(shuffles, s.input)
	}
	for _, side := range s.sides {
		shuffles = append(shuffles, &side.Shuffle)
	}
	return shuffles
}

// walk visits the stages and all that they wait for, each once, and after those that it waits for.
func walk(stages []*Stage, seen map[*Stage]bool, visit func(*Stage)) {
	for _, stage := range stages {
		if seen[stage] {
			continue
		}
		seen[stage] = true
		for _, shuffle := range stage.reads() {
			walk(shuffle.writers(), seen, visit)
		}
		visit(stage)
	}
}
