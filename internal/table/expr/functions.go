package expr

import (
	"errors"
	"fmt"
	"math"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/thresh/thresh/internal/codec"
	"github.com/thresh/thresh/internal/codec/decimal"
	"github.com/thresh/thresh/internal/format"
	"github.com/thresh/thresh/internal/format/cell"
)

var (
	errNotWhole = errors.New("is not a whole number")
	errTooLong  = errors.New("would become longer than 64 MiB")

	arithmetic = map[string]func(a, b decimal.Number) decimal.Number{
		"+": decimal.Number.Add, "-": decimal.Number.Sub, "*": decimal.Number.Mul, "/": decimal.Number.Quo, "%": decimal.Number.Rem,
	}
	textFunctions = map[string]func(string) string{"lower": strings.ToLower, "upper": strings.ToUpper, "trim": strings.TrimSpace}
)

func whole(n int) number { return number{decimal.New(int64(n), 0), true} }

// numbers returns the loop that gives e as numbers.
func (v *Evaluator) numbers(e *Expr) loop[number] {
	switch {
	case e.Kind != Number:
		return each(v.texts(e), func(row uint16, text string) number {
			n, err := v.parse(text)
			if err != nil && (text == "NaN" || strings.TrimPrefix(text, "-") == "Infinity") {
				v.fail(row, e, text, fmt.Errorf("%w; if it stands for no value, use --null=%s", err, text))
			} else if err != nil {
				v.fail(row, e, text, err)
			}
			return n
		})
	case e.op == constant:
		return always(number{e.number, true})
	case e.isChoice():
		return choice(v, e, v.numbers, func(n number) bool { return !n.valid })
	case arithmetic[e.op] != nil:
		return v.calculation(e)
	case e.op == "len":
		return each(v.texts(e.args[0]), func(_ uint16, text string) number {
			return number{decimal.New(int64(utf8.RuneCountInString(text)), 0), text != ""}
		})
	case e.op == "hour":
		return ofTimes(v, e, func(t time.Time) number { return whole(t.Hour()) })
	case e.op == "month":
		return ofTimes(v, e, func(t time.Time) number { return whole(int(t.Month())) })
	case e.op == "round":
		return eachPair(v.numbers(e.args[0]), v.integers(e, 1, 0), func(_ uint16, n number, digits integer) number {
			const most = 1000
			return number{n.Round(min(max(digits.value, -most), most)), n.valid && digits.valid}
		})
	}
	return each(v.numbers(e.args[0]), func(_ uint16, n number) number { // negate or abs
		if e.op == negate || n.Sign() < 0 {
			n.Number = n.Neg()
		}
		return n
	})
}

func (v *Evaluator) calculation(e *Expr) loop[number] {
	operation, divides := arithmetic[e.op], e.op == "/" || e.op == "%"
	return eachPair(v.numbers(e.args[0]), v.numbers(e.args[1]), func(row uint16, a, b number) number {
		if !a.valid || !b.valid || divides && b.Sign() == 0 {
			return number{}
		}
		result := operation(a.Number, b.Number)
		if result.IsHuge() {
			v.fail(row, e, a.String()+" "+e.op+" "+b.String(), decimal.ErrManyDigits)
			return number{}
		}
		return number{result, true}
	})
}

// integer is one that may be null.
type integer struct {
	value int
	valid bool
}

// integers returns the loop of one of a function's arguments, which has a default if it is left out.
func (v *Evaluator) integers(call *Expr, arg, byDefault int) loop[integer] {
	if arg >= len(call.args) {
		return always(integer{byDefault, true})
	}
	return each(v.numbers(call.args[arg]), func(row uint16, n number) integer {
		value, fits := n.Units(0)
		if !fits {
			v.fail(row, call.args[arg], n.String(), errNotWhole)
		}
		return integer{int(min(max(value, -math.MaxInt32), math.MaxInt32)), n.valid && fits}
	})
}

// ofTimes returns the loop of a function of a time, which it is given in UTC.
func ofTimes[T any](v *Evaluator, call *Expr, f func(time.Time) T) loop[T] {
	return each(v.texts(call.args[0]), func(row uint16, text string) (result T) {
		if text = strings.TrimSpace(text); text == "" {
			return result
		}
		t, err := codec.ParseTime(text)
		if err != nil {
			v.fail(row, call.args[0], text, err)
			return result
		}
		return f(t.UTC())
	})
}

// texts returns the loop that gives e as text, in which null is empty.
func (v *Evaluator) texts(e *Expr) loop[string] {
	switch f := textFunctions[e.op]; {
	case e.op == constant && e.Kind != Number:
		return always(e.text)
	case e.op == column && v.JSON:
		return each(v.Cells(e), func(_ uint16, value string) string { return cell.Text(value) })
	case e.op == column:
		return v.Cells(e)
	case e.Kind == Number: // as the table writes numbers, so that the text can be read as one again
		return v.spelt(v.numbers(e), v.Notation.Point)
	case e.Kind == Boolean:
		return either(v.Filter(e), always("true"), always("false"))
	case e.isChoice():
		return choice(v, e, v.texts, func(text string) bool { return text == "" })
	case f != nil:
		return each(v.texts(e.args[0]), func(_ uint16, text string) string { return f(text) })
	}
	return v.textFunction(e)
}

func (v *Evaluator) textFunction(e *Expr) loop[string] {
	switch e.op {
	case "filename":
		return each(always(""), func(uint16, string) string { return v.File })
	case "date":
		return ofTimes(v, e, func(t time.Time) string { return v.keep(t.AppendFormat(v.text, time.DateOnly)) })
	case "extract":
		group, _ := e.number.Units(0)
		return each(v.texts(e.args[0]), func(_ uint16, text string) string {
			if found := e.pattern.FindStringSubmatch(text); found != nil {
				return found[group]
			}
			return ""
		})
	case "substr":
		return eachPair(v.texts(e.args[0]), paired(v.integers(e, 1, 0), v.integers(e, 2, math.MaxInt32)), substring)
	case "replace":
		return eachPair(v.texts(e.args[0]), paired(v.texts(e.args[1]), v.texts(e.args[2])), func(row uint16, text string, change [2]string) string {
			if change[0] == "" {
				return text
			}
			if growth := len(change[1]) - len(change[0]); growth > 0 && len(text)+growth*strings.Count(text, change[0]) > format.DefaultMaxRecord {
				v.fail(row, e, text, errTooLong)
				return ""
			}
			return strings.ReplaceAll(text, change[0], change[1])
		})
	}
	return eachPair(v.texts(e.args[0]), v.texts(e.args[1]), func(row uint16, a, b string) string { // concat
		if len(a)+len(b) > format.DefaultMaxRecord {
			v.fail(row, e, a, errTooLong)
		} else if a != "" && b != "" {
			return v.keep(append(append(v.text, a...), b...))
		}
		return ""
	})
}

func paired[T any](first, second loop[T]) loop[[2]T] {
	return eachPair(first, second, func(_ uint16, a, b T) [2]T { return [2]T{a, b} })
}

// substring is given where it starts, and its length. Characters count from 1, or from -1 at the end.
func substring(_ uint16, text string, place [2]integer) string {
	if !place[0].valid || !place[1].valid {
		return ""
	}
	first := place[0].value - 1
	if first < -1 {
		first += utf8.RuneCountInString(text) + 1
	}
	return text[offsetOf(text, first):offsetOf(text, first+max(place[1].value, 0))]
}

// offsetOf is where a character starts, given how many come before it.
func offsetOf(text string, characters int) int {
	for offset := range text {
		if characters--; characters < 0 {
			return offset
		}
	}
	return len(text)
}
