package table

import (
	"slices"
	"strings"

	"github.com/thresh/thresh/internal/format"
	"github.com/thresh/thresh/internal/format/cell"
	"github.com/thresh/thresh/internal/format/parquet"
	"github.com/thresh/thresh/internal/plan"
	"github.com/thresh/thresh/internal/table/expr"
)

// source reads the same columns from each file of an input, with the reader for that file's format.
type source struct {
	in      *input
	csv     format.CSVTable // but for its dialect
	objects *objectReader
	parquet *parquet.Table
	nulls   nullSet
}

// newSource returns that of the given columns. Only the last may be otherMembers.
func (in *input) newSource(columns []column) *source {
	names, exact, several := namesOf(columns), in.stored != nil, in.files.Len() > 1
	s := &source{in: in, nulls: newNullSet(in.Null)}
	s.csv = format.CSVTable{Columns: names, Exact: exact, Nulls: in.Null, Hive: in.Hive, Union: in.UnionByName, Several: several}
	s.objects = &objectReader{columns: names, omitted: cell.OfTexts(in.omitted), nulls: s.nulls, hive: in.Hive, known: in.stored, warns: !in.UnionByName, verbatim: in.verbatim}
	s.parquet = &parquet.Table{Columns: names, Exact: exact, Hive: in.Hive, Union: in.UnionByName, Several: several}
	if in.target().Format == plan.Parquet {
		s.parquet.Check = func(i int, found parquet.Place) error { return checkType(columns[i], found) }
	}
	if in.Conditions != nil {
		s.parquet.MayHold = in.mayHold
	}
	return s
}

// Access implements format.Source.
func (s *source) Access() format.Access {
	access := s.cutting()
	access.Preview = s.in.previewing
	return access
}

func (s *source) cutting() format.Access {
	switch {
	case s.in.Limit > 0:
		return format.Access{Cutting: plan.CutInOne, Binary: s.in.format == plan.Parquet}
	case s.in.format == plan.Parquet:
		return s.parquet.Access()
	case !s.in.hasCSV:
		return format.Access{Cutting: plan.CutAnywhere}
	}
	return format.Access{Cutting: plan.CutSurveyed, Survey: func(in *format.Input) (format.Survey, error) {
		if f := in.Range.File; s.in.formatOf(f) == plan.CSV && !s.skips(f) {
			return in.SurveyRows(in.Range, s.in.dialectOf(f))
		}
		return format.Survey{}, nil
	}}
}

func (s *source) skips(f plan.File) bool {
	return s.in.newPruner().rulesOut(f) || s.in.scouting && s.in.formatOf(f) != plan.JSONLines
}

// Read implements format.Source.
func (s *source) Read(in *format.Input, emit func(*format.Batch)) error {
	f := in.Range.File
	if s.skips(f) {
		return nil
	}
	if s.in.previewing {
		in.Task = previewTask{in.Task, !s.in.scouting && env(s.in.job).Settings.SkipBadRecords == 0}
	}
	own := s.in.formatOf(f)
	if own == plan.CSV {
		csv := s.csv
		csv.Dialect = s.in.dialectOf(f)
		return csv.Read(in, emit)
	}
	if !s.in.spelt() && !s.in.scouting {
		emit = s.asText(emit)
	}
	if own == plan.JSONLines {
		return s.objects.read(in, emit)
	}
	return s.parquet.Read(in, s.withoutNulls(emit))
}

// asText makes spelt cells plain, with numbers in the table's notation.
func (s *source) asText(emit func(*format.Batch)) func(*format.Batch) {
	point := s.in.notation().Point
	return func(b *format.Batch) {
		for _, cells := range b.Columns {
			for i, value := range cells {
				if cells[i] = cell.Text(value); point != '.' && isSpeltNumber(value) {
					cells[i] = strings.Replace(value, ".", string(rune(point)), 1)
				}
			}
		}
		noControls := b.NoControls
		b.NoControls = false
		emit(b)
		b.NoControls = noControls
	}
}

func isSpeltNumber(value string) bool { return value != "" && (value[0] == '-' || value[0]-'0' <= 9) }

func (s *source) withoutNulls(emit func(*format.Batch)) func(*format.Batch) {
	if s.nulls == nil {
		return emit
	}
	return func(b *format.Batch) {
		for _, cells := range b.Columns {
			for i, value := range cells {
				if s.nulls.has(value) {
					cells[i] = ""
				}
			}
		}
		emit(b)
	}
}

// nullSet is the texts that stand for no value, escaped as in a spelt cell.
type nullSet []string

func newNullSet(texts []string) (set nullSet) {
	for _, text := range texts {
		set = append(set, cell.OfText(strings.TrimSpace(text))[1:])
	}
	return set
}

// has goes by a cell's text, so it makes no difference whether that is in a string, or has spaces around it.
func (set nullSet) has(value string) bool {
	return set != nil && slices.Contains(set, strings.TrimSpace(strings.TrimPrefix(value, `"`)))
}

// spell is cell.OfText, except that it makes a text that stands for no value empty.
func (set nullSet) spell(text string) string {
	if value := cell.OfText(text); !set.has(value) {
		return value
	}
	return ""
}

// mayHold reports whether a row group may have a row for which all the conditions are true.
func (in *input) mayHold(boundsOf func(column string) (least, most string, kind parquet.Kind, known bool)) bool {
	return !slices.ContainsFunc(in.Conditions, func(condition *expr.Expr) bool {
		return !condition.MayHold(func(column string) (expr.Bounds, bool) {
			least, most, kind, known := boundsOf(column)
			return expr.Bounds{Least: least, Most: most, Numbers: kind.IsNumber(), Times: kind.IsTime()}, known && in.letOf(column, len(in.Lets)) < 0
		})
	})
}

// pruner rules out files by the columns that their folders give. It is not for concurrent use.
type pruner struct {
	in      *input
	names   []string // of the last file's folders
	filters []expr.Filter
	nulls   nullSet
	expr.Evaluator
}

func (in *input) newPruner() *pruner {
	if !in.Hive || in.Conditions == nil {
		return nil
	}
	return &pruner{in: in, nulls: newNullSet(in.Null)}
}

func (p *pruner) rulesOut(f plan.File) bool {
	if p == nil {
		return false
	}
	names, cells := format.HiveColumns(f.Name)
	if !slices.Equal(names, p.names) {
		p.compile(names)
	}
	columns := make([][]string, len(cells))
	for i := range cells {
		if columns[i] = cells[i : i+1]; p.nulls.spell(cells[i]) == "" {
			cells[i] = ""
		}
	}
	p.Start(columns, f.Name)
	return slices.ContainsFunc(p.filters, func(filter expr.Filter) bool { return len(filter(expr.Selection{0})) == 0 && !p.Faulty })
}

// compile makes filters of the conditions that need nothing but the given columns.
func (p *pruner) compile(names []string) {
	p.names, p.filters, p.Notation = names, nil, p.in.notation()
	p.Place = func(name string) int { return slices.Index(names, name) }
	isOther := func(name string) bool { return p.Place(name) < 0 || p.in.letOf(name, len(p.in.Lets)) >= 0 }
	for _, condition := range p.in.Conditions {
		if !slices.ContainsFunc(condition.Columns(), isOther) {
			p.filters = append(p.filters, p.Filter(condition))
		}
	}
}
