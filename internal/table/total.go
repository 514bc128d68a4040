package table

import (
	"bytes"
	"fmt"
	"math/big"
	"strings"

	"github.com/thresh/thresh/internal/codec"
	"github.com/thresh/thresh/internal/codec/decimal"
)

// total is all of one measure of one group.
type total struct {
	small tally // of the cells that fitted one

	// These are of the cells that did not.
	ownCells, distinct int64
	large              *decimal.Big // of all the cells, once there is such a one; for a date, its seconds since 1970
	date               string       // as written, if large is one
}

// addCell takes a cell that no tally could hold, and how often it came. The tallies must have been added before.
func (t *total) addCell(o operation, cell string, count int64, point byte) error {
	t.ownCells += count
	switch {
	case o == countingDistinct:
		t.distinct++
		return nil
	case t.large == nil && t.small.Cells > 0:
		t.large = t.small.big()
	}

	value, isDate := parseLarge(cell, point)
	switch {
	case o == adding:
		value.Units.Mul(&value.Units, big.NewInt(count))
		if t.large != nil {
			value.Add(t.large)
		}
	case t.large == nil:
	case isDate != (t.date != ""):
		return fmt.Errorf("%q cannot be compared with %q: one is a number, and one a date", cell, t.appendResult(nil, Min, point))
	case !o.prefers(value.Compare(t.large), value.Scale > t.large.Scale):
		return nil
	}
	if t.large = value; isDate {
		t.date = strings.Clone(cell)
	}
	return nil
}

// parseLarge reads a cell that is known to be a number or a date.
func parseLarge(cell string, point byte) (value *decimal.Big, isDate bool) {
	var n decimal.Numeral
	if n.Scan(cell, point) == nil {
		return n.Big(), false
	}
	const nanosecondScale = 9
	when, _ := codec.ParseTime(cell)
	seconds := oneCell(when.Unix(), int64(when.Nanosecond()), nanosecondScale)
	return seconds.big(), true
}

// appendResult appends nothing if there were no numbers.
func (t *total) appendResult(dst []byte, f Function, point byte) []byte {
	start := len(dst)
	switch cells := t.count(); {
	case f == Distinct:
		return decimal.AppendInt(dst, t.distinct)
	case cells == 0:
		return dst
	case t.date != "":
		return append(dst, t.date...)
	case t.large != nil && f == Mean:
		dst = append(dst, t.large.Mean(cells)...)
	case t.large != nil:
		dst = append(dst, t.large.String()...)
	case f == Mean:
		dst = t.small.appendMean(dst)
	default:
		dst = t.small.appendTo(dst)
	}
	if point != '.' {
		if i := bytes.IndexByte(dst[start:], '.'); i >= 0 {
			dst[start+i] = point
		}
	}
	return dst
}
