// Command mrcoordinator hands out the tasks of a lab job to mrworker processes, and exits when the job has ended.
package main

import (
	"flag"
	"fmt"
	"os"

	"github.com/thresh/thresh/internal/cli/printable"
	"github.com/thresh/thresh/internal/lab"
)

func main() {
	reducers := flag.Int("reducers", 10, "number of reduce tasks, and of output files")
	flag.Usage = func() {
		fmt.Fprintln(os.Stderr, "usage: mrcoordinator [--reducers N] FILE...")
		flag.PrintDefaults()
	}
	if flag.Parse(); flag.NArg() == 0 {
		flag.Usage()
		os.Exit(2)
	}
	wait, err := lab.Coordinate(lab.DefaultSocket(), flag.Args(), *reducers)
	if err == nil {
		err = wait()
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "mrcoordinator:", printable.Lines(err.Error()))
		os.Exit(1)
	}
}
