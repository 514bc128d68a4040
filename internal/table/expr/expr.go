// Package expr is the expressions of --where and --let. Their syntax is a part of expr-lang's, whose parser it uses.
//
// An expression goes by the text of cells, so it means the same for every format. A cell has no type of its own: it is
// read as a number, a text or a truth, by what is done with it. An empty one is null.
//
// parse.go turns the parser's tree into one that has kinds. An Evaluator turns that into a loop over a batch for each
// node (evaluator.go), which works on the rows that are selected: so && and ?: never look at a row that they have ruled out.
package expr

import (
	"regexp"
	"slices"

	"github.com/thresh/thresh/internal/codec/decimal"
)

// Kind is what an expression gives.
type Kind int

// The kinds.
const (
	Cell Kind = iota // whatever a column holds
	Number
	Text
	Boolean
	null // of nil
)

// Expr is an expression, or a part of one. It never changes, and may be shared.
type Expr struct {
	Kind Kind

	op   string // an operator, a function's name, or one of those below
	args []*Expr
	at   int // in the source, in characters

	text    string // a column's name, or a constant
	number  decimal.Number
	pattern *regexp.Regexp
	members map[string]bool // of a list: texts, or the keys of numbers
	numbers bool            // it is a list of numbers
}

// The operations that have no name in the syntax.
const (
	column   = "column"
	constant = "constant"
	negate   = "negate"
	concat   = "concat"
	isNull   = "is null"
	choose   = "?:"
)

// Columns lists those that e reads, each once.
func (e *Expr) Columns() (names []string) {
	if e.op == column {
		return []string{e.text}
	}
	for _, arg := range e.args {
		for _, name := range arg.Columns() {
			if !slices.Contains(names, name) {
				names = append(names, name)
			}
		}
	}
	return names
}

// Column returns the name of a column, if e is nothing but that.
func (e *Expr) Column() (name string, is bool) { return e.text, e.op == column }

// IsDate reports whether e is a call of date.
func (e *Expr) IsDate() bool { return e.op == "date" }

// Conditions lists the parts of e that && joins.
func (e *Expr) Conditions() []*Expr {
	if e.op != "&&" {
		return []*Expr{e}
	}
	return append(e.args[0].Conditions(), e.args[1].Conditions()...)
}
