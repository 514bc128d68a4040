package builtin

import (
	"iter"

	"github.com/spf13/cobra"

	"github.com/thresh/thresh"
	"github.com/thresh/thresh/internal/cli"
	"github.com/thresh/thresh/internal/driver"
)

type wordCount = thresh.Pair[string, int]

func wordcountJob() cli.Job {
	cmd := &cobra.Command{
		Use:   "wordcount [flags] INPUT...",
		Short: "Count how often each word occurs",
		Long: `Print each word, a tab and its count, in order of word.
A word is a run of Unicode letters and marks, in normal form C, with its case kept.`,
		Example: "  thresh wordcount --lower --top 10 books/\n  thresh wordcount -o counts 'crawl/*.gz'",
	}
	lower := cmd.Flags().Bool("lower", false, "count in lower case")
	var top int
	cmd.Flags().Var(cli.Positive(&top), "top", "print only the `N` most frequent words, most frequent first")
	return cli.Job{Command: cmd, Prepare: func(args []string, config *driver.Config) error {
		config.Inputs, config.Build = args, typed(func(job *thresh.Job) { wordcount(job, *lower, top) })
		return nil
	}}
}

func wordcount(job *thresh.Job, lower bool, top int) {
	splitter := &wordSplitter{lower: lower}
	counts := thresh.Combine(thresh.Map(thresh.ReadLines(job, job.Inputs()...), splitter.emitWords), thresh.Sum)
	if top > 0 {
		counts = mostFrequent(counts, top)
	}
	thresh.WriteText(counts, job.Output())
}

// mostFrequent sorts by count in one partition, and keeps the start of it.
func mostFrequent(counts thresh.Data[wordCount], top int) thresh.Data[wordCount] {
	type rank struct {
		Rarity int
		Word   string
	}
	ranked := thresh.Map(counts, func(_ *thresh.Task, c wordCount, emit func(rank, struct{})) error {
		emit(rank{-c.Value, c.Key}, struct{}{})
		return nil
	})
	sorted := thresh.Reduce(ranked, func(_ *thresh.Task, r rank, _ *thresh.Values[struct{}], emit func(wordCount)) error {
		emit(wordCount{Key: r.Word, Value: -r.Rarity})
		return nil
	}, thresh.Partitions(1))
	return thresh.MapSplit(sorted, func(_ *thresh.Task, counts iter.Seq[wordCount], emit func(wordCount)) error {
		left := top
		for count := range counts {
			emit(count)
			if left--; left == 0 {
				break
			}
		}
		return nil
	})
}
