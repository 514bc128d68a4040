package task

import (
	"context"
	"math"
	"sync"
	"sync/atomic"

	"github.com/thresh/thresh/internal/format"
	"github.com/thresh/thresh/internal/plan"
	"github.com/thresh/thresh/internal/protocol"
)

// traceGrowth sets how fast the traced records of a suspect task thin out: each death leaves a sixteenth as many
// records that could have caused it.
const traceGrowth = 16

// meter is how a worker watches an attempt. It lowers the cursor's AttendAt, and before its next record the attempt
// publishes its progress, and looks for a reason to stop.
type meter struct {
	pulses atomic.Uint64 // rises whenever the attempt shows that it is alive

	stats   plan.Stats                               // without the counts that are kept elsewhere: see currentStats
	measure func() (bytesIn int64, fraction float64) // of the input being read; nil if there is none
	trace   func(protocol.Progress)                  // nil unless the task is suspect
	traceAt int64                                    // the next record to trace

	mutex    sync.Mutex
	progress protocol.Progress // as last published
	inBytes  *enteredRange     // the range that it was in then, if the cursor counts the stored bytes of that
}

// interrupt has the attempt attend before its next record. Any goroutine may call it.
func (a *Attempt) interrupt() { a.cursor.AttendAt.Store(0) }

// Poll returns the attempt's progress, and a number that has risen since the last call if the attempt is alive.
// Any goroutine may call it.
func (a *Attempt) Poll() (protocol.Progress, uint64) {
	a.interrupt()
	a.mutex.Lock()
	defer a.mutex.Unlock()
	return a.catchUp(a.progress), a.pulses.Load()
}

// catchUp adds the records that the cursor has passed since progress was published. An attempt that is held up in a
// user's function publishes nothing, and that is just when someone will ask how far it has come.
func (a *Attempt) catchUp(progress protocol.Progress) protocol.Progress {
	records, offset := a.cursor.Peek()
	progress.Stats.RecordsIn = max(progress.Stats.RecordsIn, records)
	if r := a.inBytes; r != nil && r == a.reading.Load() && offset > r.Start && offset < r.End {
		if bytes := r.before + offset - r.Start; bytes > progress.Stats.BytesIn {
			progress.Stats.BytesIn, progress.Fraction = bytes, float64(bytes)/float64(a.assignment.Split.Bytes())
		}
	}
	return progress
}

// Alive says that the attempt is working, though it reads no records. Any goroutine may call it.
func (a *Attempt) Alive() { a.pulses.Add(1) }

// SetStatus shows a script's own words beside the attempt. Any goroutine may call it.
func (a *Attempt) SetStatus(status string) {
	a.mutex.Lock()
	defer a.mutex.Unlock()
	a.progress.Status = status
}

// Pulse is for work between records. It returns an error if the attempt should stop.
func (a *Attempt) Pulse() error {
	if a.cursor.AttendAt.Load() == 0 {
		a.attend()
	}
	return a.err
}

// Publish brings the attempt's progress up to date. It is for just before a wait that may be long.
func (a *Attempt) Publish() {
	if a.err == nil {
		a.publishHotKeys()
		a.publish()
	}
}

// attendToRecord is called when the cursor reaches AttendAt, and reports whether to go on.
func (a *Attempt) attendToRecord() bool {
	if a.Failed() {
		return false
	}
	tracing := a.trace != nil && a.cursor.Records >= a.traceAt
	if tracing {
		a.traceAt = a.cursor.Records + 1 + (a.cursor.Records-a.assignment.TraceFrom)/traceGrowth
	}
	if a.attend(); tracing {
		progress := a.published()
		progress.Place = a.here().String()
		a.trace(progress)
	}
	return a.err == nil
}

func (a *Attempt) attend() {
	next := int64(math.MaxInt64)
	if a.input != nil && a.input.Limit > 0 {
		next = a.cursor.Records + 1
	} else if a.trace != nil {
		next = max(a.traceAt, 1)
	}
	// The store comes before the looks at err and ctx, so an interrupt is never lost.
	a.cursor.AttendAt.Store(next)
	if a.Fail(context.Cause(a.ctx)); a.err != nil {
		a.interrupt()
	}
	a.Alive()
	a.Publish()
}

func (a *Attempt) publish() {
	a.mutex.Lock()
	defer a.mutex.Unlock()
	a.progress.Stats, a.inBytes = a.currentStats(), nil
	if in := a.input; in != nil && !in.ByRow && !format.IsCompressed(in.Range.File) && !a.readsKept() {
		a.inBytes = a.reading.Load()
	}
	if a.measure != nil {
		a.progress.Stats.BytesIn, a.progress.Fraction = a.measure()
	}
}

func (a *Attempt) published() protocol.Progress {
	a.mutex.Lock()
	defer a.mutex.Unlock()
	return a.progress
}

// recordsRead counts the values of a group that is not complete, too.
func (a *Attempt) recordsRead() int64 {
	if a.groups == nil {
		return a.cursor.Records
	}
	return a.cursor.Records + a.groups.values
}

func (a *Attempt) currentStats() plan.Stats {
	stats := a.stats
	stats.RecordsIn, stats.SpilledBytes = a.recordsRead(), a.scratch.Spilled
	if a.outputs != nil && a.outputs.buffer != nil {
		stats.ShuffledBytes = a.outputs.buffer.Written()
	}
	return stats
}
