package table

import (
	"strconv"
	"strings"

	"github.com/thresh/thresh/internal/codec"
	"github.com/thresh/thresh/internal/codec/decimal"
	"github.com/thresh/thresh/internal/flow"
	"github.com/thresh/thresh/internal/format"
	"github.com/thresh/thresh/internal/format/parquet"
)

// A profile is what the cells of a column have been seen to be. It settles the type that holds them all.
type profile struct {
	Seen         cellKinds
	Whole, Scale int // the most digits before and after the point
}

// cellKinds is a set of the things that a cell may be.
type cellKinds uint16

const (
	integers  cellKinds = 1 << iota // that fit an int64
	fractions                       // and any other numbers
	notFloats                       // numbers that a double would change
	dates
	localTimes
	zonedTimes
	nanoseconds // times that need them
	farTimes    // that cannot have them
	bools
	texts
	nested

	numbers = integers | fractions | notFloats
	times   = localTimes | zonedTimes | nanoseconds | farTimes
)

// profileColumns ends the round, and returns the profiles of the columns at some places.
func profileColumns(t *table, places []int) ([]profile, error) {
	columns := pick(t.columns, places)
	byTask, err := flow.Collect(flow.Transform(t.rows, func(t *flow.Task, send func([]profile)) func(*format.Batch) {
		profiles := make([]profile, len(places))
		t.AtEnd(func() { send(profiles) })
		return func(b *format.Batch) {
			for i, place := range places {
				profiles[i].addAll(columns[i], b.Columns[place])
			}
		}
	}))
	all := make([]profile, len(places))
	for _, profiles := range byTask {
		for i, p := range profiles {
			all[i] = profile{all[i].Seen | p.Seen, max(all[i].Whole, p.Whole), max(all[i].Scale, p.Scale)}
		}
	}
	return all, err
}

func (p *profile) addAll(c column, cells []string) {
	for _, value := range cells {
		switch {
		case c.untyped && p.Seen&texts != 0:
			return
		case c.untyped:
			p.addText(c, c.text(value))
		case value == "":
		case value[0] == '"':
			p.Seen |= texts
		case value[0] == '{' || value[0] == '[':
			p.Seen |= nested
		case value[0] == 't' || value[0] == 'f':
			p.Seen |= bools
		case !p.addNumber(value):
			p.Seen |= nested // it has so many digits that only JSON holds it
		case !fitsFloat(value):
			p.Seen |= notFloats
		}
	}
}

func (p *profile) addText(c column, text string) {
	if text == "" {
		return
	}
	if number := c.plainNumber(text); isCanonical(number) && p.addNumber(number) {
		return
	}
	when, err := codec.ParseTime(text)
	switch clock := text[min(len(text), len("2024-05-31")):]; {
	case err != nil:
		p.Seen |= texts
	case clock == "":
		p.Seen |= dates
	case strings.ContainsAny(clock, "ZzUG+-"):
		p.Seen |= zonedTimes
	default:
		p.Seen |= localTimes
	}
	if err == nil && when.Nanosecond()%1000 != 0 {
		p.Seen |= nanoseconds
	}
	if err == nil && (when.Year() < 1678 || when.Year() > 2261) {
		p.Seen |= farTimes
	}
}

// isCanonical reports whether a number has no other sign than a minus, no exponent and no zero in front. Any of those is
// a part of the text, as in a phone number or a postcode, and would be lost.
func isCanonical(text string) bool {
	digits, negative := strings.CutPrefix(text, "-")
	whole, rest := decimal.CutDigits(digits)
	if fraction, hasPoint := strings.CutPrefix(rest, "."); hasPoint && fraction != "" {
		_, rest = decimal.CutDigits(fraction)
	}
	return rest == "" && whole.Text != "" && (whole.Text[0] != '0' || whole.Text == "0" && (!negative || strings.Trim(digits, "0.") != ""))
}

func (p *profile) addNumber(text string) (isNumber bool) {
	var n decimal.Numeral
	if n.Scan(text, '.') != nil {
		return false
	}
	p.Whole, p.Scale = max(p.Whole, n.Places()), max(p.Scale, n.Scale())
	isInteger := n.Frac.Text == "" && n.Exponent == 0
	if isInteger && n.Places() > limbDigits {
		_, err := strconv.ParseInt(text, 10, 64)
		isInteger = err == nil
	}
	if isInteger {
		p.Seen |= integers
	} else {
		p.Seen |= fractions
	}
	return true
}

// fitsFloat reports whether a number would be read back from a double with the same value.
func fitsFloat(text string) bool {
	const safeDigits = 15
	if len(text) <= safeDigits && !strings.ContainsAny(text, "eE") {
		return true
	}
	var room [32]byte
	n, _ := decimal.Parse(text, '.')
	back, err := decimal.Parse(string(parquet.AppendFloat(room[:0], n.Float64(), 64)), '.')
	return err == nil && back.Compare(n) == 0
}

// bestType is the first that holds all of the column's cells exactly. Only computed numbers may have to be rounded.
func (p profile) bestType(c column) parquet.Type {
	only := func(allowed cellKinds) bool { return p.Seen&^allowed == 0 }
	isJSON, digits := !c.untyped && !c.computed, p.Whole+p.Scale
	switch {
	case p.Seen == 0 && !c.computed, p.Seen == texts:
		return parquet.StringType
	case only(integers | notFloats):
		return parquet.Int64Type
	case only(integers|fractions) && isJSON:
		return parquet.DoubleType
	case only(numbers) && digits <= limbDigits:
		return parquet.DecimalType(limbDigits, p.Scale)
	case only(numbers) && digits <= parquet.MaxPrecision:
		return parquet.DecimalType(parquet.MaxPrecision, p.Scale)
	case c.computed:
		return parquet.DoubleType
	case only(bools):
		return parquet.BoolType
	case isJSON:
		return parquet.JSONType
	case only(dates | farTimes):
		return parquet.DateType
	case p.Seen&(nanoseconds|farTimes) == nanoseconds|farTimes:
	case only(dates | times&^zonedTimes), only(times &^ localTimes):
		return parquet.TimestampType(p.Seen&zonedTimes != 0, p.Seen&nanoseconds != 0)
	}
	return parquet.StringType
}
