package task

import (
	"fmt"
	"strings"

	"github.com/thresh/thresh/internal/format"
)

// position is the record that user code is working on.
type position struct {
	file    string
	offset  int64
	text    string
	lines   *format.LineCounter // nil unless the file is being read
	keyText func() string       // set in a reduce
	reading *reading
}

// File is the name of the file that the current record is from, if it is from one.
func (p *position) File() string { return p.file }

// Offset is where in that file the record starts.
func (p *position) Offset() int64 { return p.offset }

// SetFile names the file of the records that follow, for a stage that does not read them from it.
func (p *position) SetFile(name string) { p.file = name }

// SetRecord makes an earlier record of the file the current one again.
func (p *position) SetRecord(offset int64, text string) { p.offset, p.text = offset, text }

// SetKeyText gives a reduce a way to say which key it is at.
func (p *position) SetKeyText(text func() string) { p.keyText = text }

func (p *position) shortKeyText() string {
	text := p.keyText()
	if len(text) > maxKeyText {
		return text[:maxKeyText] + "…"
	}
	return strings.Clone(text)
}

// LeaveInput says that no record is current any more.
func (p *position) LeaveInput() {
	if p.lines != nil {
		p.lines.Close()
	}
	*p = position{}
}

func (a *Attempt) line() (int64, bool) {
	if a.lines == nil {
		return 0, false
	}
	return a.lines.LineAt(a.ctx, a.offset)
}

// Place says which the current record is, or is empty if there is none.
func (a *Attempt) Place() string {
	switch {
	case a.keyText != nil:
		return fmt.Sprintf("key %q", a.shortKeyText())
	case a.file == "" || a.offset == NoOffset:
		return a.file
	}
	if line, known := a.line(); known {
		return fmt.Sprintf("%s:%d", a.file, line)
	}
	return fmt.Sprintf("%s, byte %d", a.file, a.offset)
}

// NoOffset is the offset of a record that has no place within its file.
const NoOffset = -1

type placedError struct {
	place string
	err   error
}

func (e *placedError) Error() string { return e.place + ": " + e.err.Error() }
func (e *placedError) Unwrap() error { return e.err }

// MarkRecord returns a function that adds the place of the record that is current now to an error.
func (a *Attempt) MarkRecord() func(error) error {
	place := a.Place()
	return func(err error) error {
		if place == "" {
			return err
		}
		return &placedError{place, err}
	}
}

// FailRecord is Fail for an error that the current record caused.
func (a *Attempt) FailRecord(err error) {
	if err != nil && a.err == nil {
		a.Fail(a.MarkRecord()(err))
	}
}
