package format

import (
	"fmt"
	"strings"
)

// Check reports what is wrong with the last row, if anything. It concerns that row alone.
func (r *Rows) Check() error {
	fits := r.Width == r.first.Width
	if r.trailing {
		fits = r.Width == r.first.Width+1 && r.endsInDelimiter()
	}
	if fits && r.Misquoted == 0 {
		return nil
	}
	return r.fault()
}

func (r *Rows) fault() error {
	width, model := r.first.Width, "the header has"
	if r.dialect.NoHeader {
		model = "the first row has"
	}
	switch {
	case r.Misquoted > 0 && r.Misquoted <= width:
		cell, fault := r.Cells[r.Misquoted-1], "text after its closing"
		if cell[0] == ' ' {
			fault = "a space before its opening"
		}
		return fmt.Errorf("column %q: %.60q has %s quote; %s", r.Columns()[r.Misquoted-1], cell, fault, quoteAdvice(r.Raw))
	case r.Width > width:
		return fmt.Errorf("column %d: %.60q is past the last column: %.200q has %d cells and %s %d; %s",
			width+1, r.Cells[width], r.Raw, r.Width, model, width, r.adviceForLongRow())
	case r.Width == width: // so the other rows have a trailing delimiter
		return fmt.Errorf("%.200q has %d cells with no delimiter after them, though the first row of data has one there%s",
			r.Raw, width, r.adviceForShortRow())
	}
	return fmt.Errorf("column %q is missing: %.200q has %d of the %d cells that %s%s",
		r.Columns()[r.Width], r.Raw, r.Width, width, model, r.adviceForShortRow())
}

const adviceForBackslash = `if \" stands for a quote, export the table again with quotes doubled: backslash escapes are not read`

// quoteAdvice names the likely reason why a row's quotes are wrong.
func quoteAdvice(raw string) string {
	if strings.Contains(raw, `\"`) {
		return adviceForBackslash
	}
	return "if quotes are data, use --no-quotes"
}

func (r *Rows) hasEscapedQuote() bool { return r.parser.quotes && strings.Contains(r.Raw, `\"`) }

func (r *Rows) adviceForLongRow() string {
	switch {
	case r.hasEscapedQuote():
		return adviceForBackslash
	case r.first.Width == 1:
		return "if a title is above the table, use --skip-rows N"
	}
	return "a cell that holds the delimiter must be quoted"
}

func (r *Rows) adviceForShortRow() string {
	switch {
	case r.FollowsStrayCR() || !r.endsInCR && r.endedInLoneCR():
		return "; a lone CR next to it ends a row, so a cell that holds a CR must be quoted"
	case r.hasEscapedQuote():
		return "; " + adviceForBackslash
	}
	return ""
}

// FitsOnlyHeader reports whether the last row is bad only for lacking the delimiter that ends the first row of data.
func (r *Rows) FitsOnlyHeader() bool {
	return r.trailing && r.Width == r.first.Width && r.Misquoted == 0
}

// FollowsStrayCR reports whether the row above the last one ended in a lone CR, though the file's first row did not.
func (r *Rows) FollowsStrayCR() bool { return r.afterCR && !r.endsInCR }

// RepeatsHeader reports whether the last row is the header over again, as it is where files were put end to end.
func (r *Rows) RepeatsHeader() bool {
	return r.Raw == r.first.Raw && r.Width > 1 && !r.dialect.NoHeader
}

// SwallowsRows reports whether the last row seems to be several, which stray quotes have made one: its first line and
// another each have all the cells of a row. Tables with commas or semicolons are never suspected: there, a quoted cell
// of several lines is usually real, such as a postal address.
func (r *Rows) SwallowsRows() bool {
	return r.quoted && r.mayBeSwallowed() && r.hasWholeLines()
}

func (r *Rows) mayBeSwallowed() bool { return r.parser.delimiter != ',' && r.parser.delimiter != ';' }

func (r *Rows) hasWholeLines() bool {
	if lineEnds.index(r.Raw, 0) == len(r.Raw) {
		return false
	}
	delimiters := r.first.Width - 1
	if r.trailing {
		delimiters++
	}
	whole := 0
	for line := range strings.FieldsFuncSeq(r.Raw, func(c rune) bool { return c == '\n' || c == '\r' }) {
		if strings.Count(line, string(r.parser.delimiter)) == delimiters {
			whole++
		}
		if whole != 1 {
			break
		}
	}
	return whole > 1
}
