package table

import (
	"fmt"
	"strings"

	"github.com/thresh/thresh/internal/cli/shell"
	"github.com/thresh/thresh/internal/codec"
	"github.com/thresh/thresh/internal/codec/decimal"
)

// usualThousands is what divides digits into groups around the world. The last two are spaces that do not break.
const usualThousands = ",. '’_\u00a0\u202f"

// advice follows "is not a number" in a message, and says what would make text one.
func (g *grouping) advice(text string, o operation) string {
	advice := ""
	if g.notation.Point == ',' && isNumber(text, codec.Notation{Point: '.'}) {
		advice = " under --decimal-comma"
	}
	// Each way to read the text comes with its value, since "1,234" has two and the wrong one would go unnoticed.
	grouped := g.groupedReading(text)
	withComma := g.notation == codec.Notation{Point: '.'} && !g.json && isNumber(text, codec.Notation{Point: ','})
	switch {
	case grouped != "" && withComma:
		return fmt.Sprintf("; it is %s, but %s with --decimal-comma", grouped, strings.Replace(text, ",", ".", 1))
	case grouped != "":
		return advice + "; it is " + grouped
	case withComma:
		return "; if its comma is a decimal mark, use --decimal-comma"
	case advice != "":
		return advice
	case g.notation.Thousands != 0 && strings.ContainsRune(text, g.notation.Thousands):
		advice = fmt.Sprintf(" under --thousands %q", string(g.notation.Thousands))
	}
	if o.takesDates() {
		advice += ", nor a date like 2024-05-31"
	}
	if len(text) <= len("(not available)") && !strings.ContainsAny(text, "0123456789") {
		advice += "; if it stands for no value in every column, keys too, use " + shell.Join([]string{"--null=" + text})
	}
	return advice
}

// groupedReading is the value of text and the flags that give it, if it has thousands separators and the job has none.
func (g *grouping) groupedReading(text string) string {
	if g.notation.Thousands != 0 {
		return ""
	}
	for _, separator := range usualThousands {
		n, flags := codec.Notation{Point: g.notation.Point, Thousands: separator}, fmt.Sprintf("--thousands %q", string(separator))
		if !isNumber(text, n) && n.Point == '.' && !g.json {
			n.Point, flags = ',', flags+" --decimal-comma"
		}
		if plain := n.Ungroup(text); n.Validate() == nil && plain != text && isNumber(text, n) {
			return fmt.Sprintf("%.60s with %s", strings.Replace(plain, ",", ".", 1), flags)
		}
	}
	return ""
}

func isNumber(text string, notation codec.Notation) bool {
	var n decimal.Numeral
	return notation.Validate() == nil && n.Scan(notation.Ungroup(text), notation.Point) == nil
}
