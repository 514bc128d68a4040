package status

import (
	"bytes"
	"fmt"
	"io"
	"os"
	"slices"
	"sync/atomic"

	"github.com/thresh/thresh/internal/status/progress"
	"github.com/vbauerster/cupwriter"
	"github.com/vbauerster/mpb/v8"
	"github.com/vbauerster/mpb/v8/decor"
)

const (
	widestBar = 50
	// A line without an end is broken here, so that a script cannot fill memory through its stderr.
	longestHeldLine = 64 << 10
)

// bars draws one bar a stage at the bottom of a terminal, and prints whole lines of other text above them.
type bars struct {
	file      *os.File
	palette   palette
	container *mpb.Progress
	rows      map[string]*row // by stage
	held      []byte          // the start of a line
}

type row struct {
	bar    *mpb.Bar
	latest atomic.Pointer[stageWords] // mpb draws from goroutines of its own
}

func newBars(file *os.File, colours palette) *bars {
	console := cupwriter.New(fromMargin{file}, false)
	console.SetTermFd(int(file.Fd()))
	container := mpb.New(mpb.WithConsoleWriter(console), mpb.WithRefreshRate(barsInterval))
	return &bars{file: file, palette: colours, container: container, rows: map[string]*row{}}
}

// fromMargin starts every frame in the first column, wherever the echo of a key such as ^C has left the cursor.
type fromMargin struct{ io.Writer }

func (w fromMargin) Write(frame []byte) (int, error) {
	n, err := w.Writer.Write(append([]byte{'\r'}, frame...))
	return max(n-1, 0), err
}

func (b *bars) show(stages []progress.Stage) {
	const scale = 1000
	for name, r := range b.rows { // one that the round has no use for, or has in another place
		if !slices.ContainsFunc(stages, func(stage progress.Stage) bool { return stage.Name == name && stage.Index == r.latest.Load().Index }) {
			r.bar.Abort(true)
			delete(b.rows, name)
		}
	}
	for _, stage := range stages {
		r := b.rows[stage.Name]
		if r == nil {
			r = new(row)
			r.latest.Store(new(stageWords(stage)))
			if err := b.add(r, stage.Index); err != nil {
				return // the terminal has gone, which is no reason to stop the job
			}
			b.rows[stage.Name] = r
			r.bar.SetTotal(scale, false)
		}
		r.latest.Store(new(stageWords(stage)))
		r.bar.SetCurrent(int64(stage.Fraction * scale))
	}
}

func (b *bars) add(r *row, position int) (err error) {
	style := mpb.BarStyle().Lbound("").Rbound("").Filler("━").Tip("━").Padding("─").
		FillerMeta(b.palette.accent).TipMeta(b.palette.accent).PaddingMeta(b.palette.faint)
	name := func(decor.Statistics) string { return r.latest.Load().label() }
	figures := func(decor.Statistics) string { return r.latest.Load().columns() }
	// A bar that starts without a total never completes by itself, and so can always be wiped.
	r.bar, err = b.container.Add(0, style.Build(), mpb.BarPriority(position), mpb.BarWidth(widestBar),
		mpb.PrependDecorators(decor.Any(name, decor.WCSyncWidthR)), mpb.AppendDecorators(decor.Any(figures)))
	return err
}

func (b *bars) Write(text []byte) (int, error) {
	b.held = append(b.held, text...)
	if len(b.held) > longestHeldLine && !bytes.Contains(text, []byte{'\n'}) {
		b.held = append(b.held, '\n')
	}
	end := bytes.LastIndexByte(b.held, '\n') + 1
	_, err := b.container.Write(b.held[:end])
	b.held = append(b.held[:0], b.held[end:]...)
	return len(text), err
}

func (b *bars) wipe() {
	for _, r := range b.rows {
		r.bar.Abort(true)
	}
	b.container.Wait()
	if len(b.held) > 0 {
		fmt.Fprintf(b.file, "%s\n", b.held)
	}
}
