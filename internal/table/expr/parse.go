package expr

import (
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/expr-lang/expr/ast"
	"github.com/expr-lang/expr/file"
	"github.com/expr-lang/expr/parser"

	"github.com/thresh/thresh/internal/codec/decimal"
)

// The limits of an expression. Each of its parts has a buffer in every task, but a list counts as one.
const (
	maxLength = 64 << 10
	maxDepth  = 100
	maxParts  = 500
)

// Error is a fault in an expression, which it shows with a caret under the place.
type Error struct {
	source []rune
	at     int
	reason string
}

func (e *Error) Error() string {
	const around = 60
	at := min(max(e.at, 0), len(e.source))
	start := max(at-around, 0)
	shown := strings.Map(func(r rune) rune { return max(r, ' ') }, string(e.source[start:min(at+around, len(e.source))]))
	return fmt.Sprintf("%s\n  %s\n  %*s", e.reason, shown, at-start+1, "^")
}

// Parse returns the expression of a --let.
func Parse(source string) (*Expr, error) { return parse(source, Cell) }

// ParseCondition returns that of a --where.
func ParseCondition(source string) (*Expr, error) { return parse(source, Boolean) }

func parse(source string, want Kind) (e *Expr, err error) {
	if len(source) > maxLength {
		return nil, fmt.Errorf("the expression has %d bytes, and may have %d", len(source), maxLength)
	}
	c := &converter{source: []rune(source)}
	tree, err := parser.Parse(source)
	if fault, ok := errors.AsType[*file.Error](err); ok {
		return nil, &Error{c.source, fault.From, explain(fault.Message)}
	} else if err != nil {
		return nil, err
	}
	if e = c.as(want, c.convert(tree.Node)); c.err != nil {
		return nil, c.err
	}
	return e, nil
}

func explain(message string) string {
	switch {
	case strings.Contains(message, `Operator("=")`):
		return "to compare, use =="
	case strings.Contains(message, "invalid char escape"):
		return "there is no such escape; double the backslash, or put the text between `backticks`"
	case strings.Contains(message, "token EOF"):
		return "the expression ends too soon"
	case strings.HasPrefix(message, "unexpected token Identifier"):
		return `an operator is missing; for a name with a space in it, use col("unit price")`
	}
	return message
}

// converter turns the parser's tree into an Expr, and keeps the first fault.
type converter struct {
	source       []rune
	depth, parts int
	err          error
}

func (c *converter) fail(at int, format string, args ...any) *Expr {
	if c.err == nil {
		c.err = &Error{c.source, at, fmt.Sprintf(format, args...)}
	}
	return &Expr{op: constant, Kind: null}
}

var kindNames = map[Kind]string{Number: "a number", Text: "text", Boolean: "true or false"}

// as refuses e if it can be seen never to be of the given kind.
func (c *converter) as(want Kind, e *Expr) *Expr {
	_, notNumber := decimal.Parse(strings.TrimSpace(e.text), '.')
	switch {
	case want == Number && (e.Kind == Boolean || e.op == constant && e.Kind == Text && notNumber != nil),
		want == Boolean && (e.Kind == Number || e.op == constant && e.Kind == Text):
		return c.fail(e.at, "this is %s, and should be %s", kindNames[e.Kind], kindNames[want])
	}
	return e
}

func (c *converter) convert(node ast.Node) *Expr {
	at := node.Location().From
	c.depth, c.parts = c.depth+1, c.parts+1
	defer func() { c.depth-- }()
	if c.depth > maxDepth || c.parts > maxParts {
		return c.fail(at, "the expression is too large: it may be %d levels deep, and have %d parts", maxDepth, maxParts)
	}
	e := c.convertNode(node, at)
	e.at = at
	return e
}

func (c *converter) convertNode(node ast.Node, at int) *Expr {
	switch n := node.(type) {
	case *ast.NilNode:
		return &Expr{op: constant, Kind: null}
	case *ast.BoolNode:
		return &Expr{op: constant, Kind: Boolean, text: strconv.FormatBool(n.Value)}
	case *ast.StringNode:
		return &Expr{op: constant, Kind: Text, text: n.Value}
	case *ast.IntegerNode:
		return numberOf(decimal.New(int64(n.Value), 0))
	case *ast.FloatNode: // its digits are taken as written, since the parser's float is not exact
		number, err := decimal.Parse(strings.ReplaceAll(string(c.source[at:n.Location().To]), "_", ""), '.')
		if err != nil {
			return c.fail(at, "this %v", err)
		}
		return numberOf(number)
	case *ast.IdentifierNode:
		if n.Value == "null" {
			return &Expr{op: constant, Kind: null}
		}
		return &Expr{op: column, text: n.Value}
	case *ast.MemberNode:
		outer, name := c.convert(n.Node), c.convert(n.Property)
		if outer.op == column && name.op == constant && name.Kind == Text && !n.Method {
			return &Expr{op: column, text: outer.text + "." + name.text}
		}
	case *ast.UnaryNode:
		return c.unary(n.Operator, c.convert(n.Node))
	case *ast.BinaryNode:
		return c.binary(n, at)
	case *ast.ConditionalNode:
		condition, a, b := c.as(Boolean, c.convert(n.Cond)), c.convert(n.Exp1), c.convert(n.Exp2)
		return &Expr{op: choose, Kind: commonKind(a, b), args: []*Expr{condition, a, b}}
	case *ast.BuiltinNode:
		return c.call(n.Name, n.Arguments, at)
	case *ast.CallNode:
		if callee, isName := n.Callee.(*ast.IdentifierNode); isName {
			return c.call(callee.Value, n.Arguments, at)
		}
	}
	return c.fail(at, "Thresh's expressions have nothing like this")
}

func numberOf(n decimal.Number) *Expr {
	return &Expr{op: constant, Kind: Number, number: n, text: n.String()}
}

// commonKind is that of a choice between a and b.
func commonKind(a, b *Expr) Kind {
	switch {
	case a.Kind == b.Kind, b.Kind == null && a.Kind != Boolean:
		return a.Kind
	case a.Kind == null && b.Kind != Boolean:
		return b.Kind
	}
	return Cell
}

func (c *converter) unary(op string, operand *Expr) *Expr {
	switch {
	case op == "!" || op == "not":
		return &Expr{op: "!", Kind: Boolean, args: []*Expr{c.as(Boolean, operand)}}
	case op == "-" && operand.op == constant && operand.Kind == Number:
		return numberOf(operand.number.Neg())
	case op == "-":
		return &Expr{op: negate, Kind: Number, args: []*Expr{c.as(Number, operand)}}
	}
	return &Expr{op: "+", Kind: Number, args: []*Expr{numberOf(decimal.Number{}), c.as(Number, operand)}}
}

func (c *converter) binary(n *ast.BinaryNode, at int) *Expr {
	op, a := strings.NewReplacer("and", "&&", "or", "||").Replace(n.Operator), c.convert(n.Left)
	if op == "in" {
		return c.list(a, n.Right)
	}
	b := c.convert(n.Right)
	both := func(operands, result Kind) *Expr {
		return &Expr{op: op, Kind: result, args: []*Expr{c.as(operands, a), c.as(operands, b)}}
	}
	switch op {
	case "&&", "||":
		return both(Boolean, Boolean)
	case "==", "!=", "<", "<=", ">", ">=":
		return c.comparison(op, a, b, at)
	case "contains", "startsWith", "endsWith":
		return both(Text, Boolean)
	case "matches":
		return &Expr{op: op, Kind: Boolean, args: []*Expr{a}, pattern: c.regexp(b)}
	case "??":
		return both(Cell, commonKind(a, b))
	case "+", "-", "*", "/", "%":
		if op == "+" && (a.Kind == Text || b.Kind == Text) {
			op = concat
			return both(Text, Text)
		}
		return both(Number, Number)
	}
	return c.fail(at, "Thresh's expressions have no operator %s", op)
}

func (e *Expr) isEmpty() bool { return e.op == constant && e.text == "" }

func (c *converter) comparison(op string, a, b *Expr, at int) *Expr {
	isEquality := op == "==" || op == "!="
	switch {
	case isEquality && a.isEmpty() && !b.isEmpty():
		return c.comparison(op, b, a, at)
	case isEquality && b.isEmpty(): // as a comparison it would always be false
		test := &Expr{op: isNull, Kind: Boolean, args: []*Expr{a}}
		if op == "!=" {
			return c.unary("!", test)
		}
		return test
	case !isEquality && (a.Kind == Boolean || b.Kind == Boolean):
		return c.fail(at, "true and false have no order")
	}
	operands := comparedAs(a, b)
	return &Expr{op: op, Kind: Boolean, args: []*Expr{c.as(operands, a), c.as(operands, b)}}
}

// comparedAs is Cell if it takes the cells to tell: two numbers are compared as such, and any others as text.
func comparedAs(a, b *Expr) Kind {
	for _, kind := range []Kind{Boolean, Number, Text} {
		if a.Kind == kind || b.Kind == kind {
			return kind
		}
	}
	return Cell
}

func (c *converter) list(sought *Expr, node ast.Node) *Expr {
	array, isArray := node.(*ast.ArrayNode)
	if !isArray {
		return c.fail(node.Location().From, `in takes a list, such as [1, 2] or ["a", "b"]; for a part of a text, use contains`)
	}
	e := &Expr{op: "in", Kind: Boolean, args: []*Expr{sought}, members: map[string]bool{}}
	for i, node := range array.Nodes {
		parts := c.parts
		member := c.convert(node)
		if c.parts = parts; i == 0 {
			e.numbers = member.Kind == Number
		}
		switch {
		case member.op == constant && member.Kind == Number && e.numbers:
			c.as(Number, sought)
			e.members[string(member.number.AppendKey(nil))] = true
		case member.op == constant && member.Kind == Text && !e.numbers:
			e.members[member.text] = true
		default:
			return c.fail(member.at, "a list holds only numbers, or only texts in quotes")
		}
	}
	return e
}

func (c *converter) regexp(pattern *Expr) *regexp.Regexp {
	compiled, err := regexp.Compile(pattern.text)
	if pattern.op != constant || pattern.Kind != Text {
		c.fail(pattern.at, "a pattern is a text in quotes")
	} else if err != nil {
		c.fail(pattern.at, "%v", err)
	}
	return compiled
}

// signature is the kinds of a function's result and its arguments, of which the last few may be left out.
type signature struct {
	result   Kind
	args     []Kind
	optional int
}

var functions = map[string]signature{
	"col":      {Cell, []Kind{Text}, 0},
	"len":      {Number, []Kind{Text}, 0},
	"lower":    {Text, []Kind{Text}, 0},
	"upper":    {Text, []Kind{Text}, 0},
	"trim":     {Text, []Kind{Text}, 0},
	"substr":   {Text, []Kind{Text, Number, Number}, 1},
	"replace":  {Text, []Kind{Text, Text, Text}, 0},
	"extract":  {Text, []Kind{Text, Text, Number}, 1},
	"abs":      {Number, []Kind{Number}, 0},
	"round":    {Number, []Kind{Number, Number}, 1},
	"date":     {Text, []Kind{Text}, 0},
	"hour":     {Number, []Kind{Text}, 0},
	"month":    {Number, []Kind{Text}, 0},
	"filename": {Text, nil, 0},
}

func (c *converter) call(name string, nodes []ast.Node, at int) *Expr {
	f, known := functions[name]
	if !known {
		return c.fail(at, "there is no function %s, only %s", name, strings.Join(slices.Sorted(maps.Keys(functions)), ", "))
	}
	if len(nodes) > len(f.args) || len(nodes) < len(f.args)-f.optional {
		counts := strconv.Itoa(len(f.args))
		if f.optional > 0 {
			counts = fmt.Sprint(len(f.args)-f.optional, " or ", counts)
		}
		return c.fail(at, "%s is given %d arguments, and takes %s", name, len(nodes), counts)
	}
	e := &Expr{op: name, Kind: f.result}
	for i, node := range nodes {
		e.args = append(e.args, c.as(f.args[i], c.convert(node)))
	}
	switch name {
	case "col":
		if e.args[0].op != constant {
			return c.fail(e.args[0].at, "a column's name is a text in quotes")
		}
		return &Expr{op: column, text: e.args[0].text}
	case "extract":
		c.chooseGroup(e)
	}
	return e
}

// chooseGroup settles which group an extract gives: the first, unless it is told or the pattern has none.
func (c *converter) chooseGroup(e *Expr) {
	if e.pattern = c.regexp(e.args[1]); e.pattern == nil {
		return
	}
	if e.number = decimal.New(int64(min(e.pattern.NumSubexp(), 1)), 0); len(e.args) > 2 {
		given := e.args[2]
		if group, whole := given.number.Units(0); given.op != constant || given.Kind != Number || !whole || group < 0 || group > int64(e.pattern.NumSubexp()) {
			c.fail(given.at, "the pattern has the groups 0 to %d", e.pattern.NumSubexp())
		}
		e.number = given.number
	}
	e.args = e.args[:1]
}
