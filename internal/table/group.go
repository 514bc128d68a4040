package table

import (
	"fmt"
	"iter"
	"slices"
	"strings"

	"github.com/thresh/thresh"
	"github.com/thresh/thresh/internal/codec"
	"github.com/thresh/thresh/internal/memory"
	"github.com/thresh/thresh/internal/plan"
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

// grouping is the plan of a Group, which is one Combine. A row gives a tally for each measure, under these keys:
//
//	KEY                        for the first measure, so that the usual job builds no keys at all
//	KEY keyEnd MEASURE         for another; one past the last counts the rows that the first leaves out
//	KEY keyEnd MEASURE CELL    for a cell that a tally cannot hold: a distinct value, a huge number or a date
//
// Those of one KEY share a partition and sort together, so a last pass folds them into a row, in constant memory.
type grouping struct {
	columns    []string // that are read: the key's come first
	keyWidth   int
	measures   []measure
	aggregates []Aggregate
	measureOf  []int // by aggregate
	json       bool
	notation   codec.Notation
}

// Group writes a row for each distinct key in the columns by.
func Group(job *thresh.Job, options Options, by []string, aggregates []Aggregate) error {
	in, err := open(job, options, job.Inputs())
	if err != nil {
		return err
	}
	g := &grouping{columns: slices.Clone(by), keyWidth: len(by), aggregates: aggregates, json: in.json}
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
	rows, err := in.read(g.columns)
	if err != nil {
		return err
	}
	tallies := thresh.PartitionBy(g.tallyRows(rows), groupOf)
	in.write(thresh.MapSplit(thresh.Combine(tallies, combine), g.foldGroups), distinctNames(header, 0, "_2"))
	return nil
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

// tallyRows spares the usual job, which builds no keys, what it costs to pair each row with scratch space.
func (g *grouping) tallyRows(rows thresh.Data[[]string]) thresh.Data[thresh.Pair[string, tally]] {
	if g.keyWidth > 1 || len(g.measures) > 1 || len(g.measures) == 1 && g.measures[0].operation == countingDistinct {
		return thresh.Map(withScratch(rows), func(_ *thresh.Task, row equipped[[]string], emit func(string, tally)) error {
			return g.tallyRow(row.scratch, row.record, emit)
		})
	}
	return thresh.Map(rows, func(_ *thresh.Task, cells []string, emit func(string, tally)) error {
		return g.tallyRow(nil, cells, emit)
	})
}

func (g *grouping) tallyRow(s *scratch, cells []string, emit func(string, tally)) error {
	group := s.key(cells[:g.keyWidth])
	counted := len(g.measures) == 0
	if counted {
		emit(group, oneCell(adding))
	}
	for i, m := range g.measures {
		var rest string
		t, plain := oneCell(m.operation).holdingPlain(cells[m.column], g.notation.Point)
		if !plain {
			var err error
			if t, rest, err = g.tallyCell(m, cells[m.column]); err != nil {
				return err
			} else if t.Cells == 0 {
				continue
			}
		}
		counted = counted || i == 0
		emit(s.tallyKey(group, i, rest), t)
	}
	if !counted {
		emit(s.tallyKey(group, len(g.measures), ""), oneCell(adding))
	}
	return nil
}

// tallyCell returns the tally of any cell, and what of it must go into the key. A blank cell is not counted.
func (g *grouping) tallyCell(m measure, cell string) (t tally, rest string, err error) {
	text := trimBlanks(g.textOf(cell))
	if text == "" {
		return tally{}, "", nil
	}
	if t = oneCell(m.operation); m.operation == countingDistinct {
		return t, keyCell(cell), nil
	}
	var n numeral
	plain := g.notation.Ungroup(text)
	if err = n.scan(plain, g.notation.Point); err == nil && n.fitsTally() {
		return t.holding(&n), "", nil
	} else if err == nil {
		return t, plain, nil
	} else if m.operation == adding || !isDate(text) {
		return t, "", thresh.BadRecord(fmt.Errorf("column %q: %.60q %w%s", g.columns[m.column], text, err, g.advice(text, m.operation)))
	}
	return t, text, nil
}

func (s *scratch) tallyKey(group string, measure int, cell string) string {
	if measure == 0 && cell == "" {
		return group
	}
	return s.buildTallyKey(group, measure, cell)
}

func (s *scratch) buildTallyKey(group string, measure int, cell string) string {
	return s.keepCells(append(append(append(s.buffer(), group...), keyEnd, byte(measure)), cell...))
}

func isDate(text string) bool {
	_, err := codec.ParseTime(text)
	return err == nil
}

// foldGroups turns the tallies of each group into its row.
func (g *grouping) foldGroups(_ *thresh.Task, tallies iter.Seq[thresh.Pair[string, tally]], emit func([]string)) error {
	var s scratch
	totals := make([]total, len(g.measures)+1)
	row := make([]string, g.keyWidth+len(g.aggregates))
	current, started := "", false
	var clash error
	for t := range tallies {
		if clash != nil { // an error from within the loop would be placed at the tally's key, which no user knows
			continue
		}
		group := groupOf(t.Key)
		if started && group != current {
			emit(g.fillRow(row, current, totals, &s))
			if clear(totals); len(current) > memory.LongRecord {
				clear(row)
			}
		}
		if current, started = group, true; len(t.Key)-len(group) > memory.LongRecord {
			current = strings.Clone(group) // or the long cell that follows it in the key would live on
		}
		measure, cell := 0, ""
		if rest := t.Key[len(group):]; rest != "" {
			measure, cell = int(rest[1]), rest[2:]
		}
		if err := totals[measure].add(t.Value, cell, g.notation.Point); err != nil {
			clash = fmt.Errorf("column %q, where %s: %w", g.columns[g.measures[measure].column], g.describe(group), err)
		}
	}
	if started && clash == nil {
		emit(g.fillRow(row, current, totals, &s))
	}
	return thresh.BadRecord(clash)
}

// describe says which group has the given key, in the user's terms.
func (g *grouping) describe(group string) string {
	cells := make([]string, g.keyWidth)
	splitKey(cells, group)
	for i, cell := range cells {
		cells[i] = fmt.Sprintf("%s is %.60q", g.columns[i], g.textOf(cell))
	}
	return strings.Join(cells, " and ")
}

// textOf is a cell without the quote that marks a string of JSON.
func (g *grouping) textOf(cell string) string {
	if g.json {
		return strings.TrimPrefix(cell, `"`)
	}
	return cell
}

func (g *grouping) fillRow(row []string, group string, totals []total, s *scratch) []string {
	splitKey(row[:g.keyWidth], group)
	for i, a := range g.aggregates {
		t := &totals[g.measureOf[i]]
		if a.Function == Count && len(totals) > 1 {
			t = &total{cells: totals[0].cells + totals[len(g.measures)].cells}
		}
		cell := s.buffer()
		if t.isDate && g.json {
			cell = append(cell, '"')
		}
		row[g.keyWidth+i] = s.keep(t.appendResult(cell, a.Function, g.notation.Point))
	}
	return row
}
