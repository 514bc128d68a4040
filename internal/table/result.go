package table

import (
	"math/bits"
	"slices"
	"strings"

	"github.com/thresh/thresh/internal/flow"
	"github.com/thresh/thresh/internal/format"
	"github.com/thresh/thresh/internal/format/cell"
	"github.com/thresh/thresh/internal/memory"
	"github.com/thresh/thresh/internal/plan"
	"github.com/thresh/thresh/internal/vector"
)

// A result is one row of a command's output: its key, and then two strips of cells. Where it can be, a strip is already
// spelt as it will be written: in CSV each cell follows a delimiter, and in JSON Lines each is a member with a comma after
// it. Otherwise it is packed, and the results become a table again.
type result struct{ key, left, right string }

// spelling is that of the strips.
type spelling struct {
	packed, json bool
	dialect      format.Dialect
	cells        *format.CellWriter
}

var packed = &spelling{packed: true}

// spelling returns that for results with the given columns, of which the first few are their key.
func (in *input) spelling(columns []column, keyWidth int) *spelling {
	to := in.target()
	needsWork := func(c column) bool { return c.spelt != (to.Format == plan.JSONLines) || c.spelt && c.untyped }
	switch {
	case keyWidth == 0, to.Format == plan.Parquet, slices.ContainsFunc(columns, needsWork):
		return packed
	case in.PartitionBy != nil, in.PartSize > 0, in.Types != nil, in.EscapeFormulas:
		return packed
	case to.Format == plan.JSONLines:
		return &spelling{json: true}
	}
	return &spelling{dialect: to.dialect, cells: format.NewCellWriter(to.dialect)}
}

// appendCell adds a cell to a strip. name is that of its column, as a cell of JSON.
func (s *spelling) appendCell(strip []byte, name, value string) ([]byte, error) {
	switch {
	case s.packed:
		return appendPacked(strip, value), nil
	case s.json && name == otherMembersCell:
		return append(strip, value...), nil
	case s.json:
		return cell.AppendMember(strip, name, value), nil
	}
	return s.cells.AppendNext(strip, value)
}

var otherMembersCell = cell.OfText(otherMembers)

// blank is the strip of a row that is not there. In JSON Lines it has no members.
func (s *spelling) blank(width int) string {
	switch {
	case s.packed:
		return strings.Repeat("\x00", width)
	case s.json:
		return ""
	}
	return strings.Repeat(string(rune(s.dialect.Delimiter)), width)
}

// takesNumbersAsTheyAre reports whether a number, with the given decimal mark, can follow a delimiter without a look.
func (s *spelling) takesNumbersAsTheyAre(point byte) bool {
	return s.cells != nil && !strings.ContainsRune("-0123456789"+string(rune(point)), rune(s.dialect.Delimiter))
}

// resultSink writes results.
type resultSink struct {
	*spelling
	header   []string // in JSON Lines, the key's names are enough
	keyWidth int
	// rename says that the strips may have members whose names are taken.
	rename bool

	top string
}

// writeResults writes results with the given columns. rename is as in a resultSink.
func (in *input) writeResults(results flow.Data[result], s *spelling, columns []column, keyWidth int, rename bool) error {
	if s.packed {
		return in.write(&table{unpack(results, len(columns), keyWidth), columns})
	}
	sink, to := &resultSink{spelling: s, header: namesOf(columns), keyWidth: keyWidth, rename: rename}, in.target()
	var err error
	sink.top, err = to.header(sink.header)
	to.describe(flow.Write[result](results, sink, in.job.Output()))
	return err
}

// Header implements format.Sink.
func (s *resultSink) Header() string { return s.top }

// NewEncoder implements format.Sink.
func (s *resultSink) NewEncoder(out *format.Output) (format.Encoder[result], error) {
	if s.json {
		return &objectEncoder{resultSink: s, out: out, names: cell.OfTexts(s.header[:s.keyWidth]), key: make([]string, s.keyWidth)}, nil
	}
	return &rowEncoder{resultSink: s, out: out, row: make([]string, len(s.header))}, nil
}

type rowEncoder struct {
	*resultSink
	out *format.Output
	row []string
}

func (e *rowEncoder) Close() error { return nil }

func (e *rowEncoder) Encode(r result) error {
	out := e.out
	if len(r.key)+len(r.left)+len(r.right) <= memory.LongRecord && len(e.row) > 1 && e.appendPlainKey(r.key) {
		if out.Buffer = append(out.Buffer, r.left...); r.right != "" {
			out.Buffer = append(out.Buffer, r.right...)
		}
		out.Buffer = append(out.Buffer, '\n')
		return nil
	}
	splitKey(e.row[:e.keyWidth], r.key)
	err := e.cells.WriteStart(out, e.row, e.keyWidth)
	clear(e.row[:e.keyWidth])
	for _, strip := range []string{r.left, r.right, "\n"} {
		if err == nil {
			_, err = out.Write(memory.AsBytes(strip))
		}
	}
	return err
}

// appendPlainKey appends the cells of a key, unless one of them may need quotes or has an escape.
func (e *rowEncoder) appendPlainKey(key string) bool {
	const markStart = 0xef // of a byte-order mark
	row, delimiter := e.out.Buffer, e.dialect.Delimiter
	row = append(row, key...)
	for at, cells := 0, row[len(row)-len(key):]; at < len(key); at += 32 {
		for specials := vector.Specials(key[at:min(at+32, len(key))], '\r', '"', delimiter); specials != 0; specials &= specials - 1 {
			i := at + bits.TrailingZeros64(specials)
			if cells[i] != cellEnd {
				return false
			}
			cells[i] = delimiter
		}
	}
	if key != "" && key[0] == markStart {
		return false
	}
	e.out.Buffer = row
	return true
}

type objectEncoder struct {
	*resultSink
	out        *format.Output
	names, key []string // as cells
}

func (e *objectEncoder) Close() error { return nil }

func (e *objectEncoder) Encode(r result) error {
	line := e.out.Buffer
	line = append(line, '{')
	splitKey(e.key, r.key)
	for i, name := range e.names {
		line = cell.AppendMember(line, name, e.key[i])
	}
	if clear(e.key); e.rename {
		line = e.appendRenamed(line, r)
	} else {
		line = append(append(line, r.left...), r.right...)
	}
	line = append(line[:len(line)-1], '}', '\n')
	e.out.Buffer = line
	return nil
}

func (e *objectEncoder) appendRenamed(line []byte, r result) []byte {
	var taken nameSet
	for _, name := range e.names {
		taken.add(name)
	}
	return taken.appendMembers(taken.appendMembers(line, r.left), r.right)
}

// appendMembers appends a strip of members, and renames those whose names are taken.
func (s *nameSet) appendMembers(line []byte, strip string) []byte {
	for m := range cell.Members(strip) {
		m.Name = s.addDistinct(m.Name, rightSuffix)
		line = m.AppendTo(line)
	}
	return line
}
