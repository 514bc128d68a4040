package format

import (
	"bytes"
	"context"
	"errors"
	"io"
	"slices"
	"unicode/utf8"

	"github.com/thresh/thresh/internal/plan"
	"github.com/thresh/thresh/internal/storage"
)

// surveyTail is how much of a piece's end is surveyed first.
const surveyTail = 16 << 10

// Survey is what a piece of a table does to the parser: its state at the piece's end, for each state at its start.
//
// Whether a newline ends a row depends on every quote before it. Pieces are therefore surveyed side by side, and a
// task learns the state at its own start from the surveys of the pieces before.
type Survey [stateCount]state

var emptySurvey = Survey{atRowStart, atCellStart, inBareCell, inQuotes, afterQuote, inMark1, inMark2}

// stateAfter is the parser's state at the end of a file's first pieces.
func stateAfter(pieces []Survey) state {
	s := atRowStart
	for _, survey := range pieces {
		s = survey[s]
	}
	return s
}

// SurveyRows surveys one piece of a table.
func SurveyRows(ctx context.Context, fs storage.FS, r plan.Range, o Options, d Dialect) (Survey, error) {
	g, err := newGrammar(r.File, d, o)
	if err != nil || r.End >= r.File.Size { // nothing follows the last piece
		return emptySurvey, err
	}
	head, tail := r, r
	head.End = max(r.Start, r.End-surveyTail)
	tail.Start = head.End
	// A few quoted cells bring every state to the same one, and then what came before them does not matter.
	last, err := g.survey(ctx, fs, tail, o)
	if err != nil || head.Start == head.End || slices.Min(last[:]) == slices.Max(last[:]) {
		return last, err
	}
	survey, err := g.survey(ctx, fs, head, o)
	for i, s := range survey {
		survey[i] = last[s]
	}
	return survey, err
}

func (g *grammar) survey(ctx context.Context, fs storage.FS, r plan.Range, o Options) (Survey, error) {
	survey := emptySurvey
	w, err := openWindow(ctx, fs, r, o, r.Start)
	if err != nil {
		return survey, err
	}
	_, err = io.Copy(surveyor{g, &survey}, io.LimitReader(w, r.End-w.offset()))
	return survey, errors.Join(err, w.Close())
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
