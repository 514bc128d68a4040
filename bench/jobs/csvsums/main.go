// Csvsums answers question 5 of the h2o workloads as a user's own job would: three sums by id6.
package main

import (
	"math"

	"github.com/thresh/thresh"
)

type row struct {
	ID6, V1, V2 int64
	V3          float64
}

// sums keeps V3 in millionths, since a sum of floats would depend on the order of adding.
type sums struct{ V1, V2, V3 int64 }

func main() {
	thresh.Main(func(job *thresh.Job) error {
		rows := thresh.ReadCSV[row](job, thresh.CSV{}, job.Inputs()...)
		pairs := thresh.Map(rows, func(_ *thresh.Task, r row, emit func(int64, sums)) error {
			emit(r.ID6, sums{r.V1, r.V2, int64(math.Round(r.V3 * 1e6))})
			return nil
		})
		totals := thresh.Combine(pairs, func(a, b sums) sums { return sums{a.V1 + b.V1, a.V2 + b.V2, a.V3 + b.V3} })
		results := thresh.FlatMap(totals, func(_ *thresh.Task, total thresh.Pair[int64, sums], emit func(row)) error {
			emit(row{total.Key, total.Value.V1, total.Value.V2, float64(total.Value.V3) / 1e6})
			return nil
		})
		thresh.WriteCSV(results, thresh.CSV{Columns: []string{"id6", "sum_v1", "sum_v2", "sum_v3"}}, job.Output())
		return nil
	})
}
