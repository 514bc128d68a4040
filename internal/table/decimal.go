package table

import (
	"errors"
	"math/big"
	"strconv"
	"strings"
)

// maxDigits bounds a number's digits on either side of the point, so that "1e999999999" is refused and not computed.
const maxDigits = 1000

var (
	errNotNumber  = errors.New("is not a number")
	errManyDigits = errors.New("has more than 1000 digits before or after the point")
)

// A numeral is a decimal number, as it was written.
type numeral struct {
	negative    bool
	whole, frac digits
	exponent    int
}

type digits struct {
	text  string
	value int64 // meaningless if there are more than limbDigits
}

// scan reads text, whose decimal mark is point.
func (n *numeral) scan(text string, point byte) error {
	n.negative, text = cutSign(text)
	n.whole, text = cutDigits(text)
	n.frac, n.exponent = digits{}, 0
	if text != "" && text[0] == point {
		n.frac, text = cutDigits(text[1:])
	}
	if n.whole.text == "" && n.frac.text == "" {
		return errNotNumber
	}
	if text != "" {
		exponent, err := strconv.ParseInt(text[1:], 10, 16)
		if text[0] != 'e' && text[0] != 'E' || errors.Is(err, strconv.ErrSyntax) {
			return errNotNumber
		}
		n.exponent = int(exponent) // the nearest, if it was out of range
	}
	if n.places() > maxDigits || n.scale() > maxDigits {
		return errManyDigits
	}
	return nil
}

func cutSign(text string) (negative bool, rest string) {
	if text != "" && (text[0] == '-' || text[0] == '+') {
		return text[0] == '-', text[1:]
	}
	return false, text
}

func cutDigits(text string) (d digits, rest string) {
	i := 0
	for ; i < len(text) && text[i]-'0' <= 9; i++ {
		d.value = 10*d.value + int64(text[i]-'0')
	}
	d.text = text[:i]
	return d, text[i:]
}

// places and scale are the numbers of digits before and after the point, once the exponent is applied.
func (n *numeral) places() int { return len(n.whole.text) + n.exponent }
func (n *numeral) scale() int  { return len(n.frac.text) - n.exponent }

// A decimal is an exact number of any size: units / 10^scale. It is slow, and kept for what a tally cannot hold.
type decimal struct {
	units big.Int
	scale int
}

func powerOfTen(n int) *big.Int { return new(big.Int).Exp(big.NewInt(10), big.NewInt(int64(n)), nil) }

func (n *numeral) decimal() *decimal {
	d := &decimal{scale: n.scale()}
	d.units.SetString(n.whole.text+n.frac.text, 10)
	if n.negative {
		d.units.Neg(&d.units)
	}
	d.widen(0)
	return d
}

// widen gives d at least scale digits after the point.
func (d *decimal) widen(scale int) {
	if scale > d.scale {
		d.units.Mul(&d.units, powerOfTen(scale-d.scale))
		d.scale = scale
	}
}

// add adds other, which it may widen.
func (d *decimal) add(other *decimal) {
	d.widen(other.scale)
	other.widen(d.scale)
	d.units.Add(&d.units, &other.units)
}

func (d *decimal) compare(other *decimal) int {
	if d.scale == other.scale {
		return d.units.Cmp(&other.units)
	}
	return d.rat().Cmp(other.rat())
}

func (d *decimal) rat() *big.Rat { return new(big.Rat).SetFrac(&d.units, powerOfTen(d.scale)) }

func (d *decimal) String() string { return d.rat().FloatString(d.scale) }

// mean is d / count, to the precision of a float64 but without its limits.
func (d *decimal) mean(count int64) string {
	exact := d.rat()
	mean := new(big.Float).SetPrec(53).SetRat(exact.Quo(exact, big.NewRat(count, 1)))
	if f, accuracy := mean.Float64(); accuracy == big.Exact { // the two packages choose other digits for some
		return strconv.FormatFloat(f, 'f', -1, 64)
	}
	return mean.Text('f', -1)
}

func mayBePadded(text string) bool { return text != "" && (text[0] <= ' ' || text[len(text)-1] <= ' ') }

// trimBlanks is strings.Trim for spaces and tabs, and costs little when there are none.
func trimBlanks(text string) string {
	if mayBePadded(text) {
		return strings.Trim(text, " \t")
	}
	return text
}
