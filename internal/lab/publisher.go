package lab

import (
	"context"
	"os"

	"github.com/thresh/thresh/internal/plan"
	"github.com/thresh/thresh/internal/protocol"
)

// publisher stands between a worker of one slot and its coordinator, so that a task's files have their names before
// the coordinator hears that it has finished.
type publisher struct {
	protocol.Coordinator
	folder *folder

	welcomed bool
	unusable error // why the folder could not be prepared

	current protocol.Assignment // until it is reported on
	unready error               // why its attempt has no folder
}

// Join leaves the folder alone until the worker is admitted: a worker that is refused may be in another job's.
func (p *publisher) Join(ctx context.Context, hello protocol.Hello, obey func(protocol.Order)) error {
	return p.Coordinator.Join(ctx, hello, func(order protocol.Order) {
		if order.Welcome != 0 && !p.welcomed {
			p.welcomed, p.unusable = true, p.folder.prepare()
		}
		obey(order)
	})
}

// Next amends the report in place, so that it is the same if the worker sends it again.
func (p *publisher) Next(ctx context.Context, request protocol.Request) (protocol.Assignment, error) {
	if report := request.Report; report != nil && report.Attempt == p.current.Attempt {
		if err := p.conclude(report); err != nil {
			report.Outcome, report.Failure = plan.Failed, protocol.Failure{Message: err.Error()}
		}
		_ = os.RemoveAll(p.folder.attemptDir(report.Attempt)) // else it goes at the end of the job
		p.current = protocol.Assignment{}
	}

	assignment, err := p.Coordinator.Next(ctx, request)
	if err == nil && assignment.Attempt != 0 {
		p.current, p.unready = assignment, p.unusable
		if p.unready == nil {
			p.unready = os.Mkdir(p.folder.attemptDir(assignment.Attempt), 0o700)
		}
	}
	return assignment, err
}

func (p *publisher) conclude(report *protocol.Report) error {
	if p.unready != nil || report.Outcome != plan.Finished {
		return p.unready
	}
	task, ours := p.current.Task, claim{Attempt: report.Attempt, Output: report.Result.Output}
	if task.Stage == reduceStage {
		ours.Input = p.current.Inputs[0].Version
		if err := os.Rename(report.Result.Parts[0].Staged, numbered(p.folder.attemptDir(ours.Attempt), 0)); err != nil {
			return err
		}
	}
	winner, err := p.folder.publish(task, ours)
	if err != nil {
		return err
	}
	report.Result.Output = winner.Output // the coordinator may hear from the loser first
	if task.Stage == reduceStage && task.Index == 0 {
		return p.folder.removeSurplus()
	}
	return nil
}
