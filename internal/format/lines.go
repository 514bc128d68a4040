package format

import (
	"errors"
	"fmt"
	"strings"

	"github.com/thresh/thresh/internal/plan"
)

// Lines reads the records that start in one range of a file. Call Next until it reports false, then Err and Close.
type Lines struct {
	*scanner
	find  finder
	usual bool  // lines end in LF or CRLF
	last  int64 // the offset of the last record
	quick bool  // usual, and past the range's first record
	// otherEnd is CR where LF ends records, and LF where CR does.
	otherEnd      string
	holdsOtherEnd bool // the range has read the file's first record, and found otherEnd in it
}

// Lines starts to read the lines of r.
func (o Opener) Lines(r plan.Range) (*Lines, error) {
	from, err := o.scanStart(r)
	if err != nil {
		return nil, err
	}
	sc, err := o.openScanner(r, from)
	if err != nil {
		return nil, err
	}
	l := &Lines{scanner: sc, find: o.Options.finder(), usual: o.Options.Separator == "" && !o.Options.LoneCR}
	if l.usual {
		l.otherEnd = "\r"
	} else if o.Options.Separator == "\r" {
		l.otherEnd = "\n"
	}
	if r.Start > sc.first {
		sc.skipTo(r.Start, l.find)
	}
	return l, nil
}

// Next returns the next record, without its separator.
func (l *Lines) Next() (string, bool) {
	sc := l.scanner
	offset := sc.offset()
	if offset >= sc.end {
		return "", false
	}
	if l.quick {
		text := sc.text[sc.at:]
		if i := strings.IndexByte(text, '\n'); i >= 0 && int64(i) <= sc.max {
			sc.at += i + 1
			l.last = offset
			if i > 0 && text[i-1] == '\r' {
				i--
			}
			return text[:i], true
		}
	}
	return l.nextSlowly(offset)
}

// wholeLines is the text of the lines that Next can return without leaving the current block, or else the next block. It
// may overwrite an earlier result of its own.
func (l *Lines) wholeLines() string {
	for l.quick && l.offset() < l.end {
		rest := l.text[l.at:]
		if last := strings.LastIndexByte(rest, '\n'); last >= 0 {
			return rest[:last+1]
		} else if !l.refill(true) {
			break
		}
	}
	return ""
}

func (l *Lines) nextSlowly(offset int64) (string, bool) {
	line, err := l.take(l.find)
	if errors.Is(err, errTooLong) {
		l.fail(dataErrorf("%s: the record at offset %d is %w (%d bytes)", l.r.File.Name, offset, err, l.max))
	}
	if err != nil {
		return "", false
	}
	l.last = offset
	l.quick = l.usual
	l.holdsOtherEnd = offset == l.first && l.otherEnd != "" && strings.Contains(line, l.otherEnd)
	return line, true
}

// adviceForCR is what to do about a file whose lines end in CR alone.
const adviceForCR = `if its lines end in CR alone, use --record-separator '\r', which holds for every input`

// DoubtOfLineEnds is for when the reading has ended. It says so if the whole file was one record that seems to be many.
func (l *Lines) DoubtOfLineEnds() string {
	atEnd := l.final() && l.at == len(l.text) || l.isAsStored() && l.offset() >= l.r.File.Size
	switch {
	case !l.holdsOtherEnd || !l.IsFirst() || !atEnd || l.packing.Name != "":
		return ""
	case l.otherEnd == "\r":
		return "the file is one line, with CRs inside; " + adviceForCR
	}
	return `the file is one record, with LFs inside; if those end its lines, read it in a job without --record-separator '\r'`
}

// Err is the failure that ended the reading, if any.
func (l *Lines) Err() error {
	if errors.Is(l.err, errTooLong) && l.usual && strings.Contains(l.text, "\r") && !strings.Contains(l.text, "\n") {
		return fmt.Errorf("%w; %s", l.err, adviceForCR)
	}
	return l.err
}

// IsFirst reports whether the last record is its file's first.
func (l *Lines) IsFirst() bool { return l.last == l.first }

// CutMark drops a byte-order mark from the start of a record, and reports whether there was one. The mark that starts
// a file is in no record, so this is the trace of files that were put end to end.
func CutMark(record string) (string, bool) { return strings.CutPrefix(record, utf8Mark) }

func hasMark(record string) bool {
	return len(record) >= len(utf8Mark) && record[:len(utf8Mark)] == utf8Mark
}

// Offset is where the last record starts: in the stored file, or in its text if that is decompressed or decoded.
func (l *Lines) Offset() int64 { return l.last }
