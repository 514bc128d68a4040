package script

import (
	"bytes"
	"cmp"
	"slices"
	"strings"

	"github.com/thresh/thresh/internal/plan"
	"github.com/thresh/thresh/internal/script/process"
	"github.com/thresh/thresh/internal/script/ship"
	"github.com/thresh/thresh/internal/task"
)

// DefaultReporter starts the lines of stderr that set counters and the status, as in Hadoop.
const DefaultReporter = "reporter:"

// Stream is the flags of `thresh stream`. Zero values are their defaults.
type Stream struct {
	Map, Combine, Reduce       string
	KeyFields, PartitionFields int
	Header, TotalOrder         bool
	Files, Env                 []string
	OKExit                     []int
}

// Job returns the job that the flags describe, or an *plan.UsageError.
func (s Stream) Job() (*Job, error) {
	if err := s.check(); err != nil {
		return nil, err
	}
	if s.OKExit == nil {
		s.OKExit = []int{0}
	}
	job := &Job{
		Map:             *s.script(s.Map),
		Combine:         s.script(s.Combine),
		Reduce:          s.script(s.Reduce),
		Header:          s.Header,
		WarnOfCutTables: !s.Header,
		TotalOrder:      s.TotalOrder,
		Reporter:        DefaultReporter,
		Succeeded:       func(status int) bool { return slices.Contains(s.OKExit, status) },
		Env: func(_ *task.Attempt, input *plan.Range) []string {
			if input == nil {
				return s.Env
			}
			return append(slices.Clip(s.Env), "THRESH_INPUT_FILE="+input.File.Name)
		},
	}
	if s.PartitionFields != 0 {
		tab := []byte{'\t'}
		job.Route = func(key, _ []byte) []byte { return key[:FieldsEnd(key, tab, s.PartitionFields)] }
	}
	for _, file := range s.Files {
		job.Files = append(job.Files, ship.File{Path: file, Name: ship.BaseName(file)})
	}
	return job, nil
}

func (s Stream) check() error {
	switch {
	case strings.TrimSpace(s.Map) == "":
		return plan.Usagef("--map needs a command; cat passes the lines on as they are")
	case s.Reduce == "" && (s.Combine != "" || s.KeyFields != 0 || s.PartitionFields != 0 || s.TotalOrder):
		return plan.Usagef("--combine, --key-fields, --partition-fields and --total-order need --reduce; " +
			"--reduce cat passes the sorted lines on as they are")
	case s.PartitionFields > cmp.Or(s.KeyFields, 1):
		return plan.Usagef("--partition-fields %d is more than the key has: raise --key-fields", s.PartitionFields)
	case slices.ContainsFunc(s.OKExit, func(status int) bool { return status < 0 || status > 255 }):
		return plan.Usagef("--ok-exit: an exit status is from 0 to 255")
	}
	for _, variable := range s.Env {
		if strings.IndexByte(variable, '=') < 1 {
			return plan.Usagef("--env %q: want NAME=VALUE", variable)
		}
	}
	return nil
}

func (s Stream) script(command string) *Script {
	if command == "" {
		return nil
	}
	cut := cutAtTabs(cmp.Or(s.KeyFields, 1), s.PartitionFields)
	return &Script{Command: []string{process.Shell, "-c", command}, Text: command, NewCut: func() Cut { return cut }}
}

// cutAtTabs leaves the tab that ends the key with the value, so the two together are the line, if it has a tab or not.
//
//go:noinline
func cutAtTabs(keyFields, routeFields int) Cut {
	if keyFields == 1 {
		return func(line []byte) (route, key, value []byte) {
			if end := bytes.IndexByte(line, '\t'); end >= 0 {
				return line[:end], line[:end], line[end:]
			}
			return line, line, nil
		}
	}
	tab := []byte{'\t'}
	return func(line []byte) (route, key, value []byte) {
		key = line[:FieldsEnd(line, tab, keyFields)]
		if route = key; routeFields != 0 {
			route = key[:FieldsEnd(key, tab, routeFields)]
		}
		return route, key, line[len(key):]
	}
}

// FieldsEnd is where the nth separator starts, or the length of a line that has fewer.
func FieldsEnd(line, separator []byte, n int) int {
	for start := 0; ; n-- {
		i := bytes.Index(line[start:], separator)
		if i < 0 {
			return len(line)
		}
		if n == 1 {
			return start + i
		}
		start += i + len(separator)
	}
}
