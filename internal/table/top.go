package table

import (
	"bytes"
	"encoding/binary"
	"slices"
	"strings"

	"github.com/thresh/thresh"
	"github.com/thresh/thresh/internal/flow"
	"github.com/thresh/thresh/internal/format"
	"github.com/thresh/thresh/internal/format/cell"
	"github.com/thresh/thresh/internal/memory"
	"github.com/thresh/thresh/internal/task"
)

// ranking is the plan of sort, top, dedup and shuffle. Each row crosses a shuffle as a packed strip, under this key:
//
//	[GROUP keyEnd] RANK...
//
// The shuffle is stable, so rows that tie stay in input order.
type ranking struct {
	*table
	width int // of the columns, how many are written. Those of the keys follow
	keys  []sortKey
	per   []int // the group's columns
	// first is how many rows of each group are wanted. If it is zero, all are, and there are no groups.
	first int64
	// numbered says that a strip follows its row's place in the input.
	numbered bool
	// seed, unless it is nil, gives each row a random rank in place of any keys.
	seed *uint64
}

// placeSize is that of a row's place: the number of its task, and its own within that.
const placeSize = 4 + 8

// Sort writes the rows in order of the columns by, each of which is COL[:nr].
func Sort(job *thresh.Job, options Options, by []string) error {
	in, r, err := newRanking(job, options, nil, by, nil)
	if err != nil {
		return err
	}
	return r.write(in, r.shuffle("sort", []flow.Option{{TotalOrder: true}}))
}

// Shuffle writes the rows in a random order, which the seed and each row's place in the input decide.
func Shuffle(job *thresh.Job, options Options) error {
	in, r, err := newRanking(job, options, nil, nil, nil)
	if err != nil {
		return err
	}
	r.seed = &options.Seed
	return r.write(in, r.shuffle("shuffle", []flow.Option{{TotalOrder: true}}))
}

// Top writes the first n rows of each group in the columns per, in the order that Sort would.
func Top(job *thresh.Job, options Options, n int64, by, per, columns []string) error {
	in, r, err := newRanking(job, options, columns, by, per)
	if err != nil {
		return err
	}
	r.first = n
	return r.write(in, r.shuffle("top", in.shuffleOptions(len(per))))
}

// Dedup writes the first row for each key in the columns by, or else each different row, in input order.
func Dedup(job *thresh.Job, options Options, by []string) error {
	in, r, err := newRanking(job, options, nil, nil, by)
	if err != nil {
		return err
	}
	if r.first, r.numbered = 1, true; len(by) == 0 {
		r.per = upTo(r.width)
		if at := slices.Index(namesOf(r.columns), otherMembers); at >= 0 {
			r.table, r.per[at] = r.project(append(upTo(r.width), at)).convert(map[int]conversion{r.width: sortedMembers}, true), r.width
		}
	}
	firsts := r.shuffle("dedup", nil)
	s := flow.NewShuffle[string](firsts.Builder, "dedup", []flow.Option{{TotalOrder: true}})
	flow.WriteEncoded(s, firsts, false, func(_ *task.Attempt, writer *task.ShuffleWriter) func(result) {
		return func(row result) {
			writer.Add(memory.AsBytes(row.left[:placeSize]), memory.AsBytes(row.left[placeSize:]))
		}
	})
	return r.write(in, flow.ReadShuffle(s, (&ranking{}).reduce))
}

// sortedMembers spells a strip of members alike, whatever their order, their white space and their nulls.
func sortedMembers(dst []byte, strip string) ([]byte, error) {
	for _, m := range slices.SortedStableFunc(cell.Members(strip), func(a, b cell.Member) int { return strings.Compare(a.Name, b.Name) }) {
		if value := cell.Of(m.Value); value != "" {
			dst = cell.AppendMember(dst, m.Name, value)
		} else if m.Value != "null" { // it is an object or an array with a bare NaN
			dst = m.AppendTo(dst)
		}
	}
	return dst, nil
}

func newRanking(job *thresh.Job, options Options, columns, by, per []string) (*input, *ranking, error) {
	in, err := openAlone(job, options)
	if err != nil {
		return nil, nil, err
	}
	keys, names := in.parseSortKeys(by)
	r := &ranking{keys: keys}
	if r.table, r.width, err = in.readChosen(columns, slices.Concat(names, per)); err != nil {
		return nil, nil, err
	}
	for i := range keys {
		keys[i].column = r.columns[r.width+i]
	}
	r.per = upTo(len(r.columns))[r.width+len(keys):]
	return in, r, nil
}

func (r *ranking) write(in *input, results flow.Data[result]) error {
	return in.writeResults(results, packed, r.columns[:r.width], 0, false)
}

func (r *ranking) shuffle(name string, options []flow.Option) flow.Data[result] {
	s := flow.NewShuffle[string](r.rows.Builder, name, options)
	sifts := 0 < r.first && r.first <= maxLeaders
	flow.WriteEncoded(s, r.rows, sifts, func(a *task.Attempt, writer *task.ShuffleWriter) func(*format.Batch) {
		m := &ranker{ranking: r, writer: writer, task: uint32(a.Task().Index)}
		if sifts {
			m.leaders = newLeaders(writer, int(r.first))
		}
		return m.add
	})
	if r.first == 0 {
		s.AllowDivision(flow.WithinKeys)
	}
	return flow.ReadShuffle(s, r.reduce)
}

func (r *ranking) reduce(t *flow.Task, groups *flow.Groups[string], send func(result)) {
	records := groups.Groups
	if r.first > 0 {
		records.GroupByPrefix(func(key []byte) int { return bytes.IndexByte(key, keyEnd) + 1 })
	}
	spelt := len(r.per) > 0 && r.columns[r.per[0]].spelt
	t.Attempt.DescribeKey(func() (string, bool) {
		return keyInWords(groupOf(memory.AsString(records.Key)), spelt), r.first > 0
	})
	for records.NextKey() {
		for taken, more := int64(0), true; more; taken, more = taken+1, records.NextValue() {
			if r.first == 0 || taken < r.first {
				send(result{left: memory.AsString(records.Record.Value)})
			}
		}
		if !records.Complete() {
			return
		}
	}
}

// ranker is the map side of a ranking, for one attempt.
type ranker struct {
	*ranking
	writer  *task.ShuffleWriter
	leaders *leaders // nil if every row is sent
	task    uint32
	read    uint64 // rows so far

	groups       keyMaker
	groupColumns [][]string
	key, value   []byte
}

func (m *ranker) add(b *format.Batch) {
	m.groupColumns = appendPicked(m.groupColumns[:0], b.Columns, m.per)
	groups := m.groups.of(b, m.groupColumns)
	sifts := m.leaders != nil && m.leaders.find(groups)
	for row, group := range groups {
		if m.read, m.key = m.read+1, m.key[:0]; m.first > 0 {
			m.key = append(append(m.key, group...), keyEnd)
		}
		start := len(m.key)
		if err := m.appendRanks(b, row); err != nil {
			b.Reject(row, err)
		} else if !sifts || m.leaders.admits(row, m.key[start:]) {
			m.send(b, row, group)
		}
	}
	if b.Size() > memory.LongRecord {
		m.groups, m.key, m.value = keyMaker{}, nil, nil
	}
}

func (m *ranker) appendRanks(b *format.Batch, row int) (err error) {
	if m.seed != nil {
		file := mix(mix(^*m.seed) + uint64(b.Input().Range.FileIndex)) // unlike that of a sample with the same seed
		m.key = binary.BigEndian.AppendUint64(m.key, draw(file, b.Offset(row)))
	}
	for i := 0; i < len(m.keys) && err == nil; i++ {
		m.key, err = m.keys[i].appendRank(m.key, b.Columns[m.width+i][row])
	}
	return err
}

func (m *ranker) send(b *format.Batch, row int, group string) {
	if m.value = m.value[:0]; m.numbered {
		m.value = binary.BigEndian.AppendUint64(binary.BigEndian.AppendUint32(m.value, m.task), m.read)
	}
	if m.value = appendPackedRow(m.value, b.Columns[:m.width], row); m.first == 0 {
		m.writer.Add(m.key, m.value)
	} else {
		m.writer.AddUnder(memory.AsBytes(group), m.key, m.value)
	}
}
