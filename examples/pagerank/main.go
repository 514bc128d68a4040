// Pagerank ranks the pages of a graph, given a line "from to" for each link.
//
//	go run ./examples/pagerank links.txt
//
// It passes rank along the links, round after round, until no page's rank changes any more. Each round ends in a Collect
// of the largest change, and only what was given to Keep lasts into the next.
package main

import (
	"errors"
	"flag"
	"iter"
	"log"
	"math"
	"strings"

	"github.com/thresh/thresh"
)

const damping = 0.85

var (
	tolerance = flag.Float64("tolerance", 1e-9, "stop once no rank changes by more than this")
	rounds    = flag.Int("rounds", 1000, "stop at the latest when rank has been passed on this often")
)

// rank is a page's rank, or a share that it is sent. A page without links sends its rank to "", for all to share.
type rank = thresh.Pair[string, float64]

func main() {
	thresh.Main(func(job *thresh.Job) error {
		ranks, err := pageRank(job, thresh.ReadLines(job, job.Inputs()...), *tolerance, *rounds)
		if err != nil {
			return err
		}
		thresh.WriteText(thresh.Sort(ranks, func(r rank) string { return r.Key }), job.Output())
		return nil
	})
}

// pageRank returns ranks whose mean is 1.
func pageRank(job *thresh.Job, lines thresh.Data[string], tolerance float64, rounds int) (thresh.Data[rank], error) {
	links := thresh.Keep(thresh.Named(thresh.Map(lines, parse), "read links"))
	ranks := thresh.Keep(thresh.Reduce(links, func(_ *thresh.Task, page string, _ *thresh.Values[string], emit func(rank)) error {
		emit(rank{Key: page, Value: 1})
		return nil
	}))
	pages, err := thresh.Collect(thresh.Count(ranks))
	if err != nil {
		return ranks, err
	}
	for range rounds {
		next := thresh.Keep(step(ranks, links, pages[0]))
		moved := thresh.Named(thresh.Join(ranks, next), "compare")
		thresh.Drop(ranks)
		ranks = next
		most, err := thresh.Collect(thresh.Top(moved, 1, change))
		if err != nil || len(most) == 0 || change(most[0]) <= tolerance {
			return ranks, err
		}
	}
	_, err = thresh.Decide(job, func() (bool, error) { // so that only one process prints
		log.Printf("the ranks were still changing after %d rounds", rounds)
		return true, nil
	})
	return ranks, err
}

func change(page thresh.Pair[string, thresh.Joined[float64, float64]]) float64 {
	return math.Abs(page.Value.Right - page.Value.Left)
}

// step passes every page's rank on once.
func step(ranks thresh.Data[rank], links thresh.Data[thresh.Pair[string, string]], pages int64) thresh.Data[rank] {
	shares := thresh.Named(thresh.CoGroup(ranks, links, passOn), "pass on")
	stranded := total(thresh.Filter(shares, func(share rank) bool { return share.Key == "" }))
	return thresh.Named(thresh.Reduce(shares, func(t *thresh.Task, page string, shares *thresh.Values[float64], emit func(rank)) error {
		if page != "" {
			received := sum(shares.All()) + stranded.Get(t)/float64(pages)
			emit(rank{Key: page, Value: 1 - damping + damping*received})
		}
		return nil
	}, thresh.Using(stranded)), "add up")
}

func parse(_ *thresh.Task, line string, emit func(from, to string)) error {
	pages := strings.Fields(line)
	if len(pages) != 2 {
		return thresh.BadRecord(errors.New(`want "from to"`))
	}
	emit(pages[0], pages[1])
	emit(pages[1], "") // only says that the page exists
	return nil
}

// passOn shares a page's rank among its links. It goes over them twice, so they need not fit in memory.
func passOn(_ *thresh.Task, page string, own *thresh.Values[float64], targets *thresh.Values[string], emit func(rank)) error {
	count := 0.0
	for to := range targets.All() {
		if to != "" {
			count++
		}
	}
	mine := sum(own.All())
	for to := range targets.All() {
		if to != "" {
			emit(rank{Key: to, Value: mine / count})
		}
	}
	if count == 0 {
		emit(rank{Key: "", Value: mine})
	}
	emit(rank{Key: page}) // keeps a page that nothing links to
	return nil
}

// total adds up some ranks, for every task to see. Each task sends only its own sum.
func total(ranks thresh.Data[rank]) thresh.Side[float64] {
	sums := thresh.MapSplit(ranks, func(_ *thresh.Task, ranks iter.Seq[rank], emit func(float64)) error {
		subtotal := 0.0
		for r := range ranks {
			subtotal += r.Value
		}
		emit(subtotal)
		return nil
	})
	return thresh.SideInput(sums, sum)
}

func sum(numbers iter.Seq[float64]) (total float64) {
	for n := range numbers {
		total += n
	}
	return total
}
