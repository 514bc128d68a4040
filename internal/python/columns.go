package python

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/thresh/thresh/internal/flow"
	"github.com/thresh/thresh/internal/flow/parquetsink"
	"github.com/thresh/thresh/internal/format/cell"
	"github.com/thresh/thresh/internal/format/parquet"
	"github.com/thresh/thresh/internal/memory"
	"github.com/thresh/thresh/internal/python/pickle"
	"github.com/thresh/thresh/internal/task"
)

// writeParquet takes two rounds, since all parts must have the same columns, and any row may add one. In the first, Python
// sends each row as JSON in bytes, which is kept, and at the end of a task a column of all that it has seen, in a str.
func writeParquet(batches flow.Data[batch], dir string) error {
	ofKind := func(kind pickle.Kind) flow.Data[string] {
		return flow.Transform(batches, func(_ *flow.Task, send func(string)) func(batch) {
			return func(b batch) {
				for _, item := range b.items {
					if item.Kind() == kind {
						send(memory.AsString(item.Contents()))
					}
				}
			}
		})
	}
	objects := flow.Keep(ofKind(pickle.Bytes).OfThisRound())
	byTask, err := flow.Collect(ofKind(pickle.String))
	if err != nil {
		return err
	}
	table := &column{Kind: "dict"}
	for _, text := range byTask {
		var seen column
		if err := json.Unmarshal([]byte(text), &seen); err != nil {
			return err
		} else if err := table.merge(&seen, ""); err != nil {
			return err
		}
	}
	if objects = objects.Use("write_parquet", flow.Accepts{}); len(byTask) == 0 { // without a row there are no columns, and so no part
		flow.WriteParts(objects, dir, "", task.SinkEdge{Lazy: true}, func(*flow.Task, *task.SinkWriter) func(string) { return func(string) {} })
		return nil
	}
	types, err := table.fieldTypes("")
	var columns []parquet.Column
	for _, t := range types {
		columns = append(columns, parquet.Column{Type: t})
	}
	parquetsink.Write(flow.Transform(objects, func(_ *flow.Task, send func(parquetsink.Row)) func(string) {
		var array []byte
		return func(object string) {
			array = table.appendFields(append(memory.Emptied(array), '['), object, false)
			array[len(array)-1] = ']'
			send(parquetsink.Row{Cells: memory.AsString(array)})
		}
	}), columns, dir, false)
	return err
}

// column is what the values in one place of the rows have been. _columns.py has the same, for one task.
type column struct {
	Name         string
	Kind         string    // the name of a Python type, or empty if all were None
	Whole, Scale int       // of numbers: the most digits before and after the point
	Inner        []*column // the fields of a dict, in the order that they first came, or the element of a list

	member  string         // Name as a cell
	indexes map[string]int // of Inner, by member
}

var scalarTypes = map[string]parquet.Type{
	"": parquet.StringType, "str": parquet.StringType, "bytes": parquet.BytesType, "bool": parquet.BoolType,
	"int": parquet.Int64Type, "float": parquet.DoubleType, "date": parquet.DateType,
	"datetime": parquet.TimestampType(false, false), "datetime with a zone": parquet.TimestampType(true, false),
}

// merge adds what another task has seen.
func (c *column) merge(other *column, path string) error {
	kinds := []string{c.Kind, other.Kind}
	switch {
	case c.Kind == other.Kind || slices.Contains(kinds, ""):
		c.Kind = cmp.Or(kinds...)
	case slices.Contains(kinds, "int") && slices.Contains(kinds, "float"):
		c.Kind = "float"
	case slices.Contains(kinds, "int") && slices.Contains(kinds, "Decimal"):
		c.Kind = "Decimal"
	default:
		return fmt.Errorf("column %q has both %s and %s, and a column of Parquet has one type", path, c.Kind, other.Kind)
	}
	c.Whole, c.Scale = max(c.Whole, other.Whole), max(c.Scale, other.Scale)
	for _, inner := range other.Inner {
		member := cell.OfText(inner.Name)
		if _, known := c.indexes[member]; !known {
			if c.indexes == nil {
				c.indexes = map[string]int{}
			}
			c.indexes[member], c.Inner = len(c.Inner), append(c.Inner, &column{Name: inner.Name, member: member})
		}
		if err := c.Inner[c.indexes[member]].merge(inner, c.pathTo(path, inner)); err != nil {
			return err
		}
	}
	return nil
}

func (c *column) pathTo(path string, inner *column) string {
	if c.Kind == "list" || path == "" {
		return path + inner.Name
	}
	return path + "." + inner.Name
}

func (c *column) fieldTypes(path string) (types []parquet.Type, _ error) {
	if len(c.Inner) == 0 {
		return nil, fmt.Errorf("%s is an empty dict in every row, which Parquet cannot hold", cmp.Or(path, "the record"))
	}
	for _, inner := range c.Inner {
		t, err := inner.parquetType(c.pathTo(path, inner))
		if err != nil {
			return nil, err
		}
		types = append(types, t.Named(inner.Name))
	}
	return types, nil
}

func (c *column) parquetType(path string) (parquet.Type, error) {
	switch digits := c.Whole + c.Scale; c.Kind {
	case "dict":
		fields, err := c.fieldTypes(path)
		return parquet.StructOf(fields...), err
	case "list":
		element, err := c.fieldTypes(path)
		if err != nil {
			return nil, err
		}
		return parquet.ListOf(element[0]), nil
	case "Decimal":
		const int64Digits = 18
		if digits <= int64Digits {
			return parquet.DecimalType(int64Digits, c.Scale), nil
		} else if digits <= parquet.MaxPrecision {
			return parquet.DecimalType(parquet.MaxPrecision, c.Scale), nil
		}
		return nil, fmt.Errorf("column %q needs %d digits, and a decimal in Parquet has at most %d", path, digits, parquet.MaxPrecision)
	}
	return scalarTypes[c.Kind], nil
}

// appendValue appends JSON in which every object has all the fields of its column, in their order.
func (c *column) appendValue(dst []byte, value string) []byte {
	switch {
	case value == "" || value == "null":
		return append(dst, "null"...)
	case c.Kind == "dict":
		dst = c.appendFields(append(dst, '{'), value, true)
		dst[len(dst)-1] = '}'
	case c.Kind == "list" && value != "[]":
		dst = append(dst, '[')
		for element := range cell.Elements(value) {
			dst = append(c.Inner[0].appendValue(dst, element), ',')
		}
		dst[len(dst)-1] = ']'
	default:
		dst = append(dst, value...)
	}
	return dst
}

// appendFields appends the values of an object's fields, each with a comma after it.
func (c *column) appendFields(dst []byte, object string, withNames bool) []byte {
	values := make([]string, len(c.Inner))
	for m := range cell.Members(object) {
		values[c.indexes[m.Name]] = m.Value
	}
	for i, inner := range c.Inner {
		if withNames {
			dst = append(append(dst, inner.member...), `":`...)
		}
		dst = append(inner.appendValue(dst, values[i]), ',')
	}
	return dst
}
