package thresh_test

import (
	"cmp"
	"errors"
	"fmt"
	"iter"
	"maps"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/thresh/thresh"
)

// collected is the records of what build returns, or the test fails.
func collected[T any](t *testing.T, config thresh.Config, build func(*thresh.Job) thresh.Data[T]) (records []T) {
	t.Helper()
	_, err := thresh.Run(t.Context(), config, func(job *thresh.Job) (err error) {
		records, err = thresh.Collect(build(job))
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	return records
}

func wantRecords[T any](t *testing.T, what string, got, want []T) {
	t.Helper()
	if len(got)+len(want) > 0 && !reflect.DeepEqual(got, want) {
		t.Errorf("%s is\n%.500s\nwant\n%.500s", what, fmt.Sprint(got), fmt.Sprint(want))
	}
}

func byKey[V any](a, b thresh.Pair[string, V]) int { return cmp.Compare(a.Key, b.Key) }

func TestOperatorsAgreeWithSlices(t *testing.T) {
	for seed := range uint64(15) {
		random := rand.New(rand.NewPCG(seed, 0))
		draw := func() (pairs []pair, path string) {
			var lines []string
			for range random.IntN(4) * random.IntN(100) {
				p := pair{strings.Repeat("k", random.IntN(3)) + fmt.Sprint(random.IntN(8)), random.IntN(40) - 20}
				pairs, lines = append(pairs, p), append(lines, fmt.Sprint(p.Key, " ", p.Value))
			}
			return pairs, tempLines(t, lines...)
		}
		left, leftPath := draw()
		right, _ := draw()
		right = right[:len(right)/10]
		config := thresh.Config{Reducers: 1 + random.IntN(4), SplitSize: 100 + random.Int64N(1000)}
		n, score := random.IntN(12), func(value int) int { return value * value % 7 }
		lefts := func(job *thresh.Job) thresh.Data[pair] { return readPairs(job, leftPath) }
		rights := func(job *thresh.Job) thresh.Data[pair] { return thresh.FromSlice(job, right, thresh.Partitions(3)) }
		byContents := func(a, b pair) int { return cmp.Or(byKey(a, b), a.Value-b.Value) }
		bestFirst := func(a, b pair) int { return cmp.Or(score(b.Value)-score(a.Value), byContents(a, b)) }

		wantRecords(t, "FromSlice", collected(t, config, rights), right)
		wantRecords(t, "Filter", collected(t, config, func(job *thresh.Job) thresh.Data[pair] {
			return thresh.Filter(lefts(job), func(p pair) bool { return p.Value > 0 })
		}), slices.DeleteFunc(slices.Clone(left), func(p pair) bool { return p.Value <= 0 }))
		wantRecords(t, "Count", collected(t, config, func(job *thresh.Job) thresh.Data[int64] {
			return thresh.Count(thresh.Union(lefts(job), rights(job)))
		}), []int64{int64(len(left) + len(right))})
		wantRecords(t, "Distinct", collected(t, config, func(job *thresh.Job) thresh.Data[pair] {
			return thresh.Distinct(lefts(job), thresh.TotalOrder())
		}), slices.Compact(slices.SortedFunc(slices.Values(left), byContents)))
		wantRecords(t, "Sort", collected(t, config, func(job *thresh.Job) thresh.Data[pair] {
			return thresh.Sort(thresh.Union(lefts(job), rights(job)), func(p pair) int { return p.Value })
		}), slices.SortedStableFunc(slices.Values(slices.Concat(left, right)), func(a, b pair) int { return a.Value - b.Value }))

		ranked := slices.SortedFunc(slices.Values(left), bestFirst)
		wantRecords(t, "Top", collected(t, config, func(job *thresh.Job) thresh.Data[pair] {
			return thresh.Top(lefts(job), n, func(p pair) int { return score(p.Value) })
		}), ranked[:min(n, len(ranked))])
		taken := map[string]int{}
		ranked = slices.DeleteFunc(ranked, func(p pair) bool { taken[p.Key]++; return taken[p.Key] > n })
		wantRecords(t, "TopPerKey", collected(t, config, func(job *thresh.Job) thresh.Data[pair] {
			return thresh.TopPerKey(lefts(job), n, score, thresh.TotalOrder())
		}), slices.SortedStableFunc(slices.Values(ranked), byKey))

		inner, leftOuter, outer := nestedLoops(left, right)
		wantRecords(t, "Join", collected(t, config, func(job *thresh.Job) thresh.Data[joined[int, int]] {
			return thresh.Join(lefts(job), rights(job), thresh.TotalOrder())
		}), inner)
		wantRecords(t, "LeftJoin", collected(t, config, func(job *thresh.Job) thresh.Data[joined[int, *int]] {
			return thresh.LeftJoin(lefts(job), rights(job), thresh.TotalOrder())
		}), leftOuter)
		wantRecords(t, "OuterJoin", collected(t, config, func(job *thresh.Job) thresh.Data[joined[*int, *int]] {
			return thresh.OuterJoin(lefts(job), rights(job), thresh.TotalOrder())
		}), outer)
	}
}

type joined[L, R any] = thresh.Pair[string, thresh.Joined[L, R]]

func row[L, R any](key string, left L, right R) joined[L, R] {
	return joined[L, R]{key, thresh.Joined[L, R]{left, right}}
}

func nestedLoops(left, right []pair) (inner []joined[int, int], leftOuter []joined[int, *int], outer []joined[*int, *int]) {
	lacks := func(pairs []pair, key string) bool {
		return !slices.ContainsFunc(pairs, func(p pair) bool { return p.Key == key })
	}
	for _, l := range left {
		for _, r := range right {
			if l.Key == r.Key {
				inner, leftOuter = append(inner, row(l.Key, l.Value, r.Value)), append(leftOuter, row(l.Key, l.Value, &r.Value))
			}
		}
		if lacks(right, l.Key) {
			leftOuter = append(leftOuter, row(l.Key, l.Value, (*int)(nil)))
		}
	}
	for _, p := range leftOuter {
		outer = append(outer, row(p.Key, &p.Value.Left, p.Value.Right))
	}
	for _, r := range right {
		if lacks(left, r.Key) {
			outer = append(outer, row(r.Key, (*int)(nil), &r.Value))
		}
	}
	slices.SortStableFunc(inner, byKey)
	slices.SortStableFunc(leftOuter, byKey)
	slices.SortStableFunc(outer, byKey)
	return inner, leftOuter, outer
}

func TestTopOfMoreThanATaskHolds(t *testing.T) {
	var records []string
	for i := range 3000 {
		records = append(records, fmt.Sprintf("%04d%s", i*7%3000, strings.Repeat("x", 1000)))
	}
	records = append(records, "2999"+strings.Repeat("y", 3<<20))
	got := collected(t, thresh.Config{Memory: 128 << 20}, func(job *thresh.Job) thresh.Data[string] {
		return thresh.Top(thresh.FromSlice(job, records), 2000, func(record string) string { return record[:5] })
	})
	slices.Sort(records)
	slices.Reverse(records)
	wantRecords(t, "Top", got, records[:2000])
}

// sources has the same 2,000 records, with many repeats, come about in each way that gives them another kind of place.
func sources(t *testing.T) map[string]func(*thresh.Job) thresh.Data[pair] {
	lines, pairs := make([]string, 2000), make([]pair, 2000)
	for i := range lines {
		lines[i], pairs[i] = fmt.Sprintf("k%d 1", i%50), pair{fmt.Sprint("k", i%50), 1}
	}
	path, half := tempLines(t, lines...), tempLines(t, lines[:1000]...)
	again := func(_ *thresh.Task, key string, values *thresh.Values[int], emit func(pair)) error {
		for value := range values.All() {
			emit(pair{key, value})
		}
		return nil
	}
	return map[string]func(*thresh.Job) thresh.Data[pair]{
		"file":   func(job *thresh.Job) thresh.Data[pair] { return readPairs(job, path) },
		"slice":  func(job *thresh.Job) thresh.Data[pair] { return thresh.FromSlice(job, pairs, thresh.Partitions(3)) },
		"union":  func(job *thresh.Job) thresh.Data[pair] { d := readPairs(job, half); return thresh.Union(d, d) },
		"reduce": func(job *thresh.Job) thresh.Data[pair] { return thresh.Reduce(readPairs(job, path), again) },
		"MapSplit": func(job *thresh.Job) thresh.Data[pair] {
			return thresh.MapSplit(readPairs(job, path), func(_ *thresh.Task, all iter.Seq[pair], emit func(pair)) error {
				for _, p := range slices.Backward(slices.Collect(all)) {
					emit(p)
				}
				return nil
			})
		},
		"kept": func(job *thresh.Job) thresh.Data[pair] {
			kept := thresh.Keep(readPairs(job, path))
			_, _ = thresh.Collect(thresh.Count(kept))
			return kept
		},
	}
}

func tally(pairs []pair) map[string]int {
	counts := map[string]int{}
	for _, p := range pairs {
		counts[p.Key]++
	}
	return counts
}

func TestRandomOperatorsDependOnTheSeedAlone(t *testing.T) {
	plain, cutUp := thresh.Config{Slots: 1}, thresh.Config{Reducers: 5, SplitSize: 900}
	for name, source := range sources(t) {
		sample := func(config thresh.Config, fraction float64, seed uint64) map[string]int {
			return tally(collected(t, config, func(job *thresh.Job) thresh.Data[pair] { return thresh.Sample(source(job), fraction, seed) }))
		}
		shuffle := func(config thresh.Config, seed uint64) []pair {
			return collected(t, config, func(job *thresh.Job) thresh.Data[pair] { return thresh.Shuffle(source(job), seed) })
		}
		quarter, half, size := sample(plain, 0.25, 1), sample(plain, 0.5, 1), 0
		for key, count := range quarter {
			if size += count; count > half[key] || count > 25 { // of 40
				t.Errorf("%s: a quarter has %d of %s, and half %d", name, count, key, half[key])
			}
		}
		if math.Abs(float64(size)-500) > 80 { // four standard deviations
			t.Errorf("%s: a quarter of 2,000 records is %d", name, size)
		}
		if !maps.Equal(quarter, sample(cutUp, 0.25, 1)) || maps.Equal(quarter, sample(plain, 0.25, 2)) {
			t.Errorf("%s: the sample does not go by the seed alone", name)
		}

		shuffled, neighbours := shuffle(plain, 1), 0
		for i := 1; i < len(shuffled); i++ {
			if shuffled[i] == shuffled[i-1] {
				neighbours++
			}
		}
		if neighbours < 15 || neighbours > 65 || !maps.Equal(tally(shuffled), sample(plain, 1, 1)) || len(shuffled) != 2000 { // 39 are expected
			t.Errorf("%s: %d shuffled records, of which %d follow their equals", name, len(shuffled), neighbours)
		}
		if !slices.Equal(shuffled, shuffle(cutUp, 1)) || slices.Equal(shuffled, shuffle(plain, 2)) {
			t.Errorf("%s: the order does not go by the seed alone", name)
		}
	}
}

// resource counts how many of its kind are open.
type resource struct {
	open    *atomic.Int64
	failure error
}

func (r *resource) Close() error {
	r.open.Add(-1)
	return r.failure
}

func TestSetUpsAreOpenedOnceAndClosed(t *testing.T) {
	errClose := errors.New("cannot flush")
	for _, closeErr := range []error{nil, errClose} {
		var perTask, perProcess, open atomic.Int64
		opener := func(calls *atomic.Int64, failure error) func(*thresh.Task) (*resource, error) {
			return func(*thresh.Task) (*resource, error) {
				calls.Add(1)
				open.Add(1)
				return &resource{&open, failure}, nil
			}
		}
		workdir := t.TempDir()
		dir, _, err := intoFolder(t, thresh.Config{Workdir: workdir}, func(job *thresh.Job) {
			own, shared := thresh.PerTask(opener(&perTask, closeErr)), thresh.PerProcess(job, opener(&perProcess, nil))
			use := func(t *thresh.Task, n int, emit func(int)) error {
				_, ownErr := own.Get(t)
				_, sharedErr := shared.Get(t)
				emit(n)
				return errors.Join(ownErr, sharedErr)
			}
			numbers := thresh.Keep(thresh.FlatMap(thresh.FlatMap(thresh.FromSlice(job, make([]int, 30), thresh.Partitions(3)), use), use))
			_, _ = thresh.Collect(numbers)
			thresh.WriteText(thresh.FlatMap(numbers, use), job.Output())
		})
		if !errors.Is(err, closeErr) || open.Load() != 0 || perProcess.Load() != 1 || err == nil && perTask.Load() != 4 {
			t.Errorf("%d for tasks and %d for the process were opened, and %d are open still, after: %v", perTask.Load(), perProcess.Load(), open.Load(), err)
		}
		if wantEmpty(t, workdir); err != nil {
			wantEmpty(t, filepath.Dir(dir))
		}
	}
}

func TestMissingSideOfAJoinKeepsItsColumns(t *testing.T) {
	wantPrinted(t, thresh.Config{}, func(job *thresh.Job) thresh.Data[joined[*pair, *int]] {
		left := thresh.FromSlice(job, []thresh.Pair[string, pair]{{"a", pair{"x", 1}}})
		return thresh.OuterJoin(left, thresh.FromSlice(job, []pair{{"b", 2}}))
	}, "a\tx\t1\t", "b\t\t\t2")
}

func TestFilesOfOneNameAreSampledApart(t *testing.T) {
	sampled := func(input func(dir string) []string) []string {
		dir := t.TempDir()
		for i := range 40 {
			folder := filepath.Join(dir, fmt.Sprintf("day=%02d", i))
			if err := errors.Join(os.Mkdir(folder, 0o777), os.WriteFile(folder+"/log", []byte("yes\n"), 0o666)); err != nil {
				t.Fatal(err)
			}
		}
		return collected(t, thresh.Config{}, func(job *thresh.Job) thresh.Data[string] {
			taken := thresh.Sample(thresh.ReadLines(job, input(dir)...), 0.5, 1)
			return each(taken, func(t *thresh.Task, _ string) string { return strings.TrimPrefix(t.File(), dir) })
		})
	}
	want := sampled(func(dir string) []string { return []string{dir} })
	if len(want) < 8 || len(want) > 32 {
		t.Errorf("half of 40 files is %d", len(want))
	}
	wantRecords(t, "a glob's sample", sampled(func(dir string) []string { return []string{dir + "/d*/log"} }), want)
	wantRecords(t, "a list's sample", sampled(func(dir string) []string {
		names, _ := filepath.Glob(dir + "/*/log")
		return names
	}), want)
}
