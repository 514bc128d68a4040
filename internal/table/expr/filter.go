package expr

import (
	"errors"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/thresh/thresh/internal/codec"
	"github.com/thresh/thresh/internal/codec/decimal"
)

// where returns the filter of the rows for which holds is true.
func where[A any](operand loop[A], holds func(row uint16, a A) bool) Filter {
	kept := buffer[uint16]()
	return func(rows Selection) Selection {
		as, count := operand(rows), 0
		for _, row := range rows {
			if kept[count] = row; holds(row, as[row]) {
				count++
			}
		}
		return kept[:count]
	}
}

// wherePair is where for two operands.
func wherePair[A any](first, second loop[A], holds func(a, b A) bool) Filter {
	var bs []A
	both := func(rows Selection) []A {
		as := first(rows)
		bs = second(rows)
		return as
	}
	return where(both, func(row uint16, a A) bool { return holds(a, bs[row]) })
}

// outcomes says of each comparison whether it holds if the first operand is less, equal and greater.
var outcomes = map[string][3]bool{
	"==": {false, true, false}, "!=": {true, false, true},
	"<": {true, false, false}, "<=": {true, true, false},
	">": {false, false, true}, ">=": {false, true, true},
}

var searches = map[string]func(text, part string) bool{"contains": strings.Contains, "startsWith": strings.HasPrefix, "endsWith": strings.HasSuffix}

// Filter returns that of the rows for which e is true.
func (v *Evaluator) Filter(e *Expr) Filter {
	if outcome, isComparison := outcomes[e.op]; isComparison {
		return v.comparison(outcome, e.args[0], e.args[1])
	}
	if search := searches[e.op]; search != nil {
		return wherePair(v.texts(e.args[0]), v.texts(e.args[1]), func(text, part string) bool { return text != "" && part != "" && search(text, part) })
	}
	switch e.op {
	case "&&":
		a, b := v.Filter(e.args[0]), v.Filter(e.args[1])
		return func(rows Selection) Selection { return b(a(rows)) }
	case "||":
		a, b, rest, kept := v.Filter(e.args[0]), v.Filter(e.args[1]), buffer[uint16](), buffer[uint16]()
		return func(rows Selection) Selection {
			rest = without(rest, rows, a(rows))
			return without(kept, rows, without(rest, rest, b(rest)))
		}
	case "!":
		a, kept := v.Filter(e.args[0]), buffer[uint16]()
		return func(rows Selection) Selection { return without(kept, rows, a(rows)) }
	case isNull:
		return where(v.texts(e.args[0]), func(_ uint16, text string) bool { return text == "" })
	case "matches":
		return where(v.texts(e.args[0]), func(_ uint16, text string) bool { return text != "" && e.pattern.MatchString(text) })
	case "in":
		return v.membership(e)
	}
	return where(v.truths(e), func(_ uint16, t truth) bool { return t == yes })
}

func (v *Evaluator) membership(e *Expr) Filter {
	if !e.numbers {
		times := slices.DeleteFunc(slices.Collect(maps.Keys(e.members)), func(member string) bool { return !isTime(member) })
		return where(v.texts(e.args[0]), func(_ uint16, text string) bool {
			return text != "" && (e.members[text] || slices.ContainsFunc(times, func(time string) bool { return compareTexts(text, time) == 0 }))
		})
	}
	var key []byte
	return where(v.numbers(e.args[0]), func(_ uint16, n number) bool {
		key = n.AppendKey(key[:0])
		return n.valid && e.members[string(key)]
	})
}

func (v *Evaluator) comparison(outcome [3]bool, a, b *Expr) Filter {
	switch comparedAs(a, b) {
	case Boolean:
		return wherePair(v.truths(a), v.truths(b), func(a, b truth) bool { return a != unknown && b != unknown && outcome[1+a-b] })
	case Number:
		general := wherePair(v.numbers(a), v.numbers(b), func(a, b number) bool { return a.valid && b.valid && outcome[1+a.Compare(b.Number)] })
		if a.op == column && b.op == constant && b.Kind == Number {
			return v.threshold(outcome, a, b.number, general)
		}
		return general
	case Text:
		return wherePair(v.texts(a), v.texts(b), func(a, b string) bool { return a != "" && b != "" && outcome[1+compareTexts(a, b)] })
	}
	return wherePair(v.texts(a), v.texts(b), func(a, b string) bool {
		x, _ := v.parse(a)
		if y, _ := v.parse(b); x.valid && y.valid {
			return outcome[1+x.Compare(y.Number)]
		}
		return a != "" && b != "" && outcome[1+compareTexts(a, b)]
	})
}

// truth is a bool that may be null.
type truth int8

const (
	unknown truth = iota
	no
	yes
)

var errNotTruth = errors.New("is neither true nor false")

func (v *Evaluator) truths(e *Expr) loop[truth] {
	switch {
	case e.isChoice() && e.Kind == Boolean:
		return choice(v, e, v.truths, func(t truth) bool { return t == unknown })
	case e.Kind == Boolean && e.op != constant:
		return either(v.Filter(e), always(yes), always(no))
	}
	return each(v.texts(e), func(row uint16, text string) truth {
		switch text { // as most are written
		case "true":
			return yes
		case "false":
			return no
		}
		switch trimmed := strings.TrimSpace(text); {
		case trimmed == "1" || strings.EqualFold(trimmed, "true"):
			return yes
		case trimmed == "0" || strings.EqualFold(trimmed, "false"):
			return no
		case trimmed != "":
			v.fail(row, e, text, errNotTruth)
		}
		return unknown
	})
}

// Bounds is two texts between which all of a column's cells lie: by value, if they are Numbers.
type Bounds struct {
	Least, Most string
	Numbers     bool
	// Times says that all are times in UTC. Most may then be a whole second with a ~ after it, which is past all of its fractions.
	Times bool
}

// MayHold reports false if e cannot be true of any row, given the bounds of those columns that have them.
func (e *Expr) MayHold(boundsOf func(column string) (Bounds, bool)) bool {
	outcome, isComparison := outcomes[e.op]
	switch {
	case e.op == "&&":
		return e.args[0].MayHold(boundsOf) && e.args[1].MayHold(boundsOf)
	case e.op == "||":
		return e.args[0].MayHold(boundsOf) || e.args[1].MayHold(boundsOf)
	case isComparison && e.args[0].op == constant:
		slices.Reverse(outcome[:])
		return mayCompare(outcome, e.args[1], e.args[0], boundsOf)
	case isComparison:
		return mayCompare(outcome, e.args[0], e.args[1], boundsOf)
	case e.op != "in":
		return true
	}
	for member := range e.members {
		value := &Expr{op: constant, Kind: Text, text: member}
		if e.numbers {
			value = numberOf(decimal.OfKey([]byte(member)))
		}
		if mayCompare(outcomes["=="], e.args[0], value, boundsOf) {
			return true
		}
	}
	return false
}

func mayCompare(outcome [3]bool, subject, value *Expr, boundsOf func(string) (Bounds, bool)) bool {
	if subject.op != column || value.op != constant {
		return true
	}
	bounds, known := boundsOf(subject.text)
	low, high := strings.Compare(bounds.Least, value.text), strings.Compare(bounds.Most, value.text)
	if least, err := decimal.Parse(bounds.Least, '.'); bounds.Numbers {
		most, errMost := decimal.Parse(bounds.Most, '.')
		low, high, known = least.Compare(value.number), most.Compare(value.number), known && err == nil && errMost == nil && value.Kind == Number
	} else if known = known && value.Kind == Text; isTime(value.text) {
		second, hasFractions := strings.CutSuffix(bounds.Most, "~")
		when, _ := codec.ParseTime(value.text)
		if hasFractions {
			when = when.Add(-time.Second)
		}
		low, high = compareTexts(bounds.Least, value.text), compareTexts(second, when.UTC().Format(time.RFC3339Nano))
		known = known && bounds.Times // texts that are in order need not be so as instants
	}
	return !known || slices.Contains(outcome[1+min(low, high):2+max(low, high)], true)
}
