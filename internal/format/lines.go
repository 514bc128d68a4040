package format

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/thresh/thresh/internal/plan"
	"github.com/thresh/thresh/internal/storage"
)

// Lines reads the records that start in one range of a file. Call Next until it reports false, then Err and Close.
type Lines struct {
	*window
	find  finder
	usual bool  // lines end in LF or CRLF
	last  int64 // the offset of the last record
	// OnlyCR says that the file has been read as one record, because it has CRs and no LF.
	OnlyCR bool
}

// OpenLines starts to read r.
func OpenLines(ctx context.Context, fs storage.FS, r plan.Range, o Options) (*Lines, error) {
	from, err := scanStart(ctx, fs, r, o.Separator)
	if err != nil {
		return nil, err
	}
	w, err := openWindow(ctx, fs, r, o, from)
	if err != nil {
		return nil, err
	}
	l := &Lines{window: w, find: o.finder(), usual: o.Separator == "" && !o.LoneCR}
	if r.Start > w.first {
		w.skipTo(r.Start, l.find)
	}
	return l, nil
}

// Next returns the next record, without its separator.
func (l *Lines) Next() (string, bool) {
	w := l.window
	offset := w.offset()
	if offset >= w.end {
		return "", false
	}
	if l.usual {
		text := w.text[w.at:]
		if i := strings.IndexByte(text, '\n'); i >= 0 && int64(i) <= w.max {
			w.at += i + 1
			l.last = offset
			if i > 0 && text[i-1] == '\r' {
				i--
			}
			return text[:i], true
		}
	}
	return l.nextSlowly(offset)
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
	unended := l.offset() == offset+int64(len(line))
	l.OnlyCR = l.usual && offset == l.first && unended && strings.Contains(line, "\r")
	return line, true
}

// AdviceForCR is what to do about a file whose lines end in CR alone.
const AdviceForCR = `if its lines end in CR alone, use --record-separator '\r'`

// Err is the failure that ended the reading, if any.
func (l *Lines) Err() error {
	if errors.Is(l.err, errTooLong) && l.usual && strings.Contains(l.text, "\r") && !strings.Contains(l.text, "\n") {
		return fmt.Errorf("%w; %s", l.err, AdviceForCR)
	}
	return l.err
}

// CutMark drops a byte-order mark from the start of a record, and reports whether there was one. The mark that starts
// a file is in no record, so this is the trace of files that were put end to end.
func CutMark(record string) (string, bool) { return strings.CutPrefix(record, utf8Mark) }

// Offset is where the last record starts: in the stored file, or in its text if that is decompressed or decoded.
func (l *Lines) Offset() int64 { return l.last }
