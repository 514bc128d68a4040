// Rounds does as little as a looping job can, so that its time is all overhead. Each round reads what the last one kept,
// shuffles it, keeps the result, drops the old data, and collects. The output is the same after every hundredth round.
package main

import (
	"flag"
	"fmt"

	"github.com/thresh/thresh"
)

type counter = thresh.Pair[string, int]

func main() {
	rounds := flag.Int("rounds", 100, "how many")
	thresh.Main(func(job *thresh.Job) error {
		counters := thresh.Keep(thresh.Map(thresh.Distinct(thresh.ReadLines(job, job.Inputs()...)), start))
		for round := 1; round <= *rounds; round++ {
			next := thresh.Keep(thresh.Combine(thresh.Map(counters, advance), thresh.Sum))
			thresh.Drop(counters)
			counters = next
			if all, err := thresh.Collect(counters); err != nil {
				return err
			} else if all[0].Value != round%100 {
				return fmt.Errorf("round %d counted to %d", round, all[0].Value)
			}
		}
		thresh.WriteText(counters, job.Output())
		return nil
	})
}

func start(_ *thresh.Task, line string, emit func(string, int)) error {
	emit(line, 0)
	return nil
}

func advance(_ *thresh.Task, c counter, emit func(string, int)) error {
	emit(c.Key, (c.Value+1)%100)
	return nil
}
