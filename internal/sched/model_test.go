package sched_test

import (
	"fmt"
	"slices"

	"github.com/thresh/thresh/internal/plan"
	"github.com/thresh/thresh/internal/sched"
)

// product is what a finished attempt really made, and from what. The scheduler sees only the digest.
type product struct {
	round  *round
	task   plan.TaskID
	digest uint64
	inputs map[plan.TaskID]uint64 // the digests of the outputs that it fetched
}

// model follows one scheduler's decisions, and panics at the first that is unsafe or wasteful. It shares no code with
// the scheduler, and works everything out the slow way.
type model struct {
	*round
	policy   sched.Policy
	products map[plan.AttemptID]*product // of every epoch; nil until the attempt has finished

	winner  map[plan.TaskID]plan.AttemptID
	place   map[plan.TaskID]plan.WorkerID // of each winner's output, as far as the scheduler can know it to exist
	running map[plan.AttemptID]sched.Start
	slots   map[plan.WorkerID][]modelSlot
	endings map[plan.TaskID][plan.Lost + 1]int
	idle    bool // between two rounds
	over    bool
}

type modelSlot struct {
	seq      uint64
	asking   bool
	occupant sched.Start
	round    *round // the occupant's
}

type violation string

func require(ok bool, format string, args ...any) {
	if !ok {
		panic(violation(fmt.Sprintf(format, args...)))
	}
}

func newModel(r *round, policy sched.Policy, products map[plan.AttemptID]*product, restored []plan.Winner) *model {
	m := &model{policy: policy, products: products, running: map[plan.AttemptID]sched.Start{}, slots: map[plan.WorkerID][]modelSlot{}}
	m.open(r)
	for _, w := range restored {
		m.winner[w.Task] = w.Attempt
		if policy.SharedOutput && !w.OutputLost && len(m.readers(w.Task.Stage)) > 0 {
			m.place[w.Task] = 0
		}
	}
	m.checkUnmixed()
	return m
}

func (m *model) open(r *round) {
	m.round, m.idle = r, false
	m.winner, m.place, m.endings = map[plan.TaskID]plan.AttemptID{}, map[plan.TaskID]plan.WorkerID{}, map[plan.TaskID][plan.Lost + 1]int{}
}

func (m *model) asked(r sched.Request) {
	if slots := m.slots[r.Worker]; slots != nil && r.Seq > slots[r.Slot].seq {
		slots[r.Slot] = modelSlot{seq: r.Seq, asking: !r.Last}
	}
}

func (m *model) lost(w plan.WorkerID) {
	delete(m.slots, w)
	for task, holder := range m.place {
		if holder == w {
			delete(m.place, task)
		}
	}
}

// check takes the decisions of one event, and the report that it carried, if any.
func (m *model) check(decisions []sched.Decision, report *sched.Report) {
	for _, decision := range decisions {
		require(!m.over, "a decision follows the end of the job")
		_, discards := decision.(sched.Discard)
		_, dismisses := decision.(sched.Dismiss)
		require(!m.idle || discards || dismisses, "%T comes between two rounds", decision)
		switch d := decision.(type) {
		case sched.Start:
			m.start(d)
		case sched.Ended:
			m.end(d, report)
		case sched.Cancel:
			_, running := m.running[d.Attempt]
			require(!running, "%v is cancelled, but has not ended", d.Attempt)
		case sched.Revoke:
			require(m.winner[d.Task] != 0, "%v is revoked, but has no winner", d.Task)
			delete(m.winner, d.Task)
			delete(m.place, d.Task)
		case sched.Adopt:
			require(m.winner[d.Task] == d.Attempt, "%v is adopted, but is not the winner", d.Attempt)
			m.place[d.Task] = d.Worker
		case sched.Discard:
			m.discard(d, report)
		case sched.Dismiss:
			require(d.Reason != sched.Retired || len(m.slots) > 1, "the last worker is retired")
			m.lost(d.Worker)
		case sched.Done:
			m.idle = true
			require(len(m.running) == 0, "the round is done while attempts run")
			for stage := range m.stages {
				for _, task := range tasksOf(m.stages, stage) {
					require(m.winner[task] != 0, "the round is done without %v", task)
				}
			}
		case sched.Fail:
			m.over = true
			endings := m.endings[d.Task]
			require(d.Reason != sched.TooManyFailures || endings[plan.Failed] >= m.policy.MaxFailures, "failed too soon")
			require(d.Reason != sched.TooManyDeaths || endings[plan.Lost] >= m.policy.MaxDeaths, "died too soon")
		}
	}
	if len(decisions) > 0 && !m.over {
		m.checkNoWaste()
	}
}

func (m *model) start(d sched.Start) {
	_, used := m.products[d.Attempt]
	require(!used, "the id %v is used twice", d.Attempt)
	m.products[d.Attempt] = nil

	slots := m.slots[d.Worker]
	require(slots != nil && slots[d.Slot].asking && slots[d.Slot].seq == d.Seq, "%v answers no request", d.Attempt)
	for _, slot := range slots {
		require(slot.occupant.Attempt == 0 || !d.Suspect && !slot.occupant.Suspect, "a suspect is not alone")
		require(slot.occupant.Attempt == 0 || slot.round == m.round, "%v has to wait for an attempt of an earlier round", d.Attempt)
	}
	slots[d.Slot] = modelSlot{seq: d.Seq, occupant: d, round: m.round}

	require(m.hasToRun(d.Task), "%v starts for nothing", d.Task)
	for _, input := range inputsOf(m.stages, d.Task.Stage) {
		_, exists := m.place[input]
		require(exists, "%v starts on lost input %v", d.Task, input)
	}
	rivals := 0
	for _, other := range m.running {
		if other.Task == d.Task {
			rivals++
			require(other.Worker != d.Worker, "%v runs twice on one worker", d.Task)
		}
	}
	require(d.Backup == (rivals > 0), "%v has %d rivals, and Backup is %v", d.Attempt, rivals, d.Backup)
	require(rivals == 0 || m.policy.BackupAfter > 0 || m.policy.Backups && rivals == 1, "%v has too many backups", d.Task)
	m.running[d.Attempt] = d
}

func (m *model) end(d sched.Ended, report *sched.Report) {
	start, running := m.running[d.Attempt]
	require(running && start.Task == d.Task && start.Worker == d.Worker, "%v ends, but is not running", d.Attempt)
	delete(m.running, d.Attempt)
	endings := m.endings[d.Task]
	endings[d.Outcome]++
	m.endings[d.Task] = endings
	if d.Outcome != plan.Finished {
		return
	}
	require(report != nil && report.Attempt == d.Attempt && report.Outcome == plan.Finished, "%v wins unreported", d.Attempt)
	require(m.products[d.Attempt].round == m.round, "%v wins in another round than its own", d.Attempt)
	require(m.hasToRun(d.Task), "%v has two winners", d.Task)
	m.winner[d.Task] = d.Attempt
	if len(m.readers(d.Task.Stage)) > 0 {
		m.place[d.Task] = d.Worker
		if m.policy.SharedOutput {
			m.place[d.Task] = 0
		}
	}
	m.checkUnmixed()
}

func (m *model) discard(d sched.Discard, report *sched.Report) {
	require(d.Worker == 0 || m.slots[d.Worker] != nil, "a discard goes to a worker that has left")
	for _, id := range d.Attempts {
		task := m.products[id].task
		if holder, exists := m.place[task]; exists && holder == d.Worker && m.winner[task] == id {
			unreadable := report != nil && report.Outcome == plan.FetchFailed
			require(unreadable || !m.needed(task.Stage), "the output of %v is discarded while needed", task)
			delete(m.place, task)
		}
	}
}

// checkUnmixed holds after every single decision, and so for every prefix of the journal.
func (m *model) checkUnmixed() {
	for task, winner := range m.winner {
		for input, digest := range m.products[winner].inputs {
			if current := m.winner[input]; current != 0 && m.products[current].digest != digest {
				require(false, "mixed input: %v did not read what %v now holds", task, input)
			}
		}
	}
}

func (m *model) checkNoWaste() {
	for task := range m.place {
		require(m.needed(task.Stage), "the output of %v is kept for nobody", task)
	}
	for _, a := range m.running {
		require(m.hasToRun(a.Task), "%v runs on for nothing", a.Attempt)
		require(m.slots[a.Worker] != nil, "%v outlives its worker", a.Attempt)
	}
}

func (m *model) hasToRun(task plan.TaskID) bool {
	_, exists := m.place[task]
	return m.winner[task] == 0 || !exists && m.needed(task.Stage)
}

func (m *model) needed(stage int) bool {
	return slices.ContainsFunc(m.readers(stage), func(reader int) bool {
		return slices.ContainsFunc(tasksOf(m.stages, reader), m.hasToRun)
	})
}

func (m *model) readers(stage int) []int {
	var readers []int
	for i, other := range m.stages {
		if slices.Contains(other.Reads, stage) {
			readers = append(readers, i)
		}
	}
	return readers
}

func tasksOf(stages []sched.Stage, stage int) []plan.TaskID {
	tasks := make([]plan.TaskID, stages[stage].Tasks)
	for i := range tasks {
		tasks[i] = plan.TaskID{Stage: stage, Index: i}
	}
	return tasks
}

func inputsOf(stages []sched.Stage, stage int) []plan.TaskID {
	var inputs []plan.TaskID
	for _, read := range stages[stage].Reads {
		inputs = append(inputs, tasksOf(stages, read)...)
	}
	return inputs
}
