package vector

import (
	"encoding/binary"
	"math/rand/v2"
	"strings"
	"testing"
)

func TestMinHashAgreesWithAPlainLoop(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	for count := range 70 {
		var before, factors [Minima]uint32
		values := make([]uint32, count)
		for _, numbers := range [][]uint32{before[:], factors[:], values} {
			for i := range numbers {
				numbers[i] = random.Uint32()
			}
		}
		want, got, portable := before, before, before
		for i := range want {
			for _, x := range values {
				want[i] = min(want[i], factors[i]*x)
			}
		}
		MinHash(&got, &factors, values)
		if minHashPortably(&portable, &factors, values); got != want || portable != want {
			t.Fatalf("%d values give %v, or portably %v; want %v", count, got, portable, want)
		}
	}
}

func TestFoldASCII(t *testing.T) {
	for pair := range 1 << 14 {
		var bytes, want [8]byte
		for i := range bytes {
			bytes[i] = byte(pair>>(7*(i%2))) & 0x7f
			if lower := strings.ToLower(string(bytes[i : i+1])); strings.ContainsAny(lower, "abcdefghijklmnopqrstuvwxyz0123456789") {
				want[i] = lower[0]
			}
		}
		if got := FoldASCII(binary.LittleEndian.Uint64(bytes[:])); got != binary.LittleEndian.Uint64(want[:]) {
			t.Fatalf("%q gives %x", bytes, got)
		}
	}
}
