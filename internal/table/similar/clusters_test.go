package similar

import (
	"fmt"
	"math/bits"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/thresh/thresh"
	"github.com/thresh/thresh/internal/flow"
	"github.com/thresh/thresh/internal/flow/opaque"
	"github.com/thresh/thresh/threshtest"
)

// naiveStars is a union-find.
func naiveStars(links []Link, documents int) (stars []Link) {
	parents := make([]ID, documents)
	for id := range parents {
		parents[id] = ID(id)
	}
	root := func(id ID) ID {
		for parents[id] != id {
			id, parents[id] = parents[id], parents[parents[id]]
		}
		return id
	}
	for _, link := range links {
		a, b := root(link.Key), root(link.Value)
		parents[max(a, b)] = min(a, b)
	}
	for id := range ID(documents) {
		if root(id) != id {
			stars = append(stars, Link{Key: id, Value: root(id)})
		}
	}
	return stars
}

func linkOf(a, b int) Link { return Link{Key: ID(max(a, b)), Value: ID(min(a, b))} }

// threshtest also runs each job with retries, spills and several partitions.
func TestClustersMatchAUnionFind(t *testing.T) {
	for seed := range uint64(12) {
		if testing.Short() && seed == 3 {
			break
		}
		random := rand.New(rand.NewPCG(seed, 0))
		documents := 2 + random.IntN(300)
		var links []Link
		for range random.IntN(documents) * int(seed%3) {
			if a, b := random.IntN(documents), random.IntN(documents); a != b {
				links = append(links, linkOf(a, b))
			}
		}
		got, err := threshtest.Run(t.Context(), func(job *thresh.Job) thresh.Data[Link] {
			stars, _ := Clusters(thresh.FromSlice(job, links))
			return thresh.Sort(stars, func(link Link) ID { return link.Key })
		})
		if want := naiveStars(links, documents); err != nil || !slices.Equal(got, want) {
			t.Fatalf("seed %d: %v\ngot  %v\nwant %v", seed, err, got, want)
		}
	}
}

func TestAChainTakesRoundsInTheLogarithmOfItsLength(t *testing.T) {
	for _, length := range []int{100, 20_000} {
		if testing.Short() && length > 100 {
			break
		}
		shuffled := rand.New(rand.NewPCG(1, 1)).Perm(length)
		for name, at := range map[string]func(int) int{
			"in order": func(i int) int { return i },
			"shuffled": func(i int) int { return shuffled[i] },
			"zigzag":   func(i int) int { return i/2 + i%2*length/2 },
		} {
			t.Run(fmt.Sprint(length, " ", name), func(t *testing.T) {
				var links []Link
				for i := range length - 1 {
					links = append(links, linkOf(at(i), at(i+1)))
				}
				var sizes Sizes
				var rounds int
				_, err := thresh.Run(t.Context(), thresh.Config{Stdout: t.Output()}, func(job *thresh.Job) error {
					opaque.Unwrap(job).Env().Trial.Answered = func(flow.Pause, []byte) { rounds++ }
					stars, err := Clusters(thresh.FromSlice(job, links))
					if err == nil {
						sizes, err = Measure(stars)
					}
					thresh.WriteText(thresh.FromSlice(job, []string{}), "")
					return err
				})
				if err != nil || sizes != (Sizes{1, int64(length)}) || rounds < 4 || rounds > bits.Len(uint(length))+4 {
					t.Errorf("%+v after %d rounds: %v", sizes, rounds, err)
				}
			})
		}
	}
}
