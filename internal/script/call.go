package script

import (
	"bytes"
	"context"
	"fmt"

	"github.com/thresh/thresh/internal/format"
	"github.com/thresh/thresh/internal/plan"
)

// blockSize is how much input is gathered for one write.
const blockSize = 128 << 10

// call is one run of a step. Start it, give it lines, finish it, and in any case close it. Like an attempt, it returns
// no errors: whatever goes wrong fails the attempt, and lines that come after are dropped.
type call struct {
	*runner
	role  role
	step  *Step
	input *plan.Range // nil unless it is a mapper
	// onTrial keeps a program that ends badly from failing the attempt. The caller looks at fault.
	onTrial bool

	process *process // nil if the step has no command
	stdout  lineCutter
	stderr  stderr
	header  string // that the mapper has been given, if any
	ended   bool
	fault   string // how the program ended, if badly: "exited with status 1"
}

func (r *runner) start(as role, input *plan.Range, emit func(line []byte)) *call {
	a, j := r.attempt, r.job
	c := &call{runner: r, role: as, step: j.step(as), input: input}
	c.stdout = lineCutter{use: emit, max: int(max(a.Settings().Format.MaxRecord, format.DefaultMaxRecord))}
	c.stderr.open(c)
	if r.block = r.block[:0]; c.step.Command == nil {
		return c
	}
	if j.LoneCR {
		c.stdout.use = cutAtCR(emit)
	}
	if r.reading == nil {
		r.reading = make([]byte, blockSize)
	}
	c.process = &process{stdout: c.takeStdout, stderr: c.stderr.lines.write, moved: a.Pulse, buffer: r.reading}
	err := c.process.start(a.Context(), launch{
		args: c.step.Command, dir: r.dir, baseEnv: r.baseEnv, env: j.Env(a, input),
		foreground: j.replay.shows(as),
		// A program that must read its input should not get away with leaving much of it in the pipe.
		smallStdin: c.step.MayLeaveAfter > 0,
	})
	if err != nil {
		c.fail("could not be started: "+err.Error(), err)
	}
	return c
}

func (c *call) takeStdout(block []byte) {
	if c.stdout.write(block); c.stdout.overflowed {
		c.fail(fmt.Sprintf("printed a line that is longer than --max-record (%d bytes)", c.stdout.max), nil)
	}
}

// feedCurrent gives a mapper the attempt's current record.
func (c *call) feedCurrent(line string) { c.feed(c.attempt.Offset(), line) }

func (c *call) feed(offset int64, line string) {
	if c.step.Feed == nil {
		c.block = append(c.block, line...)
	} else {
		c.block = c.step.Feed(c.block, offset, line)
	}
	c.endLine()
}

// endLine follows each line that is appended to the block.
func (c *call) endLine() {
	if c.block = append(c.block, '\n'); len(c.block) >= blockSize || c.process == nil {
		c.send(false)
	}
}

func (c *call) send(last bool) {
	block := c.block
	c.block = block[:0]
	switch {
	case c.ended:
	case c.attempt.Failed():
		c.ended = true
	case c.process != nil:
		taken, err := c.process.write(block)
		if err == nil && (last || !taken) {
			if err = c.process.wait(); err == nil {
				c.judge(!last)
			}
		}
		if err != nil {
			c.abort(err)
		}
	case !last:
		c.stdout.use(block[:len(block)-1])
	}
}

// finish ends the input, and waits for the program.
func (c *call) finish() { c.send(true) }

// judge is called when the program has exited, and all that it printed has been read.
func (c *call) judge(leftEarly bool) {
	c.ended = true
	c.stdout.flush()
	c.stderr.lines.flush()
	switch status, how := c.process.exit(); {
	case !c.job.Succeeded(status):
		c.fault = how
	case leftEarly && c.stdout.lines < c.step.MayLeaveAfter:
		c.fault = how + " before it had read its input"
	}
	if c.fault != "" && !c.onTrial {
		c.fail(c.fault, nil)
	}
	if c.process.lingered && c.job.warned.CompareAndSwap(false, true) {
		c.attempt.Logger().Warn(fmt.Sprintf("the %s exited, but left a process that held its stdout; that was killed "+
			"after %s of silence. If its output matters, have the script wait for it", c.role, lingerTime))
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
		c.process.close()
	}
}

// lineCutter cuts blocks into lines, which end in LF.
type lineCutter struct {
	use func(line []byte)
	max int // of a line that spans blocks, the rest is dropped

	begun      []byte
	lines      int64
	overflowed bool
}

func (l *lineCutter) write(block []byte) {
	for {
		end := bytes.IndexByte(block, '\n')
		if end < 0 {
			l.keep(block)
			return
		}
		if len(l.begun) == 0 {
			l.lines++
			l.use(block[:end])
		} else {
			l.keep(block[:end])
			l.flush()
		}
		block = block[end+1:]
	}
}

func (l *lineCutter) keep(piece []byte) {
	if room := l.max - len(l.begun); len(piece) > room {
		piece, l.overflowed = piece[:room], true
	}
	l.begun = append(l.begun, piece...)
}

// flush ends a line that has begun.
func (l *lineCutter) flush() {
	if line := l.begun; len(line) > 0 {
		l.begun = line[:0]
		l.lines++
		l.use(line)
	}
}

// cutAtCR cuts lines further, so that CRLF and a lone CR end one too.
func cutAtCR(use func(line []byte)) func(line []byte) {
	return func(line []byte) {
		for {
			end := bytes.IndexByte(line, '\r')
			if end < 0 {
				use(line)
				return
			}
			if use(line[:end]); end == len(line)-1 {
				return
			}
			line = line[end+1:]
		}
	}
}
