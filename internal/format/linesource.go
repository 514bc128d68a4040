package format

import (
	"cmp"

	"github.com/thresh/thresh/internal/plan"
)

// LineSource reads lines. It warns of a file that does not seem to be lines of text.
type LineSource struct{}

// Access implements Source.
func (LineSource) Access() Access { return Access{Cutting: plan.CutAnywhere} }

// Read implements Source.
func (LineSource) Read(in *Input, emit func(line string)) error {
	lines, err := in.OpenLines()
	if err != nil {
		return err
	}
	defer lines.Close() //nolint:errcheck // it is checked below, unless emit panics
	if p := lines.Packing(); p.Name != "" {
		in.Task.Warn("the file seems to be " + p.Name + ", and is read as raw bytes: " + p.Advice)
	}
	for cursor := in.Cursor; ; {
		line, ok := lines.Next()
		if !ok || !cursor.Advance(lines.Offset(), line) && !in.attend() {
			return endLines(in, lines)
		}
		if hasMark(line) {
			in.Task.Warn("this line starts with a byte-order mark, which is kept as part of it; give files one by one, not end to end")
		}
		emit(line)
		cursor.Text = "" // or a long line would live on while the next is read
	}
}

func endLines(in *Input, lines *Lines) error {
	if doubt := lines.DoubtOfLineEnds(); doubt != "" {
		in.Task.Warn(doubt)
	}
	return cmp.Or(lines.Err(), lines.Close())
}

// FileSource reads each file as one record.
type FileSource[T ~struct{ Name, Contents string }] struct{}

// Access implements Source.
func (FileSource[T]) Access() Access { return Access{Cutting: plan.CutNever} }

// Read implements Source.
func (FileSource[T]) Read(in *Input, emit func(T)) error {
	contents, err := in.Whole(in.Range.File)
	if err == nil && in.Next(NoOffset, contents) {
		emit(T{in.Range.File.Name, contents})
	}
	return err
}
