package memory

import (
	"math"
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"sync/atomic"
)

// freeRoom is the room for garbage that is part of the memory that a process may use beyond --memory. Half of all that
// goes to the pages of the executable.
const freeRoom = 8 << 20

// ballast sets how much garbage may gather between two collections.
//
// Records lie outside the Go heap, so the live heap is tiny, and the collector would run after every few input blocks.
// It waits for as much garbage as there is live data, and counts this as live; but pages that are never touched take no
// memory. A higher GOGC would instead multiply the heap of user code that has a large one.
var ballast []byte

// windowsOnHeap is the size of the decompression windows that the ledger has granted.
var windowsOnHeap atomic.Int64

// TuneCollector sets up the garbage collector for a process with the given budget and slots. It is called once, before any task
// runs, and only in a process that is Thresh's own: without it, nothing here touches the collector.
func TuneCollector(budget int64, slots int) {
	ballast = make([]byte, freeRoom+garbageRoom(budget, slots))
	limitGarbage()
}

// limitGarbage keeps Go's soft memory limit some way above the live heap, unless the user has tuned the collector.
//
// Left alone, the collector lets a few long records leave as much garbage again. Yet a collection costs time only for
// the part of the heap that has pointers, and so it is that part which earns more room. The limit follows the heap
// because user code may need any amount, and under a fixed one the collector would then never rest.
func limitGarbage() {
	if os.Getenv("GOGC") != "" || debug.SetMemoryLimit(-1) != math.MaxInt64 {
		return
	}
	afterEachCollection(func() {
		samples := []metrics.Sample{
			{Name: "/gc/heap/live:bytes"},
			{Name: "/gc/scan/total:bytes"},
			{Name: "/memory/classes/total:bytes"},
			{Name: "/memory/classes/heap/released:bytes"},
			{Name: "/memory/classes/heap/free:bytes"},
			{Name: "/memory/classes/heap/objects:bytes"},
		}
		metrics.Read(samples)
		bytes := func(i int) int64 { return int64(samples[i].Value.Uint64()) }
		live, scanned, overhead := bytes(0), bytes(1), bytes(2)-bytes(3)-bytes(4)-bytes(5)
		// The collector aims at one ballast of garbage. Half as much again lets it run late without breaking the budget.
		// A window leaves no garbage, so it earns only the 3% of the limit that the runtime keeps free.
		windows := windowsOnHeap.Load()
		debug.SetMemoryLimit(overhead + live + windows/32 + max(int64(len(ballast))*3/2, 4*scanned, (live-windows)/8))
	})
}

func afterEachCollection(call func()) {
	runtime.AddCleanup(new(*byte), func(struct{}) {
		call()
		afterEachCollection(call)
	}, struct{}{})
}

// LiveHeap is the size of the Go heap that the last collection found in use.
func LiveHeap() int {
	live := [1]metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	metrics.Read(live[:])
	return int(live[0].Value.Uint64())
}

// LongRecord is the size from which a record is worth care. Nothing that holds one is kept for the next record, it is
// not copied where it can be handed over, and MakeRoom comes before it is allocated. That is how a slot stays within
// three times its longest record.
const LongRecord = 4 << 20

// MakeRoom frees the last long record before the next is allocated; a collection in the background would come too late.
// It does nothing in a program whose own data would take longer to scan than the record to read.
func MakeRoom() {
	scanned := []metrics.Sample{{Name: "/gc/scan/total:bytes"}}
	if metrics.Read(scanned); scanned[0].Value.Uint64() < 4*LongRecord {
		collect()
	}
}

// collect gives all garbage back to the system, unless the process is somebody else's.
func collect() {
	if ballast != nil {
		debug.FreeOSMemory()
	}
}

// Emptied returns a buffer for use again, or nil if a long record has made it large.
func Emptied(buffer []byte) []byte {
	if cap(buffer) > LongRecord {
		return nil
	}
	return buffer[:0]
}
