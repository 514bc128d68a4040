// Pausable is a job that a test can pause. It counts lines, but at a line "hold" it writes its process id to the file
// held and waits for the file released, and at a line "panic TEXT" it panics if it can remove the file armed.
package main

import (
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/thresh/thresh"
)

func main() {
	thresh.Main(func(job *thresh.Job) error {
		lines := thresh.Map(thresh.ReadLines(job, job.Inputs()...), obey)
		thresh.WriteText(thresh.Combine(lines, thresh.Sum), job.Output())
		return nil
	})
}

func obey(t *thresh.Task, line string, emit func(string, int)) error {
	if text, ok := strings.CutPrefix(line, "panic "); ok && os.Remove("armed") == nil {
		panic(text)
	}
	if line == "hold" {
		if err := os.WriteFile("held", fmt.Appendln(nil, os.Getpid()), 0o666); err != nil {
			return err
		}
		for !exists("released") && t.Context().Err() == nil {
			time.Sleep(10 * time.Millisecond)
		}
	}
	t.Count("lines", 1)
	emit(line, 1)
	return nil
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}
