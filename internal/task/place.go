package task

import (
	"fmt"
	"strings"

	"github.com/thresh/thresh/internal/format"
)

const maxKeyText = 100

// Cursor is the record that the attempt is at. It is only to be read.
func (a *Attempt) Cursor() *format.Cursor { return &a.cursor }

// RelativeFile is the cursor's file, by a name that stays the same if all of the input is moved.
func (a *Attempt) RelativeFile() string {
	if a.root == nil {
		a.root = new(a.env.Plan.Sources[a.stage.Source].Root())
	}
	return a.root.Relative(a.cursor.File)
}

// DescribeKey says how to name in messages the key that is being reduced, if there is one at the time.
func (a *Attempt) DescribeKey(keyText func() (text string, ok bool)) { a.keyText = keyText }

// RejectEarlier is Reject for a record that has been held back, and so is not the one of the current key or place.
func (a *Attempt) RejectEarlier(reason error, text string) {
	keyText, file := a.keyText, a.cursor.File
	a.keyText, a.cursor.File, a.cursor.Text = nil, "", ""
	a.Reject(reason, func() string { return text })
	a.keyText, a.cursor.File = keyText, file
}

// leaveInput says that no record is current any more.
func (a *Attempt) leaveInput() {
	if a.input != nil {
		a.input.Close()
	}
	a.input, a.keyText, a.cursor.File, a.cursor.Offset, a.cursor.Text = nil, nil, "", 0, ""
	a.inSlice = false
}

func (a *Attempt) shortKeyText() (text string, ok bool) {
	if a.keyText == nil {
		return "", false
	}
	if text, ok = a.keyText(); len(text) > maxKeyText {
		return text[:maxKeyText] + "…", ok
	}
	return strings.Clone(text), ok
}

func (a *Attempt) line() (int64, bool) {
	if a.input == nil {
		return 0, false
	}
	return a.input.Line()
}

// place says which the current record is, or is empty if there is none.
func (a *Attempt) place() string {
	file, offset := a.cursor.File, a.cursor.Offset
	switch key, reducing := a.shortKeyText(); {
	case reducing:
		return fmt.Sprintf("key %q", key)
	case a.inSlice:
		return fmt.Sprintf("index %d", offset)
	case file == "" || offset == format.NoOffset:
		return file
	case a.input != nil && a.input.ByRow:
		return fmt.Sprintf("%s, row %d", file, offset+1)
	}
	if line, known := a.line(); known {
		return fmt.Sprintf("%s:%d", file, line)
	}
	return fmt.Sprintf("%s, byte %d", file, offset)
}

type placedError struct {
	place string
	err   error
}

func (e *placedError) Error() string { return e.place + ": " + e.err.Error() }
func (e *placedError) Unwrap() error { return e.err }

// MarkRecord returns a function that adds the place of the record that is current now to an error.
func (a *Attempt) MarkRecord() func(error) error {
	place := a.place()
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
