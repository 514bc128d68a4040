package builtin

import (
	"github.com/spf13/cobra"

	"github.com/thresh/thresh/internal/cli"
	"github.com/thresh/thresh/internal/driver"
	"github.com/thresh/thresh/internal/plan"
	"github.com/thresh/thresh/internal/script"
)

func streamJob() cli.Job {
	cmd := &cobra.Command{
		Use:   "stream --map CMD [--combine CMD] [--reduce CMD] [flags] INPUT...",
		Short: "Run a mapper and a reducer written in any language",
		Long: `Each CMD runs under sh -c, reads lines and prints lines. A line's key is the text before its first tab.
Reducers get the mappers' lines sorted by key, byte for byte. Without --reduce there is no shuffle.
A mapper runs once for each file in its task, which THRESH_INPUT_FILE names.`,
		Example: `  thresh stream --map 'tr -s " " "\n"' --reduce 'uniq -c' books/
  thresh stream --file map.py --file reduce.py --map ./map.py --reduce ./reduce.py -o out logs/`,
	}
	var stream script.Stream
	f := cmd.Flags()
	f.StringVar(&stream.Map, "map", "", "the mapper, `CMD`")
	f.StringVar(&stream.Combine, "combine", "", "run `CMD` on each map task's sorted lines, to make them fewer")
	f.StringVar(&stream.Reduce, "reduce", "", "the reducer, `CMD`")
	f.BoolVar(&stream.Header, "header", false, "for CSV and TSV: give every mapper its file's header first, and split only between rows")
	f.Var(cli.Positive(&stream.KeyFields), "key-fields", "the key ends at the Nth tab (default 1)")
	f.Var(cli.Positive(&stream.PartitionFields), "partition-fields", "partition by the key's first N fields only, for a secondary sort")
	f.BoolVar(&stream.TotalOrder, "total-order", false, "make the parts ranges of keys, as on stdout")
	f.StringArrayVar(&stream.Files, "file", nil, "ship the file or folder `PATH` to where the scripts run; may be repeated")
	f.StringArrayVar(&stream.Env, "env", nil, "give the scripts the variable `K=V`; may be repeated")
	f.IntSliceVar(&stream.OKExit, "ok-exit", nil, "the `LIST` of exit statuses that mean success, such as 0,1 for grep (default 0)")
	configure := scriptRunner(cmd)
	return cli.Job{Command: cmd, Prepare: func(args []string, config *driver.Config) error {
		for _, name := range []string{"combine", "reduce"} {
			if flag := f.Lookup(name); flag.Changed && flag.Value.String() == "" { // as from a variable that is not set
				return plan.Usagef("--%s needs a command", name)
			}
		}
		job, err := stream.Job()
		if err != nil {
			return err
		}
		config.Inputs = args
		return configure(job, config)
	}}
}

// scriptRunner gives a command --replay, and returns what has a config run a job of scripts.
func scriptRunner(cmd *cobra.Command) func(*script.Job, *driver.Config) error {
	f := cmd.Flags()
	replay := f.String("replay", "", "run one `TASK` in the foreground, and write no output; a failure says which")
	return func(job *script.Job, config *driver.Config) error {
		if *replay != "" && (f.Changed("workers") || f.Changed("listen")) {
			return plan.Usagef("--replay runs in this process: leave out --workers and --listen")
		}
		return job.Configure(config, *replay)
	}
}
