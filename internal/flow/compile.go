package flow

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/thresh/thresh/internal/plan"
	"github.com/thresh/thresh/internal/storage/listing"
	"github.com/thresh/thresh/internal/task"
)

// Spec is what a job computes. The coordinator and every worker must have the same.
type Spec struct {
	Build    Build
	Inputs   []string
	Output   string // empty for stdout
	Settings task.Settings
}

// Compile runs the spec's Build, and returns the job that it describes.
func Compile(ctx context.Context, spec Spec, inputs *listing.Listing) (*task.Program, error) {
	inputs.Output = spec.Output
	b := &Builder{env: Env{
		Context: ctx, Inputs: spec.Inputs, Output: spec.Output, Settings: spec.Settings, FS: inputs.FS,
		List: func(names []string) ([]plan.File, error) { return inputs.List(ctx, names) },
	}}
	if err := b.run(spec.Build); err != nil || b.err != nil {
		return nil, cmp.Or(b.err, err)
	}
	if len(b.sinks) == 0 {
		return nil, errors.New("the job writes no output")
	}
	b.orderStdout()
	addSamples(b.neededStages())

	c := compiler{stages: b.neededStages(), sinks: b.sinks}
	program := c.compile()
	program.Settings = b.env.Settings
	if after := b.env.Trial.AfterTask; after != nil {
		for i, code := range program.Code {
			program.Code[i].Run = func(a *task.Attempt) error {
				a.Fail(code.Run(a))
				after(a)
				return nil
			}
		}
	}
	return program, nil
}

// run turns a panic into an error, so that the engine cleans up, and a larger program goes on.
func (b *Builder) run(build Build) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = task.PanicFailure(cause)
		}
	}()
	return build(b)
}

// neededStages lists the stages that some sink needs, each after those that it waits for.
func (b *Builder) neededStages() []*Stage {
	var last, needed []*Stage
	for _, sink := range b.sinks {
		for _, o := range sink.outlets {
			last = append(last, o.stage)
		}
	}
	walk(last, map[*Stage]bool{}, func(s *Stage) { needed = append(needed, s) })
	return needed
}

// orderStdout routes the shuffles that feed stdout by range: their parts are then in order, one after another.
func (b *Builder) orderStdout() {
	for _, sink := range b.sinks {
		if sink.path != "" || sink.Unordered {
			continue
		}
		for _, o := range sink.outlets {
			input := o.stage.input
			for input != nil && input.Routing == plan.Forward {
				input = input.ports[0].stage.input
			}
			if input != nil && input.Chosen {
				input.Partitions = 1
			}
			if input != nil {
				input.Routing = plan.ByRange
			}
		}
	}
}

// addSamples gives the ports of a shuffle by range each a twin of its stage, which runs first, on a little of the
// input, and broadcasts the keys that reach the port.
//
// All writers wait for those keys, so a twin that would wait for a writer is left out. That costs only balance, and the
// earliest writer always has a twin.
func addSamples(stages []*Stage) {
	ownSides := map[*Stage][]*Side{} // a twin has no use for the key ranges that its stage is given
	for _, stage := range stages {
		ownSides[stage] = slices.Clone(stage.sides)
	}
	for _, reader := range stages {
		s := reader.input
		if s == nil || s.Routing != plan.ByRange {
			continue
		}
		s.samples = NewSide(task.LoadRanges)
		for _, p := range s.ports {
			twin := &Stage{Run: p.stage.Run, kind: plan.Sample, source: p.stage.source, input: p.stage.input, sides: ownSides[p.stage]}
			if !needsAny([]*Stage{twin}, s.writers()) {
				twin.ports = []*port{{code: p.code, stage: twin, shuffle: &s.samples.Shuffle}}
				s.samples.ports = append(s.samples.ports, twin.ports[0])
			}
		}
		for _, p := range s.ports {
			p.code.Ranges = &s.samples.Broadcast
			p.stage.ReadSide(s.samples)
		}
	}
}

// compiler turns pointers into indexes.
type compiler struct {
	stages   []*Stage
	sinks    []*Sink
	shuffles []*Shuffle
	sources  []*plan.Source
	ports    map[*port]plan.Edge
	outlets  map[*outlet]plan.Edge
	named    map[plan.Kind]int
}

// number is the index of item in list, to which it is added if it is new.
func number[T comparable](list *[]T, item T) int {
	if i := slices.Index(*list, item); i >= 0 {
		return i
	}
	*list = append(*list, item)
	return len(*list) - 1
}

func (c *compiler) compile() *task.Program {
	c.ports, c.outlets, c.named = map[*port]plan.Edge{}, map[*outlet]plan.Edge{}, map[plan.Kind]int{}
	for _, stage := range c.stages {
		for _, shuffle := range stage.reads() {
			number(&c.shuffles, shuffle)
		}
	}
	program := &task.Program{}
	graph := &program.Graph
	for i := range c.stages {
		stage, code := c.compileStage(i)
		graph.Stages, program.Code = append(graph.Stages, stage), append(program.Code, code)
	}
	for _, source := range c.sources {
		graph.Sources = append(graph.Sources, *source)
	}
	for _, s := range c.shuffles {
		shuffle := plan.Shuffle{Routing: s.Routing, Partitions: s.Partitions, Samples: plan.None}
		if s.samples != nil {
			shuffle.Samples = slices.Index(c.shuffles, &s.samples.Shuffle)
		}
		for _, p := range s.ports {
			shuffle.Writers = append(shuffle.Writers, c.ports[p])
		}
		graph.Shuffles = append(graph.Shuffles, shuffle)
	}
	for _, s := range c.sinks {
		sink := plan.Sink{Path: s.path, Header: s.header}
		for _, o := range s.outlets {
			sink.Writers = append(sink.Writers, c.outlets[o])
		}
		graph.Sinks = append(graph.Sinks, sink)
	}
	return program
}

func (c *compiler) compileStage(index int) (plan.Stage, task.Code) {
	s := c.stages[index]
	stage := plan.Stage{Name: string(s.kind), Kind: s.kind, Operators: s.operators, Source: plan.None, Shuffle: slices.Index(c.shuffles, s.input)}
	code := task.Code{Run: s.Run}
	if c.named[s.kind]++; c.named[s.kind] > 1 {
		stage.Name = fmt.Sprint(stage.Name, " ", c.named[s.kind])
	}
	if s.source != nil {
		stage.Source = number(&c.sources, s.source)
	}
	for _, side := range s.sides {
		stage.Broadcasts = append(stage.Broadcasts, slices.Index(c.shuffles, &side.Shuffle))
		code.Broadcasts = append(code.Broadcasts, &side.Broadcast)
	}
	for _, p := range s.ports {
		if shuffle := slices.Index(c.shuffles, p.shuffle); shuffle >= 0 { // else nobody reads it
			c.ports[p] = plan.Edge{Stage: index, Index: len(stage.ToShuffles)}
			stage.ToShuffles, code.Ports = append(stage.ToShuffles, shuffle), append(code.Ports, p.code)
		}
	}
	for i, o := range s.outlets {
		c.outlets[o] = plan.Edge{Stage: index, Index: i}
		stage.ToSinks, code.Outlets = append(stage.ToSinks, slices.Index(c.sinks, o.sink)), append(code.Outlets, o.code)
	}
	return stage, code
}
