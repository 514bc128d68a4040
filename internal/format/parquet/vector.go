package parquet

import (
	"math"

	"github.com/thresh/thresh/internal/codec"
	"github.com/thresh/thresh/internal/vector"
)

// batchColumn is one field of a Reader's batch. It implements format.Vector. Work that damage could lead astray has been
// done by Next; only the spelling of fixed-width values, and of codes, is left until it is asked for.
type batchColumn struct {
	reader *Reader
	field  *Field
	chunks []chunk // by leaf

	cells         []string
	form          form
	codes         []uint32
	raw, gathered []byte // the values, less the nulls; and room for those of codes
	// present is the rows' levels, or empty if none is null.
	present []uint8
	scale   int // which has been enough for its floats so far
}

type form int

const (
	asCells form = iota
	asCodes
	asRaw
)

// read takes the next entries of a leaf that lies in no list. They must be in one page.
func (v *batchColumn) read(rows int) {
	c, count := &v.chunks[0], rows
	if v.cells, v.present = v.cells[:rows], nil; len(c.defined) > 0 {
		v.present = c.defined[c.entry:][:rows]
		count = c.countValues(v.present)
	}
	switch c.entry += rows; {
	case c.indexed:
		v.form, v.codes = asCodes, v.codes[:rows]
		c.readCodes(v.codes[:count])
		spread(v, v.codes, count, uint32(c.dictionary.size))
	case v.field.width > 0:
		v.form, v.raw = asRaw, c.values.data[c.value*v.field.width:][:count*v.field.width]
		c.value += count
	default:
		if c.values.areCells {
			v.reader.shared += int(c.values.offsets[c.value+count] - c.values.offsets[c.value])
		}
		v.form, v.reader.text = asCells, c.readValues(v.reader.text, v.cells[:count])
		spread(v, v.cells, count, "")
	}
}

// spread moves the first so many items to the rows that have a value, and gives the others null.
func spread[T any](v *batchColumn, items []T, count int, null T) {
	for row := len(items) - 1; row >= count; row-- {
		if v.present[row] == v.field.defined {
			count--
			items[row] = items[count]
		} else {
			items[row] = null
		}
	}
}

// Cells implements format.Vector.
func (v *batchColumn) Cells() []string {
	switch v.form {
	case asCodes:
		v.reader.text = v.chunks[0].dictionary.lookUp(v.reader.text, v.cells, v.codes, v.field)
	case asRaw:
		count := len(v.raw) / v.field.width
		v.reader.text = spellValues(v.reader.text, v.cells[:count], v.field, &values{data: v.raw, width: v.field.width}, 0)
		spread(v, v.cells, count, "")
	}
	v.form = asCells
	return v.cells
}

// Codes implements format.Vector.
func (v *batchColumn) Codes() (codes []uint32, dictionary []string) {
	if v.form != asCodes {
		return nil, nil
	}
	return v.codes, v.chunks[0].dictionary.spell(v.field)
}

// Decimals implements format.Vector.
func (v *batchColumn) Decimals(dst []int64, mayPad bool) (all bool) {
	f, d := v.field, &v.chunks[0].dictionary
	if dst = dst[:len(v.cells)]; v.form == asCodes && d.asDecimals() != nil {
		decimals := d.decimals
		for i, code := range v.codes {
			dst[i] = decimals[code]
		}
		return true
	}
	if takesFloats := mayPad && f.Kind == Float && f.width == 8; v.form == asCells || !f.isUnits && !takesFloats {
		return vector.Decimals(dst, v.Cells(), '.') == len(dst)
	}
	if v.form == asCodes {
		v.gathered = d.appendRaw(v.gathered[:0], v.codes)
		v.raw = v.gathered
	}
	count := len(v.raw) / f.width
	if all = f.isUnits && unitsAsDecimals(dst[:count], v.raw, f.width, f.scale) || !f.isUnits && v.floatsAsDecimals(dst[:count]); all {
		spread(v, dst, count, 0)
	}
	return all
}

// floatDigits is as many as a float can tell apart. So if a decimal of no more rounds to a float, it is that one's cell.
const floatDigits = 15

func unitsAsDecimals(dst []int64, raw []byte, width, scale int) (fit bool) {
	const limit = 1 << 53
	var bits uint64
	for i := range dst {
		units := signed(raw[i*width:][:width])
		dst[i], bits = units<<vector.ScaleBits+int64(scale)+1, bits|uint64(units+limit)
	}
	return bits < 2*limit && scale <= floatDigits
}

// floatsAsDecimals gives all the same scale, which makes them quick to add.
func (v *batchColumn) floatsAsDecimals(dst []int64) (fit bool) {
	for ; v.scale <= floatDigits; v.scale++ {
		if floatsAtScale(dst, v.raw, v.scale) {
			return true
		}
	}
	v.scale = 0
	return false
}

func floatsAtScale(dst []int64, raw []byte, scale int) (fit bool) {
	unit, raw := float64(codec.PowersOfTen[scale]), raw[:8*len(dst)]
	for i := range dst {
		x := math.Float64frombits(le.Uint64(raw[8*i:]))
		units := math.RoundToEven(x * unit)
		if units/unit != x || math.Abs(units) >= 1e15 {
			return false
		}
		dst[i] = int64(units)<<vector.ScaleBits + int64(scale) + 1
	}
	return true
}
