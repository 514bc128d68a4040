package task

import (
	"slices"

	"github.com/thresh/thresh/internal/plan"
	"github.com/thresh/thresh/internal/shuffle"
)

// Outputs is all that an attempt writes: one map output, which holds the partitions of every shuffle that its stage
// writes, and its parts of every sink. None of it counts unless close succeeds and the attempt then wins.
type Outputs struct {
	Attempt *Attempt

	file     MapOutputWriter  // nil if the stage writes to no shuffle
	buffer   *shuffle.Writer  // gathers records by partition, and spills them to file
	shuffles []*ShuffleWriter // parallel to the stage's edges
	sinks    []*SinkWriter    // those that the stage's code has asked for
}

func (a *Attempt) openOutputs() (out *Outputs, err error) {
	out = &Outputs{Attempt: a}
	if a.outputs = out; len(a.code.Shuffles) == 0 {
		return out, nil
	}
	partitions := a.firstPartition(len(a.code.Shuffles))
	if out.file, err = a.env.MapOutputs.Create(a.ctx, a.ID(), partitions); err != nil {
		return nil, err
	}
	a.Defer(out.file.Abort)
	out.buffer = shuffle.NewWriter(out.file, partitions, a.memory.Shuffle)
	for i := range a.code.Shuffles {
		out.shuffles = append(out.shuffles, a.newShuffleWriter(i, out.buffer))
	}
	return out, nil
}

// firstPartition is where the partitions of one of the stage's shuffle edges start within the map output.
func (a *Attempt) firstPartition(edge int) int {
	return a.env.Plan.FirstPartition(plan.Edge{Stage: a.Task().Stage, Index: edge})
}

// Shuffle returns the writer for an edge, or nil if this stage has no use for what goes there. choose, if it is not nil,
// takes the place of the hash; key ranges overrule both.
func (o *Outputs) Shuffle(edge *ShuffleEdge, choose func(key []byte, partitions int) int) *ShuffleWriter {
	i := slices.Index(o.Attempt.code.Shuffles, edge)
	if i < 0 {
		return nil
	}
	w := o.shuffles[i]
	if choose != nil && edge.Ranges == nil {
		w.partitioner = &chosenPartitioner{w, choose}
	}
	return w
}

// Sink returns the writer for an edge, or nil if this stage writes no parts there. It is called once for each.
func (o *Outputs) Sink(edge *SinkEdge) *SinkWriter {
	i := slices.Index(o.Attempt.code.Sinks, edge)
	if i < 0 {
		return nil
	}
	w := o.Attempt.newSinkWriter(i)
	o.sinks = append(o.sinks, w)
	return w
}

// close completes the outputs, and puts them in the attempt's result, unless the attempt has failed.
func (o *Outputs) close() error {
	a := o.Attempt
	if a.leaveInput(); a.env.Program.AfterCode != nil {
		a.env.Program.AfterCode(a)
	}
	if a.err == nil && o.file != nil {
		a.Fail(o.closeMapOutput())
	}
	for _, w := range o.sinks {
		w.close()
	}
	if a.rejected != nil {
		a.rejected.finish()
	}
	return a.err
}

func (o *Outputs) closeMapOutput() error {
	a := o.Attempt
	for _, w := range o.shuffles {
		w.flush()
	}
	if a.err != nil {
		return a.err
	}
	if err := o.buffer.Close(); err != nil {
		return err
	}
	if err := a.completeOutput(o.file, o.buffer.Written()); err != nil {
		return err
	}
	for i, w := range o.shuffles {
		a.result.Output.Digest = shuffle.Mix(a.result.Output.Digest, w.digest())
		a.noteAffinity(w, a.stage.ToShuffles[i])
	}
	return nil
}

// completeOutput closes a map output of so many bytes, and makes it the attempt's. It has no digest yet.
func (a *Attempt) completeOutput(file MapOutputWriter, bytes int64) (err error) {
	output := &a.result.Output
	*output, err = file.Close()
	output.Task, output.Attempt, output.Bytes = a.Task(), a.ID(), bytes
	return err
}
