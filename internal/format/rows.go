package format

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/thresh/thresh/internal/memory"
	"github.com/thresh/thresh/internal/plan"
)

// maxColumns bounds the memory of one row's cells.
const maxColumns = 1 << 16

// Rows reads the rows of a table that start in one range of a file, without the header and the rows that are blank.
// Call Next until it reports false, then Err and Close.
type Rows struct {
	*scanner
	Row         // the last one read
	Blank int64 // how many rows have been left out

	parser  rowParser
	dialect Dialect
	first   Row // the header, or without one the first row, whatever the range
	top
}

// Row is one row of a table. Its strings are safe to keep, but the slice is used again.
type Row struct {
	Cells  []string // at most one more than the first row has
	Width  int      // how many cells there are in all
	Raw    string   // as it was written
	Offset int64
	// Misquoted is 1 + the index of the first cell with text outside its quotes, or 0. That cell is as written.
	Misquoted int

	quoted  bool // some cell is in quotes
	afterCR bool // the row above ended in a lone CR
}

// Rows starts to read the rows of r, given the surveys of its file's earlier ranges, in order.
func (o Opener) Rows(r plan.Range, d Dialect, earlier []Survey) (*Rows, error) {
	o.Options.LoneCR = true // lines end wherever rows can
	g, err := newGrammar(r.File, d, o.Options)
	if err != nil {
		return nil, err
	}
	rows := &Rows{parser: rowParser{grammar: g, maxCells: maxColumns}, dialect: d}
	head := r
	if r.Start > 0 {
		head = plan.Range{File: r.File}
	}
	if err := rows.readTop(func() (*scanner, error) { return o.openScanner(head, 0) }); err != nil {
		return nil, err
	}
	if r.Start == 0 {
		return rows, nil
	}
	if err := errors.Join(rows.Err(), rows.Close()); err != nil {
		return nil, err
	}
	rows.Blank, rows.pending = 0, nil // those are the first range's
	rows.forget()
	if rows.scanner, err = o.openAfterByte(r, min(max(r.Start, rows.dataStart), r.End)); err != nil {
		return nil, err
	}
	if s := stateAfter(earlier); rows.dataStart < r.Start && s != atRowStart {
		rows.skipTo(r.Start, g.finder(&s))
	}
	return rows, nil
}

// openAfterByte is openScanner for a reader that must know the byte before from: an LF there may be the end of a CRLF.
func (o Opener) openAfterByte(r plan.Range, from int64) (*scanner, error) {
	sc, err := o.openScanner(r, from-1)
	if err == nil && sc.offset() < from && sc.fill() {
		sc.at = min(1, len(sc.text))
	}
	return sc, err
}

// place names a row in the message of a failure that ends the reading.
func (r *Rows) place(offset int64) string {
	if r.decompressor != nil { // the counter opens the file again, and a goroutine may hold only one decompression window
		_ = r.Close() // the failure is the thing to report
	}
	counter := new(LineIndex).NewCounter(r.opener, r.r.File)
	defer counter.Close()
	if line, ok := counter.LineAt(offset); ok {
		return fmt.Sprintf("%s:%d", r.r.File.Name, line)
	}
	return fmt.Sprintf("%s, byte %d", r.r.File.Name, offset)
}

// Next moves on to the next row.
func (r *Rows) Next() bool {
	if r.pending != nil {
		r.Row, r.pending = *r.pending, nil
		return true
	}
	for sc := r.scanner; sc.offset() < sc.end; {
		afterCR := sc.previous() == '\r'
		if sc.at == len(sc.text) {
			if !sc.fill() {
				return false
			}
			continue
		}
		c := sc.text[sc.at]
		s := r.parser.next[atRowStart][c]
		if s == atRowStart {
			if sc.at++; c != '\n' || !afterCR { // else it is the LF of a CRLF
				r.Blank++
			}
			continue
		}
		r.Offset, r.afterCR = sc.offset(), afterCR
		marked := s == inMark1 && strings.HasPrefix(sc.text[sc.at:], utf8Mark)
		switch {
		case !marked && r.parser.parse(&r.Row, sc.text, sc.at, false) && int64(len(r.Raw)) <= sc.max:
			sc.at += len(r.Raw) + 1
		case r.takeRow():
			if r.parser.parse(&r.Row, r.Raw, 0, true); len(r.Raw) > memory.LongRecord {
				memory.MakeRoom()
			}
		default:
			return false
		}
		if !r.parser.isBlank(&r.Row) || r.oneColumn && r.Width == 1 && r.quoted {
			return true
		}
		r.Blank++
	}
	return false
}

// ReadOnly says that no cells but these are needed. The others may keep their doubled quotes.
func (r *Rows) ReadOnly(places []int) {
	r.parser.unread = slices.Repeat([]bool{true}, r.first.Width)
	for _, place := range places {
		r.parser.unread[place] = false
	}
}

// takeRow sets Raw to the next row, which may span blocks.
func (r *Rows) takeRow() bool {
	offset, s := r.offset(), atRowStart
	raw, err := r.take(r.parser.finder(&s))
	switch {
	case errors.Is(err, errTooLong):
		r.fail(dataErrorf("%s: the row at offset %d is %w (%d bytes); is a quote left open?", r.place(offset), offset, err, r.max))
	case err == nil && s == inQuotes:
		r.fail(dataErrorf("%s: %.40q opens a quote that is never closed; %s", r.place(offset), raw, quoteAdvice(raw)))
	}
	r.Raw, _ = CutMark(raw)
	return err == nil && r.err == nil
}

// forget lets go of the last row, so that a long one does not live on while the next is read.
func (r *Rows) forget() {
	clear(r.Cells[:cap(r.Cells)])
	r.Raw = ""
}
