package builtin

import (
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/thresh/thresh"
	"github.com/thresh/thresh/internal/cli"
	"github.com/thresh/thresh/internal/driver"
	"github.com/thresh/thresh/internal/flow"
	"github.com/thresh/thresh/internal/flow/opaque"
	"github.com/thresh/thresh/internal/plan"
	"github.com/thresh/thresh/internal/table"
	"github.com/thresh/thresh/internal/task"
)

func shuffleJob() cli.Job {
	cmd := &cobra.Command{
		Use:   "shuffle [--seed N] [flags] INPUT...",
		Short: "Put lines, or the rows of a table, in a random order",
		Long: `Print the input in a random order, which is the same for the same seed and input.
It is a table if the first file's name says so, or a flag for tables is given, and else lines.
The parts, one after another, have that order.`,
		Example: "  thresh shuffle --seed 1 names.txt\n  thresh shuffle --seed 1 --part-size 256MiB --to parquet -o shards clean/",
	}
	forTables := pflag.NewFlagSet("", pflag.ContinueOnError)
	forTables.SortFlags = false
	forTables.Uint64("seed", 0, "draw another order, and another --sample, for each `N`")
	tableOptions := tableFlags(forTables)
	cmd.Flags().AddFlagSet(forTables)
	return cli.Job{Command: cmd, Prepare: func(args []string, config *driver.Config) error {
		options, err := tableOptions()
		options.Extension = true
		flagged := firstGiven(forTables, "seed", "sample", "part-size") != ""
		config.Inputs, config.Build = args, fallible(func(job *thresh.Job) error {
			if named, err := table.IsTable(job); err != nil {
				return err
			} else if named || flagged {
				return table.Shuffle(job, options)
			}
			return shuffleLines(job, options)
		})
		return err
	}}
}

func shuffleLines(job *thresh.Job, options table.Options) error {
	lines := thresh.ReadLines(job, job.Inputs()...)
	if options.Sample > 0 {
		lines = thresh.Sample(lines, options.Sample, options.Seed)
	}
	switch lines = thresh.Shuffle(lines, options.Seed); {
	case options.PartSize == 0:
		thresh.WriteText(lines, job.Output())
	case job.Output() == "":
		return plan.Usagef("--part-size needs -o")
	default:
		writeInSeries(lines, job.Output(), options.PartSize)
	}
	return nil
}

// writeInSeries is WriteText, but starts a new part at about the given size.
func writeInSeries(lines thresh.Data[string], dir string, size int64) {
	flow.WriteParts(opaque.Unwrap(lines), dir, "", task.SinkEdge{Series: true}, func(_ *flow.Task, parts *task.SinkWriter) func(string) {
		return func(line string) {
			part := parts.Part()
			part.Buffer = append(append(part.Buffer, line...), '\n')
			if part.EndRecord(nil); part.Size() >= size {
				parts.Finish("")
			}
		}
	}).PartSize = size
}
