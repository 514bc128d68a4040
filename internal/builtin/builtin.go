// Package builtin is the thresh command. Its jobs on lines are written on the public API, so a user's own job can be as
// fast, except where they call package flow. The jobs on tables are in package table.
package builtin

import (
	"fmt"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"
	"github.com/spf13/cobra"

	"github.com/thresh/thresh"
	"github.com/thresh/thresh/internal/cli"
	"github.com/thresh/thresh/internal/cli/printable"
	"github.com/thresh/thresh/internal/flow"
	"github.com/thresh/thresh/internal/flow/opaque"
	"github.com/thresh/thresh/internal/output"
)

// Program is the thresh command.
func Program() cli.Program {
	root := &cobra.Command{
		Use: "thresh COMMAND [flags] INPUT...",
		Long: `Thresh runs MapReduce jobs on more data than fits in memory, on one machine or many.

An INPUT is a file, a folder, a quoted glob, an s3:// or https:// URL, or - for stdin. Files that
end in .gz, .zst or .bz2 are decompressed. Results go to stdout, or with -o to a folder of parts.`,
		Example: `  thresh wordcount --top 10 books/
  thresh sort --memory 256MiB -o sorted huge.txt
  thresh grep --workers 4 'timeout after \d+' 'logs/**/*.gz'`,
	}
	root.AddCommand(verifyCommand(), jobsCommand(), attachCommand(), cancelCommand())
	return cli.Program{Root: root, Jobs: []cli.Job{
		wordcountJob(),
		indexJob(),
		grepJob(),
		sortJob(),
		selectJob(),
		groupJob(),
		joinJob(),
		topJob(),
		dedupJob(),
		shuffleJob(),
		streamJob(),
		hadoopJob(),
		pythonJob(),
	}}
}

// typed lets a job that is written on the public API be run by the command line.
func typed(build func(*thresh.Job)) flow.Build {
	return fallible(func(job *thresh.Job) error {
		build(job)
		return nil
	})
}

// fallible is typed for a job that can be refused.
func fallible(build func(*thresh.Job) error) flow.Build {
	return func(b *flow.Builder) error { return build(new(opaque.Wrap[thresh.Job](b))) }
}

func verifyCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "verify DIR",
		Short:   "Check an output against its manifest",
		Long:    "Read every part of an output, and name each that is damaged, missing or extra.",
		Example: "  thresh verify out\n  thresh verify s3://bucket/out",
		Args:    cli.NeedArgs("DIR"),
		RunE: func(cmd *cobra.Command, args []string) error {
			summary, err := output.Verify(cmd.Context(), cli.Files(), args[0])
			if err != nil {
				return err
			}
			_, err = fmt.Fprintf(cmd.OutOrStdout(), "%s is intact: %s, %s, %s\n", printable.Line(args[0]), english.Plural(summary.Parts, "part", ""),
				english.Plural(int(summary.Records), "record", ""), humanize.IBytes(uint64(summary.Bytes)))
			return err
		},
	}
}
