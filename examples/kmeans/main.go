// Kmeans finds k clusters among points, given a line of numbers for each. It prints each cluster's centre and size.
//
//	go run ./examples/kmeans -k 3 points.txt
//
// The points are parsed once, and kept. The centres are few, so each round collects them into an ordinary variable,
// which the next round's functions use.
package main

import (
	"errors"
	"flag"
	"fmt"
	"log"
	"math"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/thresh/thresh"
)

var (
	k      = flag.Int("k", 3, "how many clusters to find")
	rounds = flag.Int("rounds", 300, "stop at the latest when the centres have moved this often")
)

type point = []float64

type cluster struct {
	Centre point
	Size   int64
}

func main() {
	thresh.Main(func(job *thresh.Job) error {
		clusters, err := kMeans(job, thresh.ReadLines(job, job.Inputs()...), *k, *rounds)
		if err != nil {
			return err
		}
		thresh.WriteText(thresh.FromSlice(job, clusters), job.Output())
		return nil
	})
}

// kMeans moves each centre to the mean of the points that are nearest to it, until none moves.
func kMeans(job *thresh.Job, lines thresh.Data[string], k, rounds int) ([]cluster, error) {
	if k < 1 {
		return nil, errors.New("-k must be at least 1")
	}
	points := thresh.Keep(thresh.Named(thresh.FlatMap(lines, parse), "parse"))
	clusters, err := spreadOut(points, k)
	if err != nil {
		return nil, err
	}
	for range rounds {
		members := thresh.Map(points, func(_ *thresh.Task, p point, emit func(int, point)) error {
			index, _ := nearest(clusters, p)
			emit(index, p)
			return nil
		})
		sums, err := thresh.Collect(thresh.Aggregate(thresh.Named(members, "assign"), func() sum { return sum{} }, sum.add, sum.merge))
		if err != nil {
			return nil, err
		}
		next := make([]cluster, len(clusters))
		for i, old := range clusters {
			next[i].Centre = old.Centre // where it stays if it has no points
		}
		for _, s := range sums {
			next[s.Key] = cluster{s.Value.mean(), s.Value.Count}
		}
		if slices.EqualFunc(clusters, next, func(a, b cluster) bool { return slices.Equal(a.Centre, b.Centre) }) {
			return next, nil
		}
		clusters = next
	}
	// This function runs in every process, and Decide has only one of them print.
	return thresh.Decide(job, func() ([]cluster, error) {
		log.Printf("the centres were still moving after %d rounds", rounds)
		return clusters, nil
	})
}

// spreadOut picks up to k points to start from: first the one furthest along the first axis, and then each as far
// as can be from those before it.
func spreadOut(points thresh.Data[point], k int) (clusters []cluster, _ error) {
	lengths, err := thresh.Collect(thresh.Top(thresh.Distinct(thresh.FlatMap(points, length)), 2, func(n int) int { return n }))
	if err != nil {
		return nil, err
	} else if len(lengths) > 1 {
		return nil, fmt.Errorf("some points have %d numbers, and others %d", lengths[0], lengths[1])
	}
	distance := func(p point) float64 {
		if len(clusters) == 0 {
			return p[0]
		}
		_, squared := nearest(clusters, p)
		return squared
	}
	for range k {
		farthest, err := thresh.Collect(thresh.Top(points, 1, distance))
		if err != nil || len(farthest) == 0 || len(clusters) > 0 && distance(farthest[0]) == 0 {
			return clusters, err
		}
		clusters = append(clusters, cluster{Centre: farthest[0]})
	}
	return clusters, nil
}

func length(_ *thresh.Task, p point, emit func(int)) error {
	emit(len(p))
	return nil
}

// nearest returns the index of the centre that is nearest to p, and the square of its distance.
func nearest(clusters []cluster, p point) (index int, least float64) {
	least = math.Inf(1)
	for i, c := range clusters {
		squared := 0.0
		for axis, x := range p {
			squared += (x - c.Centre[axis]) * (x - c.Centre[axis])
		}
		if squared < least {
			index, least = i, squared
		}
	}
	return index, least
}

func parse(_ *thresh.Task, line string, emit func(point)) error {
	var p point
	for field := range strings.FieldsFuncSeq(line, func(r rune) bool { return r == ',' || unicode.IsSpace(r) }) {
		x, err := strconv.ParseFloat(field, 64)
		if err != nil || !(math.Abs(x) < billion) {
			return thresh.BadRecord(fmt.Errorf("%q is not a number between -1e9 and 1e9", field))
		}
		p = append(p, x)
	}
	if len(p) > 0 {
		emit(p)
	}
	return nil
}
