package format

import (
	"context"
	"errors"
	"fmt"
	"iter"

	"github.com/thresh/thresh/internal/plan"
	"github.com/thresh/thresh/internal/storage"
)

// CutByLines reads f, and yields ranges of so many lines each; the last may have fewer. An error ends the sequence.
func CutByLines(ctx context.Context, fs storage.Reader, f plan.File, options Options, linesPerRange int64) iter.Seq2[plan.Range, error] {
	return func(yield func(plan.Range, error) bool) {
		o := Opener{Context: ctx, FS: fs, Options: options}
		head, err := o.readAt(f, 0, longestMark)
		var lines *Lines
		if err == nil {
			lines, err = o.Lines(plan.Whole(f))
		}
		if err != nil {
			yield(plan.Range{}, err)
			return
		}
		defer lines.Close() //nolint:errcheck // it is checked below, unless the caller has stopped
		_, marked := byteOrderMark(head, nil)

		var start, count int64 // of the current range
		for _, ok := lines.Next(); ok; _, ok = lines.Next() {
			if count++; count <= linesPerRange {
				continue
			}
			if marked != nil || !Splittable(f, options) {
				yield(plan.Range{}, fmt.Errorf("%s is compressed or must be decoded, so its lines cannot be shared out: give it as plain text", f.Name))
				return
			}
			if !yield(plan.Range{File: f, Start: start, End: lines.Offset()}, nil) {
				return
			}
			start, count = lines.Offset(), 1
		}
		if err := errors.Join(lines.Err(), lines.Close()); err != nil || count > 0 {
			yield(plan.Range{File: f, Start: start, End: f.Size}, err)
		}
	}
}
