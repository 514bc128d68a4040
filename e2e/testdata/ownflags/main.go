// Command ownflags is a job with a flag of its own, which OWN_FLAG names. It prints the flag's value for each line.
package main

import (
	"flag"
	"os"

	"github.com/thresh/thresh"
)

func main() {
	value := flag.String(os.Getenv("OWN_FLAG"), "unset", "the program's own")
	thresh.Main(func(job *thresh.Job) error {
		thresh.WriteText(thresh.FlatMap(thresh.ReadLines(job, job.Inputs()...), func(_ *thresh.Task, _ string, emit func(string)) error {
			emit(*value)
			return nil
		}), job.Output())
		return nil
	})
}
