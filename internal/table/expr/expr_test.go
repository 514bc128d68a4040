package expr

import (
	"cmp"
	"errors"
	"fmt"
	"math/big"
	"math/rand/v2"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/thresh/thresh/internal/codec"
	"github.com/thresh/thresh/internal/format/cell"
)

// A term is a random expression, with a naive way to work it out for one row. Every value is a text there, and null is "".
type term struct {
	source string
	kind   Kind
	value  func(row map[string]string) string
}

// bad is what the naive way panics with at a bad record.
type bad struct{}

var plainNumber = regexp.MustCompile(`^-?\d+(\.\d+)?$`)

func asNumber(text string) (n *big.Rat, scale int) {
	if text = strings.TrimSpace(text); text == "" {
		return nil, 0
	} else if !plainNumber.MatchString(text) {
		panic(bad{})
	}
	_, fraction, _ := strings.Cut(text, ".")
	n, _ = new(big.Rat).SetString(text)
	return n, len(fraction)
}

func spell(n *big.Rat, scale int) string {
	if text := n.FloatString(scale); strings.Trim(text, "-0.") != "" {
		return text
	}
	return new(big.Rat).FloatString(scale)
}

func asTruth(text string) bool {
	if !slices.Contains([]string{"", "0", "1", "true", "false"}, strings.TrimSpace(text)) {
		panic(bad{})
	}
	return strings.TrimSpace(text) == "1" || text == "true"
}

var (
	columnNames = []string{"a", "b", "c"}
	someCells   = []string{"", "", "0", "1", "1", "-3", "2.50", "2.5", " 7", "0.1", "10", "123456789012345678901.5", "true", "Ab", "é\"b", "ab"}
)

type generator struct{ *rand.Rand }

func pick[T any](g generator, from ...T) T { return from[g.IntN(len(from))] }

func fixed(source string, kind Kind, value string) term {
	return term{source, kind, func(map[string]string) string { return value }}
}

func combine(kind Kind, format string, f func(values ...string) string, operands ...term) term {
	var sources []any
	for _, operand := range operands {
		sources = append(sources, operand.source)
	}
	return term{fmt.Sprintf("("+format+")", sources...), kind, func(row map[string]string) string {
		var values []string
		for _, operand := range operands {
			values = append(values, operand.value(row))
		}
		return f(values...)
	}}
}

// term returns one of the given kind, or else a column.
func (g generator) term(kind Kind, depth int) term {
	switch {
	case g.IntN(4) == 0 || depth == 0 && (kind == Cell || kind == Boolean):
		name := pick(g, columnNames...)
		return term{name, Cell, func(row map[string]string) string { return row[name] }}
	case depth == 0 && kind == Number:
		text := pick(g, "0", "1", "2.5", "0.10", "10", "3")
		return fixed(text, Number, text)
	case depth == 0:
		text := pick(g, "a", "ab", "1", "2.5", "é")
		return fixed(strconv.Quote(text), Text, text)
	case kind == Cell || g.IntN(6) == 0:
		return g.choice(kind, depth-1)
	}
	return map[Kind]func(int) term{Number: g.number, Text: g.text, Boolean: g.condition}[kind](g.IntN(depth))
}

func (g generator) choice(kind Kind, depth int) term {
	condition, a, b := g.term(Boolean, depth), g.term(kind, depth), g.term(kind, depth)
	if kind = a.kind; b.kind != kind {
		kind = Cell
	}
	if g.IntN(2) == 0 {
		return term{"(" + a.source + " ?? " + b.source + ")", kind, func(row map[string]string) string {
			if first := a.value(row); first != "" {
				return first
			}
			return b.value(row)
		}}
	}
	return term{"(" + condition.source + " ? " + a.source + " : " + b.source + ")", kind, func(row map[string]string) string {
		return map[bool]term{true: a, false: b}[asTruth(condition.value(row))].value(row)
	}}
}

func (g generator) number(depth int) term {
	op, a, b := pick(g, "+", "-", "*", "/", "len", "abs", "round"), g.term(Number, depth), g.term(Number, depth)
	switch op {
	case "len":
		return combine(Number, "len(%s)", func(v ...string) string { return strings.TrimPrefix(strconv.Itoa(len([]rune(v[0]))), "0") }, g.term(Text, depth))
	case "abs", "round":
		b = fixed("0", Number, "0")
	}
	format := cmp.Or(map[string]string{"abs": "abs(%s) + %s", "round": "round(%s, 1) + %s"}[op], "%s "+op+" %s")
	return combine(Number, format, func(v ...string) string {
		x, xScale := asNumber(v[0])
		switch y, yScale := asNumber(v[1]); {
		case x == nil || y == nil || op == "/" && y.Sign() == 0:
			return ""
		case op == "/":
			quotient, _ := x.Quo(x, y).Float64()
			return strconv.FormatFloat(quotient, 'f', -1, 64)
		case op == "*":
			return spell(x.Mul(x, y), xScale+yScale)
		case op == "abs":
			return spell(x.Abs(x), xScale)
		case op == "round":
			return spell(x, min(xScale, 1))
		default:
			return spell(map[string]func(x, y *big.Rat) *big.Rat{"+": x.Add, "-": x.Sub}[op](x, y), max(xScale, yScale))
		}
	}, a, b)
}

func (g generator) text(depth int) term {
	a := g.term(pick(g, Text, Number), depth)
	switch g.IntN(5) {
	case 0:
		return combine(Text, "upper(%s)", func(v ...string) string { return strings.ToUpper(v[0]) }, a)
	case 1:
		return combine(Text, `replace(%s, "b", "")`, func(v ...string) string { return strings.ReplaceAll(v[0], "b", "") }, a)
	case 2:
		return combine(Text, `extract(%s, "[.](\\d)")`, func(v ...string) string { return strings.TrimPrefix(regexp.MustCompile(`[.]\d`).FindString(v[0]), ".") }, a)
	case 3:
		return combine(Text, "substr(%s, 2, 2)", func(v ...string) string {
			chars := []rune(v[0])
			return string(chars[min(1, len(chars)):min(3, len(chars))])
		}, a)
	}
	return combine(Text, "trim(%s) + %s", func(v ...string) string {
		if first := strings.TrimSpace(v[0]); first != "" && v[1] != "" {
			return first + v[1]
		}
		return ""
	}, a, g.term(Text, depth))
}

func (g generator) condition(depth int) term {
	test := func(format string, holds func(v ...string) bool, operands ...term) term {
		return combine(Boolean, format, func(v ...string) string { return strconv.FormatBool(holds(v...)) }, operands...)
	}
	switch p, q := g.term(Boolean, depth), g.term(Boolean, depth); g.IntN(9) {
	case 0, 1:
		isOr := g.IntN(2) == 0
		return term{"(" + p.source + map[bool]string{false: " && ", true: " || "}[isOr] + q.source + ")", Boolean, func(row map[string]string) string {
			if asTruth(p.value(row)) == isOr {
				return strconv.FormatBool(isOr)
			}
			return strconv.FormatBool(asTruth(q.value(row)))
		}}
	case 2:
		return test("!%s", func(v ...string) bool { return !asTruth(v[0]) }, p)
	case 3:
		return test("%s == nil", func(v ...string) bool { return v[0] == "" }, g.term(Number, depth))
	case 4:
		return test("%s contains %s", func(v ...string) bool { return v[1] != "" && strings.Contains(v[0], v[1]) }, g.term(Text, depth), g.term(Text, depth))
	case 5:
		return test("%s in [1, 2.5]", func(v ...string) bool {
			n, _ := asNumber(v[0])
			return n != nil && (n.RatString() == "1" || n.RatString() == "5/2")
		}, g.term(Number, depth))
	}
	kind, op := pick(g, Number, Text, Cell), pick(g, "==", "!=", "<", "<=", ">", ">=")
	a, b := g.term(kind, depth), g.term(kind, depth)
	return test("%s "+op+" %s", func(v ...string) bool {
		order := strings.Compare(v[0], v[1])
		bothNumbers := plainNumber.MatchString(strings.TrimSpace(v[0])) && plainNumber.MatchString(strings.TrimSpace(v[1]))
		if a.kind == Number || b.kind == Number || a.kind == Cell && b.kind == Cell && bothNumbers {
			x, _ := asNumber(v[0])
			if y, _ := asNumber(v[1]); x != nil && y != nil {
				order = x.Cmp(y)
			}
		}
		return v[0] != "" && v[1] != "" && map[string]bool{"==": order == 0, "!=": order != 0, "<": order < 0, "<=": order <= 0, ">": order > 0, ">=": order >= 0}[op]
	}, a, b)
}

const badRecord = "a bad record"

// evaluate returns the text of e for each row, whose cells are plain text.
func evaluate(e *Expr, rows []map[string]string, json bool) (results []string) {
	names := e.Columns()
	columns, selected := make([][]string, len(names)), Selection{}
	for i, row := range rows {
		selected = append(selected, uint16(i))
		for c, name := range names {
			value := row[name]
			if json && !plainNumber.MatchString(value) && (value != "" || i%2 == 0) {
				value = cell.OfText(value)
			}
			columns[c] = append(columns[c], value)
		}
	}
	v := &Evaluator{Place: func(name string) int { return slices.Index(names, name) }, JSON: json, Notation: codec.Notation{Point: '.'}}
	cells := v.Cells(e)
	v.Start(columns, "logs/a.csv")
	for i, value := range cells(selected)[:len(rows)] {
		if json {
			value = cell.Text(value)
		}
		if v.Faults[i] != nil {
			value = badRecord
		}
		results = append(results, value)
	}
	return results
}

func TestAgreesWithANaiveEvaluator(t *testing.T) {
	seen := map[bool]int{}
	for seed := range uint64(3000) {
		g := generator{rand.New(rand.NewPCG(seed, 0))}
		naive := g.term(pick(g, Number, Text, Boolean, Cell), 4)
		e, err := Parse(naive.source)
		if err != nil {
			t.Fatalf("seed %d: %v", seed, err)
		}
		rows := make([]map[string]string, 30)
		for i := range rows {
			rows[i] = map[string]string{"a": pick(g, someCells...), "b": pick(g, someCells[:11]...), "c": pick(g, someCells[:5]...)}
		}
		for i, got := range evaluate(e, rows, seed%2 == 0) {
			want := badRecord
			func() {
				defer func() {
					if cause := recover(); cause != nil && cause != (bad{}) {
						panic(cause)
					}
				}()
				want = naive.value(rows[i])
			}()
			if seen[want == badRecord]++; got != want {
				t.Fatalf("seed %d: %s of %q is %q, want %q", seed, naive.source, rows[i], got, want)
			}
		}
	}
	if seen[true] < 1000 || seen[false] < 3*seen[true] {
		t.Errorf("%d rows were bad, and %d good", seen[true], seen[false])
	}
}

func TestExamples(t *testing.T) {
	row := map[string]string{"ts": "2024-05-31T23:30:00-02:00", "zip": "01001", "unit price": "0.1", "req.url": "/a/b?q=1", "flag": "TRUE"}
	for source, want := range map[string]string{
		`col("unit price") * 3`: "0.3", `zip == "01001"`: "true", `zip == 1001`: "true", `zip == "1001"`: "false",
		`date(ts)`: "2024-06-01", `hour(ts)`: "1", `month(ts)`: "6", `date(zip)`: badRecord, `filename()`: "logs/a.csv",
		`req.url startsWith "/a" and req["url"] endsWith "=1"`: "true", `req.url matches "^/[a-z]/"`: "true",
		`missing != 1`: "false", `missing == ""`: "true", `zip != null`: "true", `missing + 1`: "", `1 / 0`: "", `1 / 3`: "0.3333333333333333",
		`ts == "2024-06-01 01:30"`: "true", `ts < "2024-06-01"`: "false", `ts < "2024-06-01T01:30:00.5Z"`: "true", `ts in ["x", "2024-06-01 01:30"]`: "true",
		`-7 % 3`: "-1", `round(1250, -2)`: "1300", `round(-2.5)`: "-3", `substr(zip, -2)`: "01", `substr(zip, 0, 2)`: "0", `substr(zip, 1.5)`: badRecord,
		`flag == true`: "true", `missing == false`: "false", `1 < zip < 2000`: "true", `zip not in ["1", "2"]`: "true", `1e3 + 1_000.5`: "2000.5",
		`1e300 * 1e300 * 1e300 * 1e300 * 1e300 * 1e300 * 1e300 * 1e300 * 1e300`: badRecord,
	} {
		if e, err := Parse(source); err != nil {
			t.Error(err)
		} else if got := evaluate(e, []map[string]string{row}, false)[0]; got != want {
			t.Errorf("%s is %q, want %q", source, got, want)
		}
	}
}

func TestFaultsAreShownWithACaret(t *testing.T) {
	for source, want := range map[string]string{
		`status = 500`:             "to compare, use ==\n  status = 500\n         ^",
		`é > 1 && sqrt(x) > 2`:     "  é > 1 && sqrt(x) > 2\n           ^",
		`a + 1`:                    "this is a number, and should be true or false",
		`a * "b" > 1`:              "this is text, and should be a number",
		`a matches "("`:            "missing closing )",
		`a in [1, "b"]`:            "only numbers, or only texts",
		`a ** 2 > 1`:               "no operator **",
		`any(a, # > 1)`:            "no function any",
		`a[0] > 1`:                 "nothing like this",
		`unit price > 1`:           `col("unit price")`,
		`extract(a, "b", 1) == ""`: "groups 0 to 0",
		`len() > 1`:                "given 0 arguments, and takes 1",
		``:                         "ends too soon",

		strings.Repeat("!", 200) + "a":                                  "100 levels deep",
		strings.Repeat("(", 30_000) + "a" + strings.Repeat(")", 30_000): "depth",
		strings.Repeat("a || ", 20_000) + "a":                           "may have 65536",
	} {
		if _, err := ParseCondition(source); err == nil || !strings.Contains(err.Error(), want) || len(err.Error()) > 500 {
			t.Errorf("%.40s: got %.300v, want %q", source, err, want)
		}
	}
}

func TestBoundsRuleOutOnlyWhatCannotHold(t *testing.T) {
	for _, bounds := range []Bounds{{"10", "20", true, false}, {"10", "10", true, false}, {"10", "20", false, false}} {
		for _, format := range []string{"a == %s", "a != %s", "a < %s", "%s < a", "a >= %s", "a in [%s]", "a > %s || a == %[1]s", "a <= %s && a != %[1]s"} {
			for _, value := range []string{"1", "10", "15", "20", "30"} {
				if !bounds.Numbers {
					value = strconv.Quote(value)
				}
				e, err := ParseCondition(fmt.Sprintf(format, value))
				if err != nil {
					t.Fatal(err)
				}
				rows := []map[string]string{{"a": bounds.Least}, {"a": bounds.Most}, {"a": min("15", bounds.Most)}}
				holds, may := slices.Contains(evaluate(e, rows, false), "true"), e.MayHold(func(string) (Bounds, bool) { return bounds, true })
				if holds && !may || may && !holds && !strings.Contains(format, "&&") {
					t.Errorf("%s of %s within %v: it may hold: %v", format, value, bounds, may)
				}
			}
		}
	}
}

func FuzzParse(f *testing.F) {
	for seed := range uint64(20) {
		f.Add(generator{rand.New(rand.NewPCG(seed, 0))}.term(Boolean, 3).source)
	}
	f.Add(`date(a) + substr(col("b"), -1, c) matches "x" ? round(a.b % 1e3, -c) : nil ?? filename()`)
	f.Fuzz(func(t *testing.T, source string) {
		e, err := Parse(source)
		if err != nil {
			if fault := new(Error); errors.As(err, &fault) && !strings.HasSuffix(err.Error(), "^") {
				t.Errorf("no caret: %v", err)
			}
			return
		}
		rows := []map[string]string{{"a": "2.5", "b": "x", "c": "-3"}, {"a": "2024-05-31", "b": "1e900"}}
		if plain, json := evaluate(e, rows, false), evaluate(e, rows, true); !slices.Equal(plain, json) {
			t.Errorf("it gives %q for CSV, and %q for JSON", plain, json)
		}
		e.MayHold(func(string) (Bounds, bool) { return Bounds{"1", "x", len(source)%2 == 0, len(source)%3 == 0}, true })
	})
}
