// Package decimal is exact arithmetic on numbers that are written in decimal, as the cells of a table are.
package decimal

import (
	"errors"
	"strconv"
)

// maxDigits bounds a number's digits on either side of the point, so that "1e999999999" is refused and not computed.
const maxDigits = 1000

// The errors of reading a number. Each follows the text in a message.
var (
	ErrNotNumber  = errors.New("is not a number")
	ErrManyDigits = errors.New("has more than 1000 digits before or after the point")
)

// A Numeral is a decimal number, as it was written.
type Numeral struct {
	Negative    bool
	Whole, Frac Digits
	Exponent    int
}

// Digits is a run of them.
type Digits struct {
	Text  string
	Value int64 // meaningless if there are more than 18
}

// Scan reads text, whose decimal mark is point.
func (n *Numeral) Scan(text string, point byte) error {
	n.Negative, text = cutSign(text)
	n.Whole, text = CutDigits(text)
	n.Frac, n.Exponent = Digits{}, 0
	if text != "" && text[0] == point {
		n.Frac, text = CutDigits(text[1:])
	}
	if n.Whole.Text == "" && n.Frac.Text == "" {
		return ErrNotNumber
	}
	if text != "" {
		exponent, err := strconv.ParseInt(text[1:], 10, 16)
		if text[0] != 'e' && text[0] != 'E' || errors.Is(err, strconv.ErrSyntax) {
			return ErrNotNumber
		}
		n.Exponent = int(exponent) // the nearest, if it was out of range
	}
	if n.Places() > maxDigits || n.Scale() > maxDigits {
		return ErrManyDigits
	}
	return nil
}

func cutSign(text string) (negative bool, rest string) {
	if text != "" && (text[0] == '-' || text[0] == '+') {
		return text[0] == '-', text[1:]
	}
	return false, text
}

// CutDigits splits off those that text starts with.
func CutDigits(text string) (d Digits, rest string) {
	i := 0
	for ; i < len(text) && text[i]-'0' <= 9; i++ {
		d.Value = 10*d.Value + int64(text[i]-'0')
	}
	d.Text = text[:i]
	return d, text[i:]
}

// Places is the number of digits before the point, once the exponent is applied.
func (n *Numeral) Places() int { return len(n.Whole.Text) + n.Exponent }

// Scale is the number of those after it.
func (n *Numeral) Scale() int { return len(n.Frac.Text) - n.Exponent }
