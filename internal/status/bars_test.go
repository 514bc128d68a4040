package status

import (
	"fmt"
	"strings"
	"sync"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/thresh/thresh/internal/coordinator/snapshot"
	"github.com/thresh/thresh/internal/testenv/tty"
)

// showBars returns once the bars of a job that is half done are on a terminal.
func showBars(t *testing.T, o Options) (*Views, *tty.Terminal) {
	t.Helper()
	t.Setenv("TERM", "xterm")
	term := tty.New(t)
	o.Stderr = term.File
	views, err := Start(o)
	if err != nil {
		t.Fatal(err)
	}
	views.Watch(func() snapshot.Job { return steadyJob(50 * time.Second) })
	screen := term.Await(`^map +━+─+ +50% +50 MiB of 100 MiB +1.0 MiB/s +50s left\nreduce ─+ +waiting\n$`)
	for line := range strings.Lines(screen) {
		if utf8.RuneCountInString(line) > tty.Columns+1 {
			t.Errorf("too wide: %q", line)
		}
	}
	return views, term
}

func TestLogLinesPassTheBarsWhole(t *testing.T) {
	views, term := showBars(t, Options{})
	fmt.Fprint(views.Log(), "first\nsec")
	term.Await(`^first\nmap .*\nreduce .*\n$`)
	fmt.Fprint(views.Log(), "ond\n")
	var writers sync.WaitGroup
	for range 20 {
		writers.Go(func() { fmt.Fprintln(views.Log(), "many") })
	}
	writers.Wait()
	fmt.Fprint(views.Log(), "unended")
	views.Finish(snapshot.Job{State: snapshot.Succeeded})
	fmt.Fprintln(views.Log(), "after")
	term.Await(`^first\nsecond\n(many\n){20}unended\nDone in .*\nafter\n$`)
}

func TestHideBarsLeavesTheTerminalToResults(t *testing.T) {
	views, term := showBars(t, Options{StdoutIsResult: true})
	views.HideBars()
	fmt.Fprintln(term.File, "result")
	time.Sleep(2 * barsInterval)
	views.Finish(snapshot.Job{State: snapshot.Succeeded})
	term.Await(`^result\n\nDone in .*\n$`)
}
