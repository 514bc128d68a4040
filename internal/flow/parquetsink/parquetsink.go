// Package parquetsink ends a job in Parquet, for front doors whose records come one at a time. It lies apart from package
// flow, so that other programs do not link the format.
package parquetsink

import (
	"errors"
	"strings"

	"github.com/thresh/thresh/internal/flow"
	"github.com/thresh/thresh/internal/format"
	"github.com/thresh/thresh/internal/format/cell"
	"github.com/thresh/thresh/internal/format/parquet"
	"github.com/thresh/thresh/internal/memory"
	"github.com/thresh/thresh/internal/plan"
	"github.com/thresh/thresh/internal/protocol"
	"github.com/thresh/thresh/internal/task"
)

// Row is a row to be written.
type Row struct {
	Folder string // if the sink has subfolders
	Cells  string // a compact JSON array, with a value for each column
}

// Write writes the rows to dir, or to their folders within it.
func Write(rows flow.Data[Row], columns []parquet.Column, dir string, inSubfolders bool) {
	if inSubfolders {
		rows = byFolder(rows)
	}
	sink := flow.WriteParts(rows, dir, "", task.SinkEdge{Pages: true}, func(t *flow.Task, parts *task.SinkWriter) func(Row) {
		w := &writer{attempt: t.Attempt, parts: parts, columns: columns, cells: make([][]string, len(columns))}
		if w.pool = parquet.NewPool(parts.Pages(), string(t.Attempt.Settings().Compression)); !inSubfolders && t.Attempt.Task().Index == 0 {
			w.open("", false) // a result without rows still has its columns
		}
		return func(r Row) { w.add(r, inSubfolders) }
	})
	sink.Table, sink.Extension = plan.Table{Format: plan.Parquet}, "."+plan.Parquet
}

// byFolder brings the rows of each subfolder together, so that a task has one file open at a time.
func byFolder(rows flow.Data[Row]) flow.Data[Row] {
	type keyed struct {
		Key   string
		Value Row
	}
	return flow.SortByKey[string, Row](flow.Convert(rows, func(r Row) keyed { return keyed{r.Folder, r} }), nil)
}

// batchBytes is the size from which waiting rows are handed on, though they are few.
const batchBytes = 64 << 10

// writer writes the parts of one attempt. Rows wait until they make a batch.
type writer struct {
	attempt *task.Attempt
	parts   *task.SinkWriter
	columns []parquet.Column
	pool    *parquet.Pool

	folder string
	part   *task.Part // nil until one is open
	file   *parquet.Writer
	cells  [][]string
	text   []byte // holds the bytes of those cells. If append moves it, the earlier cells keep the old array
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

func (w *writer) add(r Row, inSubfolder bool) {
	if w.part == nil || r.Folder != w.folder {
		w.open(r.Folder, inSubfolder)
	}
	if w.attempt.Failed() {
		return
	}
	start, i := len(w.text), 0
	w.text = append(w.text, r.Cells...)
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
		if errors.As(err, new(*parquet.UnfitError)) { // the cursor has moved on, and so cannot say which record that was
			err = &protocol.Failure{Message: err.Error(), Permanent: true}
		}
		w.attempt.Fail(err)
	}
	for i, cells := range w.cells {
		clear(cells)
		w.cells[i] = cells[:0]
	}
	w.text = memory.Emptied(w.text)
}
