package format

import (
	"strings"

	"github.com/thresh/thresh/internal/memory"
)

// ReadObjects reads JSON Lines as a table with so many columns. For each line that is not blank, it moves the scanner
// there, and fill sets the given row of the batch from that, or says why the line is a bad record. Row 0 starts a batch.
func ReadObjects(in *Input, columns int, scanner *JSONScanner, fill func(b *Batch, row int) error, emit func(*Batch)) error {
	lines, err := in.OpenLines()
	if err != nil {
		return err
	}
	defer lines.Close() //nolint:errcheck // it is checked below, unless emit panics
	if err := lines.RefusePacked(); err != nil {
		return err
	}
	r := &objectBatcher{lines: lines, scanner: scanner, batch: newBatch(in, columns), fill: fill, emit: emit}
	r.batch.NoControls = true // JSON has them only as escapes
	for r.readBlock() {
		if len(r.batch.text) > memory.LongRecord {
			r.batch.forget()
			scanner.forget()
		}
	}
	return endLines(in, lines)
}

type objectBatcher struct {
	lines   *Lines
	scanner *JSONScanner
	batch   *Batch
	rows    int // of the batch, that have been filled
	fill    func(b *Batch, row int) error
	emit    func(*Batch)
}

// readBlock reads the whole lines of the current block, or else one line, and reports whether to go on.
func (r *objectBatcher) readBlock() bool {
	lines, b := r.lines, r.batch
	if b.text, b.base = lines.wholeLines(), lines.offset(); b.text == "" {
		line, ok := lines.Next()
		b.text, b.base = line, lines.Offset()
		r.scanner.setText(line)
		return ok && r.add(0, line) && r.flush()
	}
	r.scanner.setText(b.text)
	for end := b.base + int64(len(b.text)); lines.offset() < end; {
		line, ok := lines.Next()
		if !ok {
			r.flush()
			return false
		}
		if !r.add(int(lines.Offset()-b.base), line) {
			return false
		}
	}
	return r.flush()
}

// add takes in the line that starts at the given place of the batch's text, and reports whether to go on.
func (r *objectBatcher) add(start int, line string) bool {
	b, in, offset := r.batch, r.batch.in, r.lines.Offset()
	object, first := line, start
	if line == "" || line[0] != '{' || line[len(line)-1] != '}' {
		object = TrimJSONLine(line)
		first += strings.Index(line, object)
	}
	switch {
	case object == "":
		in.EmptyRows++
		in.Cursor.Records++
		return in.Task.Pulse() == nil
	case r.lines.IsFirst() && OpensArray(object): // skipping bad records would leave only its last element
		in.Next(offset, line)
		in.Task.FailRecord(&BadRecordError{JSONSyntaxError(object)})
		return false
	case r.rows == b.Len:
		b.resize(min(2*b.Len+1, b.MostRows()))
	}

	r.scanner.setLine(first, first+len(object))
	if err := r.fill(b, r.rows); err != nil {
		if !r.flush() || !in.Next(offset, line) {
			return false
		}
		in.Task.Reject(err)
		return true
	}
	b.rows[r.rows] = span{start, start + len(line)}
	r.rows++
	return r.rows < b.MostRows() || r.flush()
}

// flush emits the rows that have been filled, and reports whether to go on.
func (r *objectBatcher) flush() bool {
	if r.rows == 0 {
		return true
	}
	r.batch.resize(r.rows)
	r.rows = 0
	return r.batch.handTo(r.emit)
}
