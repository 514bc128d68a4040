package builtin

import (
	"iter"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/thresh/thresh"
	"github.com/thresh/thresh/internal/cli"
	"github.com/thresh/thresh/internal/driver"
)

func indexJob() cli.Job {
	cmd := &cobra.Command{
		Use:   "index [flags] INPUT...",
		Short: "List the files that each word occurs in",
		Long: `Print each word, the number of files that it occurs in, and their names in order, with tabs between.
Words are as in wordcount.`,
		Example: "  thresh index books/ | grep '^whale'",
	}
	return cli.Job{Command: cmd, Prepare: func(args []string, config *driver.Config) error {
		config.Inputs, config.Build = args, typed(index)
		return nil
	}}
}

type occurrence struct{ Word, File string }

func index(job *thresh.Job) {
	var splitter wordSplitter
	occurrences := thresh.Map(thresh.ReadLines(job, job.Inputs()...), func(t *thresh.Task, line string, emit func(occurrence, struct{})) error {
		return splitter.emitWords(t, line, func(word string, _ int) { emit(occurrence{word, t.File()}, struct{}{}) })
	})
	// With all of a word's occurrences in one partition, where they are in order, one shuffle is enough.
	occurrences = thresh.PartitionBy(occurrences, func(o occurrence) string { return o.Word })
	distinct := thresh.Combine(occurrences, func(once, _ struct{}) struct{} { return once })
	thresh.WriteText(thresh.MapSplit(distinct, listFiles), job.Output())
}

// listFiles makes a line of each run of occurrences that have the same word.
func listFiles(_ *thresh.Task, sorted iter.Seq[thresh.Pair[occurrence, struct{}]], emit func(string)) error {
	var word string
	var files []byte
	count := 0
	endWord := func() {
		if count > 0 {
			emit(word + "\t" + strconv.Itoa(count) + string(files))
		}
	}
	for p := range sorted {
		if p.Key.Word != word {
			endWord()
			word, files, count = p.Key.Word, files[:0], 0
		}
		files, count = append(append(files, '\t'), p.Key.File...), count+1
	}
	endWord()
	return nil
}
