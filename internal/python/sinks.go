package python

import (
	"slices"

	"github.com/thresh/thresh/internal/flow"
	"github.com/thresh/thresh/internal/format"
	"github.com/thresh/thresh/internal/memory"
	"github.com/thresh/thresh/internal/plan"
	"github.com/thresh/thresh/internal/task"
)

// write ends the job.
func (b *builder) write(sink Sink) error {
	batches, dir := b.along(sink.Edges), b.Env().Output
	switch sink.Format {
	case "values":
		written := writeValues(batches, dir)
		written.Unordered, written.ForStdout = sink.Unordered, true
	case "checkpoint":
		flow.Write(eachValue(batches), checkpoints(b.Builder), dir).Extension = ".pickles"
	case "lines":
		writeLines(batches, dir, sink.Folders)
	case "json":
		written := writeLines(batches, dir, sink.Folders)
		written.Table, written.Extension = plan.Table{Format: plan.JSONLines}, ".jsonl"
	case "csv":
		return writeCSV(batches, dir, sink.Columns)
	default:
		return writeParquet(batches, dir)
	}
	return nil
}

// writeValues sends the records to the caller, as frames on stdout. From a pod they go by way of dir.
func writeValues(batches flow.Data[batch], dir string) *flow.Sink {
	return flow.WriteParts(batches, dir, "", task.SinkEdge{}, func(_ *flow.Task, parts *task.SinkWriter) func(batch) {
		part := parts.Part()
		var values []byte
		return func(b batch) {
			for _, item := range b.items {
				value, err := valueOf(item)
				if values = append(values, value...); err != nil {
					part.EndRecord(err)
				}
			}
			part.Buffer, values = appendFrame(part.Buffer, frameBatch, nil, values), memory.Emptied(values)
			part.EndRecords(len(b.items), nil)
		}
	})
}

func eachValue(batches flow.Data[batch]) flow.Data[[]byte] {
	return flow.Transform(batches, func(t *flow.Task, send func([]byte)) func(batch) {
		return func(b batch) {
			for _, item := range b.items {
				value, err := valueOf(item)
				t.Attempt.Fail(err)
				send(value)
			}
		}
	})
}

// writeLines writes text that Python has made. With folders, each line comes after the name of its own.
func writeLines(batches flow.Data[batch], dir string, folders bool) *flow.Sink {
	return flow.WriteParts(batches, dir, "", task.SinkEdge{Lazy: folders}, func(_ *flow.Task, parts *task.SinkWriter) func(batch) {
		var part *task.Part
		if !folders {
			part = parts.Part()
		}
		return func(b batch) {
			for i, item := range b.items {
				if folders && i%2 == 0 {
					part = parts.PartIn(memory.AsString(item.Contents()))
				} else if part != nil {
					_, err := part.Write(item.Contents())
					part.Buffer = append(part.Buffer, '\n')
					part.EndRecord(err)
				}
			}
		}
	})
}

// writeCSV takes an item for each cell.
func writeCSV(batches flow.Data[batch], dir string, columns []string) error {
	rows := flow.Transform(batches, func(_ *flow.Task, send func([]string)) func(batch) {
		cells := make([]string, len(columns))
		return func(b batch) {
			for row := range slices.Chunk(b.items, len(columns)) {
				for i, item := range row {
					cells[i] = memory.AsString(item.Contents())
				}
				send(cells)
			}
		}
	})
	dialect := format.Dialect{Delimiter: ','}
	header, err := dialect.AppendHeader(nil, columns)
	sink := flow.Write[[]string](rows, &format.CSVSink[[]string]{Dialect: dialect, Top: string(header), Width: len(columns)}, dir)
	sink.Table, sink.Extension = dialect.Table(false), ".csv"
	return err
}
