package table

import (
	"encoding/binary"
	"strings"

	"github.com/thresh/thresh/internal/codec"
	"github.com/thresh/thresh/internal/flow"
	"github.com/thresh/thresh/internal/format"
	"github.com/thresh/thresh/internal/memory"
	"github.com/thresh/thresh/internal/task"
)

// In a packed strip each cell follows its length, which is a varint.

// batchBytes is the size from which gathered rows are handed on, though they are few.
const batchBytes = 64 << 10

func appendPacked(strip []byte, value string) []byte {
	return codec.AppendSized(strip, value)
}

// appendPackedRow appends the cells of one row.
func appendPackedRow(strip []byte, columns [][]string, row int) []byte {
	for _, column := range columns {
		strip = appendPacked(strip, column[row])
	}
	return strip
}

// cutPacked splits off the first cell of a strip.
func cutPacked(strip string) (value, rest string) {
	size, start := binary.Uvarint(memory.AsBytes(strip))
	return strip[start : start+int(size)], strip[start+int(size):]
}

// unpacker gathers results with packed strips into batches, for one attempt.
type unpacker struct {
	task    *flow.Task
	send    func(*format.Batch)
	key     []string
	columns [][]string
	rows    int
	text    []byte // of the cells. Should it move as it grows, the earlier ones stay behind, unchanged
	batch   format.Batch
}

func newUnpacker(t *flow.Task, width, keyWidth int, send func(*format.Batch)) *unpacker {
	u := &unpacker{task: t, send: send, key: make([]string, keyWidth), columns: make([][]string, width)}
	u.batch.OnReject = func(row int, reason error) {
		cells := make([]string, width)
		for i, column := range u.columns {
			cells[i] = column[row]
		}
		t.Attempt.RejectAt(task.Place{}, reason, strings.Join(cells, "\t"))
	}
	t.AtEnd(u.flush)
	return u
}

// unpack makes a table's rows of results.
func unpack(results flow.Data[result], width, keyWidth int) rows {
	return flow.TransformEach(results, func(t *flow.Task, send func(*format.Batch)) func(result) {
		return newUnpacker(t, width, keyWidth, send).add
	})
}

func (u *unpacker) add(r result) {
	if u.task.Attempt.Failed() { // a strip may then be a message
		return
	}
	start := len(u.text)
	u.text = append(append(append(u.text, r.key...), r.left...), r.right...)
	text := memory.AsString(u.text[start:])
	splitKey(u.key, text[:len(r.key)])
	u.addRow(text[len(r.key):])
}

// addRow adds u.key and the cells that strips starts with, which must last until the next flush. It returns the rest.
func (u *unpacker) addRow(strips string) string {
	for i := range u.columns {
		var value string
		if i < len(u.key) {
			value = u.key[i]
		} else {
			value, strips = cutPacked(strips)
		}
		u.columns[i] = append(u.columns[i], value)
	}
	if u.rows++; u.rows == format.BatchRows || len(u.text)+16*u.rows*len(u.columns) >= batchBytes {
		u.flush()
	}
	return strips
}

func (u *unpacker) flush() {
	if u.rows == 0 {
		return
	}
	u.batch.Set(u.columns, u.rows, len(u.text))
	u.send(&u.batch)
	for i, column := range u.columns {
		clear(column)
		u.columns[i] = column[:0]
	}
	clear(u.key)
	u.rows, u.text = 0, memory.Emptied(u.text)
}

// keep stores a table, so that a later round can read it. restore returns its rows in that round.
func (t *table) keep() (restore func() rows) {
	kept := flow.Keep(flow.Transform(t.rows, func(t *flow.Task, send func(string)) func(*format.Batch) {
		if t.Attempt.Task().Index == 0 {
			send("") // so that even a table without rows has a task in that round, to write its columns
		}
		var strips []byte
		return func(b *format.Batch) {
			for row := range b.Len {
				if strips = appendPackedRow(strips, b.Columns, row); len(strips) >= batchBytes || row == b.Len-1 {
					send(memory.AsString(strips))
					strips = memory.Emptied(strips)
				}
			}
		}
	}))
	width := len(t.columns)
	return func() rows {
		return flow.Transform(kept.Use("write", flow.Accepts{}), func(t *flow.Task, send func(*format.Batch)) func(string) {
			u := newUnpacker(t, width, 0, send)
			return func(strips string) {
				for strips != "" {
					strips = u.addRow(strips)
				}
				u.flush()
			}
		})
	}
}
