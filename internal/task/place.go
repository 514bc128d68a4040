package task

import (
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/thresh/thresh/internal/cli/printable"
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

// Aside calls work with no record current, for what an operator does on behalf of records that it has held back.
func (a *Attempt) Aside(work func()) {
	defer func(was bool) { a.aside = was }(a.aside)
	a.aside = true
	work()
}

// leaveInput says that no record is current any more.
func (a *Attempt) leaveInput() {
	if a.input != nil {
		a.input.Close()
	}
	a.input, a.keyText, a.cursor.File, a.cursor.Offset, a.cursor.Text = nil, nil, "", 0, ""
	a.inSlice = false
}

// Place says which record a message is about. It is zero for none.
type Place struct {
	File   string
	Offset int64 // in bytes, or format.NoOffset; but see ByRow and InSlice
	Line   int64 // zero if that is not known
	ByRow  bool  // Offset counts the file's rows
	// InSlice says that there is no file, and that Offset is an index.
	InSlice bool
	Key     string
	HasKey  bool // the record is a key's values
}

// KeyPlace is the place of a key's values.
func KeyPlace(key string) Place {
	if len(key) > maxKeyText {
		end := maxKeyText
		for end > maxKeyText-utf8.UTFMax && !utf8.RuneStart(key[end]) {
			end--
		}
		return Place{Key: key[:end] + "…", HasKey: true}
	}
	return Place{Key: strings.Clone(key), HasKey: true}
}

func (p Place) String() string {
	switch {
	case p.HasKey:
		return "key " + printable.Quote(p.Key)
	case p.InSlice:
		return fmt.Sprintf("index %d", p.Offset)
	case p.File == "" || p.Offset == format.NoOffset:
		return p.File
	case p.ByRow:
		return fmt.Sprintf("%s, row %d", p.File, p.Offset+1)
	case p.Line > 0:
		return fmt.Sprintf("%s:%d", p.File, p.Line)
	}
	return fmt.Sprintf("%s, byte %d", p.File, p.Offset)
}

// here is the place of the current record. It may have to count the lines of a file.
func (a *Attempt) here() Place {
	if a.aside {
		return Place{}
	}
	if a.keyText != nil {
		if key, reducing := a.keyText(); reducing {
			return KeyPlace(key)
		}
	}
	p := Place{File: a.cursor.File, Offset: a.cursor.Offset, InSlice: a.inSlice, ByRow: a.input != nil && a.input.ByRow}
	if a.input != nil && p.File != "" && !p.ByRow {
		p.Line, _ = a.input.Line()
	}
	return p
}

type placedError struct {
	place string
	err   error
}

func (e *placedError) Error() string { return e.place + ": " + e.err.Error() }
func (e *placedError) Unwrap() error { return e.err }

// fileError is an error that one of a task's files has caused. Its message is that of err.
type fileError struct {
	file string
	err  error
}

func (e *fileError) Error() string { return e.err.Error() }
func (e *fileError) Unwrap() error { return e.err }

// InFile notes which of the task's files has caused an error, since a task may read many. Either may be zero.
func InFile(name string, err error) error {
	if name == "" || err == nil {
		return err
	}
	return &fileError{name, err}
}

// MarkRecord returns a function that adds the place of the record that is current now to an error.
func (a *Attempt) MarkRecord() func(error) error {
	here := a.here()
	place := here.String()
	return func(err error) error { return InFile(here.File, At(place, err)) }
}

// At adds a place, which may be empty, to an error.
func At(place string, err error) error {
	if place == "" {
		return err
	}
	return &placedError{place, err}
}

// FailRecord is Fail for an error that the current record caused.
func (a *Attempt) FailRecord(err error) {
	if err != nil && a.err == nil {
		a.Fail(a.MarkRecord()(err))
	}
}
