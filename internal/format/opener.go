package format

import (
	"context"
	"errors"
	"io"

	"github.com/thresh/thresh/internal/memory"
	"github.com/thresh/thresh/internal/plan"
	"github.com/thresh/thresh/internal/storage"
)

// Opener opens a job's input files.
type Opener struct {
	Context context.Context
	FS      storage.Reader
	Options Options
	Memory  memory.Account // grants decompression windows, of which a goroutine may hold one at a time

	// These are set in a task.
	Cursor *Cursor
	Alive  func() // says that the task is working; any goroutine may call it
}

// Bytes opens all of f, decompressed but not taken for text.
func (o Opener) Bytes(f plan.File) (io.ReadCloser, error) {
	w := &window{opener: o, r: plan.Whole(f)}
	if err := w.openDecompressed(); err != nil {
		return nil, err
	}
	return w, nil
}

// Whole returns the text of f as one record.
func (o Opener) Whole(f plan.File) (string, error) {
	w, err := o.openWindow(plan.Whole(f), 0)
	if err != nil {
		return "", err
	}
	text, err := w.take(func(text string, _ bool) (end, next int) { return len(text), -1 })
	if errors.Is(err, errTooLong) {
		w.fail(dataErrorf("%s: the file is one record, and is %w (%d bytes)", f.Name, err, w.max))
	}
	if err := errors.Join(w.Err(), w.Close()); err != nil {
		return "", err
	}
	return text, nil
}
