package driver

import (
	"context"
	"errors"
	"io/fs"
	"maps"
	"slices"

	"github.com/thresh/thresh/internal/driver/journal"
	"github.com/thresh/thresh/internal/flow"
	"github.com/thresh/thresh/internal/output"
	"github.com/thresh/thresh/internal/plan"
	"github.com/thresh/thresh/internal/protocol"
	"github.com/thresh/thresh/internal/storage"
	"github.com/thresh/thresh/internal/storage/listing"
)

// listFirstInputs lists the inputs that the job is known by, but for the streams. If more rounds are to come, that takes
// in those of the command line, which any of them may read.
func (j *job) listFirstInputs(ctx context.Context) error {
	if err := j.inputs.ListStored(ctx, &j.build.Program.Graph); err != nil || j.build.Kind == flow.Returned {
		return err
	}
	for _, name := range j.Inputs {
		if !storage.IsStream(name) {
			_, _ = j.inputs.Find(ctx, name) // it may be no input at all. If it is, the round that reads it fails
		}
	}
	return nil
}

// listAllInputs lists the inputs of the round at hand, and so reads its streams.
func (j *job) listAllInputs(ctx context.Context) error {
	for _, source := range j.build.Program.Graph.Sources {
		if _, err := j.inputs.Files(ctx, source.Inputs); err != nil {
			return err
		}
	}
	return nil
}

// listLaterInputs is for a pause after the first. If the job now has more inputs than it had listed, they are checked
// as the first were: against the outputs, and against what an earlier run saw.
func (j *job) listLaterInputs(ctx context.Context, listed int) error {
	if err := j.listAllInputs(ctx); err != nil || len(j.inputs.Named) == listed {
		return err
	}
	if err := j.inputs.RefuseIfInput(j.Report); err != nil {
		return err
	}
	paths, err := j.inputs.Paths(j.Overwrite)
	if err != nil {
		return err
	}
	for _, f := range j.outputs {
		if err := f.CheckInputs(paths); err != nil {
			return err
		}
	}
	j.warnOfAlteredOutputs(ctx)
	now := identifyInputs(j.inputs)
	if j.state.path != "" {
		j.later = output.LaterInputs{Names: append(j.later.Names, j.inputs.Named[listed:]...), Digest: idPrefix(now)}
	}
	now.Streams = hex(&j.inputs.Streams)
	return j.state.checkListing(journal.Listed{Answers: j.build.Answers, Inputs: now})
}

// laterInputsChanged reports whether a job that has finished read more than its id covers, and would now find something else.
func (j *job) laterInputsChanged(ctx context.Context) bool {
	notes, _ := output.NotesOf(ctx, j.fs, j.outputs[0].path)
	if notes.LaterInputs.Names == nil {
		return false
	}
	again := &listing.Listing{FS: j.fs, Output: j.Output, Stored: maps.Clone(j.inputs.Stored)}
	if slices.ContainsFunc(notes.LaterInputs.Names, storage.IsStream) {
		return true
	}
	_, err := again.Files(ctx, notes.LaterInputs.Names)
	return err != nil || !isIDOf(notes.LaterInputs.Digest, identifyInputs(again))
}

// mayReadStreams reports whether the job has, or may yet come to have, an input that cannot be looked at without reading it.
func (j *job) mayReadStreams() bool {
	return hasStreams(&j.build.Program.Graph) || j.build.Kind != flow.Returned && slices.ContainsFunc(j.Inputs, storage.IsStream)
}

func hasStreams(graph *plan.Graph) bool {
	return slices.ContainsFunc(graph.Sources, func(s plan.Source) bool { return slices.ContainsFunc(s.Inputs, storage.IsStream) })
}

// probes is the files by which a worker tells that it sees all that the round reads and writes.
func (j *job) probes(ctx context.Context) (probes []protocol.Probe, _ error) {
	for _, file := range append(j.inputs.Probes(), j.outputs.probes()...) {
		probe := protocol.Probe{File: file}
		if slices.Contains(j.inputs.Spooled, file) {
			probe.Need = "the copy of input " + file.Name + ", so the coordinator needs a --workdir that all workers share"
		}
		probes = append(probes, probe)
	}
	if j.shared != nil {
		probes = append(probes, protocol.Probe{File: j.shared.probe})
	}
	keeps := len(j.past.kept) > 0 || slices.ContainsFunc(j.plan.Sinks, func(s plan.Sink) bool { return s.Kept != 0 })
	if keeps && j.Pool.Remote && j.keptDir() == j.scratch.Path {
		probe := plan.File{Path: storage.Join(j.scratch.Path, "probe")}
		if err := j.fs.WriteNew(ctx, probe.Path, nil); err != nil && !errors.Is(err, fs.ErrExist) {
			return nil, err
		}
		probes = append(probes, protocol.Probe{File: probe, Need: "the data of Keep, so the job needs -o, --shuffle or a --workdir that all workers share"})
	}
	return probes, nil
}
