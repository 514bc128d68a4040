package builtin

import (
	"github.com/spf13/cobra"

	"github.com/thresh/thresh/internal/cli"
	"github.com/thresh/thresh/internal/driver"
	"github.com/thresh/thresh/internal/script/hadoop"
)

func hadoopJob() cli.Job {
	cmd := &cobra.Command{
		Use:   "hadoop-streaming [-D KEY=VALUE]... -input PATH -output DIR [-mapper CMD] [-reducer CMD] [flags]",
		Short: "Run a Hadoop Streaming job as it is",
		Long: `Stand in for "hadoop jar hadoop-streaming.jar", with its flags, its quirks and its exit codes.
Any flag below may be written with one dash. -D, -conf, -files and -archives must come before the others.
What is not supported, and would change the result, is refused by name.`,
		Example: `  thresh hadoop-streaming -D mapreduce.job.reduces=4 -files map.py,reduce.py \
    -input books -output counts -mapper map.py -reducer reduce.py`,
	}
	flags, configure := hadoop.Register(cmd.Flags()), scriptRunner(cmd)
	return cli.Job{Command: cmd, Rewrite: flags.Rewrite, ExitCode: hadoop.ExitCode,
		Prepare: func(args []string, config *driver.Config) error { return flags.Translate(args, config, configure) }}
}
