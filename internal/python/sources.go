package python

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/thresh/thresh/internal/flow"
	"github.com/thresh/thresh/internal/format"
	"github.com/thresh/thresh/internal/plan"
	"github.com/thresh/thresh/internal/python/pickle"
	"github.com/thresh/thresh/internal/storage"
)

// reader is a file format, for reading. read adds the records of a range to a session, as Python's objects.
type reader struct {
	access format.Access
	read   func(f *feeder) error
}

var readers = map[string]func(*flow.Builder, *Source) reader{
	"lines": lineReader, "json": jsonReader, "csv": csvReader, "parquet": parquetReader, "files": fileReader, "checkpoint": checkpointReader,
}

// readSource adds the stage of a first step.
func (b *builder) readSource(step int, source *Source) flow.Data[batch] {
	if source.Format == "items" {
		return b.readItems(step, source)
	}
	r := readers[source.Format](b.Builder, source)
	if source.Encoding != "" {
		b.Fail(format.Options{Encoding: source.Encoding}.Validate())
		r.access = format.Access{Cutting: plan.CutNever}
	}
	ranges := flow.ReadWith(b.Builder, r.access, asStrings(source.Inputs), func(_ *flow.Task, in *format.Input, emit func(*format.Input)) error {
		emit(in)
		return nil
	})
	return flow.Transform(ranges, func(t *flow.Task, send func(batch)) func(*format.Input) {
		s := b.pool.open(t.Attempt, step, send)
		t.AtEnd(s.finish)
		return func(in *format.Input) {
			f := &feeder{Task: in.Task, session: s, in: in}
			in.Task, in.Options.Encoding = f, cmp.Or(source.Encoding, in.Options.Encoding)
			s.current = in
			t.Attempt.Fail(r.read(f))
			s.leaveRange()
			in.Enough = s.enough
		}
	})
}

// feeder adds the records of one range to a session. It stands between the format and the task.
type feeder struct {
	format.Task
	*session
	in *format.Input
}

// add follows each record that is appended to f.records, while the cursor is at that record.
func (f *feeder) add() {
	f.marks = f.appendMark(f.marks, f.in.Cursor)
	if f.endRecord(); f.enough {
		f.in.Cursor.AttendAt.Store(0)
	}
}

// setPrelude is for a format whose records share some values.
func (f *feeder) setPrelude(p pickle.Prelude) {
	if !slices.Equal(p.Code, f.prelude) {
		f.flush()
		f.prelude = p.Code
	}
}

// Attend implements format.Task.
func (f *feeder) Attend() bool { return !f.enough && f.Task.Attend() }

// Reject implements format.Task.
func (f *feeder) Reject(reason error) {
	f.flush()
	items := pickle.AppendBytes(nil, f.appendMark(nil, f.in.Cursor))
	f.sendFrame(frameRejected, pickle.AppendBytes(pickle.AppendBytes(items, reason.Error()), f.in.Cursor.Text))
}

// Warn implements format.Task.
func (f *feeder) Warn(reason string) {
	switch reason {
	case format.KeptNotUTF8: // a str cannot keep such bytes, so the row is rejected
	case format.PaddedTitle:
		f.Task.Warn(strings.Replace(reason, "use --skip-rows N", "give skip_rows", 1))
	default:
		f.Task.Warn(reason)
	}
}

func (f *feeder) addLine(line string) {
	if !utf8.ValidString(line) {
		f.Reject(format.ErrNotUTF8)
		return
	}
	f.records = pickle.AppendString(f.records, line)
	f.add()
}

func lineReader(*flow.Builder, *Source) reader {
	return reader{format.LineSource{}.Access(), func(f *feeder) error { return format.LineSource{}.Read(f.in, f.addLine) }}
}

// jsonReader leaves the parsing to Python.
func jsonReader(*flow.Builder, *Source) reader {
	return reader{format.LineSource{}.Access(), func(f *feeder) error { return format.EachJSONLine(f.in, f.addLine) }}
}

var errRowNotUTF8 = errors.New("the row is not UTF-8; name its --encoding")

// csvReader gives each row as a dict, by the header of its own file.
func csvReader(b *flow.Builder, source *Source) reader {
	dialect := format.Dialect{Delimiter: source.Delimiter, SkipRows: source.SkipRows}
	b.Fail(dialect.Validate())
	return reader{(&format.CSVTable{Dialect: dialect}).Access(), func(f *feeder) error {
		columns, err := f.in.Header(f.in.Range.File, dialect)
		if err != nil || len(columns) == 0 {
			return err
		}
		names, err := f.nameColumns(columns, new(pickle.Prelude))
		if err != nil {
			return err
		}
		rows := &format.CSVSource[[]string]{CSVTable: format.CSVTable{Dialect: dialect, Columns: columns}, Reuse: true, Flat: true}
		return rows.Read(f.in, func(cells []string) {
			if !utf8.ValidString(f.in.Cursor.Text) {
				f.Reject(errRowNotUTF8)
				return
			}
			f.records = append(f.records, pickle.Open)
			for i, cell := range cells {
				f.records = pickle.AppendString(append(f.records, names[i]...), cell)
			}
			f.records = append(f.records, pickle.EndDict)
			f.add()
		})
	}}
}

// nameColumns adds the keys of a row's dict to a prelude, and starts to use that. A name that repeats gets a suffix.
func (f *feeder) nameColumns(columns []string, prelude *pickle.Prelude) (names []pickle.Value, _ error) {
	taken := map[string]bool{}
	for _, name := range format.NumberNameless(columns) {
		for taken[name] {
			name += "_2"
		}
		if taken[name] = true; !utf8.ValidString(name) {
			return nil, &format.DataError{Err: fmt.Errorf("%s: the name of column %q is not UTF-8; name the file's --encoding", f.in.Range.File.Name, name)}
		}
		names = append(names, prelude.String(name))
	}
	f.setPrelude(*prelude)
	return names, nil
}

// fileReader gives Python each file's name, and a path at which it can seek.
func fileReader(*flow.Builder, *Source) reader {
	return reader{format.Access{Cutting: plan.CutNever, Binary: true}, func(f *feeder) (err error) {
		file := f.in.Range.File
		if storage.IsURL(file.Path) || format.IsCompressed(file) {
			file.Path, err = f.copyHere(file)
		} else {
			err = f.checkUnchanged(file)
		}
		if err == nil && f.in.Next(format.NoOffset, "") {
			f.records = append(pickle.AppendBytes(pickle.AppendBytes(append(f.records, pickle.Open), file.Name), file.Path), pickle.EndTuple)
			f.add()
			f.flush() // Python can start on it while the next is copied
		}
		return err
	}}
}

// checkUnchanged opens a file as any other reader would, which fails if it is not the one that was listed.
func (f *feeder) checkUnchanged(file plan.File) error {
	opened, err := f.in.FS.Open(f.in.Context, file, 0, 0)
	if err != nil {
		return err
	}
	return opened.Close()
}

// copyHere decompresses or fetches a file into one that lasts as long as the attempt.
func (f *feeder) copyHere(file plan.File) (path string, _ error) {
	dir, err := f.attempt.TempDir()
	if err != nil {
		return "", err
	}
	contents, err := f.in.Bytes(file)
	if err != nil {
		return "", err
	}
	defer contents.Close() // it is checked below
	path = filepath.Join(dir, "input")
	copied, err := os.Create(path)
	if err != nil {
		return "", err
	}
	for err == nil {
		_, err = io.CopyN(copied, contents, 1<<20)
		err = cmp.Or(err, f.Pulse())
	}
	if err == io.EOF { //nolint:errorlint // a wrapped EOF is a failure
		err = contents.Close()
	}
	return path, cmp.Or(err, copied.Close())
}

// checkpoints are in the format of kept data, and each record is a pickle.Value.
func checkpoints(b *flow.Builder) format.Kept[[]byte] {
	return format.Kept[[]byte]{Values: flow.ValueCodec[[]byte](b)}
}

func checkpointReader(b *flow.Builder, _ *Source) reader {
	stored := checkpoints(b)
	return reader{stored.Access(), func(f *feeder) error {
		return stored.Read(f.in, func(value []byte) {
			f.records = append(f.records, value...)
			f.add()
		})
	}}
}
