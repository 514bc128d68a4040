package thresh_test

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/thresh/thresh"
	"github.com/thresh/thresh/internal/driver"
	"github.com/thresh/thresh/internal/flow"
	"github.com/thresh/thresh/internal/flow/opaque"
	"github.com/thresh/thresh/internal/plan"
	"github.com/thresh/thresh/internal/worker"
)

// A folder folds the values of each key in some way, and says what it should make of them.
type folder struct {
	fold func(thresh.Data[pair]) thresh.Data[string]
	want func(values []int) string
}

func printed[A any](totals thresh.Data[thresh.Pair[string, A]]) thresh.Data[string] {
	return each(totals, func(_ *thresh.Task, p thresh.Pair[string, A]) string { return fmt.Sprint(p.Key, " ", p.Value) })
}

func converted[V any](in thresh.Data[pair], convert func(int) V) thresh.Data[thresh.Pair[string, V]] {
	return each(in, func(_ *thresh.Task, p pair) thresh.Pair[string, V] {
		return thresh.Pair[string, V]{Key: p.Key, Value: convert(p.Value)}
	})
}

func asTime(n int) time.Time { return time.Unix(int64(n), 0).UTC() }
func asText(n int) string    { return fmt.Sprintf("%09d", n) }

type span struct{ Count, Least, Greatest int }

func (a span) with(b span) span {
	return span{a.Count + b.Count, min(a.Least, b.Least), max(a.Greatest, b.Greatest)}
}

var folders = map[string]folder{
	"times": {
		func(in thresh.Data[pair]) thresh.Data[string] {
			return printed(thresh.Combine(converted(in, asTime), func(a, b time.Time) time.Time { return slices.MaxFunc([]time.Time{a, b}, time.Time.Compare) }))
		},
		func(values []int) string { return fmt.Sprint(asTime(slices.Max(values))) },
	},
	"strings": {
		func(in thresh.Data[pair]) thresh.Data[string] {
			return printed(thresh.Combine(converted(in, asText), func(a, b string) string { return min(a, b) }))
		},
		func(values []int) string { return asText(slices.Min(values)) },
	},
	"flat accumulators": {
		func(in thresh.Data[pair]) thresh.Data[string] {
			zero, add := func() span { return span{Least: 1 << 60} }, func(a span, v string) span { return a.with(span{1, len(v), len(v)}) }
			return printed(thresh.Aggregate(converted(in, func(n int) string { return strings.Repeat("x", n%9) }), zero, add, span.with))
		},
		func(values []int) string {
			total := span{Least: 1 << 60}
			for _, n := range values {
				total = total.with(span{1, n % 9, n % 9})
			}
			return fmt.Sprint(total)
		},
	},
	"maps": {
		func(in thresh.Data[pair]) thresh.Data[string] {
			add := func(counts map[int]int, n int) map[int]int { counts[n%5]++; return counts }
			return printed(thresh.Aggregate(in, func() map[int]int { return map[int]int{} }, add, func(a, b map[int]int) map[int]int {
				for n, count := range b {
					a[n] += count
				}
				return a
			}))
		},
		func(values []int) string {
			counts := map[int]int{}
			for _, n := range values {
				counts[n%5]++
			}
			return fmt.Sprint(counts)
		},
	},
}

// runFolder checks a folder's result on random records, and returns the totals of its reduce stage.
func runFolder(t *testing.T, f folder, config driver.Config, random *rand.Rand, records, keys int) plan.Stats {
	t.Helper()
	lines, values := make([]string, records), map[string][]int{}
	for i := range lines {
		n, value := random.IntN(keys), random.IntN(1e9)
		key := strings.Repeat("k", []int{0, 0, 12, 30}[n%4]+n%997/996*2000) + fmt.Sprint(n)
		lines[i], values[key] = fmt.Sprint(key, " ", value), append(values[key], value)
	}
	var got, want strings.Builder
	for _, key := range slices.Sorted(maps.Keys(values)) {
		fmt.Fprintln(&want, key, f.want(values[key]))
	}
	input := tempLines(t, lines...)
	config.Stdout, config.Workdir, config.Memory, config.MaxAttempts = &got, t.TempDir(), 256<<20, 1
	config.Build = func(b *flow.Builder) error {
		thresh.WriteText(f.fold(readPairs(new(opaque.Wrap[thresh.Job](b)), input)), "")
		return nil
	}
	final, err := driver.Run(t.Context(), config)
	if err != nil || got.String() != want.String() {
		t.Fatalf("got %.300q, %v; want %.300q", &got, err, &want)
	}
	return final.Stages[len(final.Stages)-1].Stats
}

func TestFoldsMatchNaiveOnesHoweverTheyAreRun(t *testing.T) {
	for name, f := range folders {
		t.Run(name, func(t *testing.T) {
			random, spilled := rand.New(rand.NewPCG(1, 2)), int64(0)
			for _, tight := range []int{0, 16 << 10, 200 << 10, 2 << 20} {
				for _, keys := range []int{3, 2000, 20_000} {
					if testing.Short() && keys != 2000 {
						continue
					}
					config := driver.Config{Resources: worker.Resources{Tight: tight}, Reducers: 1 + random.IntN(2), SplitSize: 30_000 << random.IntN(4)}
					reduced := runFolder(t, f, config, random, 10_000, keys)
					spilled += reduced.SpilledBytes
				}
			}
			if spilled == 0 {
				t.Error("no reduce task spilled")
			}
		})
	}
}

func TestValuesWithPointersAreCombinedAsWellAsAnyOthers(t *testing.T) {
	const keys = 20_000
	for name, f := range folders {
		config := driver.Config{Resources: worker.Resources{Slots: 1}, SplitSize: 1 << 30}
		if reduced := runFolder(t, f, config, rand.New(rand.NewPCG(3, 4)), 8*keys, keys); reduced.RecordsIn > keys+keys/50 {
			t.Errorf("%s: %d records crossed the shuffle", name, reduced.RecordsIn)
		}
	}
}

// Each map task sees a key once, so it is only the reduce task that can fold them.
func TestAReduceTaskSortsOnlyDistinctKeys(t *testing.T) {
	const keys, tasks = 1500, 40
	inputs := slices.Repeat([]string{tempLines(t, numbered(keys, keys)...)}, tasks)
	config := driver.Config{Resources: worker.Resources{Tight: 1 << 20, Memory: 64 << 20, Workdir: t.TempDir()}, Reducers: 1, SplitSize: 16 << 10}
	config.Stdout, config.Build = new(strings.Builder), func(b *flow.Builder) error {
		thresh.WriteText(thresh.Combine(readPairs(new(opaque.Wrap[thresh.Job](b)), inputs...), thresh.Sum), "")
		return nil
	}
	final, err := driver.Run(t.Context(), config)
	if err != nil {
		t.Fatal(err)
	}
	if reduced := final.Stages[len(final.Stages)-1].Stats; reduced.RecordsIn != keys*tasks || reduced.RecordsOut != keys || reduced.SpilledBytes != 0 {
		t.Errorf("%+v", reduced)
	}
}

func TestAPanicInATableNamesTheKey(t *testing.T) {
	one, two := tempLines(t, "a 1", "b 2", "c 3"), tempLines(t, "c 4", "b 5")
	_, _, err := tryPrinting(t, thresh.Config{}, func(job *thresh.Job) thresh.Data[pair] {
		return thresh.Combine(thresh.Union(readPairs(job, one), readPairs(job, two)), func(a, b int) int { return 1 / (a*b - 10) })
	})
	wantFailure(t, err, `reduce key "b": panic`)
	_, _, err = tryPrinting(t, thresh.Config{}, func(job *thresh.Job) thresh.Data[pair] {
		return thresh.Combine(readPairs(job, tempLines(t, "a 1", "b 2", "b 5")), func(a, b int) int { return 1 / (a*b - 10) })
	})
	wantFailure(t, err, `map key "b": panic`)
}
