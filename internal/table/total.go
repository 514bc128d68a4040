package table

import (
	"bytes"
	"fmt"
	"math/big"
	"strconv"

	"github.com/thresh/thresh/internal/codec"
)

// total is all of one measure of one group.
type total struct {
	cells    int64
	distinct int64
	small    tally    // of the cells that fitted one
	large    *decimal // of all the cells, once one has not fitted; for a date, its seconds since 1970
	isDate   bool
	date     string // as written
}

// add takes the measure's tally, which comes first if there is one, or the count of a cell that did not fit it.
func (t *total) add(counted tally, cell string, point byte) error {
	t.cells += counted.Cells
	switch {
	case cell == "":
		t.small = counted
		return nil
	case counted.operation() == countingDistinct:
		t.distinct++
		return nil
	case t.large == nil && t.small.Cells > 0:
		t.large = t.small.decimal()
	}

	value, isDate := parseLarge(cell, point)
	switch {
	case counted.operation() == adding:
		value.units.Mul(&value.units, big.NewInt(counted.Cells))
		if t.large != nil {
			value.add(t.large)
		}
	case t.large == nil:
	case isDate != t.isDate:
		return fmt.Errorf("%q cannot be compared with %q: one is a number, and one a date", cell, t.appendResult(nil, Min, point))
	case !counted.operation().prefers(value.compare(t.large), value.scale > t.large.scale):
		return nil
	}
	t.large, t.isDate, t.date = value, isDate, cell
	return nil
}

// parseLarge reads a cell that is known to be a number or a date.
func parseLarge(cell string, point byte) (value *decimal, isDate bool) {
	var n numeral
	if n.scan(cell, point) == nil {
		return n.decimal(), false
	}
	const nanosecondScale = 9
	when, _ := codec.ParseTime(cell)
	return tally{Whole: when.Unix(), Frac: int64(when.Nanosecond()) * 1e9, Rest: nanosecondScale}.decimal(), true
}

// appendResult appends nothing if there were no numbers.
func (t *total) appendResult(dst []byte, f Function, point byte) []byte {
	switch {
	case f == Count:
		return strconv.AppendInt(dst, t.cells, 10)
	case f == Distinct:
		return strconv.AppendInt(dst, t.distinct, 10)
	case t.cells == 0:
		return dst
	case t.isDate:
		return append(dst, t.date...)
	case t.large != nil && f == Mean:
		dst = append(dst, t.large.mean(t.cells)...)
	case t.large != nil:
		dst = append(dst, t.large.String()...)
	case f == Mean:
		dst = t.small.appendMean(dst)
	default:
		dst = t.small.appendTo(dst)
	}
	if point != '.' {
		if i := bytes.IndexByte(dst, '.'); i >= 0 {
			dst[i] = point
		}
	}
	return dst
}
