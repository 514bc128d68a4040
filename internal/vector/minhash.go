package vector

// Minima is how many hash functions MinHash applies: two loops' worth of AVX2's registers.
const Minima = 112

// MinHash lowers each of the minima to the least product, modulo 2^32, of its factor and any of the values.
func MinHash(minima, factors *[Minima]uint32, values []uint32) {
	if len(values) > 0 {
		minHash(minima, factors, values)
	}
}

func minHashPortably(minima, factors *[Minima]uint32, values []uint32) {
	for i := 0; i < Minima; i += 4 {
		f, m := (*[4]uint32)(factors[i:]), (*[4]uint32)(minima[i:])
		a, b, c, d := m[0], m[1], m[2], m[3]
		for _, x := range values {
			a, b, c, d = min(a, f[0]*x), min(b, f[1]*x), min(c, f[2]*x), min(d, f[3]*x)
		}
		*m = [4]uint32{a, b, c, d}
	}
}
