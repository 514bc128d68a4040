// Package flow turns a job's operators into stages that tasks can run.
//
// It has two layers. The lower is untyped: a [Builder] gathers stages, joined by shuffles, that end in sinks, and
// compiling drops what no sink needs, adds the stages that sample keys, and puts the rest in order (builder.go,
// compile.go). Scripts build their jobs there.
//
// The upper is what the public API's operators are made of. A [Data] is a collection of typed records. All the operators
// between two shuffles are fused into one stage, in which each is a function that calls the next, so no record is
// stored between them (data.go). A stage starts at a source or a shuffle (source.go, groups.go), runs users' functions
// (map.go, mapsplit.go), and ends in shuffles and sinks (shuffle.go, combine.go, sink.go).
//
// A job's function may pause for a result, and then build more. A [Building] runs it from one pause to the next, and
// hands out each round as it is built (building.go, rounds.go, keep.go).
package flow
