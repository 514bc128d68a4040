package table

import (
	"errors"
	"slices"
	"strings"

	"github.com/thresh/thresh/internal/codec"
	"github.com/thresh/thresh/internal/format"
	"github.com/thresh/thresh/internal/format/cell"
	"github.com/thresh/thresh/internal/format/parquet"
	"github.com/thresh/thresh/internal/memory"
	"github.com/thresh/thresh/internal/plan"
	"github.com/thresh/thresh/internal/table/expr"
	"github.com/thresh/thresh/internal/task"
)

// writer writes batches to the parts of one attempt.
type writer struct {
	*writing
	attempt *task.Attempt
	parts   *task.SinkWriter
	router  folderRouter
	folder  string     // that is being written
	part    *task.Part // in that, or nil if none is open
	cells   [][]string // the batch's columns that are in the files

	row     []string // CSV
	names   []string // JSON Lines: as cells
	renames bool     // members from several columns may have the same name

	pool    *parquet.Pool
	schema  []parquet.Column
	file    *parquet.Writer
	some    format.Batch
	fitting expr.Selection
	faults  []error
}

func (w *writing) newWriter(a *task.Attempt, parts *task.SinkWriter) *writer {
	own := pick(w.columns, w.own)
	r := &writer{writing: w, attempt: a, parts: parts, router: folderRouter{writing: w}, row: make([]string, len(own)), names: cell.OfTexts(namesOf(own))}
	if first := slices.Index(r.names, otherMembersCell); first >= 0 {
		r.renames = slices.Contains(r.names[first+1:], otherMembersCell)
	}
	if w.to.Format == plan.Parquet {
		r.pool = parquet.NewPool(parts.Pages(), string(a.Settings().Compression))
		for _, c := range own {
			r.schema = append(r.schema, parquet.Column{Type: c.field.Type.Named(c.name), Plain: !c.spelt})
		}
	}
	if w.folders == nil && (r.pool == nil || a.Task().Index == 0) { // in Parquet, many a split starts no row group
		r.partIn("") // a result without rows still has its columns
	}
	return r
}

// partIn returns the open part in a folder, or nil if the attempt has failed. It finishes that of any other.
func (w *writer) partIn(folder string) *task.Part {
	if w.part != nil && folder == w.folder {
		return w.part
	}
	if w.finishPart(); folder == "" {
		w.part = w.parts.Part()
	} else {
		w.part = w.parts.PartIn(folder)
	}
	if w.folder = folder; w.part != nil && w.pool != nil {
		w.file = w.pool.NewWriter(w.part.Stream(), w.schema, w.arrowSchema)
		w.part.Footer = w.file.Close
	}
	return w.part
}

func (w *writer) finishPart() {
	if w.part != nil {
		w.parts.Finish(w.folder)
		w.part = nil
	}
}

func (w *writer) add(b *format.Batch) {
	w.cells = appendPicked(w.cells[:0], b.Columns, w.own)
	for folder, rows := range w.router.route(b) {
		switch {
		case w.attempt.Failed():
		case w.pool != nil:
			w.addColumns(b, folder, rows)
		default:
			w.addLines(b, folder, rows)
		}
	}
	for row, fault := range w.faults {
		if fault != nil {
			b.Reject(row, fault)
		}
	}
	w.faults = nil
	clear(w.row)
}

// addColumns adds rows to a folder's Parquet file. It notes those that do not fit their types, and leaves them out.
func (w *writer) addColumns(b *format.Batch, folder string, rows expr.Selection) {
	for part := w.partIn(folder); part != nil && len(rows) > 0; {
		columns, file := w.cells, w.file
		if len(rows) < b.Len {
			w.some.Pick(b, w.cells, rows)
			columns = w.some.Columns
		}
		err := file.Add(columns, len(rows))
		if unfit, is := errors.AsType[*parquet.UnfitError](err); is {
			w.faults = noteFault(w.faults, b.Len, int(rows[unfit.Row]), unfit.Err)
			rows = slices.Delete(append(w.fitting[:0], rows...), unfit.Row, unfit.Row+1)
			w.fitting = rows
			continue
		}
		if part.EndRecords(len(rows), err); w.PartSize > 0 && file.Size() >= w.PartSize {
			w.finishPart()
		}
		return
	}
}

func (w *writer) addLines(b *format.Batch, folder string, rows expr.Selection) {
	var part *task.Part
	isBare := w.to.Format == plan.CSV && b.BareOf == w.to.dialect.Delimiter && len(w.cells) > 1 && !w.EscapeFormulas
	for _, row := range rows {
		if part == nil {
			if part = w.partIn(folder); part == nil {
				return
			}
		}
		var err error
		switch start := len(part.Buffer); {
		case w.to.Format == plan.JSONLines:
			part.Buffer = w.appendObject(part.Buffer, int(row))
		case isBare && !strings.HasPrefix(w.cells[0][row], "\ufeff"):
			part.Buffer = append(appendCells(append(part.Buffer, w.cells[0][row]...), w.cells[1:], int(row), b.BareOf), '\n')
		default:
			if part.Buffer, err = w.to.dialect.AppendRow(part.Buffer, w.textsOf(int(row))); err != nil {
				w.faults, part.Buffer = noteFault(w.faults, b.Len, int(row), err), part.Buffer[:start]
				continue
			}
		}
		if part.EndRecord(nil); w.PartSize > 0 && part.Size() >= w.PartSize {
			w.finishPart()
			part = nil
		}
	}
}

func (w *writer) textsOf(row int) []string {
	for i, cells := range w.cells {
		if w.row[i] = cells[row]; w.columns[w.own[i]].spelt {
			w.row[i] = cell.Text(cells[row])
		}
		if w.EscapeFormulas {
			w.row[i] = escapeFormula(w.row[i])
		}
	}
	return w.row
}

// escapeFormula puts an apostrophe before text that a spreadsheet would work out. A number with a sign stays a number.
func escapeFormula(text string) string {
	start := strings.TrimLeft(text, " \t\r\n")
	if start == "" || !strings.ContainsAny(start[:1], "=+-@") || isNumber(start, codec.Notation{Point: '.'}) || isNumber(start, codec.Notation{Point: ','}) {
		return text
	}
	return "'" + text
}

func (w *writer) appendObject(line []byte, row int) []byte {
	start := len(line)
	line = append(line, '{')
	for i, name := range w.names {
		if value := w.cells[i][row]; name != otherMembersCell {
			line = cell.AppendMember(line, name, value)
		} else {
			line = append(line, value...)
		}
	}
	if w.renames {
		line = new(nameSet).appendMembers(line[:start+1], strings.Clone(memory.AsString(line[start+1:])))
	}
	return append(line[:max(len(line)-1, start+1)], '}', '\n')
}
