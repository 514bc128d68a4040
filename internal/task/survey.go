package task

import (
	"cmp"
	"encoding/binary"
	"slices"

	"github.com/thresh/thresh/internal/format"
	"github.com/thresh/thresh/internal/plan"
)

// In some formats the bytes before a range decide where its first record starts. A survey stage runs before the map
// stage: it scans every range of a cut file but the last, and broadcasts a few bytes about each.

// Surveys is what a survey stage found, by the path of the file, and then in order.
type Surveys map[string][]rangeSurvey

type rangeSurvey struct {
	start  int64
	survey format.Survey
}

// Survey is a task of a survey stage, for a format with the given access.
func Survey(a *Attempt, access format.Access, edge *ShuffleEdge) error {
	return Map(a, surveyor{access}, func(split *Split[rangeSurvey], out *Outputs) error {
		writer := out.Shuffle(edge, nil)
		return split.Each(func(found rangeSurvey) {
			writer.Add([]byte(a.input.Range.File.Path), append(binary.AppendUvarint(nil, uint64(found.start)), found.survey[:]...))
		})
	})
}

// surveyor is a source with one record for each range.
type surveyor struct{ access format.Access }

func (s surveyor) Access() format.Access { return s.access }

func (s surveyor) Read(in *format.Input, emit func(rangeSurvey)) error {
	survey, err := s.access.Survey(in)
	if err == nil {
		emit(rangeSurvey{in.Range.Start, survey})
	}
	return err
}

// NewSurveys returns the broadcast that gathers what Survey wrote.
func NewSurveys() *Broadcast[Surveys] {
	return NewBroadcast(func(records *Records) (Surveys, error) {
		byPath := Surveys{}
		err := records.Each(func(path, value []byte) bool {
			start, n := binary.Uvarint(value)
			found := byPath[string(path)]
			if len(found) == 0 || found[len(found)-1].start < int64(start) { // else the file is listed twice
				byPath[string(path)] = append(found, rangeSurvey{int64(start), format.Survey(value[n:])})
			}
			return true
		})
		return byPath, err
	})
}

// surveysBefore returns the surveys of the ranges of r's file that come before r, if the stage has any.
func (a *Attempt) surveysBefore(r plan.Range) (before []format.Survey) {
	byPath, _ := a.code.Surveys.Get(a)
	found := byPath[r.File.Path]
	count, _ := slices.BinarySearchFunc(found, r.Start, func(s rangeSurvey, start int64) int { return cmp.Compare(s.start, start) })
	for _, s := range found[:count] {
		before = append(before, s.survey)
	}
	return before
}
