package codec

import "github.com/thresh/thresh/internal/memory"

const (
	firstBlock = 256
	maxBlock   = 64 << 10
)

// A Pool copies many small strings and byte slices into few allocations. Blocks double up to 64 KiB (anything longer
// gets one to itself) and are never reused, so what a Pool returns is safe to keep, though it keeps its block alive.
// The zero Pool is ready for use by one goroutine.
type Pool struct {
	// Allocated rises by about as much of the heap as is taken by each value that is decoded with the Pool.
	Allocated int

	block []byte          // handed out up to its length
	zones map[string]zone // time zones met so far, by their encoding
}

// String returns a copy of b.
func (p *Pool) String(b []byte) string {
	return memory.AsString(p.copy(b))
}

// Bytes returns a copy of b with no spare capacity, or nil if b is empty.
func (p *Pool) Bytes(b []byte) []byte {
	if len(b) == 0 {
		return nil
	}
	return p.copy(b)[:len(b):len(b)]
}

// copy calls no function, so that String and Bytes stay within the inliner's budget.
func (p *Pool) copy(b []byte) []byte {
	if len(b) > cap(p.block)-len(p.block) {
		p.block = make([]byte, 0, max(len(b), firstBlock, min(2*cap(p.block), maxBlock)))
	}
	p.block = append(p.block, b...)
	p.Allocated += len(b)
	return p.block[len(p.block)-len(b):]
}
