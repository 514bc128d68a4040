package status

import (
	"fmt"
	"os"
	"sync"
	"time"

	"golang.org/x/term"

	"github.com/thresh/thresh/internal/coordinator/snapshot"
	"github.com/thresh/thresh/internal/status/progress"
)

const (
	barsDelay    = 500 * time.Millisecond // a job that is over by then needs no bars
	barsInterval = 250 * time.Millisecond
	// Plain lines come ever more rarely, so that a day's job does not fill a log.
	firstLine      = 10 * time.Second
	longestSilence = 5 * time.Minute
)

// terminal owns stderr. It shows progress there, as bars or as plain lines, and lets other text through.
type terminal struct {
	file        *os.File
	interactive bool // the cursor can be moved
	palette     palette

	mu      sync.Mutex
	timer   *time.Timer // nil before watch
	stopped bool
	shown   bool  // there has been progress
	bars    *bars // nil unless they are on the screen
	midLine bool  // the last text did not end its line
}

func newTerminal(file *os.File) *terminal {
	width, _, err := term.GetSize(int(file.Fd()))
	interactive := err == nil && width > 0 && os.Getenv("TERM") != "dumb"
	return &terminal{file: file, interactive: interactive, palette: palette(interactive && os.Getenv("NO_COLOR") == "")}
}

func (t *terminal) Write(text []byte) (int, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.bars != nil {
		return t.bars.Write(text)
	}
	if len(text) > 0 {
		t.midLine = text[len(text)-1] != '\n'
	}
	return t.file.Write(text)
}

func (t *terminal) watch(take func() snapshot.Job) {
	t.mu.Lock()
	defer t.mu.Unlock()
	var tracked progress.Tracker
	wait := firstLine
	if t.interactive {
		wait = barsDelay
	}
	t.timer = time.AfterFunc(wait, func() {
		job := take() // outside the lock: the coordinator may log while it holds its own
		t.mu.Lock()
		defer t.mu.Unlock()
		if t.stopped {
			return
		}
		if t.interactive {
			t.showBars(tracked.Update(job))
			wait = barsInterval
		} else {
			t.shown = true
			t.endLine()
			fmt.Fprintln(t.file, plainLine(job, tracked.Update(job)))
			wait = min(max(wait, job.Elapsed/4), longestSilence)
		}
		t.timer.Reset(wait)
	})
}

func (t *terminal) showBars(stages []progress.Stage) {
	if len(stages) == 0 {
		return
	}
	if t.bars == nil {
		t.endLine()
		t.bars, t.shown = newBars(t.file, t.palette), true
	}
	t.bars.show(stages)
}

func (t *terminal) endLine() {
	if t.midLine {
		fmt.Fprintln(t.file)
		t.midLine = false
	}
}

// stop ends progress for good, and wipes the bars.
func (t *terminal) stop() {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.stopped = true
	if t.timer != nil {
		t.timer.Stop()
	}
	if t.bars != nil {
		t.bars.wipe()
		t.bars = nil
	}
}
