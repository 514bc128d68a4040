package builtin

import (
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/thresh/thresh"
	"github.com/thresh/thresh/internal/cli"
	"github.com/thresh/thresh/internal/plan"
	"github.com/thresh/thresh/internal/table"
)

const (
	leastThreshold = 0.2 // below that, so few minima must agree that unrelated documents are linked
	longestNgram   = 100
)

func dedupJob() cli.Job {
	cmd := &cobra.Command{
		Use:   "dedup [--by COLS | --near FIELD] [flags] INPUT...",
		Short: "Drop rows that repeat, or documents that nearly do",
		Long: `Print the first row for each key, or without --by each different row, in input order.
With --near, print the first document of each cluster of similar ones. If A is like B and
B is like C, only A stays.` + tableHelp,
		Example: `  thresh dedup --by url -o pages crawl/*.jsonl.gz
  thresh dedup --near text --removed dropped -o clean corpus/`,
	}
	by := cmd.Flags().StringSlice("by", nil, "the key's `COLS`, with commas between them")
	var near table.Near
	cmd.Flags().StringVar(&near.Field, "near", "", "drop documents whose text, in `FIELD`, is much like an earlier one's")
	forNear := pflag.NewFlagSet("", pflag.ContinueOnError)
	forNear.SortFlags = false
	forNear.Float64Var(&near.Threshold, "threshold", 0.8, "the `SHARE` of their runs of words that similar documents have in common")
	forNear.IntVar(&near.Ngram, "ngram", 5, "compare runs of `N` words")
	forNear.StringVar(&near.Removed, "removed", "", "list each dropped document, with the one that stays, in the folder `DIR`")
	cmd.Flags().AddFlagSet(forNear)
	return tableJob(cmd, func(options *table.Options) (tableBuild, error) {
		options.Extension = true
		switch given, inRange := firstGiven(forNear), leastThreshold <= near.Threshold && near.Threshold <= 1; {
		case near.Field == "" && (given != "" || cmd.Flags().Changed("near")):
			return nil, plan.Usagef("name the field that has the documents' text, as in --near text")
		case near.Field == "":
			return func(job *thresh.Job, options table.Options) error { return table.Dedup(job, options, *by) }, nil
		case len(*by) > 0:
			return nil, plan.Usagef("give --by or --near, not both")
		case !inRange:
			return nil, plan.Usagef("--threshold must be from %v to 1, such as 0.8", leastThreshold)
		case near.Ngram < 1 || near.Ngram > longestNgram:
			return nil, plan.Usagef("--ngram must be from 1 to %d", longestNgram)
		}
		return func(job *thresh.Job, options table.Options) error { return table.DedupNear(job, options, near) }, nil
	})
}
