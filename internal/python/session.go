package python

import (
	"cmp"
	"errors"
	"fmt"
	"time"

	"github.com/thresh/thresh/internal/memory"
	"github.com/thresh/thresh/internal/plan"
	"github.com/thresh/thresh/internal/protocol"
	"github.com/thresh/thresh/internal/python/pickle"
	"github.com/thresh/thresh/internal/task"
)

// session is one attempt's talk with an interpreter. Add records to it, and finish it. The engine does not wait for the
// answer to a batch, so Python may be some batches behind.
//
// Like an attempt, a session returns no errors: whatever goes wrong fails the attempt, and later records are dropped.
type session struct {
	attempt     *task.Attempt
	interpreter *interpreter // nil if none could be started
	send        func(batch)
	cutter      frameCutter
	places

	prelude []byte // starts each batch
	records []byte // the open batch, as pickles
	marks   []byte // one for each of those, unless they are groups
	frames  []byte

	enough  bool  // Python wants no more input
	done    bool  // it has finished the task, and is fit for another
	failure error // that it has reported
	// giveUp kills an interpreter that is not done soon after a failure. A thread of the user's may have died of that, and
	// left another waiting for it.
	giveUp *time.Timer
}

// open starts a task of a step. send is given what that puts out.
func (p *pool) open(a *task.Attempt, step int, send func(batch)) *session {
	longest := int(a.Settings().Format.LongestRecord())
	s := &session{attempt: a, send: send, cutter: frameCutter{max: longest + 16*batchBytes}}
	var err error
	if s.interpreter, err = p.borrow(a, s.receive); err != nil {
		a.Fail(err)
		return s
	}
	a.Defer(func() {
		s.closeFile()
		p.giveBack(s.interpreter, (s.giveUp == nil || s.giveUp.Stop()) && s.done)
	})
	start := pickle.AppendInt(nil, int64(step))
	start = pickle.AppendBool(start, a.Settings().SkipBadRecords > 0 || a.IsPreliminary())
	s.sendFrame(frameStart, pickle.AppendBytes(start, a.Env().Scratch))
	return s
}

// isOver reports whether more input would be of no use.
func (s *session) isOver() bool { return s.enough || s.attempt.Failed() }

// endRecord follows each record that is appended to s.records.
func (s *session) endRecord() {
	if len(s.records)+len(s.marks) >= batchBytes {
		s.flush()
	}
}

// flush sends the open batch.
func (s *session) flush() {
	if len(s.records) == 0 {
		return
	}
	if len(s.marks) > 0 {
		s.frames = appendFrame(s.frames, frameMarks, nil, pickle.AppendBytes(nil, s.marks))
	}
	s.frames = appendFrame(s.frames, frameBatch, s.prelude, s.records)
	s.records, s.marks = memory.Emptied(s.records), s.marks[:0]
	s.write()
}

// sendFrame sends one after the open batch.
func (s *session) sendFrame(kind byte, items []byte) {
	s.flush()
	s.frames = appendFrame(s.frames, kind, nil, items)
	s.write()
}

func (s *session) write() {
	if !s.attempt.Failed() {
		s.attempt.Publish()
		s.check(s.interpreter.Write(s.frames))
	}
	s.frames = memory.Emptied(s.frames)
}

// finish ends the input, and waits for all that comes of it.
func (s *session) finish() {
	if s.sendFrame(frameFinish, nil); !s.attempt.Failed() {
		s.check(s.interpreter.Await(func() bool { return s.done }))
	}
	s.attempt.Fail(s.failure)
}

// check fails the attempt if the interpreter has gone.
func (s *session) check(isThere bool, err error) {
	if !isThere || err != nil {
		s.attempt.Fail(cmp.Or(s.failure, s.interpreter.explainEnd(err)))
	}
}

// receive takes what Python has written. The attempt is at a later record by now, which must not get the blame.
func (s *session) receive(block []byte) {
	if s.attempt.Failed() || len(block) == 0 {
		return
	}
	s.attempt.Aside(func() {
		if err := s.cutter.cut(block, s.obey); errors.Is(err, errLongFrame) {
			s.attempt.Fail(&protocol.Failure{Message: err.Error(), Permanent: true})
		} else if err != nil {
			s.attempt.Fail(fmt.Errorf("read from Python: %w", err))
		}
	})
}

func (s *session) obey(kind byte, items []pickle.Value) error {
	switch {
	case kind == frameOutput && len(items) > 0:
		edge, _ := items[0].Int()
		s.send(batch{int(edge), items[1:]})
	case kind == frameAlive:
	case kind == frameEnough:
		s.enough = true
	case kind == frameRejected && len(items) == 3:
		place := s.locate(items[0])
		reason := &protocol.Failure{Message: items[1].String(), Exception: exception{Place: place.String()}.encode()}
		s.attempt.RejectAt(place, reason, items[2].String())
	case kind == frameFailed && len(items) == 6:
		s.noteFailure(items)
	case kind == frameDone && len(items)%2 == 0:
		s.done = true
		return s.addCounters(items)
	default:
		return pickle.ErrMalformed
	}
	return nil
}

// noteFailure does not fail the attempt yet. Once Python has skipped the rest of the input, it can run another task.
func (s *session) noteFailure(items []pickle.Value) {
	if in := s.interpreter; in.pool.inline == nil && s.giveUp == nil {
		s.giveUp = time.AfterFunc(exitTime, func() { in.kill(nil) })
	}
	place := s.describeRange(items[0], items[1])
	permanent, _ := items[2].Int()
	s.enough, s.failure = true, task.At(place, &protocol.Failure{
		Message: items[3].String(), Detail: items[4].String(), Permanent: permanent != 0,
		Exception: exception{place, items[5].Contents()}.encode(),
	})
	if file := s.locate(items[1]).File; file == s.locate(items[0]).File {
		s.failure = task.InFile(file, s.failure)
	}
}

func (s *session) addCounters(items []pickle.Value) error {
	for i := 0; i < len(items); i += 2 {
		amount, fits := items[i+1].Int()
		if !fits {
			return &protocol.Failure{Message: fmt.Sprintf("the counter %q does not fit in 64 bits", items[i]), Permanent: true}
		}
		s.attempt.Count(items[i].String(), amount)
	}
	return nil
}

// taskName is how a message names the task, after the name of its step.
func taskName(a *task.Attempt) string {
	if p := &a.Env().Plan; p.Stages[a.Task().Stage].Kind != plan.Sample {
		return p.Describe(a.Task(), a.Split())
	}
	return "a sample of the input"
}
