package table

import (
	"slices"
	"strings"

	"github.com/thresh/thresh"
	"github.com/thresh/thresh/internal/flow"
	"github.com/thresh/thresh/internal/format"
	"github.com/thresh/thresh/internal/task"
)

// rightSuffix renames a column of the right table whose name the left has too.
const rightSuffix = "_right"

// Side is one table of a join.
type Side struct {
	Input     string
	On        []string
	Unmatched bool // keep the rows that match none of the other side
}

// side is a Side that is being read.
type side struct {
	Side
	*input
	flags      byte
	counters   rowCounters
	rows       rows
	key, rest  []int    // where those cells are in a row that is read
	restHeader []string // empty for JSON Lines, where all the other members are one cell
	blank      string   // the strip that stands for no row
}

// Join writes a row for each left row and right row with the same key. As in SQL, an empty key cell matches nothing.
func Join(job *thresh.Job, options Options, left, right Side) error {
	l, err := readSide(job, options, left)
	if err != nil {
		return err
	}
	r, err := readSide(job, options, right)
	if err != nil {
		return err
	}
	if l.files.Len() == 0 {
		l.input = r.input // the result needs a format
	} else if l.json != r.json && r.files.Len() > 0 {
		return mixedFormats(left.Input, right.Input)
	}

	l.counters, r.counters, r.flags = leftRows, rightRows, fromRight
	spelling, s := l.spelling(), flow.NewShuffle[string](l.rows.Builder, "join", nil)
	for _, side := range []*side{l, r} {
		side.blank = strings.Repeat(string(rune(spelling.dialect.Delimiter)), len(side.restHeader))
		flow.WriteEncoded(s, side.rows, false, func(a *task.Attempt, writer *task.ShuffleWriter) func(*format.Batch) {
			return (&rowPacker{side: side, spelling: spelling, attempt: a, writer: writer}).add
		})
	}
	s.LastInputFirst()
	results := flow.ReadShuffle(s, func(t *flow.Task, groups *flow.Groups[string], send func(result)) {
		(&pairer{left: l, right: r, attempt: t.Attempt, records: groups.Groups, rights: t.Attempt.NewSpool(), send: send}).run()
	})
	header := slices.Concat(left.On, l.restHeader, r.restHeader)
	header = distinctNames(header, len(header)-len(r.restHeader), rightSuffix)
	return (&resultSink{spelling: spelling, header: header, keyWidth: len(left.On), rename: true}).write(results, job.Output())
}

func readSide(job *thresh.Job, options Options, given Side) (*side, error) {
	in, err := open(job, options, []string{given.Input})
	if err != nil {
		return nil, err
	}
	s := &side{Side: given, input: in}
	for i := range given.On {
		s.key = append(s.key, i)
	}
	if in.json {
		s.rest = []int{len(given.On)}
		s.rows, err = in.readObjects(given.On, true)
		return s, err
	}
	return s, s.readAllColumns()
}

// readAllColumns reads those of CSV, in the order of the first file.
func (s *side) readAllColumns() error {
	header, err := thresh.ReadCSVHeader(s.job, s.options, s.names...)
	if err != nil {
		return err
	}
	key, missing := format.MatchColumns(header, s.On)
	if missing != nil { // the file is empty, or else reading it will say best what is wrong with its header
		s.rows = s.readCSV(s.On, false)
		return nil
	}
	s.key, s.rows = key, s.readCSV(header, true)
	for i, name := range header {
		if !slices.Contains(key, i) {
			s.rest, s.restHeader = append(s.rest, i), append(s.restHeader, name)
		}
	}
	return nil
}
