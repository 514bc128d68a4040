//go:build !race

package memory

// Checks turns on the checks of lifetimes that cost time for every record. See checks_race.go.
const Checks = false
