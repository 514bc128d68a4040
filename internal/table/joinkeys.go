package table

import (
	"slices"
	"time"

	"github.com/thresh/thresh/internal/codec"
	"github.com/thresh/thresh/internal/codec/decimal"
	"github.com/thresh/thresh/internal/format/parquet"
)

// A keyForm is what the keys of two tables are turned into, where they would write one value differently.
type keyForm int

const (
	asRead keyForm = iota
	byText
	byNumber  // so that 3.00 is 3
	byInstant // so that 2026-01-01 10:00 is 2026-01-01T10:00:00Z
)

// formOf is that for two columns of a key.
func formOf(a, b column) keyForm {
	either := func(is func(parquet.Kind) bool) bool {
		return a.field != nil && is(a.field.Kind) || b.field != nil && is(b.field.Kind)
	}
	switch typed := a.field != nil && b.field != nil; {
	case !a.spelt && !b.spelt:
		return asRead
	case a.spelt == b.spelt && typed && (a.field.String() == b.field.String() || a.is(parquet.Integer) && b.is(parquet.Integer)):
		return asRead
	case either(parquet.Kind.IsNumber):
		return byNumber
	case either(func(k parquet.Kind) bool { return k == parquet.Date || k == parquet.Timestamp }):
		return byInstant
	case a.field != nil, b.field != nil, a.untyped, b.untyped, a.spelt != b.spelt:
		return byText
	}
	return asRead
}

// of returns the conversion of a column to the form, or nil if it needs none. A cell that has no such form keeps its text.
func (f keyForm) of(c column) conversion {
	if f == asRead || f == byText && !c.spelt {
		return nil
	}
	return func(dst []byte, value string) ([]byte, error) {
		text := c.text(value)
		switch f {
		case byNumber:
			if n, err := decimal.Parse(c.plainNumber(trimBlanks(text)), '.'); err == nil {
				return n.Trimmed().AppendTo(dst), nil
			}
		case byInstant:
			if when, err := codec.ParseTime(text); err == nil {
				return when.UTC().AppendFormat(dst, time.RFC3339Nano), nil
			}
		}
		return append(dst, text...), nil
	}
}

// alignKeys gives both tables' keys their forms.
func (j *joining) alignKeys() {
	l, r := j.left, j.right
	forms := make([]keyForm, len(l.key))
	for i := range forms {
		forms[i] = formOf(l.columns[l.key[i]], r.columns[r.key[i]])
		// The result still has the left's key as it was, unless some rows have none of the left's.
		j.keyInRest = j.keyInRest || forms[i].of(l.columns[l.key[i]]) != nil && !j.filters() && j.kind != Outer
	}
	if width := len(l.columns); j.keyInRest {
		l.table = l.project(append(upTo(width), l.key...))
		for i, place := range l.key {
			l.columns[place].name = l.On[i]
		}
		l.rest, l.key = slices.Concat(l.key, l.rest), upTo(len(l.columns))[width:]
	}
	l.convertKey(forms)
	r.convertKey(forms)
}

func (s *side) convertKey(forms []keyForm) {
	changes := map[int]conversion{}
	for i, place := range s.key {
		if change := forms[i].of(s.columns[place]); change != nil {
			changes[place] = change
		}
	}
	s.table = s.convert(changes, false)
	for place := range changes {
		s.columns[place].untyped, s.columns[place].notation = s.columns[place].field == nil, plainNotation
	}
}

// spellKeysAlike reports whether a condition on the given columns is sure to say the same of both rows of a pair.
func (j *joining) spellKeysAlike(names []string) bool {
	lefts, leftErr := j.left.in.describe(names)
	rights, rightErr := j.right.in.describe(names)
	alike := leftErr == nil && rightErr == nil // reading will report those
	for i := 0; i < len(names) && alike; i++ {
		alike = formOf(lefts[i], rights[i]) <= byText
	}
	return alike
}
