package table

import (
	"encoding/binary"
	"errors"
	"math/bits"
)

// The value of one of group's records is a number of rows, and then tallies. Any that it leaves out have no cells. Or
// else it is a row of shorts.
//
//	value  = number tally* | ofShorts number*
//	tally  = 0 | header [cells:number carry:number] whole:number [frac:u64]
//	number = size:u8 zigzag:u8*size
//
// A header is one more than the scale, and a fraction follows if that is not zero. Unlike a varint, a number is written
// and read as one word, without a loop.
const (
	hasCounts     = 1 << 7 // in a header. Usually the cells are the record's rows, and the carry is zero
	ofShorts      = 0xff   // which is no number's size
	maxNumberSize = 1 + 8
	maxTallySize  = 1 + 3*maxNumberSize + 8
)

var errDamaged = errors.New("damaged record")

// maxValueSize is the room that it takes to write a value, and to read one.
func maxValueSize(tallies int) int { return maxNumberSize + tallies*maxTallySize }

func maxShortValueSize(shorts int) int { return 1 + shorts*maxNumberSize }

func isOfShorts(value []byte) bool { return len(value) > 0 && value[0] == ofShorts }

// padded returns at least as many bytes as room has, which start with value.
func padded(value, room []byte) []byte {
	if cap(value) >= len(room) {
		return value[:cap(value)]
	}
	copy(room, value)
	return room
}

// putNumber writes n at data[at], and returns where it ends.
func putNumber(data []byte, at int, n int64) int {
	zigzag := uint64(n<<1 ^ n>>63)
	room, size := (*[maxNumberSize]byte)(data[at:]), (bits.Len64(zigzag)+7)>>3
	room[0] = byte(size)
	binary.LittleEndian.PutUint64(room[1:], zigzag)
	return at + 1 + size
}

var numberMasks = [16]uint64{0, 1<<8 - 1, 1<<16 - 1, 1<<24 - 1, 1<<32 - 1, 1<<40 - 1, 1<<48 - 1, 1<<56 - 1, 1<<64 - 1}

// numberAt undoes putNumber.
func numberAt(data []byte, at int) (n int64, end int) {
	room := (*[maxNumberSize]byte)(data[at:])
	zigzag := binary.LittleEndian.Uint64(room[1:]) & numberMasks[room[0]&15]
	return int64(zigzag>>1 ^ -(zigzag & 1)), at + 1 + int(room[0])
}

// putShorts writes a value of shorts at data[at], and returns where it ends.
func putShorts(data []byte, at int, row []short) int {
	data[at] = ofShorts
	at++
	for _, sum := range row {
		at = putNumber(data, at, int64(sum))
	}
	return at
}

// shortsAt fills row from the value that data starts with, and returns where that ends.
func shortsAt(data []byte, row []short) int {
	at := 1
	for i := range row {
		var n int64
		n, at = numberAt(data, at)
		row[i] = short(n)
	}
	return at
}

// put writes t at data[at], in a record of so many rows, and returns where it ends.
func (t *tally) put(data []byte, at int, rows int64) int {
	data[at] = byte(t.scale() + 1)
	switch at++; {
	case t.Cells|t.Whole|t.Frac|t.Rest == 0: // a sum may come without its cells, if its row of shorts left in mid-batch
		data[at-1] = 0
		return at
	case t.Cells != rows || t.carry() != 0:
		data[at-1] |= hasCounts
		at = putNumber(data, putNumber(data, at, t.Cells), t.carry())
	}
	if at = putNumber(data, at, t.Whole); t.scale() == 0 {
		return at
	}
	binary.LittleEndian.PutUint64(data[at:], uint64(t.Frac))
	return at + 8
}

// read undoes put.
func (t *tally) read(data []byte, at int, rows int64) int {
	header := data[at]
	*t = tally{Cells: rows, Rest: int64(header-1) & scaleMask}
	switch at++; {
	case header == 0:
		*t = tally{}
		return at
	case header&hasCounts != 0:
		var carry int64
		t.Cells, at = numberAt(data, at)
		carry, at = numberAt(data, at)
		t.Rest |= carry << scaleBits
	}
	if t.Whole, at = numberAt(data, at); t.scale() == 0 {
		return at
	}
	t.Frac = int64(binary.LittleEndian.Uint64(data[at:]))
	return at + 8
}

// encode returns the value of a's record, which it writes in room.
func (a *accumulators) encode(room []byte, tallies int) []byte {
	size := putNumber(room, 0, a.rows)
	for m := range tallies {
		size = a.tally(m).put(room, size, a.rows)
	}
	return room[:size]
}

// valueReader adds the values of records to accumulators.
type valueReader struct {
	measures []measure
	layout   *sumLayout
	room     []byte // for any value
	shorts   []short
}

func (g *grouping) newValueReader() valueReader {
	r := valueReader{measures: g.measures, layout: g.layout, room: make([]byte, maxValueSize(len(g.measures)))}
	if g.layout != nil {
		r.shorts = make([]short, g.layout.width())
	}
	return r
}

// addTo reports false if the value is damaged.
func (r *valueReader) addTo(sums *accumulators, value []byte) bool {
	data := padded(value, r.room)
	if isOfShorts(value) {
		if r.layout == nil || shortsAt(data, r.shorts) != len(value) {
			return false
		}
		r.layout.addTo(sums, r.shorts)
		return true
	}
	rows, at := numberAt(data, 0)
	sums.rows += rows
	for m := 0; m < len(r.measures) && at < len(value); m++ {
		if data[at] == 0 { // no cells
			at++
			continue
		}
		var next tally
		at = next.read(data, at, rows)
		if t, o := sums.tally(m), r.measures[m].operation; o != adding {
			t.keep(o, &next)
		} else if t.addParts(&next); t.overflows() {
			t.carryOver()
		}
	}
	return at == len(value)
}
