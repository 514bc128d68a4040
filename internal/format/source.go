package format

import (
	"sync/atomic"

	"github.com/thresh/thresh/internal/plan"
)

// Source is a file format, for reading. One value serves all of a job's tasks at once.
type Source[T any] interface {
	// Access says how the format's files are cut and read.
	Access() Access
	// Read emits the records that start in in.Range, in order. Before each it calls in.Next, and stops if told to.
	Read(in *Input, emit func(T)) error
}

// Access is what a job must know of a format before it reads a file.
type Access struct {
	Cutting plan.Cutting
	// Binary says that files are decompressed, but not decoded as text.
	Binary bool
	// Preview is as in plan.Source.
	Preview bool
	// Survey is set if Cutting is plan.CutSurveyed. It scans one range, for the sake of those that follow.
	Survey func(in *Input) (Survey, error)
}

// NoOffset is the offset of a record that has no place within its file.
const NoOffset = -1

// Cursor is the record that a task is at. Sources move it, and messages name it.
//
// It is also how a task is interrupted at the cost of one plain load a record: whoever wants the task's attention
// lowers AttendAt, from any goroutine, and the task then attends to it before its next record.
type Cursor struct {
	File   string // empty if the record is from no file
	Offset int64
	Text   string // the record as it was written, if it is text

	Records  int64 // how many there have been
	AttendAt atomic.Int64
}

// Advance moves the cursor to the next record. It reports false if the task needs attention first.
func (c *Cursor) Advance(offset int64, text string) bool {
	c.Offset, c.Text = offset, text
	c.Records++
	return c.Records < c.AttendAt.Load()
}

// Peek returns Records and Offset to another goroutine, for display. It races with Advance on purpose, since an atomic
// store would slow every record. Go promises that such a read of one word sees some value that was written.
//
//go:norace
//go:noinline
func (c *Cursor) Peek() (records, offset int64) { return c.Records, c.Offset }

// Task is the task that reads a range, as a Source sees it. All but Pulse are about the cursor's record.
type Task interface {
	// Attend follows an Advance that returned false, and reports whether to go on.
	Attend() bool
	// Pulse is for long work between records. It returns an error if the task should stop.
	Pulse() error
	// Warn notes a doubt. It is cheap to call for every record.
	Warn(reason string)
	// Reject sets a bad record aside, or fails the task if the job tolerates no more.
	Reject(reason error)
	// FailRecord fails the task, unless err is nil.
	FailRecord(err error)
}

// Input is one range of a file, for a Source to read. Its Opener must have a Cursor. Close it after use.
type Input struct {
	Opener
	Range   plan.Range
	Task    Task
	Earlier []Survey   // of the file's ranges before this one, if the format is surveyed
	Index   *LineIndex // is shared by the worker's tasks
	Scratch string     // a local folder for temporary files
	// Limit, if it is not zero, is how many bytes into the range records are wanted. The task then attends to each.
	Limit int64
	// Enough, once it is set, says that the task wants no more batches, of this range or any other.
	Enough bool
	// ByRow says that the cursor's offsets count the file's rows, and not its bytes.
	ByRow bool
	// EmptyRows counts the blank rows of a table that the Source has left out.
	EmptyRows int64

	scanner *scanner     // the last that was opened on the range
	counter *LineCounter // nil until a line number is asked for
	known   lineStart    // of a record that was returned to

	consumed int64 // see Consumed; set by a Source that has no scanner
}

// Next moves the cursor to the record that is about to be emitted, and reports whether to go on. The hot loops in this
// package spell it out, since it is just too large for the compiler to inline.
func (in *Input) Next(offset int64, text string) bool {
	return in.Cursor.Advance(offset, text) || in.attend()
}

func (in *Input) attend() bool {
	return in.Task.Attend() && (in.Limit == 0 || in.Cursor.Offset <= in.Range.Start+in.Limit)
}

// SetLimit sets Limit.
func (in *Input) SetLimit(bytes int64) {
	in.Limit = bytes
	in.Cursor.AttendAt.Store(0)
}

// OpenLines starts to read the range as lines.
func (in *Input) OpenLines() (*Lines, error) {
	lines, err := in.Lines(in.Range)
	if err == nil {
		in.scanner = lines.scanner
	}
	return lines, err
}

// OpenRows starts to read the range as rows of a table.
func (in *Input) OpenRows(d Dialect) (*Rows, error) {
	rows, err := in.Rows(in.Range, d, in.Earlier)
	if err == nil {
		in.scanner = rows.scanner
	}
	return rows, err
}

// OpenRawRows starts to read the range as rows that are left unparsed.
func (in *Input) OpenRawRows() (*RawRows, error) {
	rows, err := in.RawRows(in.Range, in.Earlier)
	if err == nil {
		in.scanner = rows.scanner
	}
	return rows, err
}

// Consumed is how many of the range's stored bytes the task has dealt with, as far as that is known. What has only been
// read ahead does not count.
func (in *Input) Consumed() int64 {
	switch sc := in.scanner; {
	case sc == nil:
		return in.consumed
	case sc.closed:
		return sc.consumed()
	}
	return min(in.scanner.consumed(), max(in.Cursor.Offset-in.Range.Start, 0))
}

// Line is the number of the line that the cursor's record starts in, if that can be found at a fair cost.
func (in *Input) Line() (line int64, known bool) {
	sc, offset := in.scanner, in.Cursor.Offset
	switch {
	case sc == nil || offset == NoOffset || offset > maxCountedOffset:
		return 0, false
	case in.known.line > 0 && in.known.offset == offset:
		return in.known.line, true
	case sc.runningCount != nil:
		return sc.lineAt(offset)
	case in.counter == nil:
		in.counter = in.Index.NewCounter(sc.opener, in.Range.File)
	}
	return in.counter.LineAt(offset)
}

// PassingLine is Line for a file whose lines can be counted only while they go by. For any other it is zero.
func (in *Input) PassingLine() (line int64) {
	if in.scanner != nil && in.scanner.runningCount != nil {
		line, _ = in.Line()
	}
	return line
}

// CountsLinesLater reports whether the range was read as text whose lines a LineCounter can count.
func (in *Input) CountsLinesLater() bool { return in.scanner != nil && in.scanner.runningCount == nil }

// Bookmark is a record that the cursor can go back to.
type Bookmark struct {
	Offset int64
	Text   string
	line   int64 // zero if it can be counted later
}

// Bookmark marks the record that a reader has just returned.
func (in *Input) Bookmark(offset int64, text string) Bookmark {
	mark := Bookmark{Offset: offset, Text: text}
	if in.scanner.runningCount != nil {
		mark.line, _ = in.scanner.lineAt(offset)
	}
	return mark
}

// Revisit moves the cursor back to a record, without counting it again.
func (in *Input) Revisit(mark Bookmark) {
	in.Cursor.Offset, in.Cursor.Text, in.known = mark.Offset, mark.Text, lineStart{mark.Offset, mark.line}
}

// WarnOfFile notes a doubt about the whole file, and leaves the cursor at no record.
func (in *Input) WarnOfFile(reason string) {
	in.Cursor.Offset, in.Cursor.Text = NoOffset, ""
	in.Task.Warn(reason)
}

// Close releases all that is still open. A Source closes its own file, but user code can keep it from ever returning,
// by an iter.Pull that is not stopped, and its decompression window must not be lost then.
func (in *Input) Close() {
	if in.scanner != nil {
		_ = in.scanner.Close() // a Source that returned has checked this
	}
	if in.counter != nil {
		in.counter.Close()
	}
}
