//go:build !amd64 || purego

package format

func markByVector([]byte, string, *byteSet) int { return 0 }
