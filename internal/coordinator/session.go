package coordinator

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net/netip"
	"slices"

	"github.com/thresh/thresh/internal/plan"
	"github.com/thresh/thresh/internal/protocol"
	"github.com/thresh/thresh/internal/sched"
)

const (
	maxSlots   = 1 << 12
	locatePage = 2000 // the most map outputs that one call of Locate returns
)

// session is the coordinator's end of one worker's call of Join. That call lasts as long as the worker takes part,
// and carries its orders. The coordinator's mutex guards the fields.
type session struct {
	id      plan.WorkerID // the scheduler's; the worker knows it with the salt mixed in
	hello   protocol.Hello
	entry   int            // its index in history.workers
	pending protocol.Order // all that it has yet to be told, merged into one order
	wake    chan struct{}  // tells Join that pending has something
	dropped chan struct{}  // closed if it is given up for lost, when it also leaves Coordinator.sessions
	slots   []slot
	leaving bool // a slot has said that it wants no more tasks, so a hang-up is no surprise
	retired bool // the scheduler has dismissed it for failing tasks, and it has been told to exit
}

// slot remembers the last answer to one of a worker's slots, so that a request that is repeated gets the same.
type slot struct {
	seq        uint64 // the number of the request that assignment answers
	assignment protocol.Assignment
	answered   chan struct{} // closed and replaced with each answer
}

// order adds o to what the worker has yet to be told. It never blocks.
func (s *session) order(o protocol.Order) {
	s.pending.Cancel = append(s.pending.Cancel, o.Cancel...)
	s.pending.Discard = append(s.pending.Discard, o.Discard...)
	s.pending.End = cmp.Or(s.pending.End, o.End)
	select {
	case s.wake <- struct{}{}:
	default:
	}
}

// Describe implements protocol.Coordinator.
func (c *Coordinator) Describe(context.Context) (protocol.Job, error) { return c.config.Job, nil }

// Join implements protocol.Coordinator.
func (c *Coordinator) Join(ctx context.Context, hello protocol.Hello, obey func(protocol.Order)) error {
	s, end, err := c.admit(hello)
	if err != nil {
		if refusal := fmt.Errorf("worker %s was refused: %w", hello.Name, err); hello.Diverged && !c.config.Remote {
			c.mutex.Lock()
			c.settle(refusal) // the job's own workers are all started alike, so a replacement would fare no better
			c.mutex.Unlock()
		} else {
			c.config.Logger.Warn(refusal.Error())
		}
		return fmt.Errorf("%w: %w", protocol.ErrRefused, err)
	}
	if end != nil {
		obey(protocol.Order{End: end})
		return nil
	}
	defer c.leave(s)
	for {
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-s.dropped:
			return protocol.ErrNoSession
		case <-s.wake:
		}
		c.mutex.Lock()
		order := s.pending
		s.pending = protocol.Order{}
		c.mutex.Unlock()
		if obey(order); order.End != nil {
			return nil
		}
	}
}

func (c *Coordinator) checkHello(hello protocol.Hello) error {
	switch job := &c.config.Job; {
	case hello.JobID != job.ID:
		return errors.New("it belongs to another job")
	case hello.Executable != job.Executable:
		return errors.New("it is a different executable from the coordinator's")
	case hello.Unfit != "":
		return errors.New(hello.Unfit)
	case hello.Terms != job.Terms:
		return errors.New("it joined before the job was resumed with other flags: start it again")
	case hello.Slots < 1 || hello.Slots > maxSlots:
		return fmt.Errorf("it has %d slots, and may have from 1 to %d", hello.Slots, maxSlots)
	}
	return c.round.checkBuild(hello)
}

// admit opens a session, unless the job has ended.
func (c *Coordinator) admit(hello protocol.Hello) (*session, *protocol.End, error) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	if err := c.checkHello(hello); err != nil {
		return nil, nil, err
	}
	if c.end != nil {
		return nil, c.end, nil
	}
	s := &session{
		id:      c.scheduler.Join(c.now(), hello.Slots, hello.Held),
		hello:   hello,
		wake:    make(chan struct{}, 1),
		dropped: make(chan struct{}),
		slots:   make([]slot, hello.Slots),
	}
	for i := range s.slots {
		s.slots[i].answered = make(chan struct{})
	}
	s.pending.Welcome, s.hello.Held = s.id^c.salt, nil
	s.order(protocol.Order{})
	s.entry = c.history.join(s, c.now())
	c.checkReach(hello)
	c.sessions[s.id] = s
	c.present.Add(1)
	level := slog.LevelDebug
	if c.config.Remote {
		level = slog.LevelInfo
	}
	c.config.Logger.Log(context.Background(), level, fmt.Sprintf("worker %s joined", hello.Name), "slots", hello.Slots)
	c.carryOut(nil)
	return s, nil, nil
}

// checkReach warns of a common mistake. A worker serves its map output on the address that it calls the coordinator
// from, so one that was given "localhost" is out of other hosts' reach.
func (c *Coordinator) checkReach(hello protocol.Hello) {
	addr, err := netip.ParseAddrPort(hello.Addr)
	if err != nil {
		return
	}
	loopback := addr.Addr().IsLoopback()
	if !c.onLoopback[loopback] && c.onLoopback[!loopback] {
		c.config.Logger.Warn("some workers called a loopback address, so the others cannot fetch from them: give all the same HOST:PORT")
	}
	c.onLoopback[loopback] = true
}

func (c *Coordinator) leave(s *session) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	defer c.present.Done()
	if c.isSettled() || c.sessions[s.id] == nil || s.retired {
		return // it was told to go, and its calls are left waiting until it does
	}
	if s.leaving {
		c.drop(s, "it handed its tasks back")
	} else {
		c.drop(s, "connection closed")
	}
	c.scheduler.Lose(c.now(), s.id)
	c.carryOut(nil)
}

func (c *Coordinator) drop(s *session, why string) {
	c.config.Logger.Info(fmt.Sprintf("lost worker %s: %s", s.hello.Name, why))
	c.history.leave(s, c.now(), why)
	delete(c.sessions, s.id)
	close(s.dropped)
}

// Next implements protocol.Coordinator.
func (c *Coordinator) Next(ctx context.Context, request protocol.Request) (protocol.Assignment, error) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	request.Worker ^= c.salt
	s := c.sessions[request.Worker]
	if s == nil || request.Slot < 0 || request.Slot >= len(s.slots) {
		return protocol.Assignment{}, protocol.ErrNoSession
	}
	if !c.isSettled() {
		c.scheduler.Ask(c.now(), toRequest(request))
		c.carryOut(request.Report)
	}
	if request.Last {
		s.leaving = true
		return protocol.Assignment{}, nil
	}

	slot := &s.slots[request.Slot]
	for slot.seq < request.Seq {
		answered := slot.answered
		c.mutex.Unlock()
		var err error
		select {
		case <-answered:
		case <-s.dropped:
			err = protocol.ErrNoSession
		case <-ctx.Done():
			err = ctx.Err()
		}
		c.mutex.Lock()
		if err != nil {
			return protocol.Assignment{}, err
		}
	}
	if slot.seq > request.Seq {
		return protocol.Assignment{}, errors.New("the slot has asked again since")
	}
	return slot.assignment, nil
}

func toRequest(r protocol.Request) sched.Request {
	request := sched.Request{Worker: r.Worker, Slot: r.Slot, Seq: r.Seq, Last: r.Last}
	if report := r.Report; report != nil {
		request.Report = &sched.Report{
			Attempt:   report.Attempt,
			Outcome:   report.Outcome,
			Permanent: report.Failure.Permanent,
			Missing:   report.Missing,
			Digest:    report.Result.Output.Digest,
			Affinity:  report.Result.Affinity,
		}
	}
	return request
}

// Heartbeat implements protocol.Coordinator.
func (c *Coordinator) Heartbeat(_ context.Context, beat protocol.Beat) error {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	if beat.Worker ^= c.salt; c.sessions[beat.Worker] == nil {
		return protocol.ErrNoSession
	}
	if c.isSettled() {
		return nil
	}
	fractions := make([]sched.Progress, 0, len(beat.Attempts))
	for _, progress := range beat.Attempts {
		if a := c.running[progress.Attempt]; a != nil && a.Worker == beat.Worker {
			a.update(progress)
			fractions = append(fractions, sched.Progress{Attempt: progress.Attempt, Fraction: progress.Fraction})
		}
	}
	c.scheduler.Heartbeat(c.now(), beat.Worker, fractions)
	return nil
}

// Locate implements protocol.Coordinator.
func (c *Coordinator) Locate(_ context.Context, round, stage, from int) ([]plan.MapOutput, error) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	if round != c.round.Plan.Round {
		return nil, errors.New("the task's round is over")
	}
	if stage < 0 || stage >= len(c.round.results.stages) || from < 0 || from >= len(c.round.results.stages[stage].outputs) {
		return nil, fmt.Errorf("stage %d has no task %d", stage, from)
	}
	outputs := c.round.results.stages[stage].outputs[from:]
	return slices.Clone(outputs[:min(len(outputs), locatePage)]), nil
}

// Deliver implements protocol.Coordinator.
func (c *Coordinator) Deliver(ctx context.Context, attempt plan.AttemptID, part int, contents io.Reader) (string, error) {
	c.mutex.Lock()
	running := c.running[attempt] != nil
	c.mutex.Unlock()
	if !running || c.config.Receive == nil {
		return "", fmt.Errorf("no part is expected from attempt %s", attempt)
	}
	return c.config.Receive(ctx, attempt, part, contents)
}

// Shipment implements protocol.Coordinator.
func (c *Coordinator) Shipment(ctx context.Context, offset int64) ([]byte, error) {
	if c.config.Shipment == nil {
		return nil, nil
	}
	return c.config.Shipment(ctx, offset)
}
