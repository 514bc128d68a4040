package table

import (
	"unsafe"

	"github.com/thresh/thresh/internal/memory"
	"github.com/thresh/thresh/internal/shuffle"
)

// codedSums stands before a sumTable, for a key that is one column with a dictionary. A row's code is then the index of
// its sums, so no key is hashed until the dictionary ends.
type codedSums struct {
	table *sumTable
	space memory.Block

	dictionary []string
	rows       []short // by code and column
	seen       []bool  // by code
	keys       []string
}

// use makes ready for a batch with the given dictionary, and reports false if there is no room for that. It may
// overwrite the table's columns.
func (c *codedSums) use(dictionary []string) bool {
	if len(c.dictionary) == len(dictionary) && &c.dictionary[0] == &dictionary[0] {
		return true
	}
	c.flush()
	size := len(dictionary) * c.table.size()
	if size+len(dictionary) > len(c.space) {
		return false
	}
	clear(c.space[:size+len(dictionary)])
	c.rows = unsafe.Slice((*short)(unsafe.Pointer(&c.space[0])), len(dictionary)*c.table.width())
	c.dictionary, c.seen = dictionary, unsafe.Slice((*bool)(unsafe.Pointer(&c.space[size])), len(dictionary))
	return true
}

// add adds the batch that is in the table's columns.
func (c *codedSums) add(codes []uint32) {
	seen, width := c.seen, c.table.width()
	for _, code := range codes {
		seen[code] = true
	}
	for at, column := range c.table.columns {
		for i := 0; i < len(codes); i++ {
			if i += addByCode(c.rows[at:], width, codes[i:], column[i:]); i == len(codes) {
				break
			}
			if row := c.rows[int(codes[i])*width:][:width]; !row[at].add(column[i]) {
				c.table.putRow(memory.AsBytes(c.dictionary[codes[i]]), row) // those that follow are added to these later
				clear(row)
				row[at] = column[i]
			}
		}
	}
}

// addByCode adds numbers to their sums for as long as that is easy, and returns how many it has. It makes no call, which
// keeps all that it needs in registers.
func addByCode(sums []short, width int, codes []uint32, numbers []short) (count int) {
	numbers = numbers[:len(codes)]
	for i, code := range codes {
		if !sums[int(code)*width].addAlike(numbers[i]) {
			return i
		}
	}
	return len(codes)
}

// flush adds the sums to the table, and forgets the dictionary.
func (c *codedSums) flush() {
	if c.dictionary == nil {
		return
	}
	t, width := c.table, c.table.width()
	for code, seen := range c.seen {
		if seen {
			for at, sum := range c.rows[code*width:][:width] {
				t.columns[at][len(c.keys)] = sum
			}
			c.keys = append(c.keys, c.dictionary[code])
		}
		if len(c.keys) == shuffle.BatchSize || code == len(c.seen)-1 {
			if !t.add(c.keys) {
				t.pass(c.keys)
			}
			c.keys = c.keys[:0]
		}
	}
	c.dictionary, c.seen = nil, nil
}
