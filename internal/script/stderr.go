package script

import (
	"bytes"
	"fmt"
	"log/slog"
	"slices"
	"strconv"
	"strings"

	"github.com/thresh/thresh/internal/script/process"
)

const (
	tailLines     = 20
	maxStderrLine = 2 << 10
	// maxEchoed is how many lines a worker shows, in all, of programs that succeed.
	maxEchoed = 20
	// maxCounters is only to bound memory: an attempt refuses fewer.
	maxCounters = 10_000
)

// stderr is what a call's program has written there: counters, and the last few other lines.
type stderr struct {
	call    *call
	lines   process.LineCutter
	verbose bool

	tail     [tailLines][]byte // a ring
	count    int
	counters map[string]*int64
	name     []byte // of a counter, while it is looked up
}

func (s *stderr) open(c *call) {
	s.call, s.lines = c, process.LineCutter{Use: s.take, Max: maxStderrLine}
	s.verbose = c.attempt.Env().Logger.Enabled(c.attempt.Context(), slog.LevelDebug)
}

func (s *stderr) take(line []byte) {
	line = line[:min(len(line), maxStderrLine)]
	if report, ok := bytes.CutPrefix(line, []byte(s.call.job.Reporter)); ok {
		if s.obey(report) {
			return
		}
		line = fmt.Appendf(nil, "%s (ignored: want counter:GROUP,NAME,AMOUNT or status:TEXT)", line)
	}
	slot := &s.tail[s.count%tailLines]
	*slot = append((*slot)[:0], line...)
	if s.count++; s.verbose {
		s.call.attempt.Env().Logger.Debug(fmt.Sprintf("%s: %s", s.call.role, line), "attempt", s.call.attempt.ID())
	}
}

// obey carries out a reporter line, and reports whether it was well formed.
func (s *stderr) obey(report []byte) bool {
	if status, ok := bytes.CutPrefix(report, []byte("status:")); ok {
		s.call.attempt.SetStatus(string(bytes.TrimSpace(status)))
		return true
	}
	counter, isCounter := bytes.CutPrefix(report, []byte("counter:"))
	group, counter, _ := bytes.Cut(bytes.TrimSpace(counter), []byte{','})
	name, amount, _ := bytes.Cut(counter, []byte{','})
	delta, err := strconv.ParseInt(string(amount), 10, 64)
	if !isCounter || err != nil {
		return false
	}
	s.name = append(append(append(s.name[:0], group...), '.'), name...)
	if count := s.counters[string(s.name)]; count != nil {
		*count += delta
	} else if len(s.counters) < maxCounters {
		if s.counters == nil {
			s.counters = map[string]*int64{}
		}
		s.counters[string(s.name)] = new(delta)
	}
	return true
}

// last is the tail, oldest line first.
func (s *stderr) last() []string {
	var lines []string
	for i := max(s.count-tailLines, 0); i < s.count; i++ {
		lines = append(lines, strings.TrimRight(string(s.tail[i%tailLines]), "\r"))
	}
	return lines
}

// lastWords is the last line that is not blank.
func (s *stderr) lastWords() string {
	for _, line := range slices.Backward(s.last()) {
		if line = strings.TrimSpace(line); line != "" {
			return line
		}
	}
	return ""
}

// keep is for a call whose output counts. It adds the counters to the attempt's, and shows some of the rest: a pipeline
// can succeed though one of its commands complained.
func (s *stderr) keep() {
	a, job := s.call.attempt, s.call.job
	if a.Failed() {
		return
	}
	for name, count := range s.counters {
		a.Count(name, *count)
	}
	if s.verbose {
		return
	}
	for _, line := range s.last() {
		if echoed := job.echoed.Add(1); echoed <= maxEchoed {
			a.Env().Logger.Info(fmt.Sprintf("%s: %s", s.call.role, line))
		} else if echoed == maxEchoed+1 {
			a.Env().Logger.Info("the scripts wrote more to stderr; --verbose shows all of it")
		}
	}
}
