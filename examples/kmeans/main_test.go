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

// lloyd is the algorithm on one slice of points in the plane, from the same start.
func lloyd(points []complex128, k int) (centres []complex128, sizes []int64) {
	closest := func(p complex128) (best int, distance float64) {
		distance = math.Inf(1)
		for i, c := range centres {
			if d := math.Hypot(real(p-c), imag(p-c)); d < distance {
				best, distance = i, d
			}
		}
		return best, distance
	}
	centres = append(centres, slices.MaxFunc(points, func(a, b complex128) int { return int(math.Copysign(1, real(a-b))) }))
	for len(centres) < k {
		centres = append(centres, slices.MaxFunc(points, func(a, b complex128) int {
			_, da := closest(a)
			_, db := closest(b)
			return int(math.Copysign(1, da-db))
		}))
	}
	for {
		means := make([]complex128, k)
		sizes = make([]int64, k)
		for _, p := range points {
			i, _ := closest(p)
			means[i] += p
			sizes[i]++
		}
		for i := range means {
			means[i] /= complex(float64(sizes[i]), 0)
		}
		if slices.Equal(means, centres) {
			return centres, sizes
		}
		centres = means
	}
}

func TestAgreesWithLloydsAlgorithm(t *testing.T) {
	const k = 4
	random := rand.New(rand.NewPCG(1, 1))
	var points []complex128
	var lines []string
	for i := range 300 { // the clouds overlap, so it takes several rounds
		x, y := float64(i%k)+random.NormFloat64(), float64(i%2*3)+random.NormFloat64()
		points, lines = append(points, complex(x, y)), append(lines, fmt.Sprintf("%v, %v", x, y))
	}
	centres, sizes := lloyd(points, k)

	got, err := threshtest.Run(t.Context(), func(job *thresh.Job) thresh.Data[cluster] {
		clusters, _ := kMeans(job, threshtest.Slice(job, lines), k, 100) // an error fails the job too
		return thresh.FromSlice(job, clusters)
	})
	if err != nil || len(got) != k {
		t.Fatal(got, err)
	}
	for i, c := range got {
		if math.Hypot(c.Centre[0]-real(centres[i]), c.Centre[1]-imag(centres[i])) > 1e-8 || c.Size != sizes[i] {
			t.Errorf("cluster %d is %v, want %v of size %d", i, c, centres[i], sizes[i])
		}
	}
}

func TestOddInput(t *testing.T) {
	for _, test := range []struct {
		stdin, flag, stdout, stderr string
		code                        int
	}{
		{stdin: "", flag: "-k=2"},
		{stdin: "1 2\r\n\r\n1,2\r\n", flag: "-k=2", stdout: "1\t2\t2\n"},
		{stdin: "1 2\n3\n", flag: "-k=2", stderr: "some points have 2 numbers, and others 1", code: 1},
		{stdin: "x y\n1 2\n", flag: "-k=2", stderr: `parse -:1: "x" is not a number`, code: 1},
		{stdin: "0\n1\n5\n9\n20\n", flag: "-rounds=1", stdout: "20\t1\n0.5\t2\n7\t2\n", stderr: "still moving after 1 rounds"},
	} {
		stdout, stderr, code := self.Run(t, test.stdin, "-", "-q", "--workers=2", test.flag)
		if stdout != test.stdout || code != test.code || test.stderr != "" && strings.Count(stderr, test.stderr) != 1 {
			t.Errorf("%q gave %q and code %d, with %s", test.stdin, stdout, code, stderr)
		}
	}
}
