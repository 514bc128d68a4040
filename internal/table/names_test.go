package table

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
)

func TestDistinctNamesMatchNaiveRenaming(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 200 {
		names := make([]string, random.IntN(100))
		for i := range names {
			names[i] = fmt.Sprint(random.IntN(60), []string{"", "_2"}[random.IntN(2)])
		}
		from, want := random.IntN(len(names)+1), slices.Clone(names)
		for i := from; i < len(want); i++ {
			for slices.Contains(want[:i], want[i]) {
				want[i] += "_2"
			}
		}
		if got := distinctNames(names, from, "_2"); !slices.Equal(got, want) {
			t.Fatalf("got %q, want %q", got, want)
		}
	}
}
