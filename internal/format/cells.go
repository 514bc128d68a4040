package format

import (
	"cmp"
	"strings"

	"github.com/thresh/thresh/internal/memory"
)

// rowParser cuts rows into cells. It takes a cell at a time what the grammar's state machine takes a byte at a time.
type rowParser struct {
	*grammar
	unread    []bool // by column: the cell is not worth unescaping
	maxCells  int
	spaced    bool   // spaces after a delimiter are not part of the cell
	unescaped []byte // the cells that had doubled quotes; only ever appended to, since they are handed out
}

// parse reads the row that starts at from, and reports false if text ends first. A whole text is exactly one row,
// with every quote closed.
func (p *rowParser) parse(row *Row, text string, from int, whole bool) bool {
	cells := row.Cells[:0]
	row.Misquoted, row.quoted = 0, false
	for start, width := from, 1; ; width++ {
		var cell string
		var end int
		if start < len(text) && text[start] == '"' && p.quotes {
			row.quoted = true
			closed, doubled := closeQuote(text, start)
			if cell = text[start+1 : max(closed-1, start+1)]; doubled && (width > len(p.unread) || !p.unread[width-1]) {
				cell = p.unescape(cell)
			}
			if end = closed; end < len(text) && text[end] != p.delimiter {
				end = p.cellEnds.index(text, end)
			}
			if end != closed {
				if cell = text[start:end]; row.Misquoted == 0 {
					row.Misquoted = width
				}
			}
		} else {
			end = p.cellEnds.index(text, start)
			if cell = text[start:end]; p.spaced && width > 1 {
				cell = p.unspace(row, cell, width)
			}
		}
		if width <= p.maxCells {
			cells = append(cells, cell)
		}
		if end == len(text) || text[end] != p.delimiter {
			row.Cells, row.Width, row.Raw = cells, width, text[from:end]
			return end < len(text) || whole
		}
		start = end + 1
	}
}

// unspace drops the spaces before a cell. The grammar opens no quote after them, though its writer meant to.
func (p *rowParser) unspace(row *Row, cell string, width int) string {
	text := strings.TrimLeft(cell, " ")
	if p.quotes && strings.HasPrefix(text, `"`) {
		row.Misquoted = cmp.Or(row.Misquoted, width)
		return cell
	}
	return text
}

// closeQuote returns the position after the quote that closes the one at start: len(text) if there is none. If there
// is one, doubled says whether the cell holds quotes.
func closeQuote(text string, start int) (end int, doubled bool) {
	for end = start; ; doubled = true {
		next := strings.IndexByte(text[end+1:], '"')
		if next < 0 {
			return len(text), false
		}
		end += next + 2
		if end == len(text) || text[end] != '"' {
			return end, doubled
		}
	}
}

// unescape halves the quotes in cell.
func (p *rowParser) unescape(cell string) string {
	if len(cell) > maxBlock { // too much to keep alive
		return strings.ReplaceAll(cell, `""`, `"`)
	}
	if len(cell) > cap(p.unescaped)-len(p.unescaped) {
		p.unescaped = make([]byte, 0, max(len(cell), min(2*cap(p.unescaped), maxBlock)))
	}
	out := p.unescaped
	start := len(out)
	for i := strings.IndexByte(cell, '"'); i >= 0; i = strings.IndexByte(cell, '"') {
		out, cell = append(out, cell[:i+1]...), cell[i+2:]
	}
	out = append(out, cell...)
	p.unescaped = out
	return memory.AsString(out[start:])
}

// isBlank reports whether row holds nothing but spaces, as the rows that spreadsheets leave between and below data.
func (p *rowParser) isBlank(row *Row) bool {
	first := row.Cells[0]
	return (first == "" || first[0] <= ' ') && p.hasOnlySpaces(row)
}

func (p *rowParser) hasOnlySpaces(row *Row) bool {
	for _, cell := range row.Cells {
		for i := range len(cell) {
			if cell[i] != ' ' && cell[i] != '\t' {
				return false
			}
		}
	}
	return row.Width == len(row.Cells) || strings.Trim(row.Raw, " \t"+string([]byte{p.delimiter})) == ""
}
