//go:build !amd64 || purego

package shuffle

func runGuess(lookup *guess) (missed int) { return lookup.runPortably() }
