// Package memory keeps the garbage collector cheap, and the garbage small. Tune changes how the whole process collects, and
// so is not for use inside another program.
package memory

import (
	"math"
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
)

// freeRoom is the room for garbage that is part of the memory that a process may use beyond --memory.
const freeRoom = 12 << 20

// Share is the part of a memory budget that is further room for garbage.
func Share(budget int64) int64 { return min(budget/16, 20<<20) }

// ballast sets how much garbage may gather between two collections.
//
// Records lie outside the Go heap, so the live heap is tiny, and the collector would run after every few input blocks.
// It waits for as much garbage as there is live data, and counts this as live; but pages that are never touched take no
// memory. A higher GOGC would instead multiply the heap of user code that has a large one.
var ballast []byte

// Tune sets up the collector for a process with the given budget. It is called once.
func Tune(budget int64) {
	ballast = make([]byte, freeRoom+Share(budget))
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
		debug.SetMemoryLimit(overhead + live + max(int64(len(ballast))*3/2, 4*scanned, live/8))
	})
}

func afterEachCollection(call func()) {
	runtime.AddCleanup(new(*byte), func(struct{}) {
		call()
		afterEachCollection(call)
	}, struct{}{})
}

// LongRecord is the size from which the garbage that one record leaves is worth collecting at once.
const LongRecord = 4 << 20

// MakeRoom frees the last long record before the next is allocated; a collection in the background would come too late.
// It does nothing in a program whose own data would take longer to scan than the record to read.
func MakeRoom() {
	scanned := []metrics.Sample{{Name: "/gc/scan/total:bytes"}}
	if metrics.Read(scanned); scanned[0].Value.Uint64() < 4*LongRecord {
		runtime.GC()
	}
}
