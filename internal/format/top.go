package format

import (
	"cmp"
	"errors"
	"slices"
	"strings"

	"github.com/thresh/thresh/internal/memory"
)

// top is what the first rows of a table settle for all of it. Every range reads them for itself, and so all agree.
type top struct {
	dataStart int64 // the offset of the first row of data, or of the file's end
	pending   *Row  // that row, if it is this range's and Next has yet to return it
	oneColumn bool  // so `""` is a row, where in a wider table it would be a blank one
	trailing  bool  // every row of data ends in a delimiter, which the header does not
	// HeaderSwallowsRows is what SwallowsRows would say of the header.
	HeaderSwallowsRows bool
	endsInCR           bool // the first row ends in a lone CR, so it is no surprise that others do
}

// readTop opens the file at its start, and reads down to the first row of data, even past the end of the range.
// A failure below the first row is left for Err.
func (r *Rows) readTop(open func() (*scanner, error)) error {
	// Without a header, whether `""` at the very top is a row depends on the width of the rows below. So it is first
	// taken for one, and only if it is met is the top read again, with that width known.
	r.oneColumn = r.dialect.NoHeader
	end, found, err := r.openAtFirstRow(open)
	if found && r.parser.isBlank(&r.Row) {
		r.oneColumn = false
		r.oneColumn = !r.Next() || r.Width == 1
		if err := errors.Join(r.Err(), r.Close()); err != nil {
			return err
		}
		end, found, err = r.openAtFirstRow(open)
	}
	if err != nil {
		return err
	}
	if found {
		if err := r.takeFirst(); err != nil {
			return errors.Join(err, r.Close())
		}
		found = r.dialect.NoHeader || r.Next()
	}
	r.end, r.dataStart = min(r.end, end), r.offset()
	if found {
		r.dataStart = r.Offset
		r.trailing = r.Width == r.first.Width+1 && r.endsInDelimiter()
		if r.Offset < end {
			r.pending = new(r.Row)
		}
	}
	return nil
}

// openAtFirstRow reads the first row below those to be skipped. It lifts the end of the range, and returns that.
func (r *Rows) openAtFirstRow(open func() (*scanner, error)) (end int64, found bool, err error) {
	if r.scanner, err = open(); err != nil {
		return 0, false, err
	}
	if err := r.RefusePacked(); err != nil {
		return 0, false, errors.Join(err, r.Close())
	}
	end, r.end, r.Blank = r.end, endless, 0
	for left := r.dialect.SkipRows; left > 0; {
		afterCR := r.previous() == '\r'
		if !r.takeRow() {
			break
		}
		if crlf := afterCR && r.Raw == "" && r.previous() == '\n'; !crlf {
			left--
		}
	}
	if found = r.Next(); r.err != nil {
		return 0, false, cmp.Or(r.Close(), r.err)
	}
	return end, found, nil
}

// takeFirst makes the last row the first, and reads later ones by its example.
func (r *Rows) takeFirst() error {
	r.first = r.Row
	r.first.Cells = slices.Clone(r.Cells)
	r.oneColumn, r.endsInCR = r.Width == 1, r.endedInLoneCR()
	r.HeaderSwallowsRows = !r.dialect.NoHeader && r.Width > 1 && r.SwallowsRows()
	r.parser.maxCells = r.Width + 1
	r.parser.spaced = !r.dialect.NoHeader && r.Width > 1 &&
		!slices.ContainsFunc(r.Cells[1:], func(name string) bool { return !strings.HasPrefix(name, " ") })
	err := r.checkFirst()
	if r.dialect.NoHeader && len(r.Raw) > memory.LongRecord { // it is data, of which only the width matters from here on
		r.first.Raw = strings.Clone(r.Raw[:maxBlock])
		clear(r.first.Cells)
	}
	return err
}

// endsInDelimiter reports whether the last row's last cell is empty, and has no quotes.
func (r *Rows) endsInDelimiter() bool {
	return r.Width == len(r.Cells) && r.Cells[r.Width-1] == "" && !strings.HasSuffix(r.Raw, `"`)
}

// endedInLoneCR reports whether the last row did.
func (r *Rows) endedInLoneCR() bool {
	if r.previous() != '\r' {
		return false
	}
	if r.at == len(r.text) {
		r.keepLines(r.Offset)
		r.fill()
	}
	return !strings.HasPrefix(r.text[r.at:], "\n")
}
