package memory

import "testing"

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
