// Package memory is the one ledger of a process's --memory. Every large buffer is asked for here, by its purpose.
//
//	--memory ─┬─ room for garbage                  collector.go
//	          └─ each slot ─┬─ small heap buffers  budget.go
//	                        └─ its arena ─┬─ spools
//	                                      ├─ Parquet pages
//	                                      ├─ sorting
//	                                      ├─ shuffle buffers
//	                                      └─ combiners
//
// A [Budget] divides the whole among slots. Each slot has an [Arena] outside the Go heap, which it lends to one task
// after another, cut into [Shares]. A task that decompresses zstd uses only a quarter of its arena. The [Ledger] pools
// the rest for decompression windows, and has a task wait while the pool cannot spare what it needs. A combiner whose
// values hold pointers trades its share for room on the heap.
//
// A record that is longer than all of this is the one thing that is not budgeted. See [LongRecord].
package memory
