package table

import (
	"encoding/binary"
	"slices"
	"strings"

	"github.com/thresh/thresh/internal/codec/decimal"
	"github.com/thresh/thresh/internal/format"
	"github.com/thresh/thresh/internal/memory"
	"github.com/thresh/thresh/internal/vector"
)

// A row's key is its key cells with cellEnd between them, so keys sort as their cells do. A cell's bytes up to escape
// are written as two, which frees keyEnd to mark where a key is followed by something else.
const (
	keyEnd  = 0
	cellEnd = 1
	escape  = 2
)

// keyCell is a cell as it is compared: as written, but without spaces around it if it is a number.
func keyCell(cell string) string {
	if mayBePadded(cell) {
		return trimNumber(cell)
	}
	return cell
}

func trimNumber(cell string) string {
	trimmed := trimBlanks(cell)
	var n decimal.Numeral
	if n.Scan(trimmed, '.') == nil || n.Scan(trimmed, ',') == nil {
		return trimmed
	}
	return cell
}

// keyMaker makes the keys of one batch after another.
type keyMaker struct {
	keys []string
	text []byte // of those that are not just a cell. Should it move as it grows, the earlier keys stay behind, unchanged
}

// of returns the key of each row of b, given its key's columns. They are valid until the next call.
func (k *keyMaker) of(b *format.Batch, columns [][]string) []string {
	if len(columns) == 0 {
		k.keys = append(k.keys[:0], make([]string, b.Len)...)
		return k.keys
	}
	k.keys, k.text = append(k.keys[:0], columns[0]...), k.text[:0]
	asWritten := true
	for _, column := range columns {
		asWritten = asWritten && !slices.ContainsFunc(column, mayBePadded) &&
			(b.NoControls || !slices.ContainsFunc(column, func(cell string) bool { return !isPlain(cell) }))
	}
	if asWritten && len(columns) == 1 {
		return k.keys
	}
	for i := range k.keys {
		start := len(k.text)
		if asWritten {
			k.text = appendCells(k.text, columns, i, cellEnd)
		} else {
			k.appendWithCare(columns, i)
		}
		k.keys[i] = memory.AsString(k.text[start+1:])
	}
	return k.keys
}

func (k *keyMaker) appendWithCare(columns [][]string, row int) {
	for _, column := range columns {
		k.text = append(k.text, cellEnd)
		if cell := keyCell(column[row]); isPlain(cell) {
			k.text = append(k.text, cell...)
		} else {
			k.text = appendEscaped(k.text, cell)
		}
	}
}

// appendCells appends the cells of one row, each after a separator. It copies a short one as two words, without a call.
func appendCells(dst []byte, columns [][]string, row int, separator byte) []byte {
	const short = 16
	for _, column := range columns {
		cell, at := column[row], len(dst)
		if len(cell) > short || at+1+short > cap(dst) || !vector.CanLoad(cell) {
			dst = append(append(dst, separator), cell...)
			continue
		}
		room := (*[1 + short]byte)(dst[at : at+1+short])
		room[0] = separator
		binary.LittleEndian.PutUint64(room[1:], vector.Load(cell, 0))
		binary.LittleEndian.PutUint64(room[9:], vector.Load(cell, 8))
		dst = dst[:at+1+len(cell)]
	}
	return dst
}

// isPlain reports whether no byte of cell needs an escape. It looks at eight at a time.
func isPlain(cell string) bool {
	if len(cell) < 8 {
		least := byte(0xff)
		for i := range len(cell) {
			least = min(least, cell[i])
		}
		return least > escape
	}
	// A byte's high bit is set only if it, or an earlier one, is small.
	smallIn := func(bytes string) uint64 {
		word := binary.LittleEndian.Uint64([]byte(bytes[:8]))
		return (word - (escape+1)*vector.Ones) &^ word
	}
	small := smallIn(cell[len(cell)-8:])
	for ; len(cell) > 16; cell = cell[16:] {
		small |= smallIn(cell) | smallIn(cell[8:])
	}
	if len(cell) > 8 {
		small |= smallIn(cell)
	}
	return small&vector.HighBits == 0
}

func appendEscaped(dst []byte, cell string) []byte {
	for _, c := range []byte(cell) {
		if c <= escape {
			dst, c = append(dst, escape), c+escape+1
		}
		dst = append(dst, c)
	}
	return dst
}

var unescaper = strings.NewReplacer("\x02\x03", "\x00", "\x02\x04", "\x01", "\x02\x05", "\x02")

// splitKey fills cells from their key.
func splitKey(cells []string, key string) {
	last := len(cells) - 1
	if last < 0 {
		return
	}
	cells[last] = key
	for i := range last {
		cells[i], cells[last], _ = strings.Cut(cells[last], string(rune(cellEnd)))
	}
	if strings.IndexByte(key, escape) >= 0 {
		for i, cell := range cells {
			cells[i] = unescaper.Replace(cell)
		}
	}
}

// keyInWords is a key for a message: its cells with commas between them, and without the quote that marks a string of JSON.
func keyInWords(key string, json bool) string {
	const enough = 1 << 10
	cells := strings.Split(key[:min(len(key), enough)], string(rune(cellEnd)))
	for i, cell := range cells {
		if cells[i] = unescaper.Replace(cell); json {
			cells[i] = strings.TrimPrefix(cells[i], `"`)
		}
	}
	return strings.Join(cells, ",")
}

// hasEmptyCell is for a key of so many cells.
func hasEmptyCell(key string, width int) bool {
	return key == "" || width > 1 && (key[0] == cellEnd || key[len(key)-1] == cellEnd || strings.Contains(key, "\x01\x01"))
}

func mayBePadded(text string) bool { return text != "" && (text[0] <= ' ' || text[len(text)-1] <= ' ') }

// trimBlanks is strings.Trim for spaces and tabs, and costs little when there are none.
func trimBlanks(text string) string {
	if mayBePadded(text) {
		return strings.Trim(text, " \t")
	}
	return text
}
