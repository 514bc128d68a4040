// Command looping is a job of four rounds that a test can disturb. It writes its input's lines, those of -later, and a
// random number that it has decided on. It adds that number to the file "decided" each time that it draws one.
package main

import (
	"errors"
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"time"

	"github.com/thresh/thresh"
)

var (
	later  = flag.String("later", "", "an input that round 2 is the first to name")
	hold   = flag.Bool("hold", false, `in round 3, make the file "held", and wait for the file "released"`)
	differ = flag.Int("differ", 0, "build this round differently in every process")
	both   = flag.Bool("both", false, "in round 1, print the lines from the tasks that also collect them")
	spin   = flag.Duration("spin", 0, "keep the CPU busy so long for each line, in round 2")
)

func main() {
	thresh.Main(func(job *thresh.Job) error {
		drawn, err := thresh.Decide(job, draw)
		if err != nil {
			return err
		}
		lines := thresh.Keep(thresh.Named(thresh.FlatMap(thresh.ReadLines(job, job.Inputs()...), logLine), "read"))
		for round := 1; round <= 3; round++ {
			if round == 2 && *later != "" {
				lines = thresh.Keep(thresh.Union(lines, thresh.ReadLines(job, *later)))
			}
			checked := thresh.Named(thresh.FlatMap(lines, func(t *thresh.Task, line string, emit func(string)) error {
				emit(line)
				return visit(t, round, line)
			}), "check lines")
			if round == *differ {
				checked = thresh.Union(checked, thresh.FromSlice(job, []string{fmt.Sprint(os.Getpid())}))
			}
			if round == 1 && *both {
				thresh.WriteText(checked, "")
				collected, err := thresh.Collect(thresh.Filter(checked, func(line string) bool { return line != "a" }))
				thresh.WriteText(thresh.FromSlice(job, collected), "")
				return err
			}
			if _, err := thresh.Collect(thresh.Count(checked)); err != nil {
				return err
			}
		}
		thresh.WriteText(thresh.Union(lines, thresh.FromSlice(job, []string{drawn})), job.Output())
		return nil
	})
}

func draw() (string, error) {
	drawn := fmt.Sprint(rand.Uint64())
	file, err := os.OpenFile("decided", os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o666)
	if err != nil {
		return "", err
	}
	_, err = fmt.Fprintln(file, drawn)
	return drawn, errors.Join(err, file.Close())
}

func logLine(t *thresh.Task, line string, emit func(string)) error {
	if line == "log" {
		t.Logger().WithGroup("own").Info("seen", "line", line)
	}
	emit(line)
	return nil
}

func visit(t *thresh.Task, round int, line string) error {
	t.Count(fmt.Sprint("round ", round), 1)
	switch {
	case round == 2 && line == "panic":
		panic("a line said so")
	case round == 2:
		for start := time.Now(); time.Since(start) < *spin; {
		}
	case round == 3 && *hold:
		if err := os.WriteFile("held", nil, 0o666); err != nil {
			return err
		}
		for t.Context().Err() == nil {
			if _, err := os.Stat("released"); err == nil {
				break
			}
			time.Sleep(5 * time.Millisecond)
		}
	}
	return nil
}
