package driver

import (
	"context"
	"fmt"
	"slices"

	"github.com/thresh/thresh/internal/coordinator"
	"github.com/thresh/thresh/internal/driver/journal"
	"github.com/thresh/thresh/internal/flow"
	"github.com/thresh/thresh/internal/plan"
	"github.com/thresh/thresh/internal/task"
	"github.com/thresh/thresh/internal/worker"
)

// runRounds runs the open round, and then one after another until the job's function has returned. Whatever fails
// first must end ctx, through fail.
func (j *job) runRounds(ctx context.Context, fail context.CancelCauseFunc) error {
	for {
		if err := j.awaitRound(ctx, fail); err != nil {
			return j.inRound(j.withReplayCommand(err))
		}
		parts := j.coordinator.Parts()
		if j.build.Kind == flow.Returned || j.isReplayed() {
			j.past.file(j.plan.Sinks, parts)
			return nil
		}
		if err := j.endRound(ctx, parts); err != nil {
			return err
		}
		if err := j.reachRound(ctx); err != nil || len(j.plan.Stages) == 0 {
			return err
		}
		next, err := j.openRound(ctx)
		if err != nil {
			return err
		}
		j.coordinator.Extend(next)
	}
}

// inRound says which round an error is from, if the job has several.
func (j *job) inRound(err error) error {
	if !j.plan.OneOfSeveral() {
		return err
	}
	return fmt.Errorf("round %d: %w", j.plan.Round+1, err)
}

// reachRound takes the job's function on to a round that has to be run, and lays that out. On the way it gives the
// function the answers that the journal has, and then those of its own Decides.
func (j *job) reachRound(ctx context.Context) error {
	for {
		var err error
		switch journalled := j.state.earlier.Answered; {
		case j.build.Answers < len(journalled):
			err = j.repeat(ctx, &journalled[j.build.Answers], j.build.Answers == len(journalled)-1)
		case j.build.Kind == flow.Deciding:
			err = j.decide(ctx)
		default:
			return j.layOut(ctx)
		}
		if err != nil {
			return err
		}
	}
}

// repeat gives the function an answer from an earlier run. If it is the last, that run may not have deleted all that it
// had dropped.
func (j *job) repeat(ctx context.Context, journalled *journal.Answered, last bool) error {
	if journalled.Answer.Shape != j.build.Shape {
		return refusal{fmt.Errorf("cannot resume: by %s the job's function has built another plan than it did before: "+
			"what can differ between runs, such as the time, a random number or the order of a map, belongs in Decide; "+
			"without --resume the job starts afresh", j.build.Place)}
	}
	if err := j.checkWritten(ctx, journalled.Parts); err != nil {
		return refusal{err}
	}
	j.past.replayed.Add(journalled.Tally)
	j.past.file(j.build.Program.Graph.Sinks, journalled.Parts)
	if dropped := j.past.drop(j.build.Dropped); last {
		j.removeParts(ctx, dropped)
	}
	journalled.Parts = nil // what is needed of them has been filed
	return j.resume(ctx, journalled.Answer)
}

func (j *job) decide(ctx context.Context) error {
	value, err := j.build.Decide(ctx)
	if err == nil {
		err = j.past.checkRoom(j.build.Place, int64(len(value)))
	}
	if err != nil {
		return err
	}
	answer := plan.Answer{Shape: j.build.Shape, Value: value}
	if err := j.state.recordAnswer(journal.Answered{Answer: answer}); err != nil {
		return err
	}
	return j.resume(ctx, answer)
}

// endRound makes a round's results final, and gives the function the records that it has collected. The journal comes
// first: once anyone has acted on a result, no other may take its place.
func (j *job) endRound(ctx context.Context, parts []plan.Part) error {
	collected := partsOf(parts, j.plan.Collected())
	value, err := j.readAnswer(ctx, collected)
	if err != nil {
		return err
	}
	lasting := slices.DeleteFunc(parts, func(part plan.Part) bool { return !isLasting(j.plan.Sinks, part) })
	answer := plan.Answer{Shape: j.build.Shape, Value: value}
	if err := j.syncNames(ctx, lasting); err != nil {
		return err
	}
	if err := j.state.recordAnswer(journal.Answered{Answer: answer, Parts: lasting, Tally: j.coordinator.Tally()}); err != nil {
		return err
	}
	j.past.file(j.plan.Sinks, lasting)
	j.removeParts(ctx, append(collected, j.past.drop(j.build.Dropped)...))
	if err := j.here.Close(ctx); err != nil {
		return err
	}
	return j.resume(ctx, answer)
}

// resume runs the function on to its next pause.
func (j *job) resume(ctx context.Context, answer plan.Answer) error {
	j.past.answers = append(j.past.answers, answer)
	j.past.answerBytes += int64(len(answer.Value))
	listed := len(j.inputs.Named)
	if err := j.build.Resume(ctx, answer.Value); err != nil {
		return err
	}
	if err := j.checkStdout(); err != nil {
		return err
	}
	return j.listLaterInputs(ctx, listed)
}

// openRound lets this process's attempts start on the round that was laid out, and describes that for the coordinator.
func (j *job) openRound(ctx context.Context) (round coordinator.Round, err error) {
	round = coordinator.Round{Plan: j.plan, Shape: j.build.Shape, Answers: slices.Clip(j.past.answers), KeptBytes: j.past.keptBytes}
	if j.Pool == nil {
		program, err := j.programToRun()
		if err == nil {
			j.here.Open(task.NewRound(program, j.plan.Layout), worker.Built{Answers: j.build.Answers, Shape: j.build.Shape})
		}
		return round, err
	}
	round.Spooled = slices.Clip(j.inputs.Spooled)
	round.Probes, err = j.probes(ctx)
	return round, err
}
