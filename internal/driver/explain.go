package driver

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"

	"github.com/thresh/thresh/internal/plan"
	"github.com/thresh/thresh/internal/storage"
	"github.com/thresh/thresh/internal/task"
)

// Explain describes the plan that Run would follow. It lists the input, but runs no task and leaves the output alone.
func Explain(ctx context.Context, config Config) (explanation string, err error) {
	j := &job{Config: config}
	defer func() {
		if j.scratch != nil {
			err = errors.Join(err, j.scratch.Close(false))
		}
	}()
	if err := j.prepare(ctx); err != nil {
		return "", err
	}

	var sizes []string
	var text int64
	for _, source := range j.plan.Sources {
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
			text += task.TextSize(plan.Whole(file))
		}
		sizes = append(sizes, fmt.Sprintf("%s, %s", english.Plural(files.Len(), "file", ""), humanize.IBytes(uint64(bytes))))
	}
	byDefault := plan.DefaultPartitions(text)
	if hasStreams(&j.plan.Graph) {
		byDefault = 0
	}
	return j.plan.Explain(sizes, j.partitions(byDefault)), nil
}
