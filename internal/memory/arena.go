package memory

import (
	"context"

	"golang.org/x/sys/unix"
)

// Arena is the memory of one slot, which it lends to one task at a time.
type Arena struct {
	ledger *Ledger
	block  Block

	// These say what has become of the block's pooled part. The ledger's mutex guards them.
	whole   bool // the current task has it, and the pool is smaller by that much
	touched bool // it may have pages in memory, which must be dropped before a window takes their place
}

// NewArena reserves the memory of one of the budget's slots.
func (l *Ledger) NewArena() (*Arena, error) {
	block, err := Map(l.budget.Arena)
	if err != nil {
		return nil, err
	}
	a := &Arena{ledger: l, block: block}
	l.mutex.Lock()
	defer l.mutex.Unlock()
	l.arenas[a] = true
	return a, nil
}

// Release returns the arena to the system. No task may be using it.
func (a *Arena) Release() {
	a.ledger.mutex.Lock()
	defer a.ledger.mutex.Unlock()
	delete(a.ledger.arenas, a)
	Unmap(a.block)
}

// Loan is the memory of one task. It lasts until Return.
type Loan struct {
	Shares
	Account
	arena *Arena
}

// Lend cuts the arena up for a task. While other tasks' windows take up its room, Lend waits, and calls waiting now and
// then. With poison, the shares are handed out dirty on purpose.
func (a *Arena) Lend(ctx context.Context, needs Needs, poison bool, waiting func()) (*Loan, error) {
	l, block := a.ledger, a.block
	loan := &Loan{Account: Account{l, waiting}, arena: a}
	if needs.Windows {
		block = block[:len(block)-l.budget.pooled()]
	} else {
		if err := loan.acquire(ctx, int64(l.budget.pooled())); err != nil {
			return nil, err
		}
		l.collectWindows()
		l.mutex.Lock()
		a.whole, a.touched = true, true
		l.mutex.Unlock()
	}
	if loan.Shares = needs.cut(block); poison {
		loan.poison()
	}
	return loan, nil
}

// Return ends the loan. The next task overwrites its shares.
func (loan *Loan) Return() {
	a, l := loan.arena, loan.ledger
	l.mutex.Lock()
	defer l.mutex.Unlock()
	if a.whole {
		a.whole = false
		l.pool.Release(int64(l.budget.pooled()))
	}
}

// dropIdlePages gives the system back the pooled part of the arena, unless a task has it.
func (a *Arena) dropIdlePages() {
	if a.touched && !a.whole {
		a.touched = false
		_ = unix.Madvise(a.block[len(a.block)-a.ledger.budget.pooled():], unix.MADV_DONTNEED) // only advice
	}
}
