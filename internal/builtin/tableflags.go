package builtin

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/spf13/pflag"

	"github.com/thresh/thresh/internal/cli"
	"github.com/thresh/thresh/internal/codec"
	"github.com/thresh/thresh/internal/format"
	"github.com/thresh/thresh/internal/format/parquet"
	"github.com/thresh/thresh/internal/plan"
	"github.com/thresh/thresh/internal/table"
	"github.com/thresh/thresh/internal/table/expr"
)

// tableFlags adds those that all commands on tables share, and returns a function that reads them.
func tableFlags(flags *pflag.FlagSet) func() (table.Options, error) {
	var o table.Options
	readers := []func() error{filterFlags(flags, &o.Filter), readingFlags(flags, &o), writingFlags(flags, &o.Output)}
	return func() (table.Options, error) {
		for _, read := range readers {
			if err := read(); err != nil {
				return o, &plan.UsageError{Err: err}
			}
		}
		return o, nil
	}
}

func filterFlags(flags *pflag.FlagSet, f *table.Filter) func() error {
	conditions := flags.StringArray("where", nil, "keep the rows for which `EXPR` is true, such as 'status >= 500'; may be repeated")
	lets := flags.StringArray("let", nil, "add a column, as `NAME=EXPR`, such as 'day=date(ts)'; may be repeated")
	flags.Float64Var(&f.Sample, "sample", 0, "keep a random `FRACTION` of the rows, such as 0.01")
	onlyForSample := flags.Lookup("seed") == nil // a command may have a use of its own for it
	if onlyForSample {
		flags.Uint64("seed", 0, "draw another sample for each `N`")
	}
	return func() error {
		f.Lets, f.Conditions = nil, nil
		f.Seed, _ = flags.GetUint64("seed") // it is of that type
		for _, text := range *lets {
			name, source, _ := strings.Cut(text, "=")
			if name = strings.TrimSpace(name); name == "" || source == "" || source[0] == '=' {
				return fmt.Errorf("--let %.60q: give a name and an expression, as in 'total=price*count'", text)
			}
			e, err := expr.Parse(source)
			if err != nil {
				return fmt.Errorf("--let %s: %w", name, err)
			}
			f.Lets = append(f.Lets, table.Let{Name: name, Expr: e})
		}
		for _, source := range *conditions {
			e, err := expr.ParseCondition(source)
			if err != nil {
				return fmt.Errorf("--where: %w", err)
			}
			f.Conditions = append(f.Conditions, e.Conditions()...)
		}
		if inRange := 0 < f.Sample && f.Sample <= 1; !inRange && (flags.Changed("sample") || onlyForSample && flags.Changed("seed")) {
			return errors.New("--sample must be more than 0 and at most 1, such as 0.01 for one row in a hundred")
		}
		return nil
	}
}

func checkFormat(flag string, name *string) error {
	if *name = strings.ToLower(*name); !slices.Contains([]string{"", "csv", "tsv", "jsonl", "parquet"}, *name) {
		return fmt.Errorf("%s %q: it must be csv, tsv, jsonl or parquet", flag, *name)
	}
	return nil
}

func readingFlags(flags *pflag.FlagSet, o *table.Options) func() error {
	flags.StringVar(&o.Format, "format", "", "read every input as `csv|tsv|jsonl|parquet`, whatever its name")
	flags.BoolVar(&o.Hive, "hive", false, "take a column from each folder named like day=2026-01-01")
	flags.BoolVar(&o.UnionByName, "union-by-name", false, "take a column that a file lacks to be empty there")
	delimiter := flags.String("delimiter", "", "the `CHAR` between cells, such as ';' or '\\t'")
	flags.BoolVar(&o.NoHeader, "no-header", false, "take the first row as data, and number the columns from 1")
	flags.BoolVar(&o.NoQuotes, "no-quotes", false, "take quotes as data")
	flags.BoolVar(&o.DecimalComma, "decimal-comma", false, "read and write numbers as 1,5")
	thousands := flags.String("thousands", "", "the `CHAR` that divides digits, such as ',' in 1,250.5")
	flags.StringArrayVar(&o.Null, "null", nil, "take a cell that is `TEXT`, such as NA, as empty; may be repeated")
	flags.IntVar(&o.SkipRows, "skip-rows", 0, "skip `N` rows at the top of each file, blank ones included")
	return func() error {
		if flags.Changed("delimiter") {
			char, err := cli.Unescape(*delimiter)
			if err != nil || len(char) != 1 {
				return fmt.Errorf("--delimiter %q: it must be one ASCII character", *delimiter)
			}
			o.Delimiter = char[0]
		}
		if flags.Changed("thousands") {
			char, err := cli.Unescape(*thousands)
			if err != nil || utf8.RuneCountInString(char) != 1 {
				return fmt.Errorf("--thousands %q: it must be one character", *thousands)
			}
			o.Thousands, _ = utf8.DecodeRuneInString(char)
		}
		dialect := format.Dialect{Delimiter: o.Delimiter, SkipRows: o.SkipRows}
		return cmp.Or(checkFormat("--format", &o.Format), dialect.Validate(), codec.NewNotation(o.DecimalComma, o.Thousands).Validate())
	}
}

func writingFlags(flags *pflag.FlagSet, o *table.Output) func() error {
	flags.StringVar(&o.To, "to", "", "write the result as `csv|tsv|jsonl|parquet`")
	flags.StringSliceVar(&o.PartitionBy, "partition-by", nil, "write a folder such as country=DE for each value in `COLS`")
	flags.Var(cli.Size(&o.PartSize), "part-size", "start a new part at about this `SIZE`")
	types := flags.StringArray("types", nil, "write columns with these types, as `COL=TYPE,...`: "+parquet.TypeNames)
	flags.BoolVar(&o.EscapeFormulas, "escape-formulas", false, "put ' before text that a spreadsheet would take for a formula")
	return func() error {
		if o.Types = nil; len(o.PartitionBy) == 0 {
			o.PartitionBy = nil
		}
		for rest := strings.Join(*types, ","); rest != ""; {
			column, name, _ := strings.Cut(rest, "=")
			end := strings.IndexAny(name+",", ",(")
			if strings.HasPrefix(name[end:], "(") { // decimal(12,2) has a comma of its own
				end += strings.IndexByte(name[end:], ')') + 1
			}
			parsed, err := parquet.ParseType(name[:end])
			if err != nil && name != "" {
				return fmt.Errorf("--types %.60q: %w", column, err)
			} else if err != nil {
				return fmt.Errorf("--types %.60q: give COL=TYPE, where TYPE is %s", rest, parquet.TypeNames)
			}
			o.Types, rest = append(o.Types, table.NamedType{Column: column, Type: parsed}), strings.TrimPrefix(name[end:], ",")
		}
		return checkFormat("--to", &o.To)
	}
}
