package expr

import (
	"fmt"
	"slices"
	"strings"

	"github.com/thresh/thresh/internal/codec"
	"github.com/thresh/thresh/internal/codec/decimal"
	"github.com/thresh/thresh/internal/format"
	"github.com/thresh/thresh/internal/format/cell"
	"github.com/thresh/thresh/internal/memory"
)

// Selection is some rows of a batch, in ascending order.
type Selection = []uint16

// A loop works out its expression for the selected rows. What it returns is indexed by row, and lasts until its next call.
type loop[T any] func(rows Selection) []T

// A Filter returns those of the selected rows for which its expression is true. They last until its next call.
type Filter func(rows Selection) Selection

// Evaluator runs expressions over one batch after another. It is not for concurrent use.
type Evaluator struct {
	// Place says where in Columns a column's cells are.
	Place    func(name string) int
	JSON     bool // cells are in the spelling of package cell, and not plain text
	Notation codec.Notation

	// These are of the current batch.
	Columns [][]string
	File    string
	// Faults has, for each row, the first reason why it is a bad record. Faulty says whether any has one.
	Faults [format.BatchRows]error
	Faulty bool

	text []byte // of the cells that are made. Should it move as it grows, the earlier ones stay behind, unchanged
}

// Start begins on a batch, and ends the life of all that was worked out for the last.
func (v *Evaluator) Start(columns [][]string, file string) {
	v.Columns, v.File, v.text = columns, file, memory.Emptied(v.text)
	if v.Faulty {
		clear(v.Faults[:])
		v.Faulty = false
	}
}

func (v *Evaluator) fail(row uint16, e *Expr, text string, why error) {
	if v.Faults[row] != nil {
		return
	}
	if v.Faults[row], v.Faulty = fmt.Errorf("%.60q %w", text, why), true; e.op == column {
		v.Faults[row] = fmt.Errorf("column %q: %w", e.text, v.Faults[row])
	}
}

// keep takes over text, which is v.text with more after it, and returns that more.
func (v *Evaluator) keep(text []byte) string {
	added := text[len(v.text):]
	v.text = text
	return memory.AsString(added)
}

func buffer[T any]() []T { return make([]T, format.BatchRows) }

func always[T any](value T) loop[T] {
	all := slices.Repeat([]T{value}, format.BatchRows)
	return func(Selection) []T { return all }
}

// each returns the loop that calls f for every row.
func each[A, T any](operand loop[A], f func(row uint16, a A) T) loop[T] {
	results := buffer[T]()
	return func(rows Selection) []T {
		as := operand(rows)
		for _, row := range rows {
			results[row] = f(row, as[row])
		}
		return results
	}
}

// eachPair is each for two operands.
func eachPair[A, B, T any](first loop[A], second loop[B], f func(row uint16, a A, b B) T) loop[T] {
	results := buffer[T]()
	return func(rows Selection) []T {
		as, bs := first(rows), second(rows)
		for _, row := range rows {
			results[row] = f(row, as[row], bs[row])
		}
		return results
	}
}

// either returns the loop that takes a where the filter is true, and else b.
func either[T any](filter Filter, a, b loop[T]) loop[T] {
	results, others := buffer[T](), buffer[uint16]()
	return func(rows Selection) []T {
		chosen := filter(rows)
		for i, some := range [...]Selection{chosen, without(others, rows, chosen)} {
			values := [...]loop[T]{a, b}[i](some)
			for _, row := range some {
				results[row] = values[row]
			}
		}
		return results
	}
}

// without returns the rows that are not among some of them, in the room of dst.
func without(dst, rows, some Selection) Selection {
	dst = dst[:0]
	for _, row := range rows {
		if len(some) > 0 && some[0] == row {
			some = some[1:]
		} else {
			dst = append(dst, row)
		}
	}
	return dst
}

// choice returns the loop of a ?: or a ??, given how to make those of its branches.
func choice[T any](v *Evaluator, e *Expr, branch func(*Expr) loop[T], isNull func(T) bool) loop[T] {
	if e.op == choose {
		return either(v.Filter(e.args[0]), branch(e.args[1]), branch(e.args[2]))
	}
	first := branch(e.args[0])
	var firsts []T
	present := where(func(rows Selection) []T { firsts = first(rows); return firsts }, func(_ uint16, value T) bool { return !isNull(value) })
	return either(present, func(Selection) []T { return firsts }, branch(e.args[1]))
}

func (e *Expr) isChoice() bool { return e.op == choose || e.op == "??" }

// Cells returns the loop that gives e as cells, spelt like those of the table.
func (v *Evaluator) Cells(e *Expr) func(rows Selection) []string {
	switch {
	case e.op == column:
		place := v.Place(e.text)
		return func(Selection) []string { return v.Columns[place] }
	case e.isChoice() && e.Kind == Cell:
		return choice(v, e, func(e *Expr) loop[string] { return v.Cells(e) }, func(value string) bool { return value == "" || v.JSON && value == `"` })
	case e.Kind == Number:
		return v.spelt(v.numbers(e), v.Notation.Point)
	case e.Kind == Text && v.JSON:
		return each(v.texts(e), func(_ uint16, text string) string {
			if text == "" {
				return ""
			}
			return v.keep(cell.AppendOfText(v.text, text))
		})
	}
	return v.texts(e)
}

func (v *Evaluator) spelt(numbers loop[number], point byte) loop[string] {
	return each(numbers, func(_ uint16, n number) string {
		if !n.valid {
			return ""
		}
		text := v.keep(n.AppendTo(v.text))
		if point != '.' {
			return strings.Replace(text, ".", string(rune(point)), 1)
		}
		return text
	})
}

// number is one that may be null.
type number struct {
	decimal.Number
	valid bool
}

func (v *Evaluator) parse(text string) (number, error) {
	n, err := decimal.Parse(text, v.Notation.Point)
	if err != nil {
		if text = strings.Trim(text, " \t"); text == "" {
			return number{}, nil
		}
		n, err = decimal.Parse(v.Notation.Ungroup(text), v.Notation.Point)
	}
	return number{n, err == nil}, err
}
