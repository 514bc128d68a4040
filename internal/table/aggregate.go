package table

import (
	"cmp"
	"slices"
	"strings"

	"github.com/thresh/thresh/internal/codec/decimal"
	"github.com/thresh/thresh/internal/format/parquet"
	"github.com/thresh/thresh/internal/plan"
)

// A request is an Aggregate whose argument has been read.
type request struct {
	Function
	name    string // of the result
	columns []string
	share   decimal.Number
}

func (in *input) parseAggregate(a Aggregate) (r request, _ error) {
	r = request{Function: a.Function, name: string(a.Function), share: decimal.New(5, 1)}
	text, suffix := a.Argument, ""
	switch a.Function {
	case Count:
		return r, nil
	case Quantile:
		at := strings.LastIndexByte(text, ':')
		var err error
		if r.share, err = decimal.Parse(text[at+1:], '.'); at < 1 || err != nil || r.share.Sign() < 0 || r.share.Compare(decimal.New(1, 0)) > 0 {
			return r, plan.Usagef("--quantile %q: give a column and a share from 0 to 1, as in latency:0.95", a.Argument)
		}
		text, r.name = text[:at], "p"+strings.Replace(r.share.Mul(decimal.New(100, 0)).Trimmed().String(), ".", "_", 1)
	case Corr:
		var other string
		if text, other = in.cutPair(text); text == "" || other == "" {
			return r, plan.Usagef("--corr %q: give two columns, as in height,weight", a.Argument)
		}
		r.columns, suffix = []string{other}, "_"+other
	}
	name, column := in.cutName(text)
	r.name, r.columns = cmp.Or(name, r.name+"_"+column+suffix), slices.Insert(r.columns, 0, column)
	return r, nil
}

// cutPair splits A,B at the first comma after which the table has a column, or else at the last.
func (in *input) cutPair(text string) (a, b string) {
	for at := range len(text) {
		if text[at] == ',' {
			if a, b = text[:at], text[at+1:]; !strings.Contains(b, ",") || in.has(b) {
				break
			}
		}
	}
	return a, b
}

// plan adds an aggregate, with the measures that it needs, and returns its column. read is the grouping's own columns.
func (g *grouping) plan(r request, read []column) column {
	a := aggregate{Function: r.Function, share: r.share}
	c := column{name: r.name, spelt: g.json, computed: true, notation: g.notation}
	var places []int
	for _, name := range r.columns {
		places = append(places, slices.Index(g.columns, name))
	}
	switch r.Function {
	case Count:
	case Stddev, Corr:
		a.moments = g.planMoments(places)
		a.measure = a.moments[0]
	default:
		a.measure = number(&g.measures, measure{operations[r.Function], places[0]})
	}
	g.aggregates = append(g.aggregates, a)

	switch r.Function {
	case Count, Distinct:
		c.field, c.computed = parquet.Int64Type.Field(), false
	case Mean, Stddev, Corr:
		c.field = parquet.DoubleType.Field()
	case Min, Max: // which may be dates
		of := read[places[0]].nullable()
		if c.computed = false; of.field != nil && (of.field.Kind.IsNumber() || of.field.Kind.IsTime()) {
			c.field = of.field
		}
		c.untyped = !g.json
	default:
		if read[places[0]].is(parquet.Float) {
			c.field = parquet.DoubleType.Field()
		}
	}
	return c
}
