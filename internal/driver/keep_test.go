package driver_test

import (
	"math/rand/v2"
	"strings"
	"sync"
	"testing"

	"github.com/thresh/thresh"
	"github.com/thresh/thresh/internal/driver"
)

// hoard keeps all that user code is handed, beside a copy.
type hoard struct {
	mutex  sync.Mutex
	intact []func() bool
}

func keep[T string | []byte](h *hoard, handed T) {
	copied := strings.Clone(string(handed))
	h.mutex.Lock()
	defer h.mutex.Unlock()
	h.intact = append(h.intact, func() bool { return string(handed) == copied })
}

// hoardingJob has a shuffle that combines and one that does not, with keys and values of type T.
func hoardingJob[T string | []byte](h *hoard) oneShuffle {
	return oneShuffle{build: func(job *thresh.Job) {
		pairs := thresh.Map(thresh.ReadLines(job, job.Inputs()...), func(_ *thresh.Task, line string, emit func(T, T)) error {
			keep(h, line)
			emit(T(line[:len(line)/2]), T(line))
			return nil
		})
		combined := thresh.Combine(pairs, func(a, b T) T {
			keep(h, a)
			keep(h, b)
			return T(max(string(a), string(b)))
		})
		thresh.WriteText(thresh.Reduce(thresh.Union(pairs, combined), func(_ *thresh.Task, key T, values *thresh.Values[T], _ func(int)) error {
			keep(h, key)
			for value := range values.All() {
				keep(h, value)
			}
			return nil
		}), job.Output())
	}}
}

func TestUserCodeMayKeepWhatItIsHanded(t *testing.T) {
	c := smallCorpus(t)
	for seed := range uint64(3) {
		c.paths = append(c.paths, randomCorpus(t, rand.New(rand.NewPCG(seed, 0)), 3000).paths...)
	}
	var h hoard
	for _, job := range []oneShuffle{hoardingJob[string](&h), hoardingJob[[]byte](&h)} {
		for _, arena := range []int{0, 64 << 10} {
			config := job.config(t, c)
			config.Tight, config.SplitSize = arena, 100<<10
			if _, err := driver.Run(t.Context(), config); err != nil {
				t.Fatal(err)
			}
		}
	}
	if len(h.intact) == 0 {
		t.Fatal("nothing was kept")
	}
	for _, intact := range h.intact {
		if !intact() {
			t.Fatal("something that was kept has changed")
		}
	}
}
