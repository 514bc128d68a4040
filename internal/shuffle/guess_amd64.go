//go:build !purego

package shuffle

//go:noescape
func runGuess(lookup *guess) (missed int)
