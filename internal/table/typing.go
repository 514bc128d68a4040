package table

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/thresh/thresh/internal/codec"
	"github.com/thresh/thresh/internal/flow"
	"github.com/thresh/thresh/internal/format"
	"github.com/thresh/thresh/internal/format/parquet"
	"github.com/thresh/thresh/internal/memory"
	"github.com/thresh/thresh/internal/plan"
)

// giveTypes makes the columns at some places fit to be written as Parquet, each with a type; or as JSON Lines, each spelt.
// Those whose types are neither known nor given take a round in which every cell is looked at.
func (in *input) giveTypes(t *table, places []int) (*table, error) {
	toParquet := in.target().Format == plan.Parquet
	given := map[int]bool{}
	for _, named := range in.Types {
		found, err := t.find("--types", []string{named.Column})
		if err != nil {
			return nil, err
		}
		t.columns[found[0]].field, given[found[0]] = named.Type.Field(), true
	}
	unknown := slices.DeleteFunc(slices.Clone(places), func(i int) bool {
		c := t.columns[i]
		return c.field != nil || !toParquet && !c.untyped
	})

	// Parquet's writer checks plain cells itself. That saves a pass, but it must be in this stage to name a row's place.
	checksLater := toParquet && len(unknown) == 0 && in.PartitionBy == nil
	changes := map[int]conversion{}
	for i, c := range t.columns {
		if !slices.Contains(places, i) && !given[i] {
			continue
		}
		switch isNumber := c.field != nil && c.field.Kind.IsNumber(); {
		case c.field == nil && c.computed && !c.spelt:
			changes[i] = asNumber(c)
		case c.field == nil, c.spelt && !given[i] && (!c.computed || !toParquet):
		case !checksLater || c.spelt || c.computed || isNumber && c.notation != plainNotation:
			changes[i] = asType(c)
		}
	}
	if t = t.convert(changes, true); len(unknown) == 0 {
		return t, nil
	}

	restore := t.keep()
	profiles, err := profileColumns(t, unknown)
	if err != nil {
		return nil, err
	}
	t, changes = &table{restore(), t.columns}, map[int]conversion{}
	for j, i := range unknown {
		c := &t.columns[i]
		c.field = profiles[j].bestType(*c).Field()
		switch isNumber := c.field.Kind.IsNumber(); {
		case c.computed && c.field.Kind == parquet.Float:
			changes[i] = asType(*c)
		case !c.untyped:
		case isNumber && (!toParquet || c.spelt || c.notation != plainNotation):
			changes[i] = asNumber(*c)
		case !toParquet: // a date is as it was written
			changes[i] = asType(column{spelt: c.spelt, field: parquet.StringType.Field()})
		}
	}
	return t.convert(changes, true), nil
}

// A conversion appends what a cell that is not empty becomes.
type conversion func(dst []byte, value string) ([]byte, error)

var plainNotation = codec.Notation{Point: '.'}

// plainNumber is a number as JSON has it: with a point, and nothing between its digits.
func (c column) plainNumber(text string) string {
	notation := c.notation
	if notation.Thousands != 0 {
		text = notation.Ungroup(text)
	}
	if notation.Point != '.' {
		if strings.Contains(text, ".") { // it must not pass for a number
			return text + " (under --decimal-comma)"
		}
		return strings.Replace(text, string(rune(notation.Point)), ".", 1)
	}
	return text
}

// asNumber is for cells that are known to be numbers. They keep their digits.
func asNumber(c column) conversion {
	return func(dst []byte, value string) ([]byte, error) {
		return append(dst, c.plainNumber(c.text(value))...), nil
	}
}

// asType spells cells as values of the column's type.
func asType(c column) conversion {
	kind, bits := c.field.Kind, 64
	if c.field.String() == "float" {
		bits = 32
	}
	return func(dst []byte, value string) ([]byte, error) {
		text := c.text(value)
		switch {
		case c.spelt && kind == parquet.JSON:
			return append(dst, value...), nil
		case text == "" && kind != parquet.String:
			return dst, nil
		case kind.IsNumber() && (!c.spelt || !isSpeltNumber(value)):
			text = c.plainNumber(text)
		}
		if c.computed && kind == parquet.Float {
			if x, _ := strconv.ParseFloat(text, bits); !math.IsInf(x, 0) {
				return parquet.AppendFloat(dst, x, bits), nil
			}
		}
		return c.field.Respell(dst, text)
	}
}

// convert returns t with some of its columns changed, which are then spelt or not. A row whose cell cannot be changed
// is a bad record.
func (t *table) convert(changes map[int]conversion, spelt bool) *table {
	if len(changes) == 0 {
		return t
	}
	columns, byColumn := slices.Clone(t.columns), make([]conversion, len(t.columns))
	for i, change := range changes {
		if columns[i].spelt, byColumn[i] = spelt, change; spelt {
			columns[i].notation = plainNotation
		}
	}
	names := namesOf(columns)
	return &table{columns: columns, rows: flow.TransformEach(t.rows, func(_ *flow.Task, send func(*format.Batch)) func(*format.Batch) {
		return (&converter{sender: sender{send: send}, names: names, changes: byColumn, changed: make([][]string, len(names))}).add
	})}
}

// project returns the columns of t at the given places, which may repeat.
func (t *table) project(places []int) *table {
	return &table{columns: pick(t.columns, places), rows: flow.TransformEach(t.rows, func(_ *flow.Task, send func(*format.Batch)) func(*format.Batch) {
		s := sender{send: send}
		return func(b *format.Batch) { s.sendRows(b, pick(b.Columns, places), everyRow[:b.Len], nil) }
	})}
}

// converter runs conversions for one attempt. It leaves the batches that it is handed as they are.
type converter struct {
	sender
	names        []string
	changes      []conversion // by column
	changed, all [][]string
	text         []byte // of the changed cells. Should it move as it grows, the earlier ones stay behind, unchanged
}

func (c *converter) add(b *format.Batch) {
	var faults []error
	c.all = append(c.all[:0], b.Columns...)
	for i, change := range c.changes {
		if change == nil {
			continue
		}
		c.changed[i] = append(c.changed[i][:0], b.Columns[i]...)
		c.all[i] = c.changed[i]
		for row, value := range c.changed[i] {
			if value == "" {
				continue
			}
			text, err := change(c.text, value)
			if c.changed[i][row], c.text = memory.AsString(text[len(c.text):]), text; err != nil {
				faults = noteFault(faults, b.Len, row, fmt.Errorf("column %q: %w", c.names[i], err))
			}
		}
	}
	c.sendRows(b, c.all, everyRow[:b.Len], faults)
	c.text = memory.Emptied(c.text)
}

// noteFault keeps the first fault of each of so many rows. faults is nil until there is one.
func noteFault(faults []error, rows, row int, fault error) []error {
	if faults == nil {
		faults = make([]error, rows)
	}
	if faults[row] == nil {
		faults[row] = fault
	}
	return faults
}
