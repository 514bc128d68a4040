package builtin

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// grepOperator is syntax that is an operator to GNU grep. RE2 takes it for plain text, and does not complain.
type grepOperator struct {
	text, meaning   string
	inRE2           string // what has that meaning here
	basic, extended bool   // grep has it without -E, and with -E
}

var grepOperators = []grepOperator{
	{text: `\|`, meaning: "an alternative", inRE2: `|`, basic: true},
	{text: `\(`, meaning: "a group", inRE2: `(...)`, basic: true},
	{text: `\{`, meaning: "a repetition", inRE2: `{n,m}`, basic: true},
	{text: `\+`, meaning: "a repetition", inRE2: `+`, basic: true},
	{text: `\?`, meaning: "an optional item", inRE2: `?`, basic: true},
	{text: `\<`, meaning: "the start of a word", inRE2: `\b`, basic: true, extended: true},
	{text: `\>`, meaning: "the end of a word", inRE2: `\b`, basic: true, extended: true},
	{text: "\\`", meaning: "the start of the line", inRE2: `^`, basic: true, extended: true},
	{text: `\'`, meaning: "the end of the line", inRE2: `$`, basic: true, extended: true},
	{text: `{,`, meaning: "a repetition", inRE2: `{0,m}`, extended: true},
}

// patternToken finds the candidates for an operator. It also takes whole what may hide one: a quote, any other escape,
// and a class in brackets.
var patternToken = regexp.MustCompile(`\\Q.*?(?:\\E|$)|\\.|\{,|\[\^?\]?(?:\[:\^?\w+:\]|\\.|[^\]])*\]`)

// misreadOperators lists, once each, the operators of grep's that the patterns have.
func (o matchOptions) misreadOperators(patterns ...string) []grepOperator {
	if o.fixed {
		return nil
	}
	tokens := patternToken.FindAllString(strings.Join(patterns, "\n"), -1)
	var found []grepOperator
	for _, operator := range grepOperators {
		if (o.extended && operator.extended || !o.extended && operator.basic) && slices.Contains(tokens, operator.text) {
			found = append(found, operator)
		}
	}
	return found
}

func (g grepOperator) warning() string {
	return fmt.Sprintf("%s in a pattern is plain text here, but %s to grep: write %s for that, or [%c] for the character",
		g.text, g.meaning, g.inRE2, strings.TrimPrefix(g.text, `\`)[0])
}

// counter is the name under which a task counts the patterns that have the operator.
func (g grepOperator) counter() string { return "patterns with " + g.text }

// warnOfCountedOperators returns the warnings about the pattern files, which only a task gets to read.
func warnOfCountedOperators(counters map[string]int64) string {
	var warnings []string
	for _, operator := range grepOperators {
		if counters[operator.counter()] > 0 {
			warnings = append(warnings, operator.warning())
		}
	}
	return strings.Join(warnings, "; ")
}
