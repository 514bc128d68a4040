package format

import (
	"errors"
	"regexp"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/thresh/thresh/internal/plan"
)

const usualDelimiters = ",;\t|"

var unspacedDelimiter = regexp.MustCompile(`[,;\t|][^ ]`)

// RawRows reads the rows that start in one range of a table, as they were written, for a program that parses them
// itself. Unlike Rows it finds only where rows end, so it refuses no row and skips no blank one. Call Next until it
// reports false, then Err and Close.
type RawRows struct {
	*scanner
	// Header is the file's first row that is not blank, whatever the range. It is empty if there is none.
	Header string
	// Unclosed says that the last row opened a quote, and ran to the end of the file without closing it.
	Unclosed bool

	grammar *grammar
	endings rowEndings
	last    int64 // the offset of the last row
}

// rowEndings is what ends a table's rows.
type rowEndings int

const (
	byLF        rowEndings = iota // and CRLF; a lone CR is data
	byCR                          // and LF: the header ended in a lone CR
	bySeparator                   // the one byte of Options.Separator
)

// RawRows starts to read the rows of r, given the surveys of its file's earlier ranges, in order.
func (o Opener) RawRows(r plan.Range, earlier []Survey) (*RawRows, error) {
	o.Options.LoneCR = true // lines end wherever rows can
	if r.Start == 0 {
		return o.openAtHeader(r)
	}
	rows, dataStart, err := o.readHeader(r.File)
	if err != nil {
		return nil, err
	}
	if rows.scanner, err = o.openScanner(r, min(max(r.Start, dataStart), r.End)); err != nil {
		return nil, err
	}
	if s := stateAfter(earlier); s != atRowStart {
		rows.skipTo(r.Start, rows.grammar.finder(&s))
	}
	return rows, nil
}

// SurveyRawRows surveys what lies below the header in one range of a table.
func (o Opener) SurveyRawRows(r plan.Range) (Survey, error) {
	rows, dataStart, err := o.readHeader(r.File)
	if r.Start = max(r.Start, dataStart); err != nil || r.Start >= r.End {
		return emptySurvey, err
	}
	return rows.grammar.surveyTailFirst(o, r)
}

// readHeader returns a closed reader that knows f's header and grammar, and the offset of the row below the header.
func (o Opener) readHeader(f plan.File) (*RawRows, int64, error) {
	rows, err := o.openAtHeader(plan.Range{File: f})
	if err != nil {
		return nil, 0, err
	}
	return rows, rows.offset(), rows.Close()
}

// openAtHeader opens a range that starts its file, and reads down to the end of the header, even past the range.
func (o Opener) openAtHeader(r plan.Range) (rows *RawRows, err error) {
	rows = &RawRows{endings: byCR}
	if len(o.Options.Separator) == 1 {
		rows.endings = bySeparator
	}
	if err := rows.setGrammar(r.File, usualDelimiters, o.Options); err != nil {
		return nil, err
	}
	if rows.scanner, err = o.openScanner(r, 0); err != nil {
		return nil, err
	}
	if err := rows.RefusePacked(); err != nil {
		return nil, errors.Join(err, rows.Close())
	}
	for rows.Header == "" {
		row, ok := rows.takeRow()
		if !ok {
			break
		}
		if strings.Trim(row, usualDelimiters+" \r") != "" {
			rows.Header = row
		}
	}
	if rows.Unclosed && rows.Header != "" { // the whole file would be given to every reader
		rows.fail(dataErrorf("%s: the header opens a quote that is never closed", r.File.Name))
	}
	if rows.endings == byCR && !rows.endedInLoneCR() {
		rows.endings = byLF
	}
	if err := errors.Join(rows.Err(), rows.setGrammar(r.File, delimitersOf(rows.Header), o.Options)); err != nil {
		return nil, errors.Join(err, rows.Close())
	}
	return rows, nil
}

// endedInLoneCR says how the last row ended. If that was in CRLF, it consumes the LF.
func (r *RawRows) endedInLoneCR() bool {
	if !strings.HasSuffix(r.text[:r.at], "\r") {
		return false
	}
	if r.at == len(r.text) {
		r.fill()
	}
	if strings.HasPrefix(r.text[r.at:], "\n") {
		r.at++
		return false
	}
	return true
}

// delimitersOf returns the bytes that may divide the cells below a header: the usual delimiters that it holds or, if it
// holds none, all its other punctuation. If a space follows each delimiter, a space counts too.
//
// A delimiter matters here only because a quote after it opens a cell. Where quotes stand only in quoted cells, a few
// too many delimiters find the same row ends as the right one, so there is no need to choose among them.
func delimitersOf(header string) string {
	usual, spaced := strings.ContainsAny(header, usualDelimiters), !unspacedDelimiter.MatchString(header)
	return strings.Map(func(c rune) rune {
		other := c < utf8.RuneSelf && !unicode.IsLetter(c) && !unicode.IsDigit(c) && !strings.ContainsRune("\"\r\n", c)
		if strings.ContainsRune(usualDelimiters, c) || !usual && other || spaced && c == ' ' {
			return c
		}
		return -1
	}, header)
}

// setGrammar has each of the delimiters, and no other byte, end a cell.
func (r *RawRows) setGrammar(f plan.File, delimiters string, o Options) (err error) {
	if r.endings == byLF {
		o.Separator = "\n"
	}
	if r.grammar, err = newGrammar(f, Dialect{Delimiter: ','}, o); err != nil {
		return err
	}
	for s := range stateCount {
		if s == inQuotes {
			continue
		}
		next := &r.grammar.next[s]
		next[','] = inBareCell
		for _, c := range []byte(delimiters) {
			if next[c] != atRowStart { // the record separator ends a row, whatever else it is
				next[c] = atCellStart
			}
		}
	}
	return nil
}

// Next returns the next row below the header, without what ended it.
func (r *RawRows) Next() (string, bool) {
	for r.offset() < r.end {
		row, ok := r.takeRow()
		if !ok || row != "" || r.endings != byCR { // else it may be the LF of a CRLF
			return row, ok
		}
	}
	return "", false
}

func (r *RawRows) takeRow() (string, bool) {
	offset, s := r.offset(), atRowStart
	row, err := r.take(r.grammar.finder(&s))
	if errors.Is(err, errTooLong) {
		r.fail(dataErrorf("%s: the row at offset %d is %w (%d bytes); is a quote left open?", r.r.File.Name, offset, err, r.max))
	}
	if err != nil {
		return "", false
	}
	r.last = offset
	if r.Unclosed = s == inQuotes; r.Unclosed { // the file's last line end was taken for data
		row = strings.TrimSuffix(row, "\n")
	} else if r.endings == byLF {
		row = strings.TrimSuffix(row, "\r")
	}
	return row, true
}

// Offset is where the last row starts, as for Lines.
func (r *RawRows) Offset() int64 { return r.last }

// HeaderSwallowsRows reports whether a stray quote seems to have taken rows into the header. A header with commas
// or semicolons is never suspected, since such files do quote their cells.
func (r *RawRows) HeaderSwallowsRows() bool {
	first, rest, _ := strings.Cut(r.Header, "\n")
	return !strings.ContainsAny(first, ",;") && strings.ContainsAny(first, usualDelimiters) && strings.ContainsAny(rest, usualDelimiters)
}

// SeemsBelowTitle reports whether row has several cells while the header has one, as a title has.
func (r *RawRows) SeemsBelowTitle(row string) bool {
	return hasSeveralCells(row) && !hasSeveralCells(r.Header)
}

// hasSeveralCells does not count the empty cells that a spreadsheet pads a row with.
func hasSeveralCells(row string) bool {
	for i, part := range strings.Split(strings.TrimRight(row, usualDelimiters), `"`) {
		if unquoted := i%2 == 0; unquoted && strings.ContainsAny(part, usualDelimiters) {
			return true
		}
	}
	return false
}
