package expr

import (
	"math"
	"math/big"

	"github.com/thresh/thresh/internal/codec"
	"github.com/thresh/thresh/internal/codec/decimal"
	"github.com/thresh/thresh/internal/vector"
)

// threshold compares a column with a number, which is the most usual condition. It reads a whole batch by vector code,
// and leaves one that has any other cells than short decimals to the general filter.
func (v *Evaluator) threshold(outcome [3]bool, subject *Expr, value decimal.Number, general Filter) Filter {
	const scaleMask = 1<<vector.ScaleBits - 1
	var limits [scaleMask + 1]int64
	var passes [scaleMask + 1][3]uint8 // by the same bits, and by comparison. An empty cell never does
	for scale := range vector.MaxDecimal {
		limits[scale+1] = doubledUnits(value, scale)
		for i, holds := range outcome {
			passes[scale+1][i] = bit(holds)
		}
	}
	cellsOf, decimals, kept := v.Cells(subject), buffer[int64](), buffer[uint16]()
	return func(rows Selection) Selection {
		if len(rows) == 0 {
			return rows
		}
		cells, count := cellsOf(rows)[:rows[len(rows)-1]+1], 0
		if vector.Decimals(decimals, cells, v.Notation.Point) < len(cells) {
			return general(rows)
		}
		for _, row := range rows {
			doubled, bits := 2*(decimals[row]>>vector.ScaleBits), decimals[row]&scaleMask
			kept[count] = row
			count += int(passes[bits][bit(doubled >= limits[bits])+bit(doubled > limits[bits])])
		}
		return kept[:count]
	}
}

func bit(set bool) uint8 {
	if set {
		return 1
	}
	return 0
}

// doubledUnits is twice n in units of 10^-scale. If n lies between two whole units, it is the odd number between theirs.
func doubledUnits(n decimal.Number, scale int) int64 {
	exact := n.Big().Rat()
	units, rest := new(big.Int).DivMod(new(big.Int).Mul(exact.Num(), big.NewInt(codec.PowersOfTen[scale])), exact.Denom(), new(big.Int))
	if units.BitLen() > 60 {
		return int64(units.Sign()) * math.MaxInt64
	}
	return 2*units.Int64() + int64(rest.Sign())
}
