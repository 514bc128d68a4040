package builtin

import (
	"regexp"
	"regexp/syntax"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/thresh/thresh/internal/builtin/needle"
)

// parse returns a pattern as a regular expression in which no flag or quote reaches past the end, so that it can be
// joined with others.
func (o matchOptions) parse(pattern string) (string, error) {
	if o.fixed {
		pattern = regexp.QuoteMeta(pattern)
	}
	flags := syntax.Perl
	if o.ignoreCase {
		flags |= syntax.FoldCase
	}
	parsed, err := syntax.Parse(pattern, flags)
	if err != nil {
		return "", err
	}
	return parsed.String(), nil
}

// regexpMatcher matches any of one or more patterns.
//
// Package regexp takes tens of nanoseconds a byte, so a line is first searched for text that every match must contain.
func (o matchOptions) regexpMatcher(patterns []string) (_ matcher, err error) {
	alternatives := make([]string, len(patterns))
	for i, pattern := range patterns {
		if alternatives[i], err = o.parse(pattern); err != nil {
			return nil, err
		}
	}
	expression := strings.Join(alternatives, "|")
	switch {
	case o.wholeLine:
		expression = `^(?:` + expression + `)$`
	case o.wholeWord:
		expression = `(?:^|` + nonWordClass + `)(?:` + expression + `)(?:` + nonWordClass + `|$)`
	}
	compiled, err := regexp.Compile(expression)
	if err != nil {
		return nil, err
	}
	parsed, err := syntax.Parse(expression, syntax.Perl)
	if err != nil {
		return nil, err
	}

	literals := required(parsed.Simplify())
	if len(literals) == 0 {
		return compiled.MatchString, nil
	}
	var needles []*needle.Needle
	for _, text := range literals {
		needles = append(needles, needle.New(text.text, text.fold))
	}
	if parsed.Op == syntax.OpLiteral && parsed.Flags&syntax.FoldCase == 0 {
		return needles[0].In, nil
	}
	return behindNeedles(needles, compiled.MatchString), nil
}

type literal struct {
	text string
	fold bool
}

// required returns a few texts, at least one of which every match of re contains, or nil if it finds none.
func required(re *syntax.Regexp) []literal {
	switch re.Op {
	case syntax.OpLiteral:
		if re.Flags&syntax.FoldCase != 0 {
			if runs := strings.FieldsFunc(string(re.Rune), foldsBeyondASCII); len(runs) > 0 {
				return []literal{{slices.MaxFunc(runs, func(a, b string) int { return len(a) - len(b) }), true}}
			}
		} else if !slices.Contains(re.Rune, utf8.RuneError) { // which matches any invalid byte
			return []literal{{string(re.Rune), false}}
		}
	case syntax.OpCapture, syntax.OpPlus:
		return required(re.Sub[0])
	case syntax.OpConcat:
		var best []literal
		for _, sub := range re.Sub {
			if needles := required(sub); shortest(needles) > shortest(best) {
				best = needles
			}
		}
		return best
	case syntax.OpAlternate:
		var all []literal
		for _, sub := range re.Sub {
			needles := required(sub)
			if all = append(all, needles...); needles == nil || len(all) > maxNeedles {
				return nil
			}
		}
		return all
	}
	return nil
}

// foldsBeyondASCII holds for k and s too: the kelvin sign and the long s are cases of them.
func foldsBeyondASCII(char rune) bool {
	return max(char, unicode.SimpleFold(char), unicode.SimpleFold(unicode.SimpleFold(char))) >= utf8.RuneSelf
}

func shortest(texts []literal) int {
	if len(texts) == 0 {
		return 0
	}
	return len(slices.MinFunc(texts, func(a, b literal) int { return len(a.text) - len(b.text) }).text)
}
