//go:build race

package memory

// Checks turns on the checks of lifetimes that cost time for every record. They are on under the race detector, whose
// users have already chosen to pay for finding faults.
const Checks = true
