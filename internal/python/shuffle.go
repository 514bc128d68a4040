package python

import (
	"encoding/binary"

	"github.com/thresh/thresh/internal/codec"
	"github.com/thresh/thresh/internal/flow"
	"github.com/thresh/thresh/internal/memory"
	"github.com/thresh/thresh/internal/python/pickle"
	"github.com/thresh/thresh/internal/task"
)

// A record crosses the shuffle under the form of its key. Its value there is a uvarint, the key's own pickle, and the
// value's. The uvarint is twice the length of the key's pickle, plus the side. A str key's pickle is left out where it can be rebuilt from the sorted form.

// longGroup is the size from which a key's values go to Python in pieces, which it keeps in a file.
const longGroup = 256 << 10

// readShuffle adds the shuffle, and the stage that reads it.
func (b *builder) readShuffle(step int, spec *Shuffle) flow.Data[batch] {
	s := flow.NewShuffle[[]byte](b.Builder, "shuffle", []flow.Option{{TotalOrder: spec.TotalOrder}})
	for side, edges := range spec.Sides {
		flow.WriteEncoded(s, b.along(edges), false, func(a *task.Attempt, to *task.ShuffleWriter) func(batch) {
			w := &pairWriter{Shuffle: spec, side: side, to: to}
			return func(pairs batch) { a.Fail(w.write(pairs.items)) }
		})
	}
	return flow.ReadShuffle(s, func(t *flow.Task, groups *flow.Groups[[]byte], send func(batch)) {
		r := &groupReader{Shuffle: spec, session: b.pool.open(t.Attempt, step, send), groups: groups.Groups, sides: make([]side, len(spec.Sides))}
		r.read()
	})
}

// valueOf undoes how Python sends a value: a scalar or a tuple of those as it is, and all else as the bytes of a pickle.
func valueOf(item pickle.Value) (pickle.Value, error) {
	if item.Kind() == pickle.Bytes {
		return pickle.Unwrap(item.Contents())
	}
	return item, nil
}

// pairWriter adds the records of one side to a shuffle.
type pairWriter struct {
	*Shuffle
	side int
	to   *task.ShuffleWriter

	keys               keyEncoder
	form, sorted, head []byte
}

// write takes a key, a value and, if values are sorted, what that sorts by, for each record.
func (w *pairWriter) write(items []pickle.Value) error {
	width := 2
	if w.SortsValues {
		width++
	}
	for ; len(items) >= width; items = items[width:] {
		value, err := valueOf(items[1])
		if err != nil {
			return err
		}
		var original pickle.Value
		if w.form, original, err = w.keys.append(memory.Emptied(w.form), items[0]); err != nil {
			return err
		}
		stored := w.form
		switch {
		case w.SortsValues:
			if w.sorted, _, err = w.keys.append(codec.AppendDelimited(memory.Emptied(w.sorted), w.form), items[2]); err != nil {
				return err
			}
			stored = w.sorted
		case w.Reverse:
			invert(w.form)
		case items[0].Kind() == pickle.String:
			original = nil
		}
		w.head = append(binary.AppendUvarint(memory.Emptied(w.head), uint64(2*len(original)+w.side)), original...)
		if len(value) > memory.LongRecord {
			w.to.AddLong(w.form, stored, w.head, value)
		} else {
			w.head = append(w.head, value...)
			w.to.AddUnder(w.form, stored, w.head)
		}
	}
	return nil
}

// groupReader gives Python each key of a partition, with a list of values for each side.
type groupReader struct {
	*Shuffle
	*session
	groups *task.Groups

	key    []byte // the pickle of the current one
	text   []byte
	sides  []side
	isLong bool // some of its values have been sent as pieces
}

// side is the values of the current key that are still to be sent.
type side struct {
	values []byte
	count  int64
}

func (r *groupReader) read() {
	if r.SortsValues {
		r.groups.GroupByPrefix(codec.CutDelimited)
	}
	r.attempt.DescribeKey(func() (string, bool) { return pickle.Value(r.key).String(), true })
	for !r.isOver() && r.groups.NextKey() {
		r.add(true)
		for !r.enough && r.groups.NextValue() {
			if !r.FirstOnly {
				r.add(false)
			}
		}
		if r.enough || !r.groups.Complete() {
			break
		}
		r.endGroup()
	}
	r.finish()
}

// add takes the current record. The first one's key stands for the group.
func (r *groupReader) add(isFirst bool) {
	record := r.groups.Record.Value
	head, n := binary.Uvarint(record)
	original, value := record[n:][:head/2], record[n:][head/2:]
	if isFirst && len(original) > 0 {
		r.key = append(memory.Emptied(r.key), original...)
	} else if isFirst {
		r.text = codec.Undelimit(memory.Emptied(r.text), r.groups.Key[1:])
		r.key = pickle.AppendString(memory.Emptied(r.key), r.text)
	}
	s := &r.sides[head%2]
	if s.values, s.count = append(s.values, value...), s.count+1; len(s.values) >= longGroup || r.isLong && len(s.values) >= batchBytes {
		r.sendPiece(int(head % 2))
	}
}

func (r *groupReader) sendPiece(index int) {
	s := &r.sides[index]
	if r.isLong = true; s.count > 0 {
		piece := pickle.AppendInt(pickle.AppendInt(nil, int64(index)), s.count)
		r.sendFrame(framePiece, pickle.AppendBytes(piece, s.values))
		s.values, s.count = memory.Emptied(s.values), 0
	}
}

func (r *groupReader) endGroup() {
	if r.isLong {
		for index := range r.sides {
			r.sendPiece(index)
		}
		r.sendFrame(frameLong, pickle.AppendInt(r.key, int64(len(r.sides))))
		r.isLong = false
		return
	}
	r.records = append(append(r.records, pickle.Open), r.key...)
	for i := range r.sides {
		s := &r.sides[i]
		r.records = append(append(append(r.records, pickle.Open), s.values...), pickle.EndList)
		s.values, s.count = s.values[:0], 0
	}
	r.records = append(r.records, pickle.EndTuple)
	r.endRecord()
}
