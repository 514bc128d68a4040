package plan

import "fmt"

// A job's function may stop to ask for a value: the records of a Collect, which ends a round, or what a Decide returns.
// The coordinator finds the answer, and every process is given the same, so all go on to build the same next round.

// The limits on answers, in bytes. Every process holds each in turn, and the coordinator holds them all.
const (
	MaxAnswer  = 16 << 20
	MaxAnswers = 256 << 20
)

// Answer is the value that a job's function was given at one of its pauses. The journal stores it by these field names.
type Answer struct {
	Shape string // a digest of all that the function had built and been told by then
	Value []byte
}

// Tally is what the winning attempts of some rounds have counted.
type Tally struct {
	Totals   Stats // records and bytes in count only the job's input
	Counters map[string]int64
}

// Add adds other to t.
func (t *Tally) Add(other Tally) {
	t.Totals.Add(other.Totals)
	if t.Counters == nil {
		t.Counters = map[string]int64{}
	}
	for name, count := range other.Counters {
		t.Counters[name] += count
	}
}

// KeptID tells a job's kept collections apart. They count from 1, in the order of the calls of Keep.
type KeptID int

// TooLarge is the error for an answer over MaxAnswer, at the given place in the user's code.
func TooLarge(place string) error {
	return fmt.Errorf("%s: the result is larger than %d MiB, which is the most that Collect or Decide can return: "+
		"use Keep to pass a large collection to later rounds, or a sink to write it", place, MaxAnswer>>20)
}
