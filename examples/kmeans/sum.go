package main

import "math"

const billion = 1e9

// sum adds up points in integers, to nine decimal places. A sum of floats would depend on the order of the additions,
// and so on how the job is cut into tasks.
type sum struct {
	Count int64
	Axes  []fixed
}

type fixed struct{ Whole, Billionths int64 }

func (s sum) add(p point) sum {
	if s.Count++; len(s.Axes) == 0 {
		s.Axes = make([]fixed, len(p))
	}
	for axis, x := range p {
		whole, fraction := math.Modf(x)
		s.Axes[axis].Whole += int64(whole)
		s.Axes[axis].Billionths += int64(math.Round(fraction * billion))
	}
	return s
}

func (s sum) merge(other sum) sum {
	if s.Count == 0 {
		return other
	}
	s.Count += other.Count
	for axis, total := range other.Axes {
		s.Axes[axis].Whole += total.Whole
		s.Axes[axis].Billionths += total.Billionths
	}
	return s
}

func (s sum) mean() (p point) {
	for _, total := range s.Axes {
		p = append(p, (float64(total.Whole)+float64(total.Billionths)/billion)/float64(s.Count))
	}
	return p
}
