package table

import (
	"encoding/binary"
	"unsafe"

	"github.com/thresh/thresh/internal/shuffle"
	"github.com/thresh/thresh/internal/task"
)

// maxLeaders is the most rows of a group for which a map task keeps count. If more are wanted, it sends all.
const maxLeaders = 1024

// leaders spares the shuffle the rows that cannot be among the first few of their group. It holds no rows, only the
// starts of the best ranks that have been sent. So it may forget a group at any time, and only sends more rows then.
type leaders struct {
	table *shuffle.Table // each row is a count, and then a heap of starts with the worst on top
	keys  shuffle.Keys
	first int
}

// A rankStart is the first 15 bytes of a rank, and then whether there are more.
type rankStart struct{ high, low uint64 }

func (a rankStart) after(b rankStart) bool {
	return a.high > b.high || a.high == b.high && a.low > b.low
}

func newLeaders(writer *task.ShuffleWriter, first int) *leaders {
	l := &leaders{first: first}
	l.table = shuffle.NewTable(writer.Space, 8+first*int(unsafe.Sizeof(rankStart{})), writer.ExpectedKeys(), func([]byte, uint32) {})
	writer.SetCombiner(l)
	return l
}

// Flush implements task.Combiner.
func (*leaders) Flush() {}

// Digest implements task.Combiner. Whatever rows an attempt sends, the first of each group are among them.
func (*leaders) Digest() uint64 { return 0 }

// find looks up the groups of a batch, and reports whether admits may be asked about its rows.
func (l *leaders) find(groups []string) bool { return l.keys.Set(groups) && l.table.Find(&l.keys) }

// admits reports whether a row with the given rank must be sent, and if so notes it.
func (l *leaders) admits(row int, rank []byte) bool {
	var padded [16]byte
	if copy(padded[:15], rank); len(rank) > 15 {
		padded[15] = 1
	}
	start := rankStart{binary.BigEndian.Uint64(padded[:]), binary.BigEndian.Uint64(padded[8:])}
	first, stride := l.table.Rows()
	count := (*int)(unsafe.Add(first, uintptr(l.keys.Rows[row])*stride))
	heap := unsafe.Slice((*rankStart)(unsafe.Add(unsafe.Pointer(count), 8)), l.first)
	switch {
	case *count < l.first:
		at := *count
		for ; at > 0 && start.after(heap[(at-1)/2]); at = (at - 1) / 2 {
			heap[at] = heap[(at-1)/2]
		}
		heap[at], *count = start, *count+1
	case heap[0].after(start):
		replaceWorst(heap, start)
	default: // of two whole ranks that are equal, the later loses
		return start == heap[0] && padded[15] == 1
	}
	return true
}

func replaceWorst(heap []rankStart, start rankStart) {
	at := 0
	for child := 1; child < len(heap); at, child = child, 2*child+1 {
		if child+1 < len(heap) && heap[child+1].after(heap[child]) {
			child++
		}
		if !heap[child].after(start) {
			break
		}
		heap[at] = heap[child]
	}
	heap[at] = start
}
