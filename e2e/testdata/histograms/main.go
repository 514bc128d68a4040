// Command histograms combines a value of 256 KiB for each line, and prints each distinct line with its count.
package main

import (
	"fmt"

	"github.com/thresh/thresh"
)

type histogram [32 << 10]int64

func main() {
	thresh.Main(func(job *thresh.Job) error {
		ones := thresh.Map(thresh.ReadLines(job, job.Inputs()...), func(_ *thresh.Task, line string, emit func(string, histogram)) error {
			emit(line, histogram{1})
			return nil
		})
		sums := thresh.Combine(ones, func(a, b histogram) histogram {
			a[0] += b[0]
			return a
		})
		thresh.Write(sums, job.Output(), func(dst []byte, p thresh.Pair[string, histogram]) ([]byte, error) {
			return fmt.Appendln(dst, p.Key, p.Value[0]), nil
		})
		return nil
	})
}
