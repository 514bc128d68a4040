package task

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/thresh/thresh/internal/memory"
	"github.com/thresh/thresh/internal/plan"
	"github.com/thresh/thresh/internal/protocol"
	"github.com/thresh/thresh/internal/shuffle"
)

// A partition is one task, and makes one part, however large it turns out to be. So that idle slots need not watch a large
// one, its attempt borrows them: first to sort and spill while it fetches, and then to reduce.
//
// For that it cuts the sorted records into pieces. A helper runs the stage's code on one piece, in the attempt's own
// memory or in that of an idle slot, and holds what that writes. The attempt only appends those bytes to its part, piece
// after piece, while the next ones are being reduced. The scheduler sees only the attempt.

const (
	pieceSize = 4 << 20
	// lookInterval is how often an attempt looks for an idle slot.
	lookInterval = time.Millisecond
)

// borrowForSorting is the Borrow of the attempt's shuffle.Sorter.
func (a *Attempt) borrowForSorting() (memory.Block, func()) {
	if a.env.Slots == nil {
		return nil, nil
	}
	arena, giveBack := a.env.Slots.Borrow()
	if arena == nil {
		return nil, nil
	}
	loan, err := arena.Lend(a.ctx, a.needs(), a.env.Program.Checks, a.Alive)
	if err != nil { // the attempt has been cancelled, as it will see
		giveBack()
		return nil, nil
	}
	return loan.Sort, func() {
		loan.Return()
		giveBack()
	}
}

func (a *Attempt) pieceSize() int64 { return int64(min(pieceSize, len(a.memory.Sort)/8)) }

// shouldDivide reports whether a partition of the given size is to be cut into pieces. That has a cost, so it is done only if
// help is likely to come: a slot is idle, or the partition is so large that the others will be done before it.
func (a *Attempt) shouldDivide(bytes int64) bool {
	mayDivide := a.code.Division != nil && len(a.code.Shuffles) == 0 && !slices.ContainsFunc(a.code.Sinks, func(e *SinkEdge) bool { return !e.Divisible })
	// Rejected records and traced ones are counted in order.
	if !mayDivide || a.env.Slots == nil || a.Settings().SkipBadRecords > 0 || a.trace != nil || hasPerAttempt.Load() || bytes < 3*a.pieceSize() {
		return false
	}
	if bytes > 2*a.expectedBytes() || a.env.Plan.Tasks[a.Task().Stage] < a.env.Slots.Len() {
		return true
	}
	arena, giveBack := a.env.Slots.Borrow()
	if arena != nil {
		giveBack()
	}
	return arena != nil
}

// helpers starts the helpers of one attempt, in the order of their pieces.
type helpers struct {
	ctx        context.Context
	env        *Env
	assignment protocol.Assignment
	pieces     *shuffle.Pieces
	goroutines *goroutines

	own     chan memory.Loan  // holds the attempt's memory while no helper has it
	holds   chan memory.Block // for what a helper writes. Their number bounds how far ahead of the attempt the helpers get
	ended   chan struct{}     // says that some helper has given back its memory
	started chan *Attempt
	all     sync.WaitGroup
}

// piece is what makes an attempt a helper.
type piece struct {
	of      *shuffle.Pieces
	index   int
	hold    memory.Block
	scratch *shuffle.Scratch // for its parts, which outlive it
	parts   []*Part
	done    chan struct{}
	err     error // once it is done
}

// reduceInPieces takes the place of a reducer, which has been given no records so that it opens the outputs. own is the
// attempt's memory as it was before that.
func (a *Attempt) reduceInPieces(pieces *shuffle.Pieces, own memory.Loan, out *Outputs) {
	ctx, cancel := context.WithCancel(a.ctx)
	spare := pieces.Spare
	holds := min(max(len(spare)/int(2*pieces.Size), 2), 2*a.env.Slots.Len())
	h := &helpers{
		ctx: ctx, env: a.env, assignment: a.assignment, pieces: pieces, goroutines: &a.goroutines,
		own: make(chan memory.Loan, 1), holds: make(chan memory.Block, holds), ended: make(chan struct{}, 1), started: make(chan *Attempt, holds),
	}
	own.Sort = pieces.ForOpen
	h.own <- own
	for left := holds; left > 0; left-- {
		h.holds <- spare.Take(len(spare) / left)
	}
	h.all.Go(h.startAll)
	defer func() { // they use the attempt's memory and its runs
		cancel()
		h.all.Wait()
		for helper := range h.started {
			helper.piece.release()
		}
	}()
	for index := 0; index < pieces.Len() && !a.Failed(); index++ {
		helper := <-h.started
		if helper == nil {
			a.Fail(context.Cause(ctx))
			break
		}
		if a.await(helper); !a.Failed() {
			a.adopt(helper, out)
		}
		helper.piece.release()
		h.holds <- helper.piece.hold
	}
}

func (h *helpers) startAll() {
	defer close(h.started)
	for index := range h.pieces.Len() {
		p := &piece{of: h.pieces, index: index, done: make(chan struct{}), err: errors.New("the function called runtime.Goexit")}
		select {
		case p.hold = <-h.holds:
		case <-h.ctx.Done():
			return
		}
		helper, giveBack := h.recruit()
		if helper == nil {
			return
		}
		helper.scratch.Prefix += fmt.Sprint("-piece", index)
		helper.piece, p.scratch = p, helper.scratch.Beside("held")
		h.started <- helper
		h.all.Go(func() {
			defer close(p.done)
			defer h.goroutines.enter()()
			defer giveBack()
			defer context.AfterFunc(h.ctx, helper.interrupt)()
			defer helper.end()
			helper.Fail(helper.runCode())
			p.err = helper.err
		})
	}
}

// recruit waits for memory, and returns a helper that has it. If the attempt ends first, it returns nil.
func (h *helpers) recruit() (helper *Attempt, giveBack func()) {
	for h.ctx.Err() == nil {
		if len(h.own) == 0 {
			if arena, giveBack := h.env.Slots.Borrow(); arena != nil {
				return New(h.ctx, h.env, h.assignment, arena, nil), func() {
					giveBack()
					select {
					case h.ended <- struct{}{}:
					default:
					}
				}
			}
		}
		select {
		case own := <-h.own:
			helper = New(h.ctx, h.env, h.assignment, nil, nil)
			helper.memory = new(own)
			return helper, func() { h.own <- own }
		case <-h.ended:
		case <-time.After(lookInterval):
		}
	}
	return nil, nil
}

// openPiece gives a helper its records.
func (a *Attempt) openPiece(groups *Groups) error {
	opened, err := a.piece.of.Open(a.piece.index, &a.scratch, a.memory.Sort)
	if err != nil {
		return err
	}
	a.Defer(opened.Close)
	groups.Record, groups.goesOn, groups.repeated = opened.Sorted, opened.GoesOn, int64(opened.Repeated)
	return nil
}

// heldBuffers spares each piece the growing of a part's buffer.
var heldBuffers = sync.Pool{New: func() any { return new([2 * partBuffer]byte) }}

// holdPart has a helper's part kept for the attempt, and not written.
func (a *Attempt) holdPart(part *Part) {
	p := a.piece
	share, buffer := len(p.hold)/len(a.code.Sinks), heldBuffers.Get().(*[2 * partBuffer]byte)
	a.Defer(func() { heldBuffers.Put(buffer) })
	part.held, part.Buffer = shuffle.NewSpool(p.scratch, p.hold[len(p.parts)*share:][:share]), buffer[:0]
	p.parts = append(p.parts, part)
}

// release removes what a helper that has ended still holds in files.
func (p *piece) release() {
	for _, part := range p.parts {
		part.held.Reset()
	}
}

// await waits until a helper has ended, and takes over its failure. Until then, the attempt is alive if the helper is.
func (a *Attempt) await(helper *Attempt) {
	for last := uint64(0); ; {
		select {
		case <-helper.piece.done:
			a.Fail(helper.piece.err)
			return
		case <-time.After(pollWhileWaiting):
			if _, pulses := helper.Poll(); pulses != last {
				last = pulses
				a.Fail(a.Pulse())
			}
		}
	}
}

// adopt adds what a helper has written, counted and noted to the attempt's own.
func (a *Attempt) adopt(helper *Attempt, out *Outputs) {
	for _, part := range helper.piece.parts {
		same := slices.IndexFunc(out.sinks, func(w *SinkWriter) bool { return w.sink == part.spec.Sink && w.number == part.number })
		out.sinks[same].Part().appendHeld(part)
	}
	a.cursor.Records += helper.cursor.Records
	a.scratch.Spilled += helper.scratch.Spilled + helper.piece.scratch.Spilled
	for name, count := range helper.counters {
		a.Count(name, *count)
	}
	for _, warning := range helper.result.Warnings {
		if known := a.result.Warnings; len(known) < maxWarnings && !slices.ContainsFunc(known, func(w plan.Warning) bool { return w.Reason == warning.Reason }) {
			a.result.Warnings = append(known, warning) //nolint:gocritic // known is that
		}
	}
	a.adoptHotKeys(helper)
	a.Publish()
}

// appendHeld adds a helper's part to p.
func (p *Part) appendHeld(from *Part) {
	blocks := from.held.Cursor()
	defer blocks.Close()
	for block, ok := blocks.Next(); ok && !p.attempt.Failed(); block, ok = blocks.Next() {
		_, _ = directWriter{p}.Write(block) // a failure is the attempt's
	}
	p.attempt.Fail(blocks.Err())
	p.EndRecords(int(from.records), nil)
}
