package sched

import (
	"slices"
	"time"

	"github.com/thresh/thresh/internal/plan"
)

// state is where a task is in the package's diagram. A task that is pending or gone may have attempts running.
type state uint8

const (
	pending state = iota // it has no winner that counts
	done                 // its winner counts, and its map output, if the stage has any, can be fetched
	gone                 // its winner counts, but its map output was lost or freed
)

type task struct {
	id      plan.TaskID
	stage   *stage
	state   state
	running []*attempt // oldest first

	winner plan.AttemptID // the latest. It outlasts a revocation, so that digest can still be compared
	digest uint64
	holder *worker // of its output, while it is done; nil in shared storage
	placed uint64  // the version at which its output last arrived or moved

	home     *worker // probably holds most of its input
	homeLead int64   // bytes by which home leads the other workers

	faults        *faults // nil while there are none, as for nearly all tasks
	fetchFailures int     // of its outputs, ever
}

type stage struct {
	tasks   []task
	reads   []*stage
	readers []*stage
	version uint64
	needed  bool // a task that reads this stage has to run

	// task.refile keeps these in step with the tasks.
	done, gone indexSet
	queue      queue // ordinary tasks with no attempt running
	suspects   queue // likewise, those that must run alone

	running set[*attempt]
	nearby  map[*worker][]*task // tasks by their home; an entry may be out of date

	gap gap

	wins    int
	winTime time.Duration // that those attempts took, in all
}

func newStages(specs []Stage, version uint64) []*stage {
	stages := make([]*stage, len(specs))
	for i, spec := range specs {
		st := &stage{tasks: make([]task, spec.Tasks), version: version, nearby: map[*worker][]*task{}}
		for _, read := range spec.Reads {
			st.reads = append(st.reads, stages[read])
			stages[read].readers = append(stages[read].readers, st)
		}
		for index := range st.tasks {
			st.tasks[index] = task{id: plan.TaskID{Stage: i, Index: index}, stage: st}
			st.tasks[index].refile()
		}
		stages[i] = st
	}
	return stages
}

func (st *stage) hasOutput() bool  { return len(st.readers) > 0 }
func (st *stage) hasPending() bool { return st.done.len+st.gone.len < len(st.tasks) }
func (st *stage) hasToRun() bool   { return st.hasPending() || st.needed && st.gone.len > 0 }
func (st *stage) incomplete() bool { return st.done.len < len(st.tasks) }

// ready reports whether all that the stage reads can be fetched.
func (st *stage) ready() bool { return !slices.ContainsFunc(st.reads, (*stage).incomplete) }

// queue holds idle tasks in index order. It keeps the two states apart, so that when a stage comes to be needed, or
// stops being, no task has to move.
type queue struct {
	pending, gone indexSet
}

// next returns the first task of q that has to run, at or after an index, or nil.
func (st *stage) next(q *queue, from int) *task {
	index := q.pending.next(from)
	if st.needed {
		index = min(index, q.gone.next(from))
	}
	if index == none {
		return nil
	}
	return &st.tasks[index]
}

// waiting reports whether t has to run and is not running.
func (t *task) waiting() bool {
	return len(t.running) == 0 && (t.state == pending || t.state == gone && t.stage.needed)
}

func (t *task) become(state state) {
	t.state = state
	t.refile()
}

// refile must follow any change to a task's state, attempts or deaths.
func (t *task) refile() {
	st, index := t.stage, t.id.Index
	st.done.put(index, t.state == done)
	st.gone.put(index, t.state == gone)
	file := func(q *queue, belongs bool) {
		q.pending.put(index, belongs && t.state == pending)
		q.gone.put(index, belongs && t.state == gone)
	}
	idle := len(t.running) == 0
	file(&st.queue, idle && !t.suspect())
	file(&st.suspects, idle && t.suspect())
}
