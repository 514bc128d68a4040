package builtin

import (
	"errors"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/thresh/thresh"
	"github.com/thresh/thresh/internal/cli"
	"github.com/thresh/thresh/internal/driver"
	"github.com/thresh/thresh/internal/plan"
	"github.com/thresh/thresh/internal/table"
)

const tableHelp = `
A table is CSV, TSV, JSON Lines or Parquet, by its extension or by --format, and so is the result
unless --to says otherwise. Columns go by name, or by number from 1 with --no-header.
A name such as req.url is a nested field.`

// tableJob is a command whose inputs are one table. prepare checks its own flags, and returns what builds it.
func tableJob(cmd *cobra.Command, prepare func(*table.Options) (tableBuild, error)) cli.Job {
	tableOptions := tableFlags(cmd.Flags())
	return cli.Job{Command: cmd, Prepare: func(args []string, config *driver.Config) error {
		options, err := tableOptions()
		if err != nil {
			return err
		}
		build, err := prepare(&options)
		config.Inputs, config.Build = args, fallible(func(job *thresh.Job) error { return build(job, options) })
		return err
	}}
}

// tableBuild builds the job of a command that works on a table.
type tableBuild = func(*thresh.Job, table.Options) error

func selectJob() cli.Job {
	cmd := &cobra.Command{
		Use:   "select [flags] INPUT...",
		Short: "Filter a table, choose its columns, or convert it",
		Long:  "Print the rows of a table in input order." + tableHelp,
		Example: `  thresh select --where 'status >= 500' --columns ts,url=req.url --to csv logs/
  thresh select --to parquet --partition-by country -o lake sales.csv`,
	}
	columns := columnsFlag(cmd)
	var limit int
	cmd.Flags().Var(cli.Positive(&limit), "limit", "stop after `N` rows")
	return tableJob(cmd, func(options *table.Options) (tableBuild, error) {
		options.Limit, options.Extension = int64(limit), true
		return func(job *thresh.Job, options table.Options) error { return table.Select(job, options, *columns) }, nil
	})
}

func columnsFlag(cmd *cobra.Command) *[]string {
	return cmd.Flags().StringSlice("columns", nil, "write only these `COLS`; NEW=OLD renames one")
}

const orderUsage = "order a table by `COL[:nr],...`: n compares numbers, and r puts the greatest first"

func topJob() cli.Job {
	cmd := &cobra.Command{
		Use:   "top -n N --by COL[:nr],... [flags] INPUT...",
		Short: "Keep the first rows of a table in some order",
		Long:  "Print the first N rows in that order, of each group or of all. Ties stay in input order, and\nempty cells come last." + tableHelp,
		Example: `  thresh top -n 10 --by count:nr --per day counts/
  thresh top -n 1 --by updated:r --per id -o latest changes.jsonl`,
	}
	n := 10
	cmd.Flags().VarP(cli.Positive(&n), "rows", "n", "keep `N` rows")
	by := cmd.Flags().StringSlice("by", nil, orderUsage)
	per := cmd.Flags().StringSlice("per", nil, "keep so many for each key in these `COLS`")
	columns := columnsFlag(cmd)
	return tableJob(cmd, func(options *table.Options) (tableBuild, error) {
		if options.Extension = true; len(*by) == 0 {
			return nil, plan.Usagef("name the columns to order by with --by")
		}
		return func(job *thresh.Job, options table.Options) error {
			return table.Top(job, options, int64(n), *by, *per, *columns)
		}, nil
	})
}

func groupJob() cli.Job {
	cmd := &cobra.Command{
		Use:   "group [--by COLS] [flags] INPUT...",
		Short: "Count, sum and average the rows of a table by key",
		Long: `Print a row for each key: its columns, then each aggregate in the order of the flags.
Sums are exact. Empty cells are left out of all but --count. NAME=COL names a result.` + tableHelp,
		Example: `  thresh group --by country,city --count --sum total=amount --distinct user sales.csv
  thresh group --let 'day=date(ts)' --by day --quantile latency:0.95 logs/
  thresh group --no-header --by 1 --sum 3 -o totals 'logs/*.tsv.gz'`,
	}
	by := cmd.Flags().StringSlice("by", nil, "the key's `COLS`, with commas between them; without it, all rows are one group")
	var aggregates []table.Aggregate
	aggregate := func(function table.Function, usage string) *pflag.Flag {
		return cmd.Flags().VarPF(aggregateFlag{function, &aggregates}, string(function), "", usage)
	}
	aggregate(table.Count, "count the rows").NoOptDefVal = "true"
	aggregate(table.Sum, "add up the numbers in `COL`")
	aggregate(table.Min, "find the least number or date in `COL`")
	aggregate(table.Max, "find the greatest number or date in `COL`")
	aggregate(table.Mean, "average the numbers in `COL`")
	aggregate(table.Distinct, "count the different cells in `COL`")
	aggregate(table.Median, "find the middle of the numbers in `COL`")
	aggregate(table.Quantile, "find the number below which a share P of a column lies, as `COL:P`")
	aggregate(table.Stddev, "find the standard deviation of the numbers in `COL`, as of a sample")
	aggregate(table.Corr, "find the correlation of the columns `A,B`")
	return tableJob(cmd, func(*table.Options) (tableBuild, error) {
		if len(*by)+len(aggregates) == 0 {
			return nil, plan.Usagef("name the key's columns with --by, or an aggregate such as --count")
		}
		return func(job *thresh.Job, options table.Options) error { return table.Group(job, options, *by, aggregates) }, nil
	})
}

// aggregateFlag adds to a list that all of group's aggregate flags share, which keeps their order.
type aggregateFlag struct {
	function table.Function
	all      *[]table.Aggregate
}

func (f aggregateFlag) Set(column string) error {
	if f.function == table.Count {
		if column != "true" {
			return errors.New("it takes no value")
		}
		column = ""
	}
	*f.all = append(*f.all, table.Aggregate{Function: f.function, Argument: column})
	return nil
}

func (f aggregateFlag) String() string {
	var given []string
	for _, a := range *f.all {
		given = append(given, string(a.Function)+" "+a.Argument)
	}
	return strings.Join(given, ", ")
}

func (f aggregateFlag) Type() string {
	if f.function == table.Count {
		return "bool"
	}
	return "string"
}

func joinJob() cli.Job {
	cmd := &cobra.Command{
		Use:   "join --on COLS [flags] LEFT RIGHT",
		Short: "Join two tables on a key",
		Long: `Print a row for each pair of rows with the same key: the key's columns, the left's others,
then the right's. An empty key cell matches nothing. Neither table has to fit in memory.` + tableHelp,
		Example: `  thresh join --on user visits.csv users.csv
  thresh join --on id --broadcast --to parquet -o joined orders.parquet customers.csv
  thresh join --left --on user --right-on id -o joined visits/ users.tsv.gz`,
		Args: cli.NeedArgs("LEFT", "RIGHT"),
	}
	on := cmd.Flags().StringSlice("on", nil, "the key's `COLS`, with commas between them")
	rightOn := cmd.Flags().StringSlice("right-on", nil, "the key's `COLS` in RIGHT, if they differ")
	kinds := []struct {
		table.JoinKind
		given *bool
	}{
		{table.Left, cmd.Flags().Bool("left", false, "also keep the rows of LEFT that match none")},
		{table.Outer, cmd.Flags().Bool("outer", false, "also keep the rows of either table that match none")},
		{table.Semi, cmd.Flags().Bool("semi", false, "print only the rows of LEFT that match any, as they are")},
		{table.Anti, cmd.Flags().Bool("anti", false, "print only the rows of LEFT that match none, as they are")},
	}
	broadcast := cmd.Flags().Bool("broadcast", false, "hold RIGHT in memory: shuffle nothing, and keep the order of LEFT")
	tableOptions := tableFlags(cmd.Flags())
	return cli.Job{Command: cmd, Prepare: func(args []string, config *driver.Config) error {
		options, err := tableOptions()
		left, right, kind := table.Side{Input: args[0], On: *on}, table.Side{Input: args[1], On: *on}, table.Inner
		if len(*rightOn) > 0 {
			right.On = *rightOn
		}
		for _, k := range kinds {
			if *k.given && kind != table.Inner {
				return plan.Usagef("give only one of --left, --outer, --semi and --anti")
			} else if *k.given {
				kind = k.JoinKind
			}
		}
		switch {
		case err != nil:
			return err
		case len(left.On) == 0:
			return plan.Usagef("name the key's columns with --on")
		case len(left.On) != len(right.On):
			return plan.Usagef("--on and --right-on must name as many columns")
		case *broadcast && kind == table.Outer:
			return plan.Usagef("--broadcast cannot go with --outer: no one task knows which rows of RIGHT match none")
		}
		config.Inputs, config.Build = args, fallible(func(job *thresh.Job) error { return table.Join(job, options, left, right, kind, *broadcast) })
		if kind != table.Anti { // for which no match is an answer like any other
			config.Review = table.ReviewJoin
		}
		return nil
	}}
}
