package flow

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"slices"

	"github.com/thresh/thresh/internal/plan"
	"github.com/thresh/thresh/internal/task"
)

// Survey lets a stage read a format in which the bytes before a split decide where its first record starts. A stage
// that runs first scans every piece of a cut file but the last, and leaves a few bytes about each.
type Survey struct {
	side *Side
}

type finding struct {
	start int64
	data  []byte
}

// Survey adds a survey of the stage's source, which must be plan.CutSurveyed.
func (s *Stage) Survey(scan func(*task.Attempt, plan.Range) ([]byte, error)) Survey {
	side := NewSide(loadFindings)
	surveyor := &Stage{kind: plan.Survey, source: s.source}
	port := surveyor.WriteShuffle(&side.Shuffle)
	surveyor.Run = func(a *task.Attempt) error {
		return a.EachRange(func(r plan.Range) error {
			data, err := scan(a, r)
			if err == nil {
				a.Port(port).Add([]byte(r.File.Path), append(binary.AppendUvarint(nil, uint64(r.Start)), data...))
			}
			return err
		})
	}
	s.ReadSide(side)
	return Survey{side}
}

func loadFindings(a *task.Attempt, shuffle int) (any, error) {
	byPath := map[string][]finding{}
	err := a.ReadBroadcast(shuffle, func(path, value []byte) bool {
		start, n := binary.Uvarint(value)
		found := byPath[string(path)]
		if len(found) == 0 || found[len(found)-1].start < int64(start) { // else the file is listed twice
			byPath[string(path)] = append(found, finding{int64(start), bytes.Clone(value[n:])})
		}
		return true
	})
	return byPath, err
}

// Before returns what the scans found in the pieces of r's file that come before r, in order.
func (s Survey) Before(a *task.Attempt, r plan.Range) [][]byte {
	found := a.Broadcast(&s.side.Broadcast).(map[string][]finding)[r.File.Path]
	count, _ := slices.BinarySearchFunc(found, r.Start, func(f finding, start int64) int { return cmp.Compare(f.start, start) })
	before := make([][]byte, count)
	for i := range before {
		before[i] = found[i].data
	}
	return before
}
