package format

import (
	"bytes"
	"errors"
	"io"
	"slices"
	"unicode/utf8"

	"github.com/thresh/thresh/internal/plan"
)

const (
	// surveyTail is how much of a range's end is surveyed first.
	surveyTail = 16 << 10
	// surveyBlock is how much is read at once. It stays in the cache until it has been searched.
	surveyBlock = 256 << 10
)

// Survey is what a range of a table does to the parser: its state at the range's end, for each state at its start.
//
// Whether a newline ends a row depends on every quote before it. Ranges are therefore surveyed side by side, and a
// task learns the state at its own start from the surveys of the ranges before.
type Survey [stateCount]state

var emptySurvey = Survey{atRowStart, atCellStart, inBareCell, inQuotes, afterQuote, inMark1, inMark2}

// stateAfter is the parser's state at the end of a file's first ranges.
func stateAfter(ranges []Survey) state {
	s := atRowStart
	for _, survey := range ranges {
		s = survey[s]
	}
	return s
}

// SurveyRows surveys one range of a table.
func (o Opener) SurveyRows(r plan.Range, d Dialect) (Survey, error) {
	g, err := newGrammar(r.File, d, o.Options)
	if err != nil || r.End >= r.File.Size { // nothing follows the last range
		return emptySurvey, err
	}
	return g.surveyTailFirst(o, r)
}

func (g *grammar) surveyTailFirst(o Opener, r plan.Range) (Survey, error) {
	head, tail := r, r
	head.End = max(r.Start, r.End-surveyTail)
	tail.Start = head.End
	// A few quoted cells bring every state to the same one, and then what came before them does not matter.
	last, err := g.survey(o, tail)
	if err != nil || head.Start == head.End || slices.Min(last[:]) == slices.Max(last[:]) {
		return last, err
	}
	survey, err := g.survey(o, head)
	for i, s := range survey {
		survey[i] = last[s]
	}
	return survey, err
}

func (g *grammar) survey(o Opener, r plan.Range) (Survey, error) {
	survey := emptySurvey
	sc, err := o.openScanner(r, r.Start)
	if err != nil {
		return survey, err
	}
	_, err = io.CopyBuffer(surveyor{g, &survey}, io.LimitReader(sc, r.End-sc.offset()), make([]byte, min(r.End-r.Start+1, surveyBlock)))
	return survey, errors.Join(err, sc.Close())
}

// surveyor moves every state of a survey over the text that is written to it.
type surveyor struct {
	*grammar
	survey *Survey
}

// Write relies on this: of a run without quotes only the last byte matters, or the last four if they may hold a row's
// end and a byte-order mark.
func (s surveyor) Write(all []byte) (int, error) {
	for text := all; len(text) > 0; {
		run := bytes.IndexByte(text, '"')
		if run < 0 {
			run = len(text)
		}
		run = max(run, 1)
		matters := 1
		if text[run-1] >= utf8.RuneSelf {
			matters = min(run, 1+len(utf8Mark))
		}
		for _, c := range text[run-matters : run] {
			for i, from := range s.survey {
				s.survey[i] = s.next[from][c]
			}
		}
		text = text[run:]
	}
	return len(all), nil
}
