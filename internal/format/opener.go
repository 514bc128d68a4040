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
func (o Opener) Bytes(f plan.File) (io.ReadCloser, error) { return o.openBytes(f) }

func (o Opener) openBytes(f plan.File) (*scanner, error) {
	sc := &scanner{opener: o, r: plan.Whole(f)}
	if err := sc.openDecompressed(); err != nil {
		return nil, err
	}
	return sc, nil
}

// Whole returns the text of f as one record.
func (o Opener) Whole(f plan.File) (string, error) {
	sc, err := o.openScanner(plan.Whole(f), 0)
	if err != nil {
		return "", err
	}
	text, err := sc.take(func(text string, _ bool) (end, next int) { return len(text), -1 })
	if errors.Is(err, errTooLong) {
		sc.fail(dataErrorf("%s: the file is one record, and is %w (%d bytes)", f.Name, err, sc.max))
	}
	if err := errors.Join(sc.Err(), sc.Close()); err != nil {
		return "", err
	}
	return text, nil
}
