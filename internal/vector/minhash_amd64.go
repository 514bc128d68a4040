//go:build !purego

package vector

func minHash(minima, factors *[Minima]uint32, values []uint32) {
	if !hasAVX2 {
		minHashPortably(minima, factors, values)
		return
	}
	for i := 0; i < Minima; i += minimaAtOnce {
		minHashAVX2((*[minimaAtOnce]uint32)(minima[i:]), (*[minimaAtOnce]uint32)(factors[i:]), values)
	}
}

// minimaAtOnce fills seven registers, and their factors seven more.
const minimaAtOnce = 7 * 8

// minHashAVX2 needs at least one value.
//
//go:noescape
func minHashAVX2(minima, factors *[minimaAtOnce]uint32, values []uint32)
