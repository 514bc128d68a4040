package parquet

import (
	"errors"
	"fmt"
	"reflect"
	"strings"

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
// stdout. After [thresh.Subfolders] the rows are shuffled, so that each subfolder has one part. Pages are compressed with Snappy, or as --compress says, and wait within the
// memory budget. A string that is not UTF-8 fails the job: use []byte.
func Write[T any](in thresh.Data[T], dir string) {
	data := opaque.Unwrap(in).Use("parquet.Write", flow.Accepts{Subfolders: true})
	fields, err := recordFields[T](marshalerType)
	if err != nil {
		data.Builder.Misuse("%w", err)
	} else if dir == "" {
		data.Builder.Fail(plan.Usagef("this job writes Parquet, which needs -o"))
	}
	var columns []stored.Column
	encoders, types := newEncoders(fields)
	for _, t := range types {
		columns = append(columns, stored.Column{Type: t})
	}
	rows, inSubfolders := encodeRows(data, fields, encoders), data.Subfolder() != nil
	if inSubfolders {
		rows = byFolder(rows)
	}
	sink := flow.WriteParts(rows, dir, "", task.SinkEdge{Pages: true}, func(t *flow.Task, parts *task.SinkWriter) func(row) {
		w := &writer{attempt: t.Attempt, parts: parts, columns: columns, cells: make([][]string, len(columns))}
		if w.pool = stored.NewPool(parts.Pages(), string(t.Attempt.Settings().Compression)); !inSubfolders && t.Attempt.Task().Index == 0 {
			w.open("", false) // a result without rows still has its columns
		}
		return func(r row) { w.add(r, inSubfolders) }
	})
	sink.Table, sink.Extension = plan.Table{Format: plan.Parquet}, "."+plan.Parquet
}

// A row is a record as a JSON array of its columns, with its subfolder if it has one.
type row = thresh.Pair[string, string]

func encodeRows[T any](records flow.Data[T], fields []field, encoders []encoder) flow.Data[row] {
	subfolder := records.Subfolder()
	return flow.Transform(records, func(t *flow.Task, send func(row)) func(T) {
		var held T
		var places []reflect.Value
		for _, f := range fields {
			places = append(places, reflect.ValueOf(&held).Elem().FieldByIndex(f.index))
		}
		var array []byte
		return func(record T) {
			held, array = record, append(array[:0], '[')
			for i, encode := range encoders {
				var err error
				if array, err = encode(array, places[i]); err != nil {
					t.Attempt.FailRecord(&protocol.Failure{Message: fmt.Sprintf("column %q: %v", fields[i].name, err), Permanent: true})
					return
				}
				array = append(array, ',')
			}
			r := row{Value: memory.AsString(closeWith(array, ']'))}
			if subfolder != nil {
				r.Key = subfolder(record)
			}
			send(r)
		}
	})
}

// byFolder brings the rows of each subfolder together, so that a task has one file open at a time.
func byFolder(rows flow.Data[row]) flow.Data[row] {
	return flow.SortByKey[string, row](flow.Convert(rows, func(r row) thresh.Pair[string, row] { return thresh.Pair[string, row]{Key: r.Key, Value: r} }), nil)
}

// batchBytes is the size from which waiting rows are handed on, though they are few.
const batchBytes = 64 << 10

// writer writes the parts of one attempt. Rows wait until they make a batch.
type writer struct {
	attempt *task.Attempt
	parts   *task.SinkWriter
	columns []stored.Column
	pool    *stored.Pool

	folder string
	part   *task.Part // nil until one is open
	file   *stored.Writer
	cells  [][]string
	text   []byte // of those. Should it move as it grows, the earlier ones stay behind, unchanged
}

// open finishes any part, and starts another.
func (w *writer) open(folder string, isSubfolder bool) {
	if w.part != nil {
		w.parts.Finish(w.folder)
	}
	if w.folder = strings.Clone(folder); !isSubfolder {
		w.part = w.parts.Part()
	} else if w.part = w.parts.PartIn(folder); w.part == nil {
		return
	}
	w.file = w.pool.NewWriter(w.part.Stream(), w.columns, "")
	w.part.Footer = func() error {
		w.flush()
		return w.file.Close()
	}
}

func (w *writer) add(r row, inSubfolder bool) {
	if w.part == nil || r.Key != w.folder {
		w.open(r.Key, inSubfolder)
	}
	if w.attempt.Failed() {
		return
	}
	start, i := len(w.text), 0
	w.text = append(w.text, r.Value...)
	for value := range cell.Elements(memory.AsString(w.text[start:])) {
		w.cells[i] = append(w.cells[i], cell.OfCompact(value))
		i++
	}
	if w.part.EndRecord(nil); len(w.cells[0]) == format.BatchRows || len(w.text) >= batchBytes {
		w.flush()
	}
}

func (w *writer) flush() {
	if rows := len(w.cells[0]); rows > 0 && !w.attempt.Failed() {
		err := w.file.Add(w.cells, rows)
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
