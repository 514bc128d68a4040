package flow

import (
	"fmt"
	"runtime"
	"slices"

	"github.com/thresh/thresh/internal/codec"
	"github.com/thresh/thresh/internal/format"
	"github.com/thresh/thresh/internal/plan"
	"github.com/thresh/thresh/internal/task"
)

// This file is a Build's side of its pauses. building.go has its caller's side.

// Collect ends the round, and returns the records of in once that has run.
func Collect[T any](in Data[T]) ([]T, error) {
	b, place := in.Builder, callSite().place
	values := ValueCodec[T](b)
	answer, err := b.ask(func() ([]byte, error) {
		writeForJob(in, format.AnswerSink[T]{Values: values}, &Sink{collected: true, place: place})
		given, err := b.pause(b.endRound(Collecting, place))
		return given.answer, err
	})
	if err != nil {
		return nil, err
	}
	return format.DecodeAnswer(answer, values)
}

// Decide returns what decide returned in the coordinator's process. There too the value is decoded from the answer, so
// that every process has the very same.
func Decide[T any](b *Builder, decide func() (T, error)) (value T, err error) {
	values, place := ValueCodec[T](b), callSite().place
	answer, err := b.ask(func() ([]byte, error) {
		given, err := b.pause(Pause{Kind: Deciding, Place: place, Program: b.compile(b.outputSinks())})
		if err != nil || !given.decide {
			return given.answer, err
		}
		var encoded []byte
		b.deciding = true
		b.Fail(task.Protect(func() error {
			decided, err := decide()
			if err != nil {
				return fmt.Errorf("%s: %w", place, err)
			}
			if encoded = values.Append(nil, &decided); len(encoded) > plan.MaxAnswer {
				return plan.TooLarge(place)
			}
			return nil
		}))
		b.deciding = false
		given, err = b.handOver(turn{decided: encoded})
		return given.answer, err
	})
	if err == nil {
		err = values.Decode(answer, &value, new(codec.Pool))
	}
	return value, err
}

// ask gets an answer, unless the Build is in no state to.
func (b *Builder) ask(getAnswer func() ([]byte, error)) ([]byte, error) {
	if !b.busy.CompareAndSwap(false, true) {
		return nil, b.notNow()
	}
	defer b.busy.Store(false)
	if b.toldOfError { // it has ignored the error, and might loop for ever
		runtime.Goexit()
	}
	var answer []byte
	if b.err == nil {
		b.fixOutputs()
		var err error
		answer, err = getAnswer()
		b.Fail(err)
	}
	b.answers++
	b.toldOfError = b.err != nil
	return answer, b.err
}

// notNow is the error for a call from a task, from the function of a Decide, or after the Build has returned.
func (b *Builder) notNow() error {
	call := callSite()
	return fmt.Errorf("%s: only the job's own function may call %s: not a task, and not the function of a Decide", call.place, call.function)
}

func (b *Builder) pause(at Pause) (reply, error) {
	at.Answers = b.answers
	return b.handOver(turn{pause: at})
}

// handOver waits for the Building's caller to take a turn, and to reply.
func (b *Builder) handOver(next turn) (reply, error) {
	if b.err != nil {
		return reply{}, b.err
	}
	select {
	case b.turns <- next:
	case <-b.stopped:
	}
	select {
	case given := <-b.replies:
		return given, nil
	case <-b.stopped:
	}
	if b.cause == nil {
		runtime.Goexit()
	}
	return reply{}, b.cause
}

// endRound compiles all that has been built since the last round, and starts the next with nothing.
func (b *Builder) endRound(kind PauseKind, place string) Pause {
	unread := func(s *Sink) bool { return s.kept != 0 && (kind == Returned || slices.Contains(b.dropped, s.kept)) }
	pause := Pause{Kind: kind, Answers: b.answers, Place: place, Dropped: b.dropped}
	pause.Program = b.compile(slices.DeleteFunc(b.roundSinks(), unread))
	b.round, b.sinks, b.dropped, b.lastCollect = b.round+1, nil, nil, place
	return pause
}

// checkRound refuses something that was made in an earlier round. Its stages have run, and can be given no more to do.
func (b *Builder) checkRound(operator, what string, round int) {
	if round != b.round {
		b.Misuse("%s was given %s from before the Collect at %s: only what Keep returns can be used in a later round",
			operator, what, b.lastCollect)
	}
}

// checkNotDeciding refuses what the function of a Decide adds to the job, since no other process would add it.
func (b *Builder) checkNotDeciding() {
	if b.deciding {
		b.Misuse("the function of a Decide may not call %s: it runs in one process only, and must not add to the job", callSite().function)
	}
}
