package script

import (
	"fmt"
	"slices"
	"strings"

	"github.com/thresh/thresh/internal/plan"
	"github.com/thresh/thresh/internal/protocol"
	"github.com/thresh/thresh/internal/storage"
	"github.com/thresh/thresh/internal/task"
)

// fail ends the call and the attempt, with a report of all that it takes to mend the script. what completes
// "the mapper …".
func (c *call) fail(what string, cause error) {
	c.ended = true
	failure := &protocol.Failure{Message: fmt.Sprintf("the %s %s", c.role, what), Cause: cause}
	if !c.job.replay.shows(c.role) { // else the user has just seen the rest
		failure.Detail = c.report()
	}
	failure.LastWords = c.stderr.lastWords()
	var file string
	if c.input != nil {
		file = c.input.File.Name
	}
	c.attempt.Fail(task.InFile(file, failure))
}

func (c *call) report() string {
	var report []string
	add := func(label string, lines ...string) {
		for _, line := range lines {
			report = append(report, strings.TrimRight(fmt.Sprintf("  %-8s %s", label, line), " "))
			label = ""
		}
	}
	a := c.attempt
	add("command:", strings.Split(c.script.Text, "\n")...)
	if c.input != nil {
		add("input:", plan.Split{*c.input}.String())
	} else {
		add("input:", a.Env().Plan.Describe(a.Task(), a.Split()))
	}
	if len(c.job.Files) > 0 {
		var names []string
		for _, file := range c.job.Files {
			names = append(names, file.Name)
		}
		add("folder:", "its own, with only "+strings.Join(names, ", "))
	}
	c.stderr.lines.Flush()
	if last := c.stderr.last(); len(last) == 0 {
		add("stderr:", "(empty)")
	} else if earlier := c.stderr.count - len(last); earlier > 0 {
		add("stderr:", append([]string{fmt.Sprintf("(%d earlier lines are not shown)", earlier)}, last...)...)
	} else {
		add("stderr:", last...)
	}
	if c.job.replay != nil {
		return strings.Join(report, "\n")
	}
	if slices.ContainsFunc(a.Env().Plan.Sources[0].Inputs, storage.IsStream) {
		add("note:", "the replay must be given the same stdin or pipe again")
	}
	add("replay:", c.replayCommand())
	return strings.Join(report, "\n")
}

// reason is the fault on one line, with the last thing that the program said.
func (c *call) reason() error {
	reason := fmt.Sprintf("the %s %s", c.role, c.fault)
	if words := c.stderr.lastWords(); words != "" {
		return fmt.Errorf("%s: %s", reason, words)
	}
	return &protocol.Failure{Message: reason}
}
