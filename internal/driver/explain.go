package driver

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"

	"github.com/thresh/thresh/internal/flow"
	"github.com/thresh/thresh/internal/storage"
)

// Explain describes the plan that Run would follow. It lists the input, but runs no task and leaves the output alone.
// Of a job with several rounds it describes the first, and calls the functions of the Decides that come before it.
func Explain(ctx context.Context, config Config) (explanation string, err error) {
	j := newJob(config)
	defer func() {
		if err = j.stopBuild(err); j.scratch != nil {
			err = errors.Join(err, j.scratch.Close(false))
		}
	}()
	if err := j.prepare(ctx); err != nil {
		return "", err
	}
	for j.build.Kind == flow.Deciding {
		value, err := j.build.Decide(ctx)
		if err == nil {
			err = j.build.Resume(ctx, value)
		}
		if err != nil {
			return "", err
		}
	}

	graph := &j.build.Program.Graph
	var sizes []string
	var text int64
	for _, source := range graph.Sources {
		if slices.ContainsFunc(source.Inputs, storage.IsStream) {
			sizes = append(sizes, "size unknown until read")
			continue
		}
		files, err := j.inputs.Files(ctx, source.Inputs)
		if err != nil {
			return "", err
		}
		var bytes int64
		for _, file := range files.All() {
			bytes += file.Size
		}
		text += recordBytes(source, files)
		sizes = append(sizes, fmt.Sprintf("%s, %s", english.Plural(files.Len(), "file", ""), humanize.IBytes(uint64(bytes))))
	}
	byDefault := usualPartitions(graph, text)
	if hasStreams(graph) {
		byDefault = 0
	}
	explanation = graph.Explain(sizes, j.partitions(graph, byDefault))
	if j.build.Kind == flow.Collecting {
		explanation += "\nThis is the first round. More may follow, which depend on what it collects.\n"
	}
	return explanation, nil
}
