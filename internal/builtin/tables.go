package builtin

import (
	"cmp"
	"errors"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/thresh/thresh"
	"github.com/thresh/thresh/internal/cli"
	"github.com/thresh/thresh/internal/codec"
	"github.com/thresh/thresh/internal/driver"
	"github.com/thresh/thresh/internal/flow"
	"github.com/thresh/thresh/internal/flow/opaque"
	"github.com/thresh/thresh/internal/format"
	"github.com/thresh/thresh/internal/plan"
	"github.com/thresh/thresh/internal/table"
)

const tableHelp = `
A table is CSV, TSV or JSON Lines, by its extension or by --format, and so is the result.
Columns go by name, in each file's header, or by number from 1 with --no-header.`

func groupJob() cli.Job {
	cmd := &cobra.Command{
		Use:   "group --by COLS [flags] INPUT...",
		Short: "Count, sum and average the rows of a table by key",
		Long: `Print a row for each key: its columns, then each aggregate in the order of the flags.
Sums are exact. Empty cells are left out of all but --count.` + tableHelp,
		Example: `  thresh group --by country,city --count --sum amount --distinct user sales.csv
  thresh group --no-header --by 1 --sum 3 -o totals 'logs/*.tsv.gz'`,
	}
	by := cmd.Flags().StringSlice("by", nil, "the key's `COLS`, with commas between them")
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
	tableOptions := tableFlags(cmd)
	return cli.Job{Command: cmd, Prepare: func(args []string, config *driver.Config) error {
		options, err := tableOptions()
		if err != nil {
			return err
		}
		if len(*by) == 0 {
			return plan.Usagef("name the key's columns with --by")
		}
		config.Inputs = args
		config.Build = fallible(func(job *thresh.Job) error { return table.Group(job, options, *by, aggregates) })
		return nil
	}}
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
	*f.all = append(*f.all, table.Aggregate{Function: f.function, Column: column})
	return nil
}

func (f aggregateFlag) String() string {
	var given []string
	for _, a := range *f.all {
		given = append(given, string(a.Function)+" "+a.Column)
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
  thresh join --left --on user --right-on id -o joined visits/ users.tsv.gz`,
		Args: cli.NeedArgs("LEFT", "RIGHT"),
	}
	on := cmd.Flags().StringSlice("on", nil, "the key's `COLS`, with commas between them")
	rightOn := cmd.Flags().StringSlice("right-on", nil, "the key's `COLS` in RIGHT, if they differ")
	keepLeft := cmd.Flags().Bool("left", false, "also keep the rows of LEFT that match none")
	keepBoth := cmd.Flags().Bool("outer", false, "also keep the rows of either table that match none")
	tableOptions := tableFlags(cmd)
	return cli.Job{Command: cmd, Prepare: func(args []string, config *driver.Config) error {
		options, err := tableOptions()
		left := table.Side{Input: args[0], On: *on, Unmatched: *keepLeft || *keepBoth}
		right := table.Side{Input: args[1], On: *on, Unmatched: *keepBoth}
		if len(*rightOn) > 0 {
			right.On = *rightOn
		}
		switch {
		case err != nil:
			return err
		case len(left.On) == 0:
			return plan.Usagef("name the key's columns with --on")
		case len(left.On) != len(right.On):
			return plan.Usagef("--on and --right-on must name as many columns")
		case *keepLeft && *keepBoth:
			return plan.Usagef("give --left or --outer, not both")
		}
		config.Inputs, config.Review = args, table.ReviewJoin
		config.Build = func(b *flow.Builder) error { return table.Join(new(opaque.Wrap[thresh.Job](b)), options, left, right) }
		return nil
	}}
}

// tableFlags adds the flags that say how a table is written, and returns a function that reads them.
func tableFlags(cmd *cobra.Command) func() (table.Options, error) {
	var o table.Options
	flags := cmd.Flags()
	flags.StringVar(&o.Format, "format", "", "read every input as `csv|tsv|jsonl`, whatever its name")
	delimiter := flags.String("delimiter", "", "the `CHAR` between cells, such as ';' or '\\t'")
	flags.BoolVar(&o.NoHeader, "no-header", false, "take the first row as data, and number the columns from 1")
	flags.BoolVar(&o.NoQuotes, "no-quotes", false, "take quotes as data")
	flags.BoolVar(&o.DecimalComma, "decimal-comma", false, "read and write numbers as 1,5")
	thousands := flags.String("thousands", "", "the `CHAR` that divides digits, such as ',' in 1,250.5")
	flags.StringArrayVar(&o.Null, "null", nil, "take a cell that is `TEXT`, such as NA, as empty; may be repeated")
	flags.IntVar(&o.SkipRows, "skip-rows", 0, "skip `N` rows at the top of each file, blank ones included")
	return func() (table.Options, error) {
		if o.Format = strings.ToLower(o.Format); !slices.Contains([]string{"", "csv", "tsv", "jsonl"}, o.Format) {
			return o, plan.Usagef("--format %q: it must be csv, tsv or jsonl", o.Format)
		}
		if flags.Changed("delimiter") {
			char, err := cli.Unescape(*delimiter)
			if err != nil || len(char) != 1 {
				return o, plan.Usagef("--delimiter %q: it must be one ASCII character", *delimiter)
			}
			o.Delimiter = char[0]
		}
		if flags.Changed("thousands") {
			char, err := cli.Unescape(*thousands)
			if err != nil || utf8.RuneCountInString(char) != 1 {
				return o, plan.Usagef("--thousands %q: it must be one character", *thousands)
			}
			o.Thousands, _ = utf8.DecodeRuneInString(char)
		}
		dialect := format.Dialect{Delimiter: o.Delimiter, SkipRows: o.SkipRows}
		if err := cmp.Or(dialect.Validate(), codec.NewNotation(o.DecimalComma, o.Thousands).Validate()); err != nil {
			return o, &plan.UsageError{Err: err}
		}
		return o, nil
	}
}
