package parquet

import (
	"errors"
	"fmt"
	"reflect"

	"github.com/thresh/thresh"
	"github.com/thresh/thresh/internal/flow"
	"github.com/thresh/thresh/internal/flow/opaque"
	"github.com/thresh/thresh/internal/format"
	"github.com/thresh/thresh/internal/format/cell"
	stored "github.com/thresh/thresh/internal/format/parquet"
	"github.com/thresh/thresh/internal/memory"
	"github.com/thresh/thresh/internal/plan"
	"github.com/thresh/thresh/internal/protocol"
	"github.com/thresh/thresh/internal/task"
)

// Write writes each struct as a row, to parts that end in .parquet. dir is as for [thresh.WriteText], but may not be
// stdout. It may follow [thresh.Subfolders]. Pages are compressed with Snappy, or as --compress says, and wait within the
// memory budget. A string that is not UTF-8 fails the job: use []byte.
func Write[T any](in thresh.Data[T], dir string) {
	data := opaque.Unwrap(in).Use("parquet.Write", flow.Accepts{Subfolders: true})
	fields, err := recordFields[T](marshalerType)
	if err != nil {
		data.Builder.Misuse("%w", err)
	} else if dir == "" {
		data.Builder.Fail(plan.Usagef("this job writes Parquet, which needs -o"))
	}
	l := &layout{fields: fields}
	var types []stored.Type
	l.encoders, types = newEncoders(fields)
	for _, t := range types {
		l.columns = append(l.columns, stored.Column{Type: t})
	}
	subfolder := data.Subfolder()
	sink := flow.WriteParts(data, dir, "", task.SinkEdge{Pages: true}, func(t *flow.Task, parts *task.SinkWriter) func(T) {
		var held T
		w := l.newWriter(t.Attempt, parts, reflect.ValueOf(&held).Elem())
		if subfolder != nil {
			return func(record T) { held = record; w.add(parts.PartIn(subfolder(record))) }
		}
		if t.Attempt.Task().Index == 0 {
			w.open(parts.Part()) // a result without rows still has its columns
		}
		return func(record T) { held = record; w.add(parts.Part()) }
	})
	sink.Table, sink.Extension = plan.Table{Format: plan.Parquet}, "."+plan.Parquet
}

// layout is how records become rows.
type layout struct {
	fields   []field
	encoders []encoder
	columns  []stored.Column
}

// batchBytes is the size from which waiting rows are handed on, though they are few.
const batchBytes = 64 << 10

// writer writes the parts of one attempt. Rows wait until they make a batch, or until one comes for another part.
type writer struct {
	*layout
	attempt *task.Attempt
	places  []reflect.Value // the fields of the record that is being added
	pool    *stored.Pool
	files   map[*task.Part]*stored.Writer

	part  *task.Part // that the rows are waiting for
	cells [][]string
	text  []byte // of those. Should it move as it grows, the earlier ones stay behind, unchanged
}

func (l *layout) newWriter(a *task.Attempt, parts *task.SinkWriter, record reflect.Value) *writer {
	w := &writer{layout: l, attempt: a, files: map[*task.Part]*stored.Writer{}, cells: make([][]string, len(l.fields))}
	w.pool = stored.NewPool(parts.Pages(), string(a.Settings().Compression))
	for _, f := range l.fields {
		w.places = append(w.places, record.FieldByIndex(f.index))
	}
	return w
}

// open starts a part's file, unless that has been done.
func (w *writer) open(part *task.Part) {
	if w.files[part] == nil {
		w.files[part] = w.pool.NewWriter(part.Stream(), w.columns, "")
		part.Footer = func() error {
			w.flush()
			return w.files[part].Close()
		}
	}
}

// add adds the record. The part is nil if the attempt has failed.
func (w *writer) add(part *task.Part) {
	if w.attempt.Failed() {
		return
	}
	if part != w.part || len(w.cells[0]) == format.BatchRows || len(w.text) >= batchBytes {
		w.flush()
		w.open(part)
		w.part = part
	}
	for i, encode := range w.encoders {
		text, err := encode(w.text, w.places[i])
		if err != nil {
			w.attempt.FailRecord(fmt.Errorf("column %q: %w", w.fields[i].name, err))
			return
		}
		w.text, w.cells[i] = text, append(w.cells[i], cell.OfCompact(memory.AsString(text[len(w.text):])))
	}
	part.EndRecord(nil)
}

func (w *writer) flush() {
	if rows := len(w.cells[0]); rows > 0 && !w.attempt.Failed() {
		err := w.files[w.part].Add(w.cells, rows)
		if errors.As(err, new(*stored.UnfitError)) { // the cursor has moved on, and so cannot say which record that was
			err = &protocol.Failure{Message: err.Error(), Permanent: true}
		}
		w.attempt.Fail(err)
	}
	for i, cells := range w.cells {
		clear(cells)
		w.cells[i] = cells[:0]
	}
	if w.text = w.text[:0]; cap(w.text) > memory.LongRecord {
		w.text = nil
	}
}
