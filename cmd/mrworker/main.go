// Command mrworker runs a lab plugin's Map and Reduce for the job that mrcoordinator hands out.
package main

import (
	"errors"
	"fmt"
	"os"

	"github.com/thresh/thresh/internal/cli/printable"
	"github.com/thresh/thresh/internal/lab"
	"github.com/thresh/thresh/internal/lab/labplugin"
	"github.com/thresh/thresh/mr"
)

func main() {
	if len(os.Args) != 2 {
		fmt.Fprintln(os.Stderr, "usage: mrworker APP.so")
		os.Exit(2)
	}
	app, err := labplugin.Load[mr.KeyValue](os.Args[1])
	if err == nil {
		err = lab.Work(lab.DefaultSocket(), app.Map, app.Reduce)
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "mrworker:", printable.Lines(err.Error()))
		if !errors.Is(err, lab.ErrNoJob) {
			os.Exit(1)
		}
	}
}
