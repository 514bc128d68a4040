package table

import (
	"slices"
	"strings"

	"github.com/thresh/thresh"
	"github.com/thresh/thresh/internal/codec"
	"github.com/thresh/thresh/internal/flow"
	"github.com/thresh/thresh/internal/format"
	"github.com/thresh/thresh/internal/format/cell"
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
)

var operations = map[Function]operation{Sum: adding, Mean: adding, Min: keepingLeast, Max: keepingGreatest, Distinct: countingDistinct}

// Aggregate is one column of Group's result.
type Aggregate struct {
	Function Function
	Column   string // empty for Count
}

// maxMeasures lets one byte of a key say which measure it is for.
const maxMeasures = 255

// A measure is an operation on a column, which several aggregates may share.
type measure struct {
	operation operation
	column    int // in grouping.columns
}

// grouping is the plan of a Group. Its records have keys of two kinds:
//
//	KEY                        for a number of rows, with a tally of each measure; or for a row of shorts
//	KEY keyEnd MEASURE CELL    for the count of a cell that a tally cannot hold: a distinct value, a huge number or a date
//
// Those of one KEY share a partition and sort together, so a last pass folds them into a row, in constant memory.
type grouping struct {
	columns    []string // that are read: the key's come first
	keyWidth   int
	measures   []measure
	aggregates []Aggregate
	measureOf  []int      // by aggregate
	layout     *sumLayout // nil unless all the aggregates are sums of some kind
	names      []string   // by aggregate, as cells of JSON
	json       bool
	spelling   *spelling
	notation   codec.Notation
}

// Group writes a row for each distinct key in the columns by.
func Group(job *thresh.Job, options Options, by []string, aggregates []Aggregate) error {
	in, err := open(job, options, job.Inputs())
	if err != nil {
		return err
	}
	g := &grouping{columns: slices.Clone(by), keyWidth: len(by), aggregates: aggregates, json: in.json, spelling: in.spelling()}
	g.notation = codec.NewNotation(options.DecimalComma, options.Thousands)
	header := slices.Clone(by)
	for _, a := range aggregates {
		if a.Function == Count {
			header, g.measureOf = append(header, string(Count)), append(g.measureOf, 0)
			continue
		}
		header = append(header, string(a.Function)+"_"+a.Column)
		g.measureOf = append(g.measureOf, number(&g.measures, measure{operations[a.Function], number(&g.columns, a.Column)}))
	}
	if len(g.measures) > maxMeasures {
		return plan.Usagef("group takes at most %d aggregates", maxMeasures)
	}
	g.layout = g.newSumLayout()
	rows, err := in.read(g.columns)
	if err != nil {
		return err
	}
	header = distinctNames(header, 0, "_2")
	g.names = cell.OfTexts(header[len(by):])

	s := flow.NewShuffle[string](rows.Builder, "group", nil)
	flow.WriteEncoded(s, rows, true, func(a *task.Attempt, writer *task.ShuffleWriter) func(*format.Batch) {
		return g.newTallier(a, writer).add
	})
	aggregate := func(a *task.Attempt, space memory.Block, put func(key, value []byte)) shuffle.Aggregator {
		return g.newGroupTable(space, 0, put, a.Fail)
	}
	results := flow.ReadAggregated(s, aggregate, func(t *flow.Task, groups *flow.Groups[string], send func(result)) {
		g.writeGroups(t.Attempt, groups.Groups, send)
	})
	return (&resultSink{spelling: g.spelling, header: header, keyWidth: len(by)}).write(results, job.Output())
}

// number is the index of item in list, to which it is added if it is new.
func number[T comparable](list *[]T, item T) int {
	if !slices.Contains(*list, item) {
		*list = append(*list, item)
	}
	return slices.Index(*list, item)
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
