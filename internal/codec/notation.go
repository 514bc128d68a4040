package codec

import (
	"errors"
	"strings"
	"unicode"
	"unicode/utf8"
)

// Notation is how the numbers of a table are written.
type Notation struct {
	Point     byte // the decimal mark
	Thousands rune // divides the digits before the point into groups; zero if nothing does
}

// NewNotation returns the notation with a decimal point, or with a decimal comma.
func NewNotation(decimalComma bool, thousands rune) Notation {
	if decimalComma {
		return Notation{',', thousands}
	}
	return Notation{'.', thousands}
}

// Validate reports a notation in which a number could be read in two ways.
func (n Notation) Validate() error {
	switch c := n.Thousands; {
	case c == '.' && n.Point == '.':
		return errors.New("--thousands '.' needs --decimal-comma, or the point would be the decimal mark too")
	case c == rune(n.Point):
		return errors.New("--thousands ',' and --decimal-comma cannot both hold")
	case unicode.IsLetter(c) || unicode.IsDigit(c) || c == '+' || c == '-' || c == utf8.RuneError || !utf8.ValidRune(c):
		return errors.New("--thousands must be a character that is not a letter, a digit or a sign")
	}
	return nil
}

// Ungroup returns a number without its thousands separators. If they are not where such separators go, the text is
// returned as it is, and so is no number: "1,5" is not 15. Groups of two, as India has in 12,34,567, are allowed.
func (n Notation) Ungroup(text string) string {
	if n.Thousands == 0 || !strings.ContainsRune(text, n.Thousands) {
		return text
	}
	separator := string(n.Thousands)
	size, rest := countDigits(strings.TrimLeft(text, "+-"))
	if size == 0 || size > 3 || strings.TrimLeft(text, "+-")[0] == '0' {
		return text
	}
	for groups := 0; strings.HasPrefix(rest, separator); groups++ {
		if groups > 0 && size != 2 && size != 3 {
			return text
		}
		size, rest = countDigits(rest[len(separator):])
	}
	if size != 3 || strings.Contains(rest, separator) {
		return text
	}
	return strings.ReplaceAll(text, separator, "")
}

// countDigits returns how many digits text starts with, and what follows them.
func countDigits(text string) (count int, rest string) {
	for count < len(text) && text[count]-'0' <= 9 {
		count++
	}
	return count, text[count:]
}
