package table

import (
	"math"
	"slices"

	"github.com/thresh/thresh/internal/flow"
	"github.com/thresh/thresh/internal/flow/opaque"
	"github.com/thresh/thresh/internal/format"
	"github.com/thresh/thresh/internal/plan"
	"github.com/thresh/thresh/internal/table/expr"
	"github.com/thresh/thresh/internal/task"
)

// letOf is the index of the last let of the given name in Lets[:count], or -1.
func (f *Filter) letOf(name string, count int) int {
	for count--; count >= 0 && f.Lets[count].Name != name; {
		count--
	}
	return count
}

// reading is the plan for reading some columns. While it runs, a batch has the stored columns, and then one for each let.
type reading struct {
	*input
	sources []string // the stored columns
	steps   []step
	wanted  []int // where those are
}

// A step works out a let for the rows that are left, or else keeps those for which a condition is true.
type step struct {
	let       int
	condition *expr.Expr
}

// read returns the given columns of the rows that the filter keeps.
func (in *input) read(names []string) (*table, error) {
	r := in.planReading(names)
	stored, err := in.describe(r.sources)
	if err != nil {
		return nil, err
	}
	source := in.newSource(stored)
	t := &table{rows: flow.Read[*format.Batch](opaque.Unwrap(in.job), source, in.names)}
	for _, let := range in.Lets {
		c, before := column{}, len(stored)-len(r.sources)
		if slices.Contains(r.steps, step{let: before}) {
			c = in.describeLet(let, func(name string) column { return stored[r.place(name, before)] })
		}
		stored = append(stored, c)
	}
	t.columns = pick(stored, r.wanted)
	if r.steps != nil || in.Sample > 0 || in.Limit > 0 || !slices.Equal(r.wanted, upTo(len(r.sources))) {
		t.rows = flow.Transform(t.rows, func(t *flow.Task, send func(*format.Batch)) func(*format.Batch) {
			return r.newSifter(t.Attempt, send).add
		})
	} else {
		source.parquet.Unspelt = in.takesVectors && in.format == plan.Parquet && in.Null == nil
	}
	if in.scouting {
		return t, nil
	}
	return t, in.checkPresent(r.sources)
}

// planReading puts each let off until it is needed, so that it never sees a row that an earlier condition rules out.
func (in *input) planReading(names []string) *reading {
	r, lets := &reading{input: in}, len(in.Lets)
	places := make([]int, len(names)) // among the sources
	for i, name := range names {
		if places[i] = len(r.sources); name != otherMembers && (in.letOf(name, lets) < 0 || slices.Contains(in.stored, name)) {
			r.sources = append(r.sources, name) // even if it is there already: a header may have a name twice
		}
	}
	for i := 0; i < len(in.Conditions) && !in.pruneOnly; i++ {
		r.need(in.Conditions[i].Columns(), lets)
		r.steps = append(r.steps, step{condition: in.Conditions[i]})
	}
	r.need(slices.DeleteFunc(slices.Clone(names), func(name string) bool { return in.letOf(name, lets) < 0 }), lets)
	if slices.Contains(names, otherMembers) {
		r.sources = append(r.sources, otherMembers)
	}
	for i, name := range names {
		if name == otherMembers || in.letOf(name, lets) >= 0 {
			places[i] = r.place(name, lets)
		}
	}
	r.wanted = places
	return r
}

// need adds the steps and the sources for some columns, when only Lets[:count] are in scope.
func (r *reading) need(names []string, count int) {
	for _, name := range names {
		if let := r.letOf(name, count); let < 0 {
			number(&r.sources, name)
		} else if !slices.Contains(r.steps, step{let: let}) {
			r.need(r.Lets[let].Columns(), let)
			r.steps = append(r.steps, step{let: let})
		}
	}
}

// place is where a column is, when only Lets[:count] are in scope.
func (r *reading) place(name string, count int) int {
	if let := r.letOf(name, count); let >= 0 {
		return len(r.sources) + let
	}
	return slices.Index(r.sources, name)
}

// everyRow is the selection of a full batch.
var everyRow = func() (rows expr.Selection) {
	for row := range uint16(format.BatchRows) {
		rows = append(rows, row)
	}
	return rows
}()

// sifter runs a reading for one attempt.
type sifter struct {
	*reading
	expr.Evaluator
	attempt *task.Attempt
	filters []expr.Filter // by step
	sender
	all, picked [][]string
	sampled     expr.Selection
}

func (r *reading) newSifter(a *task.Attempt, send func(*format.Batch)) *sifter {
	s := &sifter{reading: r, attempt: a, sender: sender{send: send, left: r.Limit}, all: make([][]string, len(r.sources)+len(r.Lets))}
	s.JSON, s.Notation = r.spelt() || r.scouting, r.notation()
	for _, step := range r.steps {
		if step.condition != nil {
			s.Place = func(name string) int { return r.place(name, len(r.Lets)) }
			s.filters = append(s.filters, s.Filter(step.condition))
			continue
		}
		s.Place = func(name string) int { return r.place(name, step.let) }
		cells, into := s.Cells(r.Lets[step.let].Expr), &s.all[len(r.sources)+step.let]
		s.filters = append(s.filters, func(rows expr.Selection) expr.Selection { *into = cells(rows); return rows })
	}
	return s
}

func (s *sifter) add(b *format.Batch) {
	copy(s.all, b.Columns)
	s.Start(s.all, s.attempt.Cursor().File)
	rows := s.sample(b)
	for _, filter := range s.filters {
		rows = filter(rows)
	}
	var faults []error
	if s.Faulty {
		faults = s.Faults[:b.Len]
	}
	s.picked, s.asRead = appendPicked(s.picked[:0], s.all, s.wanted), s.Lets == nil
	s.sendRows(b, s.picked, rows, faults)
}

// sample goes by a hash of each row's place in its file, which no way of running the job changes.
func (s *sifter) sample(b *format.Batch) expr.Selection {
	if s.Sample == 0 || s.Sample >= 1 {
		return everyRow[:b.Len]
	}
	file, threshold := mix(s.Seed), uint64(s.Sample*math.MaxUint64)
	for _, c := range []byte(s.attempt.RelativeFile()) {
		file = mix(file + uint64(c))
	}
	s.sampled = s.sampled[:0]
	for row := range b.Len {
		if draw(file, b.Offset(row)) < threshold {
			s.sampled = append(s.sampled, uint16(row))
		}
	}
	return s.sampled
}

// draw is the random number of the row at an offset, given that of its file.
func draw(file uint64, offset int64) uint64 { return mix(file + uint64(offset)*0x9e3779b97f4a7c15) }

// mix is the output function of SplitMix64.
func mix(x uint64) uint64 {
	x = (x ^ x>>30) * 0xbf58476d1ce4e5b9
	x = (x ^ x>>27) * 0x94d049bb133111eb
	return x ^ x>>31
}

// sender hands on some rows of one batch after another.
type sender struct {
	send   func(*format.Batch)
	asRead bool  // all the cells are the batch's own
	left   int64 // how many more rows are wanted, if that is limited
	batch  format.Batch
}

// sendRows sends those of the rows that have no fault. It rejects each row of b that has one, in its turn, so that later
// steps reject theirs in order too.
func (s *sender) sendRows(b *format.Batch, columns [][]string, rows expr.Selection, faults []error) {
	for row, fault := range faults {
		if fault == nil {
			continue
		}
		before, selected := slices.BinarySearch(rows, uint16(row))
		if !s.sendRun(b, columns, rows[:before]) {
			return
		}
		if b.Reject(row, fault); selected {
			before++
		}
		rows = rows[before:]
	}
	s.sendRun(b, columns, rows)
}

// sendRun reports whether more rows are wanted.
func (s *sender) sendRun(b *format.Batch, columns [][]string, rows expr.Selection) bool {
	enough := s.left > 0 && int64(len(rows)) >= s.left
	if enough {
		rows, b.Input().Enough = rows[:s.left], true
	}
	if s.left -= min(s.left, int64(len(rows))); len(rows) > 0 {
		if s.batch.Pick(b, columns, rows); s.asRead {
			s.batch.BareOf, s.batch.NoControls = b.BareOf, b.NoControls
		}
		s.send(&s.batch)
		s.batch.Release()
	}
	return !enough
}
