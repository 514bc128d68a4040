package table

import (
	"slices"
	"strings"

	"github.com/thresh/thresh"
	"github.com/thresh/thresh/internal/codec"
	"github.com/thresh/thresh/internal/codec/decimal"
	"github.com/thresh/thresh/internal/flow"
	"github.com/thresh/thresh/internal/format"
	"github.com/thresh/thresh/internal/format/cell"
	"github.com/thresh/thresh/internal/format/parquet"
	"github.com/thresh/thresh/internal/memory"
	"github.com/thresh/thresh/internal/plan"
	"github.com/thresh/thresh/internal/shuffle"
	"github.com/thresh/thresh/internal/task"
)

// Function is what an Aggregate computes. It is also the name of its flag, and starts the name of its column.
type Function string

// The functions.
const (
	Count    Function = "count"
	Sum      Function = "sum"
	Min      Function = "min"
	Max      Function = "max"
	Mean     Function = "mean"
	Distinct Function = "distinct"
	Median   Function = "median"
	Quantile Function = "quantile"
	Stddev   Function = "stddev"
	Corr     Function = "corr"
)

var operations = map[Function]operation{
	Sum: adding, Mean: adding, Stddev: adding, Min: keepingLeast, Max: keepingGreatest, Distinct: countingDistinct, Median: listing, Quantile: listing,
}

// Aggregate is one column of Group's result.
type Aggregate struct {
	Function Function
	// Argument is [NAME=]COL, with :P after it for Quantile and ,COL for Corr. It is empty for Count.
	Argument string
}

// aggregate is an Aggregate, planned.
type aggregate struct {
	Function
	measure int
	moments []int          // the measures of Stddev or Corr
	share   decimal.Number // of the numbers that lie below a quantile
}

// maxMeasures lets one byte of a key say which measure it is for.
const maxMeasures = 255

// A measure is an operation on a column, which several aggregates may share.
type measure struct {
	operation operation
	column    int // in grouping.columns, or past those in grouping.products
}

// grouping is the plan of a Group. Its records have keys of two kinds:
//
//	KEY                        for a number of rows, with a tally of each measure; or for a row of shorts
//	KEY keyEnd MEASURE CELL    for the count of a cell that a tally cannot hold: a distinct value, a huge number or a date;
//	                           or of a number, by its sort key, among those whose quantiles are wanted
//
// Those of one KEY share a partition and sort together, so a last pass folds them into a row, in constant memory.
type grouping struct {
	columns    []string // that are read: the key's come first
	floats     []bool   // which of those are of that type, and so have no zeros at the end of a sum
	keyWidth   int
	products   []product
	measures   []measure
	aggregates []aggregate
	layout     *sumLayout // nil unless all the aggregates are sums of some kind
	names      []string   // by aggregate, as cells of JSON
	json       bool
	spelling   *spelling
	notation   codec.Notation
}

// Group writes a row for each distinct key in the columns by. Without any, it writes one row.
func Group(job *thresh.Job, options Options, by []string, aggregates []Aggregate) error {
	in, err := openAlone(job, options)
	if err != nil {
		return err
	}
	g := &grouping{columns: slices.Clone(by), keyWidth: len(by), json: in.spelt(), notation: in.notation()}
	requests := make([]request, len(aggregates))
	for i, a := range aggregates {
		if requests[i], err = in.parseAggregate(a); err != nil {
			return err
		}
		for _, name := range requests[i].columns {
			number(&g.columns, name)
		}
	}
	in.takesVectors = true
	t, err := in.read(g.columns)
	if err != nil {
		return err
	}
	columns := slices.Clone(t.columns[:len(by)])
	for _, r := range requests {
		columns = append(columns, g.plan(r, t.columns))
	}
	if len(g.measures) > maxMeasures {
		return plan.Usagef("group takes at most %d aggregates", maxMeasures)
	}
	makeNamesDistinct(columns, 0, "_2")
	for _, c := range t.columns {
		g.floats = append(g.floats, c.is(parquet.Float))
	}
	g.layout, g.names, g.spelling = g.newSumLayout(in.format == plan.Parquet && len(by) == 1), cell.OfTexts(namesOf(columns[len(by):])), in.spelling(columns, len(by))
	return in.writeResults(g.run(t.rows, in.shuffleOptions(len(by))), g.spelling, columns, len(by), false)
}

func (g *grouping) run(rows rows, options []flow.Option) flow.Data[result] {
	s := flow.NewShuffle[string](rows.Builder, "group", options)
	flow.WriteEncoded(s, rows, true, func(a *task.Attempt, writer *task.ShuffleWriter) func(*format.Batch) {
		return g.newTallier(a, writer).add
	})
	var aggregator task.NewAggregator
	if !g.uses(listing) { // whose records seldom repeat
		aggregator = func(a *task.Attempt, space memory.Block, put func(key, value []byte)) shuffle.Aggregator {
			table := g.newGroupTable(space, 0, put, a.Fail)
			if len(g.measures) == 0 { // a totaller tells the two kinds of row apart by their size, which would be the same
				table.useTallies()
			}
			return table
		}
	}
	return flow.ReadAggregated(s, aggregator, func(t *flow.Task, groups *flow.Groups[string], send func(result)) {
		g.writeGroups(t.Attempt, groups.Groups, send)
	})
}

func (g *grouping) uses(operations ...operation) bool {
	return slices.ContainsFunc(g.measures, func(m measure) bool { return slices.Contains(operations, m.operation) })
}

// nameOf is that of the column which a measure is of, or is computed from.
func (g *grouping) nameOf(m measure) string {
	if m.column >= len(g.columns) {
		return g.columns[g.products[m.column-len(g.columns)].a]
	}
	return g.columns[m.column]
}

func groupOf(key string) string {
	if i := strings.IndexByte(key, keyEnd); i >= 0 {
		return key[:i]
	}
	return key
}

// textOf is a cell without the quote that marks a string of JSON.
func (g *grouping) textOf(cell string) string {
	if g.json {
		return strings.TrimPrefix(cell, `"`)
	}
	return cell
}
