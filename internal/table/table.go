// Package table is the commands that work on tables: select, group, join, sort --by, top, dedup and shuffle.
//
// They read a table of any format as batches of columns (format.Batch), in which an empty cell has no value, and each
// step of their work is a loop over a batch. They encode their own records, and so go beneath the public API; but the
// readers, the hash tables and the shuffle are those that a user's job gets.
//
//	input.go, source.go, filter.go    files ─► rows ─► --sample, --where, --let ─► a table
//	group*.go                         table ─► keys, tallies ─► groupTable ─► shuffle ─► groupTable ─► totals ─► results
//	join*.go                          tables ─► keys, strips of the other cells ─► shuffle ─► pairs ─► results
//	order.go, top.go                  table ─► keys, strips ─► shuffle ─► the first few of each key ─► results
//	near.go                           table ─► package similar ─► the places of the removed; table ─► the other rows
//	result.go                         results ─► text in the input's own format, or else a table again
//	output.go, typing.go, writer.go   table ─► a type for each column ─► parts
package table

import (
	"slices"

	"github.com/thresh/thresh"
	"github.com/thresh/thresh/internal/codec"
	"github.com/thresh/thresh/internal/flow"
	"github.com/thresh/thresh/internal/flow/opaque"
	"github.com/thresh/thresh/internal/format"
	"github.com/thresh/thresh/internal/format/cell"
	"github.com/thresh/thresh/internal/format/parquet"
	"github.com/thresh/thresh/internal/table/expr"
)

// Options is what all the commands share: how the input is written, which rows of it count, and how to write the result.
type Options struct {
	Format string // "csv", "tsv", "jsonl", "parquet", or empty to go by the files' names
	thresh.CSV
	Filter
	Output
}

// Filter chooses rows, and adds columns to them.
type Filter struct {
	Lets       []Let
	Conditions []*expr.Expr // that must all be true
	Sample     float64      // the share of the rows to keep; zero keeps all
	Seed       uint64
	Limit      int64 // the most rows to keep; zero is no limit
}

// Let is a computed column. It hides an earlier one of its name.
type Let struct {
	Name string
	*expr.Expr
}

// Output is how a result is written.
type Output struct {
	To             string // as Format; empty is the first input's
	Extension      bool   // parts have one, even if To is empty
	PartitionBy    []string
	PartSize       int64
	Types          []NamedType
	EscapeFormulas bool
}

// NamedType is the type that a column is to be written as.
type NamedType struct {
	Column string
	Type   parquet.Type
}

// rows is those of a table, in batches.
type rows = flow.Data[*format.Batch]

// A table is rows that are being read or computed.
type table struct {
	rows    rows
	columns []column
}

// otherMembers is the name of a column whose cell is a strip of JSON members: all those of an object that have no column.
const otherMembers = "\x00others"

// A column is what is known of one before any row has been read.
type column struct {
	name string
	// spelt says that the cells are as package cell spells them. Otherwise they are plain text.
	spelt bool
	// untyped says that they are text which may stand for any type, as in CSV or in a folder's name.
	untyped bool
	// computed says that they are exact numbers, which may be rounded if the column is written as floats.
	computed bool
	field    *parquet.Field // the type, or nil
	notation codec.Notation // of numbers that are text
}

func (c column) text(value string) string {
	if c.spelt {
		return cell.Text(value)
	}
	return value
}

// is reports whether c is known to be of a kind.
func (c column) is(kind parquet.Kind) bool { return c.field != nil && c.field.Kind == kind }

// nullable is c with a type that allows null.
func (c column) nullable() column {
	if c.field != nil && !c.field.IsNullable() {
		c.field = c.field.Type.Nullable().Field()
	}
	return c
}

func namesOf(columns []column) []string {
	names := make([]string, len(columns))
	for i, c := range columns {
		names[i] = c.name
	}
	return names
}

// makeNamesDistinct adds suffix to each name from columns[from] on, for as long as an earlier one is the same.
func makeNamesDistinct(columns []column, from int, suffix string) {
	for i, name := range distinctNames(namesOf(columns), from, suffix) {
		if columns[i].name != otherMembers {
			columns[i].name = name
		}
	}
}

// number is the index of item in list, to which it is added if it is new.
func number[T comparable](list *[]T, item T) int {
	if !slices.Contains(*list, item) {
		*list = append(*list, item)
	}
	return slices.Index(*list, item)
}

// pick returns the items at the given places.
func pick[T any](items []T, places []int) []T { return appendPicked(nil, items, places) }

func appendPicked[T any](dst, items []T, places []int) []T {
	for _, place := range places {
		dst = append(dst, items[place])
	}
	return dst
}

func upTo(n int) []int {
	numbers := make([]int, n)
	for i := range numbers {
		numbers[i] = i
	}
	return numbers
}

func env(job *thresh.Job) *flow.Env { return opaque.Unwrap(job).Env() }
