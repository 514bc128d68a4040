package format

import "strings"

// runningCount counts the lines of a compressed file as its blocks go by. To count them later, as a LineCounter does, would
// take a second decompressor, and a second window with it.
//
// A block is gone once the next is read, so the lines of the records that may still be asked about are noted first.
type runningCount struct {
	counted lineStart // the line that holds this offset, which is in the current block
	afterCR bool      // the byte before that offset is a CR

	cursor  lineStart // of the task's current record
	reading lineStart // of the last record that went on into another block
}

// lineAt is the number of the line that holds offset, which is where a record starts. It must be the cursor's record,
// or the last that was read.
func (sc *scanner) lineAt(offset int64) (line int64, known bool) {
	t := sc.runningCount
	switch {
	case offset > sc.offset():
		return 0, false
	case offset >= t.counted.offset:
		sc.countTo(offset)
		return t.counted.line, true
	case offset == t.cursor.offset:
		return t.cursor.line, t.cursor.line > 0
	default:
		return t.reading.line, offset == t.reading.offset && t.reading.line > 0
	}
}

// keepLines notes the lines of the cursor's record and of the one at offset, before their block goes.
func (sc *scanner) keepLines(offset int64) {
	t := sc.runningCount
	if t == nil {
		return
	}
	if at := sc.opener.Cursor.Offset; at <= offset {
		line, _ := sc.lineAt(at)
		t.cursor = lineStart{at, line}
	}
	if line, known := sc.lineAt(offset); known {
		t.reading = lineStart{offset, line}
	}
}

// leaveBlock counts what has been consumed of the current block.
func (sc *scanner) leaveBlock() {
	if t := sc.runningCount; t != nil {
		if at := sc.opener.Cursor.Offset; t.counted.offset <= at && at <= sc.offset() {
			sc.countTo(at)
			t.cursor = t.counted
		}
		sc.countTo(sc.offset())
	}
}

func (sc *scanner) countTo(offset int64) {
	t, o := sc.runningCount, sc.opener.Options
	text := sc.text[t.counted.offset-sc.base : offset-sc.base]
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
