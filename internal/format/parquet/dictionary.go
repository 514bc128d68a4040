package parquet

import (
	"slices"
	"unsafe"

	pq "github.com/parquet-go/parquet-go/format"

	"github.com/thresh/thresh/internal/vector"
)

// smallDictionary is the most values of one that is spelt whole, unasked. Cells take several times the memory of a page,
// and a file may have hundreds of columns.
const smallDictionary = 1 << 10

// dictionary is that of a chunk. The code after its last value stands for null.
type dictionary struct {
	size    int
	page    []byte
	values  values
	longest int // of those, about, as a cell

	// These are nil until they are made.
	cells    []string // by code. Whoever has seen them may keep them, so the page is then not used again
	decimals []int64  // as vector.Decimals gives those, for as long as it can
}

// reset empties d, and returns room for another page.
func (d *dictionary) reset() (room []byte) {
	if room = d.page; d.cells != nil && d.values.areCells {
		room = nil
	}
	*d = dictionary{values: d.values}
	return room
}

// load takes over a page of so many values.
func (d *dictionary) load(leaf *Field, page []byte, size int, footer *Footer) {
	d.page, d.size, d.longest = page, size, 3*leaf.width
	footer.checkSize("a dictionary", int64(size)*int64(unsafe.Sizeof("")))
	d.values.decode(leaf, pq.Plain, page, size, footer)
	for i := 0; i < size && leaf.width == 0; i++ {
		d.longest = max(d.longest, len(d.values.at(i)))
	}
	if size <= smallDictionary {
		d.spell(leaf)
	}
}

// spell makes d.cells, unless that has been done.
func (d *dictionary) spell(leaf *Field) []string {
	if d.cells == nil {
		var text []byte
		if d.cells = make([]string, d.size+1); !d.values.areCells {
			text = make([]byte, 0, len(d.page)+len(d.page)/2)
		}
		spellValues(text, d.cells[:d.size], leaf, &d.values, 0)
	}
	return d.cells
}

// lookUp fills cells from their codes, and appends the text of those that have to be spelt.
func (d *dictionary) lookUp(text []byte, cells []string, codes []uint32, leaf *Field) []byte {
	cells = cells[:len(codes)]
	if known := d.cells; known != nil {
		for i, code := range codes {
			cells[i] = known[code]
		}
		return text
	}
	for i, code := range codes {
		if cells[i] = ""; int(code) < d.size {
			text = spellValues(text, cells[i:i+1], leaf, &d.values, int(code))
		}
	}
	return text
}

// appendRaw appends the values of the codes that are not null. They must have a fixed width.
func (d *dictionary) appendRaw(raw []byte, codes []uint32) []byte {
	raw = slices.Grow(raw, len(codes)*d.values.width)
	for _, code := range codes {
		if int(code) < d.size {
			raw = append(raw, d.values.at(int(code))...)
		}
	}
	return raw
}

// asDecimals is the decimal of each code, or nil unless all have been spelt and are decimals.
func (d *dictionary) asDecimals() []int64 {
	if d.decimals == nil && d.cells != nil {
		d.decimals = make([]int64, len(d.cells))
		d.decimals = d.decimals[:vector.Decimals(d.decimals, d.cells, '.')]
	}
	if len(d.decimals) <= d.size {
		return nil
	}
	return d.decimals
}
