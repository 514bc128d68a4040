package threshtest

import (
	"errors"
	"io"
	"iter"
	"maps"
	"math"
	"math/rand/v2"
	"os"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/thresh/thresh"
	"github.com/thresh/thresh/internal/plan"
)

func count(n int) []int {
	numbers := make([]int, n)
	for i := range numbers {
		numbers[i] = i
	}
	return numbers
}

func mapping(fn func(int) int) func(*thresh.Job) thresh.Data[int] {
	return func(job *thresh.Job) thresh.Data[int] {
		return thresh.FlatMap(Slice(job, count(6)), func(_ *thresh.Task, n int, emit func(int)) error {
			emit(fn(n))
			return nil
		})
	}
}

func combining[V any](t *testing.T, combine func(V, V) V, values ...V) error {
	_, err := Run(t.Context(), func(job *thresh.Job) thresh.Data[thresh.Pair[int, V]] {
		var pairs []thresh.Pair[int, V]
		for _, value := range values {
			pairs = append(pairs, thresh.Pair[int, V]{Value: value})
		}
		return thresh.Combine(Slice(job, pairs), combine)
	})
	return err
}

func wantError(t *testing.T, err error, texts ...string) {
	t.Helper()
	for _, text := range texts {
		if err == nil || !strings.Contains(err.Error(), text) {
			t.Errorf("got the error %v, want one with %q", err, text)
		}
	}
}

func TestRecordsComeBackAsTheyWent(t *testing.T) {
	type record struct {
		Text string
		Tags map[string][]int
	}
	for _, want := range [][]record{nil, {{}}, {{"a\nb\xff", map[string][]int{"x": {1}, "y": nil}}, {Text: "c"}}} {
		got, err := Run(t.Context(), func(job *thresh.Job) thresh.Data[record] { return Slice(job, want) })
		if err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("got %v, %v; want %v", got, err, want)
		}
	}
}

func TestSeveralSlicesAndSinks(t *testing.T) {
	got, err := Run(t.Context(), func(job *thresh.Job) thresh.Data[float64] {
		first := Slice(job, []float64{1, 2})
		thresh.WriteText(first, job.Output("first"))
		return thresh.Union(first, Slice(job, []float64{math.NaN()}))
	})
	if err != nil || len(got) != 3 || got[1] != 2 || !math.IsNaN(got[2]) {
		t.Errorf("got %v, %v", got, err)
	}
}

func TestReportsRandomness(t *testing.T) {
	_, err := Run(t.Context(), mapping(func(int) int { return rand.Int() }))
	wantError(t, err, "not deterministic", "record 1 of the result")
}

func TestReportsStateThatARetrySees(t *testing.T) {
	_, err := Run(t.Context(), func(job *thresh.Job) thresh.Data[int] {
		seen := map[int]bool{}
		return thresh.FlatMap(Slice(job, []int{1, 2, 1}), func(_ *thresh.Task, n int, emit func(int)) error {
			if !seen[n] {
				emit(n)
			}
			seen[n] = true
			return nil
		})
	})
	wantError(t, err, "every task run twice", "0 records, not 2")
}

func TestReportsStateWithinATask(t *testing.T) {
	_, err := Run(t.Context(), func(job *thresh.Job) thresh.Data[int] {
		return thresh.MapSplit(Slice(job, []int{5, 6}), func(_ *thresh.Task, numbers iter.Seq[int], emit func(int)) error {
			total := 0
			for n := range numbers {
				total += n
				emit(total)
			}
			return nil
		})
	})
	wantError(t, err, "keeps state between records", "record 2 of the result is 6, not 11")
}

func TestReportsUnsafeCombiners(t *testing.T) {
	wantError(t, combining(t, func(a, b int) int { return a - b }, 3, 4), "threshtest_test.go:", "not commutative")
	wantError(t, combining(t, func(a, _ int) int { return a + 1 }, 1, 1), "not associative")
	wantError(t, combining(t, func(a, b float64) float64 { return a + b }, 0.1, 0.2, 0.3, 0.7), "not associative")
	wantError(t, combining(t, func(a, b []int) []int { return append(a, b...) }, []int{1}, []int{2}), "not commutative")
}

func TestChecksTheFunctionsOfAnAggregate(t *testing.T) {
	counting := func(zero int, merge func(a, b int) int) error {
		_, err := Run(t.Context(), func(job *thresh.Job) thresh.Data[thresh.Pair[string, int]] {
			pairs := Slice(job, slices.Repeat([]thresh.Pair[string, string]{{Key: "k", Value: "v"}}, 3))
			return thresh.Aggregate(pairs, func() int { return zero }, func(n int, _ string) int { return n + 1 }, merge)
		})
		return err
	}
	wantError(t, counting(1, thresh.Sum), "threshtest_test.go:", "add(a, v) = 3 but merge(a, add(zero(), v)) = 4")
	wantError(t, counting(0, func(a, _ int) int { return a + 1 }), "the merge given to Aggregate is not")
	if err := counting(0, thresh.Sum); err != nil {
		t.Error(err)
	}
}

func TestAcceptsSafeCombiners(t *testing.T) {
	union := func(a, b map[int]bool) map[int]bool {
		maps.Copy(a, b)
		return a
	}
	smallestTwo := func(a, b []int) []int { return slices.Sorted(slices.Values(append(a, b...)))[:2] }
	if err := errors.Join(
		combining(t, math.Max, 1.5, -2, 7),
		combining(t, union, map[int]bool{1: true}, map[int]bool{2: true, 3: true}, map[int]bool{}),
		combining(t, smallestTwo, []int{3}, []int{1}, []int{2}),
	); err != nil {
		t.Error(err)
	}
}

func TestTrialsDoWhatTheySay(t *testing.T) {
	for _, size := range []int{3, 3000} {
		var mapped, reduced, tasks int
		build := func(job *thresh.Job) thresh.Data[int] {
			mapped, reduced, tasks = 0, 0, 0
			pairs := thresh.MapSplit(Slice(job, count(size)), func(_ *thresh.Task, numbers iter.Seq[int], emit func(thresh.Pair[int, int])) error {
				tasks++
				for n := range numbers {
					mapped++
					emit(thresh.Pair[int, int]{Value: n})
				}
				return nil
			})
			return thresh.Reduce(pairs, func(*thresh.Task, int, *thresh.Values[int], func(int)) error {
				reduced++
				return nil
			})
		}
		run := func(how trial, plain plan.Stats) plan.Stats {
			how.dir = t.TempDir()
			found, err := runTrial(t.Context(), how, &result[int]{stats: plain}, build)
			if err != nil {
				t.Fatal(err)
			}
			return found.stats
		}
		plain := run(trial{}, plan.Stats{})
		if run(trial{retry: true}, plain); mapped != 2*size || reduced != 2 {
			t.Errorf("with retries, %d records were mapped %d times, and one key reduced %d times", size, mapped, reduced)
		}
		if spilled := run(trial{spill: true}, plain); spilled.SpilledBytes == 0 || tasks < min(size, spillTasks) {
			t.Errorf("%d records made %d tasks, and spilled %d bytes", size, tasks, spilled.SpilledBytes)
		}
	}
}

func TestAFailureNamesTheRecordAndLeavesNothing(t *testing.T) {
	tmp := t.TempDir()
	t.Setenv("TMPDIR", tmp)
	_, err := Run(t.Context(), func(job *thresh.Job) thresh.Data[int] {
		return thresh.FlatMap(Slice(job, count(5)), func(_ *thresh.Task, n int, _ func(int)) error {
			if n == 2 {
				return io.ErrNoProgress
			}
			return nil
		})
	})
	if wantError(t, err, "map slice1:3: "); !errors.Is(err, io.ErrNoProgress) {
		t.Errorf("%v does not wrap the function's error", err)
	}
	if left, _ := os.ReadDir(tmp); len(left) > 0 {
		t.Errorf("%v was left", left)
	}
}

func TestMisuse(t *testing.T) {
	type private struct{ n int }
	_, err := Run(t.Context(), func(job *thresh.Job) thresh.Data[private] { return Slice(job, []private{{1}}) })
	wantError(t, err, "field n", "unexported")

	_, err = thresh.Run(t.Context(), thresh.Config{Stdout: io.Discard}, func(job *thresh.Job) error {
		thresh.WriteText(Slice(job, count(1)), "")
		return nil
	})
	wantError(t, err, "only for jobs under threshtest.Run")
}

func TestReportsAFunctionThatExpectsEveryKey(t *testing.T) {
	largest := func(options ...thresh.Option) error {
		_, err := Run(t.Context(), func(job *thresh.Job) thresh.Data[int] {
			keyed := thresh.Map(Slice(job, count(6)), func(_ *thresh.Task, n int, emit func(int, int)) error {
				emit(n, 1)
				return nil
			})
			return thresh.MapSplit(thresh.Combine(keyed, thresh.Sum, options...), func(_ *thresh.Task, pairs iter.Seq[thresh.Pair[int, int]], emit func(int)) error {
				if all := slices.Collect(pairs); len(all) > 0 {
					emit(all[len(all)-1].Key)
				}
				return nil
			})
		})
		return err
	}
	wantError(t, largest(), "several partitions", "Partitions(1)")
	if err := largest(thresh.Partitions(1)); err != nil {
		t.Error(err)
	}
}

func TestReportsWhatIsKeptForALaterCall(t *testing.T) {
	_, err := Run(t.Context(), func(job *thresh.Job) thresh.Data[int] {
		var first func(int)
		return thresh.FlatMap(Slice(job, count(3)), func(_ *thresh.Task, n int, emit func(int)) error {
			if n == 0 {
				first = emit
			}
			first(n)
			return nil
		})
	})
	wantError(t, err, "slice1:2", "emit was used during a later call")

	_, err = Run(t.Context(), func(job *thresh.Job) thresh.Data[int] {
		var first *thresh.Values[int]
		pairs := Slice(job, []thresh.Pair[int, int]{{Key: 0}, {Key: 1}, {Key: 2}})
		return thresh.Reduce(pairs, func(_ *thresh.Task, key int, values *thresh.Values[int], emit func(int)) error {
			switch key {
			case 0:
				first = values
			case 2:
				emit(first.Len())
			}
			return nil
		})
	})
	wantError(t, err, `key "2"`, "Values were used after")
}

func TestFaultsOfRoundsAreFound(t *testing.T) {
	calls := 0
	for want, build := range map[string]func(*thresh.Job) []int{
		"": func(job *thresh.Job) []int {
			drawn, _ := thresh.Decide(job, func() ([]int, error) { calls++; return []int{calls}, nil })
			return drawn
		},
		"does not do the same in every process": func(job *thresh.Job) []int {
			_, _ = thresh.Collect(thresh.FromSlice(job, []int{1}))
			calls++
			return []int{calls}
		},
		"the Collect at threshtest_test.go:": func(job *thresh.Job) []int {
			kept, _ := thresh.Collect(thresh.Filter(thresh.FromSlice(job, []int{1, 2}), func(int) bool { calls++; return calls%3 == 0 }))
			return kept
		},
	} {
		calls = 0
		_, err := Run(t.Context(), func(job *thresh.Job) thresh.Data[int] { return thresh.FromSlice(job, build(job)) })
		if (err == nil) != (want == "") || err != nil && !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
