package table

import (
	"encoding/binary"
	"iter"
	"slices"

	"github.com/thresh/thresh"
	"github.com/thresh/thresh/internal/format"
	"github.com/thresh/thresh/internal/memory"
)

// rightSuffix renames a column of the right table whose name the left has too.
const rightSuffix = "_right"

// Side is one table of a join.
type Side struct {
	Input     string
	On        []string
	Unmatched bool // keep the rows that match none of the other side
}

// side is a Side that is being read. Its rows cross the shuffle as their key, and their other cells packed in a string.
type side struct {
	Side
	*input
	counters   rowCounters
	pairs      thresh.Data[thresh.Pair[string, string]]
	key, rest  []int    // where those cells are in a row that is read
	restHeader []string // empty for JSON Lines, where all the other members are one cell
}

// Join writes a row for each left row and right row with the same key. As in SQL, an empty key cell matches nothing.
func Join(job *thresh.Job, options Options, left, right Side) error {
	l, err := readSide(job, options, left, leftRows)
	if err != nil {
		return err
	}
	r, err := readSide(job, options, right, rightRows)
	if err != nil {
		return err
	}
	if l.files.Len() == 0 {
		l.input = r.input // the result needs a format
	} else if l.json != r.json && r.files.Len() > 0 {
		return mixedFormats(left.Input, right.Input)
	}

	// Values are streamed, and the right ones are read again for each on the left, so a key may be huge on both sides.
	matches := thresh.CoGroup(l.pairs, r.pairs, func(t *thresh.Task, key string, lefts, rights *thresh.Values[string], emit func(match)) error {
		matched := lefts.Len() > 0 && rights.Len() > 0 && !hasEmptyCell(key)
		leftRows.count(t, lefts.Len(), matched)
		rightRows.count(t, rights.Len(), matched)
		if matched {
			for leftRest := range lefts.All() {
				for rightRest := range rights.All() {
					emit(match{key, leftRest, rightRest})
				}
			}
			return nil
		}
		if left.Unmatched {
			for rest := range lefts.All() {
				emit(match{key: key, left: rest})
			}
		}
		if right.Unmatched {
			for rest := range rights.All() {
				emit(match{key: key, right: rest})
			}
		}
		return nil
	})
	rows := thresh.MapSplit(matches, func(t *thresh.Task, matches iter.Seq[match], emit func([]string)) error {
		leftRows.show(t)
		rightRows.show(t)
		leftAt, rightAt := len(l.key), len(l.key)+len(l.rest)
		row := make([]string, rightAt+len(r.rest))
		for m := range matches {
			splitKey(row[:leftAt], m.key)
			unpack(row[leftAt:rightAt], m.left)
			unpack(row[rightAt:], m.right)
			if emit(row); len(m.key)+len(m.left)+len(m.right) > memory.LongRecord {
				clear(row)
			}
		}
		return nil
	})
	header := slices.Concat(left.On, l.restHeader, r.restHeader)
	l.write(rows, distinctNames(header, len(header)-len(r.restHeader), rightSuffix))
	return nil
}

type match struct{ key, left, right string }

func readSide(job *thresh.Job, options Options, given Side, counters rowCounters) (*side, error) {
	in, err := open(job, options, []string{given.Input})
	if err != nil {
		return nil, err
	}
	s := &side{Side: given, input: in, counters: counters}
	for i := range given.On {
		s.key = append(s.key, i)
	}
	var rows thresh.Data[[]string]
	if in.json {
		s.rest = []int{len(given.On)}
		rows, err = in.readObjects(given.On, true)
	} else {
		rows, err = s.readCSV()
	}
	if err == nil {
		s.pairs = thresh.Map(withScratch(rows), s.pack)
	}
	return s, err
}

// readCSV reads every column, in the order of the first file.
func (s *side) readCSV() (rows thresh.Data[[]string], err error) {
	header, err := thresh.ReadCSVHeader(s.job, s.options, s.names...)
	if err != nil {
		return rows, err
	}
	key, missing := format.MatchColumns(header, s.On)
	if missing != nil { // the file is empty, or else reading it will say best what is wrong with its header
		return s.read(s.On)
	}
	s.key = key
	for i, name := range header {
		if !slices.Contains(key, i) {
			s.rest, s.restHeader = append(s.rest, i), append(s.restHeader, name)
		}
	}
	return thresh.ReadCSV[[]string](s.job, s.options, s.names...), nil
}

func (s *side) pack(t *thresh.Task, row equipped[[]string], emit func(string, string)) error {
	scratch, cells := row.scratch, row.record
	scratch.cells = scratch.cells[:0]
	for _, i := range s.key {
		if cells[i] == "" && !s.Unmatched {
			s.counters.count(t, 1, false)
			return nil
		}
		scratch.cells = append(scratch.cells, cells[i])
	}
	key := scratch.key(scratch.cells)
	packed := scratch.buffer()
	for _, i := range s.rest {
		packed = append(binary.AppendUvarint(packed, uint64(len(cells[i]))), cells[i]...)
	}
	if emit(key, scratch.keepCells(packed)); len(key)+len(packed) > memory.LongRecord {
		clear(scratch.cells) // or the row would live on while the next is read
	}
	return nil
}

// unpack fills cells from packed, or empties them if it is empty.
func unpack(cells []string, packed string) {
	for i := range cells {
		size, n := binary.Uvarint([]byte(packed[:min(len(packed), binary.MaxVarintLen64)]))
		cells[i], packed = packed[n:n+int(size)], packed[n+int(size):]
	}
}
