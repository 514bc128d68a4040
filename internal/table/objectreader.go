package table

import (
	"fmt"
	"slices"
	"strings"

	"github.com/thresh/thresh/internal/flow"
	"github.com/thresh/thresh/internal/flow/opaque"
	"github.com/thresh/thresh/internal/format"
	"github.com/thresh/thresh/internal/format/cell"
	"github.com/thresh/thresh/internal/memory"
	"github.com/thresh/thresh/internal/plan"
)

// objectReader reads JSON Lines as a table. Unlike ReadJSON it knows which fields matter, so it can allow a bare NaN
// in the others, and can tell when a file has none of one.
type objectReader struct {
	fields   []string
	names    []string // of those, as cells
	nulls    []string // the texts that stand for no value, escaped as in a cell
	withRest bool
}

// readObjects returns a cell for each of the fields and, withRest, a last one that holds all the other members.
func (in *input) readObjects(fields []string, withRest bool) (rows, error) {
	reader := &objectReader{fields: fields, names: cell.OfTexts(fields), withRest: withRest}
	for _, text := range in.options.Null {
		reader.nulls = append(reader.nulls, cell.OfText(strings.TrimSpace(text))[1:])
	}
	return flow.Read[*format.Batch](opaque.Unwrap(in.job), reader, in.names), checkFields(env(in.job), in.files, reader.names)
}

// Access implements format.Source.
func (*objectReader) Access() format.Access { return format.Access{Cutting: plan.CutAnywhere} }

// Read implements format.Source.
func (o *objectReader) Read(in *format.Input, emit func(*format.Batch)) error {
	// The range that starts a file answers for all of it, so that the warning does not depend on how files are cut.
	f := &cellFiller{objectReader: o, search: newFieldSearch(o.names), searching: in.Range.Start == 0 && in.Limit == 0}
	columns, wanted := len(o.names), o.fields
	if o.withRest {
		columns, wanted = columns+1, nil
	}
	f.scanner = format.NewJSONScanner(wanted, f.take)
	if err := format.ReadObjects(in, columns, f.scanner, f.fill, emit); err != nil || !f.searching || in.Task.Pulse() != nil {
		return err
	}
	return f.search.finishAndWarn(in)
}

// cellFiller is the state of one Read.
type cellFiller struct {
	*objectReader
	search    *fieldSearch
	searching bool
	scanner   *format.JSONScanner

	columns [][]string
	row     int
	fault   error // the first that a member of the row has
	// These hold the batch's cells that are not as written. Should one move as it grows, earlier cells stay behind.
	respelt, rests []byte
}

// fill sets one row of b from an object.
func (f *cellFiller) fill(b *format.Batch, row int) error {
	if row == 0 {
		f.respelt, f.rests = reuse(f.respelt), reuse(f.rests)
	}
	f.columns, f.row, f.fault = b.Columns, row, nil
	for _, column := range b.Columns {
		column[row] = ""
	}
	restFrom := len(f.rests)
	if err := f.scanner.Scan(); err != nil {
		return err
	}
	if f.withRest {
		b.Columns[len(f.names)][row] = memory.AsString(f.rests[restFrom:])
	}
	if f.searching && f.search.goesOn() {
		f.searching = !f.search.note(f.scanner.Line())
	}
	return f.fault
}

// reuse empties a buffer, and lets go of one that has held a long record.
func reuse(buffer []byte) []byte {
	if cap(buffer) > memory.LongRecord {
		return nil
	}
	return buffer[:0]
}

func (f *cellFiller) take(members []format.Member) {
	for j := range members {
		m := &members[j]
		name, wanted := m.Name[:len(m.Name)-1], false
		if m.NameEscaped {
			name = f.cellOf(m.Name)
		}
		for i, field := range f.names {
			if field == name {
				f.columns[i][f.row], wanted = f.cell(m), true
			}
		}
		if m.NonFinite && f.fault == nil && (wanted && !f.isNull(m.Value) || !wanted && f.withRest) {
			f.fault = nonFiniteError(cell.Member{Name: name, Value: m.Value}, wanted)
		}
		if !wanted && f.withRest {
			f.rests = cell.Member{Name: name, Value: m.Value}.AppendTo(f.rests)
		}
	}
}

// cell is that of a member's value.
func (f *cellFiller) cell(m *format.Member) string {
	cell := m.Value
	if cell[0] == '"' && !m.Escaped {
		cell = cell[:len(cell)-1]
	} else if cell[0]-'0' > 9 {
		cell = f.cellOf(cell)
	}
	if f.nulls != nil && f.isNull(cell) {
		return ""
	}
	return cell
}

// cellOf spares a string with escapes an allocation.
func (f *cellFiller) cellOf(value string) string {
	if value[0] != '"' {
		return cell.Of(value)
	}
	start := len(f.respelt)
	f.respelt = cell.AppendRespelt(f.respelt, value[:len(value)-1])
	return memory.AsString(f.respelt[start:])
}

// isNull goes by a cell's text, so it makes no difference whether that is in a string, or has spaces around it.
func (o *objectReader) isNull(cell string) bool {
	return o.nulls != nil && slices.Contains(o.nulls, strings.TrimSpace(strings.TrimPrefix(cell, `"`)))
}

func nonFiniteError(m cell.Member, read bool) error {
	advice := ""
	if !read {
		advice = ", so it cannot be passed on"
	} else if m.Value[0] != '{' && m.Value[0] != '[' {
		advice = "; if it stands for no value, use --null=" + m.Value
	}
	return fmt.Errorf(`field %s": %.60s is not JSON, which has no NaN or Infinity%s`, m.Name, m.Value, advice)
}
