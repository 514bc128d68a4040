package table

import (
	"fmt"
	"slices"
	"strings"

	"github.com/thresh/thresh"
	"github.com/thresh/thresh/internal/flow"
	"github.com/thresh/thresh/internal/flow/opaque"
	"github.com/thresh/thresh/internal/format"
	"github.com/thresh/thresh/internal/plan"
)

// objectReader reads JSON Lines as a table. Unlike ReadJSON it knows which fields matter, so it can allow a bare NaN
// in the others, and can tell when a file has none of one.
type objectReader struct {
	names    []string // of the fields, as cells
	nulls    []string // the texts that stand for no value, escaped as in a cell
	withRest bool
}

// readObjects returns a cell for each of the fields and, withRest, a last one that holds all the other members.
func (in *input) readObjects(fields []string, withRest bool) (thresh.Data[[]string], error) {
	reader := &objectReader{names: stringCells(fields), withRest: withRest}
	for _, text := range in.options.Null {
		reader.nulls = append(reader.nulls, stringCell(strings.TrimSpace(text))[1:])
	}
	rows := flow.Read[[]string](opaque.Unwrap(in.job), reader, in.names)
	return opaque.Wrap[thresh.Data[[]string]](rows), checkFields(env(in.job), in.files, reader.names)
}

// Access implements format.Source.
func (*objectReader) Access() format.Access { return format.Access{Cutting: plan.CutAnywhere} }

// Read implements format.Source. It emits the same slice for every row.
func (o *objectReader) Read(in *format.Input, emit func([]string)) error {
	var s scratch
	// The range that starts a file answers for all of it, so that the warning does not depend on how files are cut.
	search := newFieldSearch(o.names)
	searching := in.Range.Start == 0 && in.Limit == 0
	err := format.EachJSONLine(in, func(line string) {
		nonFinite, err := format.CheckObject(line)
		if err == nil && searching && in.Cursor.Offset < maxSearchedBytes {
			searching = !search.note(line)
		}
		if err == nil {
			err = o.fill(&s, line, nonFinite)
		}
		if err != nil {
			in.Task.Reject(err)
		} else {
			emit(s.cells)
			clear(s.cells) // or a long line would live on while the next is read
		}
	})
	if err != nil || !searching || in.Task.Pulse() != nil {
		return err
	}
	return search.finishAndWarn(in)
}

// fill sets s.cells from an object, which may have a bare NaN or Infinity if nonFinite says so.
func (o *objectReader) fill(s *scratch, object string, nonFinite bool) error {
	s.cells = slices.Grow(s.cells[:0], len(o.names)+1)[:len(o.names)]
	clear(s.cells)
	rest := s.buffer()
	for m := range members(object) {
		wanted := slices.Contains(o.names, m.name)
		if !wanted && !o.withRest {
			continue
		}
		if nonFinite && format.HasNonFinite(m.value) && (!wanted || !o.isNull(m.value)) {
			return nonFiniteError(m, wanted)
		}
		if wanted {
			o.set(s.cells, m)
		} else {
			rest = m.appendTo(rest)
		}
	}
	if o.withRest {
		s.cells = append(s.cells, s.keepCells(rest))
	}
	return nil
}

// set gives m's value to each cell of its name.
func (o *objectReader) set(cells []string, m member) {
	cell := cellOf(m.value)
	if o.isNull(cell) {
		cell = ""
	}
	for i, name := range o.names {
		if name == m.name {
			cells[i] = cell
		}
	}
}

// isNull goes by a cell's text, so it makes no difference whether that is in a string, or has spaces around it.
func (o *objectReader) isNull(cell string) bool {
	return o.nulls != nil && slices.Contains(o.nulls, strings.TrimSpace(strings.TrimPrefix(cell, `"`)))
}

func nonFiniteError(m member, read bool) error {
	advice := ""
	if !read {
		advice = ", so it cannot be passed on"
	} else if m.value[0] != '{' && m.value[0] != '[' {
		advice = "; if it stands for no value, use --null=" + m.value
	}
	return fmt.Errorf(`field %s": %.60s is not JSON, which has no NaN or Infinity%s`, m.name, m.value, advice)
}
