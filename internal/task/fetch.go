package task

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/thresh/thresh/internal/plan"
	"github.com/thresh/thresh/internal/protocol"
	"github.com/thresh/thresh/internal/shuffle"
)

// fetchAhead is how many map outputs are opened before they are needed, to hide the time that a request takes.
const fetchAhead = 4

// segment is one partition of one map output.
type segment struct {
	output    *plan.MapOutput
	partition int
}

// fetchError blames a map output, not the attempt that read it.
type fetchError struct {
	output *plan.MapOutput
	stage  string
	err    error
}

func (e *fetchError) Error() string {
	return fmt.Sprintf("read the output of %s task %d: %v", e.stage, e.output.Task.Index, e.err)
}

func (e *fetchError) Unwrap() error { return e.err }

func (a *Attempt) version(stage int) uint64 {
	i := slices.IndexFunc(a.assignment.Inputs, func(in protocol.Input) bool { return in.Stage == stage })
	return a.assignment.Inputs[i].Version
}

// locate lists a stage's map outputs. The list is long, so a worker asks once for all its attempts.
func (a *Attempt) locate(stage int) ([]plan.MapOutput, error) {
	return a.env.locations.get(a, stage, a.version(stage), func() ([]plan.MapOutput, error) {
		var outputs []plan.MapOutput
		for len(outputs) < a.env.Plan.Tasks[stage] {
			page, err := a.env.Coordinator.Locate(a.ctx, a.env.Plan.Round, stage, len(outputs))
			if err != nil {
				return nil, err
			}
			outputs = append(outputs, page...)
		}
		return outputs, nil
	})
}

// segments lists what makes up one partition of a shuffle, in the order that its records are to arrive.
func (a *Attempt) segments(shuffleIndex, index int) ([]segment, error) {
	var segments []segment
	s := &a.env.Plan.Shuffles[shuffleIndex]
	for _, edge := range s.Writers {
		outputs, err := a.locate(edge.Stage)
		if err != nil {
			return nil, err
		}
		partition := a.env.Plan.FirstPartition(edge)
		if s.Routing == plan.Forward {
			outputs = outputs[index : index+1]
		} else {
			partition += index
		}
		for i := range outputs {
			segments = append(segments, segment{&outputs[i], partition})
		}
	}
	return segments, nil
}

// fetch calls read on each segment in turn. If read returns a *shuffle.SourceError, the segment is blamed.
func (a *Attempt) fetch(segments []segment, read func(source io.Reader, partition int) error) error {
	type opened struct {
		source io.ReadCloser
		err    error
	}
	ctx, cancel := context.WithCancel(a.ctx)
	var ahead []chan opened
	defer func() {
		cancel()
		for _, pending := range ahead {
			if next := <-pending; next.err == nil {
				next.source.Close()
			}
		}
	}()
	consume := func(next opened, partition int) error {
		if next.err != nil {
			return &shuffle.SourceError{Err: next.err}
		}
		defer next.source.Close()
		if err := read(next.source, partition); err != nil {
			return err
		}
		_, _ = next.source.Read(make([]byte, 1)) // meeting the end lets a connection be used again
		return nil
	}

	for i, current := range segments {
		for _, later := range segments[i+len(ahead) : min(i+fetchAhead, len(segments))] {
			pending := make(chan opened, 1)
			ahead = append(ahead, pending)
			go func() {
				source, err := a.env.MapOutputs.Open(ctx, *later.output, later.partition)
				pending <- opened{source, err}
			}()
		}
		next := <-ahead[0]
		ahead = ahead[1:]
		err := consume(next, current.partition)
		if damaged := new(shuffle.SourceError); errors.As(err, &damaged) {
			return &fetchError{current.output, a.env.Plan.Stages[current.output.Task.Stage].Name, damaged.Err}
		}
		if err != nil {
			return err
		}
		if err := a.Pulse(); err != nil {
			return err
		}
	}
	return nil
}
