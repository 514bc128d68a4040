//go:build !linux

package scratch

func isInMemory(string) bool { return false }
