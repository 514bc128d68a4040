package builtin

import (
	"regexp"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/thresh/thresh/internal/builtin/needle"
)

// matcher is a test for lines. Tasks call it concurrently.
type matcher func(line string) bool

// matchOptions is the flags that say how grep reads a pattern.
type matchOptions struct {
	fixed, extended, ignoreCase bool
	wholeWord, wholeLine        bool // the second overrules the first
}

// maxNeedles is the most texts that are worth looking for one after another.
const maxNeedles = 8

// newMatcher returns a test for lines that match any of the patterns. With no patterns, no line does.
//
// Plain texts are kept from package regexp, which slows down with each alternative.
func (o matchOptions) newMatcher(patterns []string) (matcher, error) {
	var texts, expressions []string
	for _, pattern := range patterns {
		// Ignoring case, a few texts are found faster by the needles of regexpMatcher.
		if o.isText(pattern) && (!o.ignoreCase || len(patterns) > maxNeedles) {
			texts = append(texts, pattern)
		} else {
			expressions = append(expressions, pattern)
		}
	}
	if len(expressions) == 0 {
		return o.textMatcher(texts), nil
	}
	matchesExpression, err := o.regexpMatcher(expressions)
	if err != nil || len(texts) == 0 {
		return matchesExpression, err
	}
	matchesText := o.textMatcher(texts)
	return func(line string) bool { return matchesText(line) || matchesExpression(line) }, nil
}

// check returns the error that newMatcher would for this one pattern.
func (o matchOptions) check(pattern string) (err error) {
	if !o.isText(pattern) {
		_, err = o.parse(pattern)
	}
	return err
}

// isText reports whether a pattern is a text that textMatcher can look for.
func (o matchOptions) isText(pattern string) bool {
	switch {
	case pattern == "":
		return false
	case o.fixed && !o.ignoreCase: // the one kind of pattern that need not be UTF-8
		return true
	}
	// Package regexp refuses invalid bytes in a pattern, and takes U+FFFD for any of them in a line.
	return (o.fixed || regexp.QuoteMeta(pattern) == pattern) && !strings.ContainsRune(pattern, utf8.RuneError)
}

// textMatcher matches any of the texts. It may change the slice.
func (o matchOptions) textMatcher(texts []string) matcher {
	switch {
	case len(texts) == 0:
		return func(string) bool { return false }
	case o.ignoreCase:
		for i, text := range texts {
			texts[i] = foldCase(text)
		}
		matches := o.setMatcher(texts)
		return func(line string) bool { return matches(foldCase(line)) }
	case len(texts) > maxNeedles:
		return o.setMatcher(texts)
	}
	var needles []*needle.Needle
	for _, text := range texts {
		needles = append(needles, needle.New(text, false))
	}
	switch {
	case o.wholeLine || o.wholeWord:
		return behindNeedles(needles, o.setMatcher(texts))
	case len(needles) == 1:
		return needles[0].In
	}
	return behindNeedles(needles, func(string) bool { return true })
}

func (o matchOptions) setMatcher(texts []string) matcher {
	if o.wholeLine {
		lines := make(map[string]bool, len(texts))
		for _, text := range texts {
			lines[text] = true
		}
		return func(line string) bool { return lines[line] }
	}
	set, accept := needle.NewSet(texts), func(string, int, int) bool { return true }
	if o.wholeWord {
		accept = isWholeWord
	}
	return func(line string) bool { return set.In(line, accept) }
}

// behindNeedles saves a costly test on the lines that contain none of the needles.
func behindNeedles(needles []*needle.Needle, matches matcher) matcher {
	return func(line string) bool {
		for _, n := range needles {
			if n.In(line) {
				return matches(line)
			}
		}
		return false
	}
}

// foldCase gives the same result for texts that differ only in case, as package regexp sees it.
func foldCase(text string) string {
	return strings.Map(func(char rune) rune {
		if char < utf8.RuneSelf {
			return unicode.ToUpper(char)
		}
		least := char
		for other := unicode.SimpleFold(char); other != char; other = unicode.SimpleFold(other) {
			least = min(least, other)
		}
		return least
	}, text)
}

// nonWordClass is the characters that may stand beside a whole word: those for which isWordChar does not hold.
const nonWordClass = `[^\pL\pM\p{Nd}_]`

func isWordChar(char rune) bool {
	return unicode.IsLetter(char) || unicode.IsDigit(char) || char == '_' || unicode.IsMark(char)
}

func isWholeWord(line string, start, end int) bool {
	before, _ := utf8.DecodeLastRuneInString(line[:start])
	after, _ := utf8.DecodeRuneInString(line[end:])
	return !isWordChar(before) && !isWordChar(after)
}
