package memory

import "github.com/KimMachineGun/automemlimit/memlimit"

// MinBudget is the least that --memory may be.
const MinBudget = 32 << 20

// DefaultBudget is a quarter of what the machine or the container has. The page cache, through which all map output
// passes, has a use for the rest.
func DefaultBudget() int64 {
	limit, _ := memlimit.FromSystem()
	if contained, err := memlimit.FromCgroup(); err == nil {
		limit = min(limit, contained)
	}
	return max(int64(limit/4), MinBudget)
}
