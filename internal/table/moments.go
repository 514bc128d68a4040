package table

import (
	"bytes"
	"math/big"

	"github.com/thresh/thresh/internal/codec/decimal"
	"github.com/thresh/thresh/internal/memory"
)

// A deviation and a correlation follow from a few sums: of the numbers, their squares and their products. With floats that
// is known to lose every digit when the numbers lie close together. These sums are exact, so only the last step rounds.

// A product is a column that is computed from others: a × b, or a alone. It is empty wherever the column given is.
type product struct{ a, b, given int }

// alone stands for no column.
const alone = -1

// planMoments returns the measures for the deviation of one column, Σx and Σx²; or for the correlation of two, which adds
// Σy, Σy² and Σxy, and counts only the rows that have both.
func (g *grouping) planMoments(columns []int) (measures []int) {
	sum := func(p product) {
		measures = append(measures, number(&g.measures, measure{adding, len(g.columns) + number(&g.products, p)}))
	}
	x := columns[0]
	if len(columns) == 1 {
		measures = []int{number(&g.measures, measure{adding, x})}
		sum(product{x, x, x})
		return measures
	}
	y := columns[1]
	for _, p := range []product{{x, alone, y}, {x, x, y}, {y, alone, x}, {y, y, x}, {x, y, x}} {
		sum(p)
	}
	return measures
}

// multiplier works out the products of one batch after another.
type multiplier struct {
	factors [][]factor // by column
	results [][]string
	text    []byte // holds the bytes of those cells. If append moves it, the earlier cells keep the old array
}

type factor struct {
	decimal.Number
	isEmpty, isNumber bool
}

// appendProducts adds those of a grouping to its columns. Where a cell is no number they are empty, since the sum of its
// own column rejects the row.
func (m *multiplier) appendProducts(columns [][]string, g *grouping, rows int) [][]string {
	if g.products == nil {
		return columns
	}
	if m.factors == nil {
		m.factors, m.results = make([][]factor, len(columns)), make([][]string, len(g.products))
	}
	for i := range m.factors {
		m.factors[i] = m.factors[i][:0]
	}
	m.text = m.text[:0]
	for i, p := range g.products {
		as, given, cells := m.factorsOf(g, columns, p.a), m.factorsOf(g, columns, p.given), m.results[i][:0]
		for row := range rows {
			value := columns[p.a][row]
			if given[row].isEmpty {
				value = ""
			} else if p.b != alone {
				value = m.spell(as[row], m.factorsOf(g, columns, p.b)[row], g.notation.Point)
			}
			cells = append(cells, value)
		}
		m.results[i], columns = cells, append(columns, cells)
	}
	return columns
}

// factorsOf reads a column, once a batch.
func (m *multiplier) factorsOf(g *grouping, columns [][]string, place int) []factor {
	for _, value := range columns[place][len(m.factors[place]):] {
		text := trimBlanks(g.textOf(value))
		n, err := decimal.Parse(g.notation.Ungroup(text), g.notation.Point)
		m.factors[place] = append(m.factors[place], factor{n, text == "", err == nil})
	}
	return m.factors[place]
}

func (m *multiplier) spell(a, b factor, point byte) string {
	if !a.isNumber || !b.isNumber {
		return ""
	}
	start := len(m.text)
	m.text = a.Mul(b.Number).AppendTo(m.text)
	if at := bytes.IndexByte(m.text[start:], '.'); at >= 0 {
		m.text[start+at] = point
	}
	return memory.AsString(m.text[start:])
}

func (t *total) count() int64 { return t.small.Cells + t.ownCells }

func (t *total) sum() *big.Rat {
	if t.large != nil {
		return t.large.Rat()
	}
	return t.small.big().Rat()
}

// spread is nΣxy - ΣxΣy, which is n(n-1) times the covariance.
func spread(n int64, x, y, xy *total) *big.Rat {
	products := new(big.Rat).Mul(big.NewRat(n, 1), xy.sum())
	return products.Sub(products, new(big.Rat).Mul(x.sum(), y.sum()))
}

// root is the square root of square, with a sign.
func root(square *big.Rat, sign int) string {
	x := new(big.Float).SetPrec(4 * decimal.FloatBits).SetRat(square)
	if x.Sqrt(x); sign < 0 {
		x.Neg(x)
	}
	return decimal.Rounded(x)
}

// deviation is that of a sample, given the totals of planMoments. It is empty for fewer than two numbers.
func deviation(moments []total) string {
	n := moments[0].count()
	if n < 2 {
		return ""
	}
	variance := spread(n, &moments[0], &moments[0], &moments[1])
	return root(variance.Quo(variance.Quo(variance, big.NewRat(n, 1)), big.NewRat(n-1, 1)), 1)
}

// correlation is Pearson's, given the totals of planMoments. It is empty if either column does not vary.
func correlation(moments []total) string {
	n, x, y := moments[0].count(), &moments[0], &moments[2]
	both, each := spread(n, x, y, &moments[4]), new(big.Rat).Mul(spread(n, x, x, &moments[1]), spread(n, y, y, &moments[3]))
	if each.Sign() == 0 {
		return ""
	}
	return root(each.Quo(new(big.Rat).Mul(both, both), each), both.Sign())
}
