package table

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/thresh/thresh/internal/format"
	"github.com/thresh/thresh/internal/format/cell"
	"github.com/thresh/thresh/internal/memory"
)

// objectReader reads JSON Lines as a table. Unlike ReadJSON it knows which fields matter, so it can allow a bare NaN
// in the others, and can tell when a file has none of one.
type objectReader struct {
	columns  []string // the last may be otherMembers
	omitted  []string // from those, as cells
	nulls    nullSet
	hive     bool
	verbatim bool     // nothing is omitted, so otherMembers can be the object's own text
	warns    bool     // of a file that has none of a field
	known    []string // fields that call for no such warning
}

func (o *objectReader) read(in *format.Input, emit func(*format.Batch)) error {
	supply := format.NewSupply(o.columns)
	if o.hive {
		if err := supply.SetHive(in.Range.File.Name, o.nulls.spell); err != nil {
			return err
		}
	}
	fields := supply.Rest()
	f, columns := &cellFiller{objectReader: o, withRest: slices.Contains(fields, otherMembers)}, len(fields)
	if f.withRest {
		fields = fields[:columns-1]
	}
	f.names = cell.OfTexts(fields)
	wanted := make([]format.Wanted, len(fields)) // and then those of f.nested
	for i, field := range fields {
		wanted[i].Name = field
		for end := strings.LastIndexByte(field, '.'); end > 0 && end < len(field)-1; end = strings.LastIndexByte(field[:end], '.') {
			path := cell.OfText(field[end+1:])[1:]
			f.nested, wanted = append(f.nested, nestedField{i, cell.OfText(field[:end]), path}), append(wanted, format.Wanted{Name: field[:end], Path: path})
		}
	}
	f.columnOf = upTo(len(fields))
	for _, n := range f.nested {
		f.columnOf = append(f.columnOf, n.column)
	}
	if f.withRest && !o.verbatim {
		wanted = nil
	}
	// The range that starts a file answers for all of it, so that the warning does not depend on how files are cut.
	f.search = newFieldSearch(cell.OfTexts(slices.DeleteFunc(fields, func(name string) bool { return slices.Contains(o.known, name) })))
	f.searching = o.warns && in.Range.Start == 0 && in.Limit == 0 && f.search.goesOn()
	f.scanner = format.NewJSONScanner(wanted, f.take)
	err := format.ReadObjects(in, columns, f.scanner, f.fill, func(b *format.Batch) { supply.Lend(b, emit) })
	if err != nil || !f.searching || in.Enough || in.Task.Pulse() != nil {
		return err
	}
	return f.search.finishAndWarn(in)
}

// A nestedField is one way to find a column whose name has a dot: within a member, by a path. Both are spelt as in cells.
type nestedField struct {
	column       int
	member, path string
}

// cellFiller is the state of one read.
type cellFiller struct {
	*objectReader
	names     []string // of the fields that are read, as cells
	nested    []nestedField
	columnOf  []int // each of the fields, and then each of the nested ones
	withRest  bool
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
		f.respelt, f.rests = memory.Emptied(f.respelt), memory.Emptied(f.rests)
	}
	f.columns, f.row, f.fault = b.Columns, row, nil
	for _, column := range b.Columns {
		column[row] = ""
	}
	restFrom := len(f.rests)
	if err := f.scanner.Scan(); err != nil {
		return err
	}
	if line := f.scanner.Line(); f.withRest && f.verbatim && line != "{}" {
		f.rests = append(append(f.rests, line[1:len(line)-1]...), ',')
	}
	if f.withRest {
		b.Columns[len(f.names)][row] = memory.AsString(f.rests[restFrom:])
	}
	if f.searching && f.search.goesOn() {
		f.searching = !f.search.note(f.scanner.Line())
	}
	return f.fault
}

func (f *cellFiller) take(members []format.Member) {
	columns, row, columnOf := f.columns, f.row, f.columnOf
	for j := range members {
		m := &members[j]
		if m.Known == 0 || m.NonFinite {
			f.takeOther(m)
			continue
		}
		into, value := &columns[columnOf[m.Known-1]][row], m.Value
		switch {
		case *into != "" && m.Known > len(f.names): // a nested field gives way to any other of its name
		case f.nulls != nil || m.Escaped || !isOwnCell[value[0]]:
			*into = f.cell(m)
		case value[0] == '"':
			*into = value[:len(value)-1]
		default:
			*into = value
		}
	}
}

// isOwnCell says, by its first byte, whether a value without escapes needs no respelling.
var isOwnCell = func() (is [256]bool) {
	for _, first := range []byte(`"-0123456789tf`) {
		is[first] = true
	}
	return is
}()

// takeOther takes a member that the scanner has not placed in one column, or that is not finite.
func (f *cellFiller) takeOther(m *format.Member) {
	if m.Known > len(f.names) {
		f.takeNested(f.nested[m.Known-1-len(f.names)], m.Value, true)
		return
	}
	name, wanted := m.Name[:len(m.Name)-1], false
	if m.NameEscaped {
		name = f.cellOf(m.Name)
	}
	for i, field := range f.names {
		if field == name {
			f.columns[i][f.row], wanted = f.cell(m), true
		}
	}
	for _, n := range f.nested {
		if n.member == name {
			f.takeNested(n, cell.Field(m.Value, n.path), m.NonFinite)
		}
	}
	passedOn := f.withRest && !f.verbatim && !slices.Contains(f.omitted, name)
	if m.NonFinite && f.fault == nil && (wanted && !f.nulls.has(m.Value) || passedOn) {
		f.fault = nonFiniteError(cell.Member{Name: name, Value: m.Value}, !passedOn)
	}
	if passedOn {
		f.rests = cell.Member{Name: name, Value: m.Value}.AppendTo(f.rests)
	}
}

func (f *cellFiller) takeNested(n nestedField, value string, mayBeNonFinite bool) {
	switch {
	case value == "", f.columns[n.column][f.row] != "":
	case !mayBeNonFinite || json.Valid(memory.AsBytes(value)):
		f.columns[n.column][f.row] = f.cell(&format.Member{Value: value, Escaped: strings.IndexByte(value, '\\') >= 0})
	case f.fault == nil && !f.nulls.has(value):
		f.fault = nonFiniteError(cell.Member{Name: f.names[n.column], Value: value}, true)
	}
}

// cell is that of a member's value.
func (f *cellFiller) cell(m *format.Member) string {
	cell := m.Value
	if cell[0] == '"' && !m.Escaped {
		cell = cell[:len(cell)-1]
	} else if cell[0] == '"' || !isOwnCell[cell[0]] {
		cell = f.cellOf(cell)
	}
	if f.nulls != nil && f.nulls.has(cell) {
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

func nonFiniteError(m cell.Member, read bool) error {
	advice := ""
	if !read {
		advice = ", so it cannot be passed on"
	} else if m.Value[0] != '{' && m.Value[0] != '[' {
		advice = "; if it stands for no value, use --null=" + m.Value
	}
	return fmt.Errorf(`field %s": %.60s is not JSON, which has no NaN or Infinity%s`, m.Name, m.Value, advice)
}
