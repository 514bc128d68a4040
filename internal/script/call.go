package script

import (
	"context"
	"fmt"
	"slices"

	"github.com/thresh/thresh/internal/format"
	"github.com/thresh/thresh/internal/memory"
	"github.com/thresh/thresh/internal/plan"
	"github.com/thresh/thresh/internal/script/process"
)

// blockSize is how much input is gathered for one write.
const blockSize = 128 << 10

// call is one run of a script. Start it, give it lines, finish it, and in any case close it. Like an attempt, it returns
// no errors: whatever goes wrong fails the attempt, and lines that come after are dropped.
type call struct {
	*runner
	role   role
	script *Script
	input  *plan.Range // nil unless it is a mapper
	// onTrial keeps a program that ends badly from failing the attempt. The caller looks at fault.
	onTrial bool

	process *process.Process // nil if the script has no command
	stdout  process.LineCutter
	stderr  stderr
	header  string // that the mapper has been given, if any
	ended   bool
	fault   string // how the program ended, if badly: "exited with status 1"
}

func (r *runner) start(as role, input *plan.Range, emit func(line []byte)) *call {
	a, j := r.attempt, r.job
	c := &call{runner: r, role: as, script: j.script(as), input: input}
	c.stdout = process.LineCutter{Use: emit, Max: int(max(a.Settings().Format.MaxRecord, format.DefaultMaxRecord))}
	c.stderr.open(c)
	if r.block = r.block[:0]; c.script.Command == nil {
		return c
	}
	if j.LoneCR {
		c.stdout.Use = process.CutAtCR(emit)
	}
	if r.reading == nil {
		r.reading = make([]byte, blockSize)
	}
	c.process = &process.Process{Stdout: c.takeStdout, Stderr: c.stderr.lines.Write, Moved: a.Pulse, Buffer: r.reading}
	err := c.process.Start(a.Context(), process.Launch{
		Args: c.script.Command, Dir: r.dir, BaseEnv: r.baseEnv, Env: j.Env(a, input),
		Foreground: j.replay.shows(as),
		// A program that must read its input should not get away with leaving much of it in the pipe.
		SmallStdin: c.script.MayLeaveAfter > 0,
	})
	if err != nil {
		c.fail("could not be started: "+err.Error(), err)
	}
	return c
}

func (c *call) takeStdout(block []byte) {
	if c.stdout.Write(block); c.stdout.Overflowed {
		c.fail(fmt.Sprintf("printed a line that is longer than --max-record (%d bytes)", c.stdout.Max), nil)
	}
}

func (c *call) feed(offset int64, line string) {
	switch {
	case c.script.Feed != nil:
		c.block = c.script.Feed(c.block, offset, line)
	case len(line) < blockSize:
		c.block = append(c.block, line...)
	default:
		c.feedLong(memory.AsBytes(line))
	}
	c.endLine()
}

// feedLong gives a program the text of a line without copying it to the block. endLine must follow.
func (c *call) feedLong(texts ...[]byte) {
	if c.process == nil { // then the block is the line that it prints
		c.block = slices.Concat(texts...)
		return
	}
	c.sendBlock(false)
	for _, text := range texts {
		c.send(text, false)
	}
}

// endLine follows each line that is appended to the block.
func (c *call) endLine() {
	if c.block = append(c.block, '\n'); len(c.block) >= blockSize || c.process == nil {
		c.sendBlock(false)
	}
}

func (c *call) sendBlock(last bool) {
	block := c.block
	if c.block = block[:0]; len(block) > memory.LongRecord {
		c.block = nil
		memory.MakeRoom()
	}
	c.send(block, last)
}

func (c *call) send(data []byte, last bool) {
	switch {
	case c.ended:
	case c.attempt.Failed():
		c.ended = true
	case c.process != nil:
		c.attempt.Publish()
		taken, err := c.process.Write(data)
		if err == nil && (last || !taken) {
			if err = c.process.Wait(); err == nil {
				c.judge(!last)
			}
		}
		if err != nil {
			c.abort(err)
		}
	case !last: // without a program, data is one line
		c.stdout.Use(data[:len(data)-1])
	}
}

// finish ends the input, and waits for the program.
func (c *call) finish() { c.sendBlock(true) }

// judge is called when the program has exited, and all that it printed has been read.
func (c *call) judge(leftEarly bool) {
	c.ended = true
	c.stdout.Flush()
	c.stderr.lines.Flush()
	switch status, how := c.process.Exit(); {
	case !c.job.Succeeded(status):
		c.fault = how
	case leftEarly && c.stdout.Lines < c.script.MayLeaveAfter:
		c.fault = how + " before it had read its input"
	}
	if c.fault != "" && !c.onTrial {
		c.fail(c.fault, nil)
	}
	if c.process.Lingered && c.job.warned.CompareAndSwap(false, true) {
		c.attempt.Env().Logger.Warn(fmt.Sprintf("the %s exited, but left a process that held its stdout; that was killed "+
			"after %s of silence. If its output matters, have the script wait for it", c.role, process.LingerTime))
	}
}

// abort is called when the attempt can go no further, though the program is still running.
func (c *call) abort(err error) {
	if cause := context.Cause(c.attempt.Context()); cause != nil {
		c.fail("was killed after "+cause.Error(), cause)
	} else {
		c.fail("could not be talked to: "+err.Error(), err)
	}
}

func (c *call) close() {
	if c.process != nil {
		c.process.Close()
	}
	c.stdout.Release()
}
