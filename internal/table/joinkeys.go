package table

import (
	"slices"

	"github.com/thresh/thresh/internal/codec/decimal"
	"github.com/thresh/thresh/internal/format/cell"
	"github.com/thresh/thresh/internal/format/parquet"
)

// alignKeys respells the keys where the two tables would write one value differently.
func (j *joining) alignKeys() {
	l, r := j.left, j.right
	changes := make([]conversion, len(l.key))
	for i := range changes {
		changes[i] = commonSpelling(l.columns[l.key[i]], r.columns[r.key[i]])
	}
	// The result still has the left's key as it was, unless some rows have none of the left's.
	for i, change := range changes {
		j.keyInRest = j.keyInRest || change != nil && l.columns[l.key[i]].spelt && !j.filters() && j.kind != Outer
	}
	if width := len(l.columns); j.keyInRest {
		l.table = l.project(append(upTo(width), l.key...))
		for i, place := range l.key {
			l.columns[place].name = l.On[i]
		}
		l.rest, l.key = slices.Concat(l.key, l.rest), upTo(len(l.columns))[width:]
	}
	l.respellKey(changes)
	r.respellKey(changes)
}

// commonSpelling is what makes equal values of two columns equal texts, or nil if they are equal cells already.
func commonSpelling(a, b column) conversion {
	switch typed := a.field != nil && b.field != nil; {
	case !a.spelt && !b.spelt, typed && a.field.String() == b.field.String() && a.spelt == b.spelt:
		return nil
	case typed && a.field.Kind.IsNumber() && b.field.Kind.IsNumber():
		if a.is(parquet.Integer) && b.is(parquet.Integer) {
			return nil
		}
		return trimmedNumber
	case typed, a.untyped || b.untyped, a.spelt != b.spelt, (a.field == nil) != (b.field == nil) && !a.computed && !b.computed:
		return plainText
	}
	return nil
}

// trimmedNumber makes 3.00 the same as 3.
func trimmedNumber(dst []byte, value string) ([]byte, error) {
	if n, err := decimal.Parse(value, '.'); err == nil {
		return n.Trimmed().AppendTo(dst), nil
	}
	return append(dst, cell.Text(value)...), nil
}

// respellKey makes plain text of the key's cells, where they have a change and are spelt.
func (s *side) respellKey(changes []conversion) {
	byPlace := map[int]conversion{}
	for i, place := range s.key {
		if changes[i] != nil && s.columns[place].spelt {
			byPlace[place] = changes[i]
		}
	}
	s.table = s.convert(byPlace, false)
	for place := range byPlace {
		s.columns[place].untyped = s.columns[place].field == nil
	}
}
