// Package thresh runs MapReduce jobs: on one machine in bounded memory, or on many, any of which may die.
//
// A job is described by a function that builds a graph. Sources such as [ReadLines] return a [Data], operators such as
// [Map] and [Reduce] turn one Data into another, and sinks such as [WriteText] end it. Nothing runs until that function
// has returned, or asks for a result with [Collect]. [Main] makes a command of it, with all of Thresh's flags; [Run]
// runs it inside a larger program.
//
// # What your functions must allow for
//
// They run concurrently, perhaps in other processes, and may run more than once for a record: after a failure, in a
// race with a slow worker, or to sample keys. If they are deterministic and keep no state between records, the output
// is the same however the job is run. Package [github.com/thresh/thresh/threshtest] checks that.
//
// A record that they are handed is theirs to keep. A [Task], a [Values] and an emit function belong to one call; the
// last two panic if they are used too late. A string may share a block of up to 64 KiB with its neighbours, which
// [strings.Clone] lets go.
//
// emit copies a record with all that it points to, so buffers can be used again. The exception is a type that cannot be
// encoded: it may pass from one function to the next without a shuffle, and is then only assigned.
//
// An error or a panic fails the task, which is tried again, and then the job, with the place of the record.
//
// # Keys and values
//
// What crosses a shuffle is encoded. A key is a string, a byte slice, an integer, a float, a bool or a time, or a struct
// or array of these; keys sort in their natural order, field by field. A value is any plain Go data. A type that cannot
// be encoded without loss, such as one with an unexported field, is refused before the job starts.
package thresh
