package task

import (
	"cmp"
	"io"
	"slices"

	"github.com/thresh/thresh/internal/plan"
	"github.com/thresh/thresh/internal/shuffle"
	"github.com/thresh/thresh/internal/storage"
)

// Every reduce task reads a segment of every map output. If those are small, the cost of asking for them outweighs that
// of their bytes. A merge stage then comes between: each of its tasks makes one output of those of many maps in a row,
// so a key's values stay in input order.

// withMerges is p with a merge stage after each of the given stages.
func (p *Program) withMerges(stages []int) *Program {
	merged := *p
	merged.Graph, merged.Code = p.Graph.WithMerges(stages), slices.Clone(p.Code)
	for _, stage := range slices.Backward(stages) {
		code := Code{Run: merge}
		for range p.Code[stage].Shuffles {
			code.Shuffles = append(code.Shuffles, &ShuffleEdge{})
		}
		merged.Code = slices.Insert(merged.Code, stage+1, code)
	}
	return &merged
}

// merge is a task of such a stage.
func merge(a *Attempt) error {
	layout, stage := &a.env.Plan, a.Task().Stage
	outputs, err := a.locate(stage - 1)
	if err != nil {
		return err
	}
	first, end := layout.MergedShare(a.Task())
	var segments []plan.Segment
	var digest uint64 // unlike one of the records, it does not depend on how far they were combined
	var total int64
	for i := first; i < end; i++ {
		if digest, total = shuffle.Mix(digest, outputs[i].Digest), total+outputs[i].Bytes; outputs[i].Bytes > 0 {
			segments = append(segments, plan.Segment{Output: &outputs[i], Partition: plan.AllPartitions, Partitions: layout.PartitionsOf(stage)})
		}
	}

	file, err := a.createMerged(layout.PartitionsOf(stage))
	if err != nil {
		return err
	}
	writer := shuffle.NewWriter(file, layout.PartitionsOf(stage), a.memory.Shuffle)
	copier := shuffle.Copier{To: writer, Pulse: a.Pulse}
	a.measure = func() (int64, float64) { return a.stats.BytesIn, float64(a.stats.BytesIn) / float64(max(total, 1)) }
	copied := 0
	err = a.fetch(segments, func(source io.Reader, _ int) error {
		err := copier.Copy(source)
		a.stats.BytesIn, copied = a.stats.BytesIn+segments[copied].Output.Bytes, copied+1
		return err
	})
	if err == nil {
		err = writer.Close()
	}
	if err == nil {
		err = a.completeOutput(file, writer.Written())
	}
	a.result.Output.Digest = digest
	return err
}

// createMerged returns the output of a merge. In shared storage every spill costs every reader two requests, so there
// the spills go to a local file first.
func (a *Attempt) createMerged(partitions int) (MapOutputWriter, error) {
	final, err := a.env.MapOutputs.Create(a.ctx, a.ID(), partitions)
	if err != nil {
		return nil, err
	}
	a.Defer(final.Abort)
	if store, _ := a.env.MapOutputs.(*FileStore); store == nil || !store.Shared {
		return final, nil
	}
	dir, err := a.TempDir()
	if err != nil {
		return nil, err
	}
	j := &spillJoiner{attempt: a, partitions: partitions, local: &FileStore{FS: a.env.FS, Dir: dir}, final: final}
	if j.fileWriter, err = j.local.create(a.ctx, a.ID(), partitions); err != nil {
		return nil, err
	}
	a.Defer(j.Abort)
	return j, nil
}

// spillJoiner writes a local file, and on closing copies that to the final one as a single spill.
type spillJoiner struct {
	*fileWriter
	attempt    *Attempt
	partitions int
	local      *FileStore
	final      MapOutputWriter
}

func (j *spillJoiner) Close() (plan.MapOutput, error) {
	spilled, err := j.fileWriter.Close()
	spilled.Attempt = j.attempt.ID()
	buffer := make([]byte, storage.WriteSize)
	for partition := 0; partition < j.partitions && err == nil; partition++ {
		if !spilled.Empty.Has(partition, j.partitions) {
			err = j.copy(plan.Segment{Output: &spilled, Partition: partition, Partitions: j.partitions}, buffer)
		}
	}
	if err == nil {
		err = j.final.EndSpill()
	}
	if err != nil {
		return plan.MapOutput{}, err
	}
	return j.final.Close()
}

func (j *spillJoiner) copy(segment plan.Segment, buffer []byte) error {
	stream, err := j.local.OpenHere(j.attempt.ctx, segment)
	if err != nil {
		return err
	}
	defer stream.Close()
	for {
		n, err := stream.Read(buffer)
		if n > 0 {
			err = cmp.Or(j.final.Write(segment.Partition, buffer[:n]), j.attempt.Pulse(), err)
		}
		if err == io.EOF { //nolint:errorlint // a wrapped EOF is a failure
			return nil
		} else if err != nil {
			return err
		}
	}
}
