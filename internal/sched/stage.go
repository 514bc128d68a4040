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

// task is one share of a stage's work: a split to map, or a partition to reduce. There is one for every task of the
// job from the start, so it is kept small. Any change to its state, attempts or deaths must be followed by reindex.
type task struct {
	id    plan.TaskID
	stage *stage
	state state
	// running is its attempts that can still win, oldest first. All but the first are backups. A done task has none.
	running []*attempt

	// winner is the last attempt to win, or zero, and digest is that of its map output. They outlast a revocation, so
	// that the next winner's digest can be compared: if it is the same, the tasks that read the old output still count.
	winner plan.AttemptID
	digest uint64
	// holder is the worker that has the map output. It is nil unless the task is done and a worker keeps its output,
	// and then the task is in holder.outputs.
	holder *worker
	// placed is the scheduler's version when the output last arrived or moved. An attempt that began before then may
	// have looked in the old place, so its failure to fetch proves nothing.
	placed uint64

	// preferred is the worker that probably holds most of the task's input, or nil. preferredLead is the bytes by
	// which it leads the other workers; see noteAffinity.
	preferred     *worker
	preferredLead int64

	faults        *faults // since it last won; nil while there are none, as for nearly all tasks
	fetchFailures int     // how often its map output could not be fetched, over all its winners
}

// stage is the tasks that run the same code, with indexes by which the next to run is found without a search.
type stage struct {
	tasks   []task   // by index; never resized, so pointers into it stay valid
	reads   []*stage // the stages whose map output it reads
	readers []*stage // the stages that read its map output
	version uint64   // the scheduler's, when one of its map outputs last arrived or moved
	// needed says that some task that reads this stage has to run. Only then is its map output kept, and made again
	// if it is lost. reviewNeeds keeps it up to date.
	needed bool

	// These follow from the tasks' own fields, and task.reindex keeps them up to date.
	done, gone indexSet // the tasks in each of those states; the rest are pending
	queue      queue    // the tasks that are not done and have no attempt running, but for suspects
	suspects   queue    // likewise the suspect tasks, which must run alone

	running set[*attempt] // every attempt in its tasks' running
	// byPreferred lists tasks under the worker that they prefer. It is only a hint: an entry may be out of date.
	byPreferred map[*worker][]*task

	gap gap // see widenGap

	// winTime over wins is how long an attempt usually takes, by which stragglers are told.
	wins    int
	winTime time.Duration
}

func newStages(specs []Stage, version uint64) []*stage {
	stages := make([]*stage, len(specs))
	for i, spec := range specs {
		st := &stage{tasks: make([]task, spec.Tasks), version: version, byPreferred: map[*worker][]*task{}}
		for _, read := range spec.Reads {
			st.reads = append(st.reads, stages[read])
			stages[read].readers = append(stages[read].readers, st)
		}
		for index := range st.tasks {
			st.tasks[index] = task{id: plan.TaskID{Stage: i, Index: index}, stage: st}
			st.tasks[index].reindex()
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
	t.reindex()
}

// reindex puts t in those of its stage's sets where it now belongs. It must follow any change to t's state,
// attempts or deaths.
func (t *task) reindex() {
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
