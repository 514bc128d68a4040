package main

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/thresh/thresh"
	"github.com/thresh/thresh/internal/testenv/self"
	"github.com/thresh/thresh/threshtest"
)

func TestMain(m *testing.M) { self.Main(m, main) }

func TestAgreesWithPowerIteration(t *testing.T) {
	// The first pages have nothing that links to them, and the last have no links.
	const pages, sources, sinks, rounds = 30, 3, 5, 200
	random := rand.New(rand.NewPCG(1, 1))
	var targets [pages][]int
	var lines []string
	for i := range 4 * (pages - sources) {
		from, to := random.IntN(pages-sinks), sources+i%(pages-sources)
		if i < sources {
			from = i
		}
		targets[from], lines = append(targets[from], to), append(lines, fmt.Sprintf("p%02d p%02d", from, to))
	}
	want := slices.Repeat([]float64{1}, pages)
	for range rounds {
		next := slices.Repeat([]float64{1 - damping}, pages)
		for from, to := range targets {
			if len(to) == 0 {
				to = random.Perm(pages)
			}
			for _, page := range to {
				next[page] += damping * want[from] / float64(len(to))
			}
		}
		want = next
	}
	check := func(got []rank) {
		t.Helper()
		if !slices.EqualFunc(got, want, func(r rank, want float64) bool { return math.Abs(r.Value-want) < 1e-8 }) {
			t.Errorf("got %v\nwant %v", got, want)
		}
	}

	got, err := threshtest.Run(t.Context(), func(job *thresh.Job) thresh.Data[rank] {
		ranks, _ := pageRank(job, threshtest.Slice(job, lines), *tolerance, rounds) // an error fails the job too
		return ranks
	})
	if err != nil {
		t.Fatal(err)
	}
	check(got)

	stdout, stderr, code := self.Run(t, strings.Join(lines, "\n"), "-", "--workers=2", "--reducers=3", "--split-size=200")
	if code != 0 {
		t.Fatal(stderr)
	}
	got = nil
	for line := range strings.Lines(stdout) {
		var r rank
		if _, err := fmt.Sscan(line, &r.Key, &r.Value); err != nil {
			t.Fatal(err)
		}
		got = append(got, r)
	}
	check(got)
}
