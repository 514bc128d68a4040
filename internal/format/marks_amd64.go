//go:build !purego

package format

// markByVector sets the marks of the start of text, and returns how many bytes that is: a multiple of 8.
//
//go:noescape
func markByVector(marks []byte, text string, set *byteSet) int
