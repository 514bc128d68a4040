package format

import "strings"

// tally counts the lines of a compressed file as its blocks go by. To count them later, as a LineCounter does, would
// take a second decompressor, and a second window with it.
//
// A block is gone once the next is read, so the lines of the records that may still be asked about are noted first.
type tally struct {
	counted lineStart // the line that holds this offset, which is in the current block
	afterCR bool      // the byte before that offset is a CR

	cursor  lineStart // of the task's current record
	reading lineStart // of the last record that went on into another block
}

// lineAt is the number of the line that holds offset, which is where a record starts. It must be the cursor's record,
// or the last that was read.
func (w *window) lineAt(offset int64) (line int64, known bool) {
	t := w.tally
	switch {
	case offset > w.offset():
		return 0, false
	case offset >= t.counted.offset:
		w.countTo(offset)
		return t.counted.line, true
	case offset == t.cursor.offset:
		return t.cursor.line, t.cursor.line > 0
	default:
		return t.reading.line, offset == t.reading.offset && t.reading.line > 0
	}
}

// keepLines notes the lines of the cursor's record and of the one at offset, before their block goes.
func (w *window) keepLines(offset int64) {
	t := w.tally
	if t == nil {
		return
	}
	if at := w.opener.Cursor.Offset; at <= offset {
		line, _ := w.lineAt(at)
		t.cursor = lineStart{at, line}
	}
	if line, known := w.lineAt(offset); known {
		t.reading = lineStart{offset, line}
	}
}

// leaveBlock counts what has been consumed of the current block.
func (w *window) leaveBlock() {
	if t := w.tally; t != nil {
		if at := w.opener.Cursor.Offset; t.counted.offset <= at && at <= w.offset() {
			w.countTo(at)
			t.cursor = t.counted
		}
		w.countTo(w.offset())
	}
}

func (w *window) countTo(offset int64) {
	t, o := w.tally, w.opener.Options
	text := w.text[t.counted.offset-w.base : offset-w.base]
	if text == "" {
		return
	}
	cutPair := 0 // a CRLF that lies across the start of text
	if t.afterCR && text[0] == '\n' {
		cutPair = 1
	}
	var ends int
	switch {
	case o.Separator == "\r\n":
		ends = strings.Count(text, "\r\n") + cutPair
	case o.Separator != "":
		ends = strings.Count(text, o.Separator)
	case o.LoneCR && (t.afterCR || strings.Contains(text, "\r")):
		ends = strings.Count(text, "\n") + strings.Count(text, "\r") - strings.Count(text, "\r\n") - cutPair
	default:
		ends = strings.Count(text, "\n")
	}
	t.counted, t.afterCR = lineStart{offset, t.counted.line + int64(ends)}, text[len(text)-1] == '\r'
}
