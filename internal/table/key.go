package table

import (
	"encoding/binary"
	"strings"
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
	var n numeral
	if n.scan(trimmed, '.') == nil || n.scan(trimmed, ',') == nil {
		return trimmed
	}
	return cell
}

// key returns the key of the given cells.
func (s *scratch) key(cells []string) string {
	if len(cells) == 1 && !mayBePadded(cells[0]) && isPlain(cells[0]) {
		return cells[0]
	}
	key := s.buffer()
	for _, cell := range cells {
		if cell = keyCell(cell); isPlain(cell) {
			key = append(key, cell...)
		} else {
			key = appendEscaped(key, cell)
		}
		key = append(key, cellEnd)
	}
	return s.keepCells(key[:len(key)-1])
}

// isPlain reports whether no byte of cell needs an escape. It looks at eight at a time.
func isPlain(cell string) bool {
	const ones, highBits = 0x0101010101010101, 0x8080808080808080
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
		return (word - (escape+1)*ones) &^ word
	}
	small := smallIn(cell[len(cell)-8:])
	for ; len(cell) > 16; cell = cell[16:] {
		small |= smallIn(cell) | smallIn(cell[8:])
	}
	if len(cell) > 8 {
		small |= smallIn(cell)
	}
	return small&highBits == 0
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

func hasEmptyCell(key string) bool {
	return key == "" || key[0] == cellEnd || key[len(key)-1] == cellEnd || strings.Contains(key, "\x01\x01")
}
