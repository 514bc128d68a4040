package format

import (
	"bytes"
	"fmt"
	"strings"

	"github.com/thresh/thresh/internal/memory"
)

// AppendHeader is AppendRow for the top of a file. A byte-order mark before the first name is meant as the file's own,
// as Excel wants one, and so stays outside any quotes.
func (d Dialect) AppendHeader(dst []byte, names []string) ([]byte, error) {
	if len(names) > 0 && strings.HasPrefix(names[0], utf8Mark) {
		dst, names = append(dst, utf8Mark...), append([]string{names[0][len(utf8Mark):]}, names[1:]...)
	}
	return d.AppendRow(dst, names)
}

// AppendRow appends cells as one row and its line end, with quotes where they are needed.
func (d Dialect) AppendRow(dst []byte, cells []string) ([]byte, error) {
	start := len(dst)
	for _, cell := range cells {
		dst = append(append(dst, cell...), d.Delimiter)
	}
	// Most rows need no quotes, and a few scans of the whole row are quicker than a look at each cell.
	if row := dst[start:]; len(row) > 0 && !startsOddly(cells) && bytes.Count(row, []byte{d.Delimiter}) == len(cells) &&
		bytes.IndexByte(row, '"') < 0 && bytes.IndexByte(row, '\n') < 0 && bytes.IndexByte(row, '\r') < 0 {
		dst[len(dst)-1] = '\n'
		return dst, nil
	}

	dst = dst[:start]
	for i, cell := range cells {
		if i > 0 {
			dst = append(dst, d.Delimiter)
		}
		switch quoted, err := d.needsQuotes(cells, i); {
		case err != nil:
			return dst[:start], err
		case quoted:
			dst = appendQuoted(dst, cell)
		default:
			dst = append(dst, cell...)
		}
	}
	return append(dst, '\n'), nil
}

// needsQuotes reports whether a row's cell must be written in quotes. It is an error if the dialect then has none.
func (d Dialect) needsQuotes(cells []string, i int) (bool, error) {
	cell, cellEnds := cells[i], newByteSet(d.Delimiter, '\n', '\r')
	endsEarly := cellEnds.index(cell, 0) < len(cell)
	if d.NoQuotes && endsEarly {
		return false, fmt.Errorf("the cell %.60q cannot be written without quotes", cell)
	}
	return !d.NoQuotes && (endsEarly || strings.Contains(cell, `"`) || i == 0 && startsOddly(cells)), nil
}

// startsOddly reports whether a reader would lose a row's first cell, or some of it, if that had no quotes: it would
// leave out a blank row, and drop a byte-order mark.
func startsOddly(cells []string) bool {
	return len(cells) == 1 && strings.TrimLeft(cells[0], " \t") == "" || strings.HasPrefix(cells[0], utf8Mark)
}

func appendQuoted(dst []byte, cell string) []byte {
	dst = append(dst, '"')
	for found := true; found; {
		var before string
		before, cell, found = strings.Cut(cell, `"`)
		if dst = append(append(dst, before...), '"'); found {
			dst = append(dst, '"')
		}
	}
	return dst
}

// CellWriter writes the rows of a table a few cells at a time, with the same quotes as AppendRow.
type CellWriter struct {
	dialect Dialect
	awkward [256]uint8 // one for the bytes that may call for quotes
}

// NewCellWriter returns a CellWriter for a dialect that has a delimiter.
func NewCellWriter(d Dialect) *CellWriter {
	w := &CellWriter{dialect: d}
	for _, c := range []byte{d.Delimiter, '"', '\n', '\r', utf8Mark[0]} {
		w.awkward[c] = 1
	}
	return w
}

// AppendNext appends a delimiter, and a cell that is not the first of its row.
func (w *CellWriter) AppendNext(dst []byte, cell string) ([]byte, error) {
	dst = append(dst, w.dialect.Delimiter)
	awkward := uint8(0)
	for i := range len(cell) {
		awkward |= w.awkward[cell[i]]
	}
	if awkward != 0 {
		if quoted, err := w.dialect.needsQuotes([]string{"", cell}, 1); quoted || err != nil {
			return appendQuoted(dst, cell), err
		}
	}
	return append(dst, cell...), nil
}

// WriteStart writes the first few cells of a row. It holds no copy of a long one.
func (w *CellWriter) WriteStart(out *Output, row []string, cells int) error {
	for i, cell := range row[:cells] {
		if i > 0 {
			out.Buffer = append(out.Buffer, w.dialect.Delimiter)
		}
		quoted, err := w.dialect.needsQuotes(row, i)
		if err != nil {
			return err
		}
		if quoted {
			out.Buffer = append(out.Buffer, '"')
		}
		for ; cell != ""; cell = cell[min(len(cell), longData):] {
			text := cell[:min(len(cell), longData)]
			if quoted {
				text = strings.ReplaceAll(text, `"`, `""`)
			}
			if _, err := out.Write(memory.AsBytes(text)); err != nil {
				return err
			}
		}
		if quoted {
			out.Buffer = append(out.Buffer, '"')
		}
	}
	return nil
}
