package memory

import (
	"testing"

	"pgregory.net/rapid"
)

func TestSlotsStayWithinTheBudget(t *testing.T) {
	for budget := int64(32 << 20); budget < 1<<40; budget += budget / 3 {
		for _, wanted := range []int{1, 2, 7, 256} {
			divided := Divide(budget, wanted)
			slots, each := divided.Slots, divided.Arena
			if slots < 1 || slots > wanted || each < 8<<20 || int64(slots)*int64(each) > budget || slots < wanted && budget > 4<<30 {
				t.Fatalf("%d bytes for %d slots gives %d of %d", budget, wanted, slots, each)
			}
		}
	}
}

func TestSharesDoNotOverlap(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		arena := make(Block, rapid.IntRange(0, 1<<16).Draw(t, "size"))
		needs := Needs{Sorts: rapid.Bool().Draw(t, "sorts"), Shuffle: rapid.IntRange(0, 1<<16).Draw(t, "shuffle")}
		if needs.Shuffle > 0 {
			needs.Combiners = rapid.IntRange(0, 3).Draw(t, "combiners")
		}
		shares := needs.cut(arena)
		for _, share := range append([]Block{shares.Spools, shares.Sort, shares.Shuffle}, shares.Combiners...) {
			for i := range share[:cap(share)] {
				if share[i]++; share[i] > 1 {
					t.Fatal("a byte is in two shares")
				}
			}
		}
		if len(shares.Combiners) != needs.Combiners || len(shares.Shuffle) > needs.Shuffle || needs.Sorts && len(shares.Sort) < len(arena)/2 {
			t.Fatalf("%d combiners, %d bytes to shuffle and %d to sort", len(shares.Combiners), len(shares.Shuffle), len(shares.Sort))
		}
	})
}
