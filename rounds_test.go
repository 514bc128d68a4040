package thresh_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"iter"
	"math/rand/v2"
	"os"
	"path/filepath"
	"reflect"
	"runtime"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/thresh/thresh"
)

// endRound ends a round with nothing to collect.
func endRound(job *thresh.Job) { _, _ = thresh.Collect(thresh.FromSlice(job, []int{})) }

// Each round makes a new collection of some earlier ones, and collects it. The same is done with slices.
func TestRoundsAgreeWithSlices(t *testing.T) {
	for seed := range uint64(20) {
		random := rand.New(rand.NewPCG(seed, 0))
		config := thresh.Config{Reducers: random.IntN(4), SplitSize: 200 << random.IntN(12), Workdir: t.TempDir(), Stdout: io.Discard}
		if random.IntN(2) == 0 {
			config.Output = filepath.Join(t.TempDir(), "out")
		}
		_, err := thresh.Run(t.Context(), config, func(job *thresh.Job) error {
			var kept []thresh.Data[string]
			var want [][]string
			for round := range 6 {
				fresh := make([]string, random.IntN(20))
				for i := range fresh {
					fresh[i] = strings.Repeat(fmt.Sprint(i), random.IntN(1+int(config.SplitSize)/8))
				}
				data := thresh.FromSlice(job, fresh, thresh.Partitions(1+random.IntN(3)))
				if round > 0 {
					i := random.IntN(len(kept))
					data, fresh = thresh.Union(kept[i], data), slices.Concat(want[i], fresh)
					if random.IntN(2) == 0 {
						thresh.Drop(kept[i])
						kept, want = slices.Delete(kept, i, i+1), slices.Delete(want, i, i+1)
					}
				}
				if random.IntN(2) == 0 {
					data, fresh = thresh.Sort(data, strings.ToLower), slices.Sorted(slices.Values(fresh))
				}
				kept, want = append(kept, thresh.Named(thresh.Keep(data), "make")), append(want, fresh)
				i := random.IntN(len(kept))
				got, err := thresh.Collect(kept[i])
				if err != nil {
					return err
				}
				wantRecords(t, fmt.Sprintf("round %d of seed %d", round, seed), got, want[i])
			}
			thresh.WriteText(kept[0], job.Output())
			return nil
		})
		if err != nil {
			t.Fatal(err)
		}
		wantEmpty(t, config.Workdir)
	}
}

func TestSinksOfEveryRoundCommitTogether(t *testing.T) {
	input := tempLines(t, "a 1", "bad", "b 2")
	for _, fails := range []bool{false, true} {
		dir, result, err := intoFolder(t, thresh.Config{SkipBadRecords: 2}, func(job *thresh.Job) {
			early, late, _ := job.Output("early"), job.Output("late"), job.Output("never")
			pairs := thresh.Keep(each(readPairs(job, input), func(t *thresh.Task, p pair) pair { t.Count("seen", 1); return p }))
			thresh.WriteText(pairs, early)
			endRound(job)
			if _, err := os.Stat(early); err == nil {
				t.Error("an output can be seen before the job has ended")
			}
			thresh.WriteText(thresh.Union(pairs, readPairs(job, input)), late)
			if endRound(job); fails {
				_, _ = thresh.Collect(readPairs(job, input))
			}
		})
		if fails {
			wantFailure(t, err, "round 3: ", "more than --skip-bad-records 2")
			wantEmpty(t, filepath.Dir(dir))
			continue
		}
		want := thresh.Result{Counters: map[string]int64{"seen": 2}, RecordsIn: 6, RecordsOut: 6, Rejected: 2}
		if err != nil || !reflect.DeepEqual(result, want) {
			t.Errorf("got %+v, %v", result, err)
		}
		wantRecords(t, "early", partsOf(t, dir, "early"), []string{"a\t1\nb\t2\n"})
		wantRecords(t, "late", partsOf(t, dir, "late"), []string{"a\t1\nb\t2\n", "a\t1\nb\t2\n"})
		rejected, _ := os.ReadFile(filepath.Join(dir, "early", "_rejected.jsonl"))
		if _, err := os.Stat(filepath.Join(dir, "never", "_SUCCESS")); err != nil || strings.Count(string(rejected), `"bad"`) != 2 {
			t.Errorf("%v, and rejected %s", err, rejected)
		}
	}
}

func keptFiles(dir string) []string {
	files, _ := filepath.Glob(filepath.Join(dir, "*", "*.*-*-*"))
	return files
}

func TestDropDeletesOnceTheRoundIsOver(t *testing.T) {
	workdir := t.TempDir()
	wantPrinted(t, thresh.Config{Workdir: workdir}, func(job *thresh.Job) thresh.Data[int] {
		numbers := thresh.Keep(thresh.FromSlice(job, []int{0}))
		for range 5 {
			if endRound(job); len(keptFiles(workdir)) != 1 {
				t.Errorf("the job has the files %v", keptFiles(workdir))
			}
			next := thresh.Keep(each(numbers, func(_ *thresh.Task, n int) int { return n + 1 }))
			thresh.Drop(numbers)
			numbers = next
		}
		return numbers
	}, "5")
}

func TestFinishedRoundsLeaveOnlyTheirAnswers(t *testing.T) {
	liveHeap := func() int64 {
		var stats runtime.MemStats
		runtime.GC()
		runtime.GC() // pools are emptied by the second
		runtime.ReadMemStats(&stats)
		return int64(stats.HeapAlloc)
	}
	const early, late = 10, 510
	heap := map[int]int64{}
	wantPrinted(t, thresh.Config{}, func(job *thresh.Job) thresh.Data[pair] {
		pairs := thresh.Keep(thresh.FromSlice(job, []pair{{"a", 1}}))
		for round := range late + 1 {
			side := thresh.SideInput(pairs, func(iter.Seq[pair]) []byte { return make([]byte, 10_000) })
			next := thresh.Keep(thresh.Combine(pairs, thresh.Sum, thresh.Using(side)))
			thresh.Drop(pairs)
			pairs = next
			if _, _ = thresh.Collect(pairs); round == early || round == late {
				heap[round] = liveHeap()
			}
		}
		return pairs
	}, "a\t1")
	if each := (heap[late] - heap[early]) / (late - early); each > 300 {
		t.Errorf("each round leaves %d bytes", each)
	} else {
		t.Logf("each round leaves %d bytes", each)
	}
}

func TestLostKeptDataFailsTheJobByName(t *testing.T) {
	for want, harm := range map[string]func(path string) error{
		"no such file":  os.Remove,
		"it is damaged": func(path string) error { return os.WriteFile(path, []byte(strings.Repeat("x", 1000)), 0o666) },
		"cut short":     func(path string) error { return os.Truncate(path, 9) },
	} {
		workdir := t.TempDir()
		_, _, err := tryPrinting(t, thresh.Config{Workdir: workdir, SkipBadFiles: 1, SkipBadRecords: 1}, func(job *thresh.Job) thresh.Data[string] {
			words := thresh.Keep(thresh.FromSlice(job, []string{"whale"}))
			endRound(job)
			if err := harm(keptFiles(workdir)[0]); err != nil {
				t.Error(err)
			}
			return words
		})
		wantFailure(t, err, "round 2: ", "the data of Keep at rounds_test.go:", want)
	}
}

func TestMisuseOfRoundsIsRefusedAtTheUsersLine(t *testing.T) {
	type data = thresh.Data[pair]
	type earlier struct {
		job                   *thresh.Job
		plain, kept, dropped  data
		side                  thresh.Side[[]pair]
		written, large, small string
	}
	same := func(_ *thresh.Task, p pair) pair { return p }
	times := func(d data, text string) thresh.Data[string] {
		return each(d, func(*thresh.Task, pair) string { return text })
	}
	input := tempLines(t, "a 1", "b 2", "c 3")
	for want, misuse := range map[string]func(earlier){ // each on one line
		"Count was given data from before the Collect at rounds_test.go:": func(e earlier) { thresh.Count(e.plain) },
		"Union was given data from before":                                func(e earlier) { thresh.Union(e.kept, e.plain) },
		"Collect was given data from before":                              func(e earlier) { _, _ = thresh.Collect(e.plain) },
		"was given a side input from before":                              func(e earlier) { thresh.Reduce(e.kept, listed, thresh.Using(e.side)) },
		"data that was dropped at rounds_test.go":                         func(e earlier) { thresh.Count(e.dropped) },
		"did not come straight from Keep":                                 func(e earlier) { thresh.Drop(each(e.kept, same)) },
		"was not named in time":                                           func(e earlier) { thresh.WriteText(e.kept, e.job.Output("late")) },
		"is already written at rounds_test.go":                            func(e earlier) { thresh.WriteText(e.kept, e.written) },
		"the result is larger than 16 MiB":                                func(e earlier) { _, _ = thresh.Collect(times(e.kept, e.large)) },
		"larger than 16 MiB, which":                                       func(e earlier) { _, _ = thresh.Collect(thresh.Union(times(e.kept, e.small), times(e.kept, e.small))) },
		"the most that Collect or Decide":                                 func(e earlier) { _, _ = thresh.Decide(e.job, func() (string, error) { return e.large, nil }) },
		"must not add to the job":                                         func(e earlier) { whileDeciding(e.job, func() { thresh.Count(e.kept) }) },
		"cannot encode func()":                                            func(e earlier) { thresh.Keep(none[func()](e.kept)) },
	} {
		dir, _, err := intoFolder(t, thresh.Config{}, func(job *thresh.Job) {
			e := earlier{job: job, plain: readPairs(job, input), written: job.Output("written")}
			e.large, e.small = strings.Repeat("x", 17<<20), strings.Repeat("x", 3<<20)
			e.kept, e.dropped, e.side = thresh.Keep(e.plain), thresh.Keep(e.plain), thresh.SideInput(e.plain, slices.Collect)
			thresh.WriteText(e.plain, e.written)
			thresh.Drop(e.dropped)
			endRound(job)
			misuse(e)
		})
		entry := reflect.ValueOf(misuse).Pointer()
		_, line := runtime.FuncForPC(entry).FileLine(entry)
		wantFailure(t, err, fmt.Sprintf("rounds_test.go:%d: ", line), want)
		wantEmpty(t, filepath.Dir(dir))
	}
}

func TestOnlyTheJobsFunctionMayPause(t *testing.T) {
	for _, ask := range []func(*thresh.Job, func() error) error{
		func(job *thresh.Job, inner func() error) error {
			_, err := thresh.Decide(job, func() (int, error) { return 0, inner() })
			return err
		},
		func(job *thresh.Job, inner func() error) error {
			_, err := thresh.Collect(thresh.FlatMap(thresh.FromSlice(job, []int{1}), func(*thresh.Task, int, func(int)) error { return inner() }))
			return err
		},
	} {
		_, err := thresh.Run(t.Context(), thresh.Config{}, func(job *thresh.Job) error {
			return ask(job, func() error {
				_, err := thresh.Decide(job, func() (int, error) { return 0, nil })
				return err
			})
		})
		wantFailure(t, err, "rounds_test.go:", "only the job's own function may call Decide")
	}
}

func TestAnswersTogetherHaveALimit(t *testing.T) {
	if testing.Short() {
		t.Skip("it takes 256 MiB")
	}
	calls, large := 0, make([]byte, 15<<20)
	_, err := thresh.Run(t.Context(), thresh.Config{}, func(job *thresh.Job) error {
		for { // the error is ignored, and even so the job ends
			_, _ = thresh.Decide(job, func() ([]byte, error) { calls++; return large, nil })
		}
	})
	if wantFailure(t, err, "rounds_test.go:", "more than 256 MiB"); calls != 18 {
		t.Errorf("%d values were made", calls)
	}
}

func TestLaterInputMayNotLieInTheOutput(t *testing.T) {
	dir, _, _ := intoFolder(t, thresh.Config{}, func(job *thresh.Job) { thresh.WriteText(thresh.FromSlice(job, []int{1}), job.Output()) })
	_, err := thresh.Run(t.Context(), thresh.Config{Output: dir, Overwrite: true}, func(job *thresh.Job) error {
		endRound(job)
		thresh.WriteText(thresh.ReadLines(job, dir), job.Output())
		return nil
	})
	wantFailure(t, err, "is also an input")
	wantRecords(t, "the output", partsOf(t, dir), []string{"1\n"})
}

func TestTheJobsFunctionLearnsOfAFailure(t *testing.T) {
	errTask := errors.New("a task failed")
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	for _, want := range []error{errTask, context.Canceled} {
		returned := false
		_, err := thresh.Run(ctx, thresh.Config{Stdout: io.Discard}, func(job *thresh.Job) error {
			defer func() { returned = true }()
			_, err := thresh.Collect(thresh.FlatMap(thresh.FromSlice(job, []int{1}), func(t *thresh.Task, _ int, _ func(int)) error {
				if errors.Is(want, context.Canceled) {
					cancel()
					<-t.Context().Done()
				}
				return errTask
			}))
			if !errors.Is(err, want) {
				t.Errorf("Collect returned %v, want %v", err, want)
			}
			return fmt.Errorf("counting: %w", err)
		})
		if !errors.Is(err, want) || !returned || errors.Is(want, errTask) && !strings.HasPrefix(err.Error(), "counting: round 1: map index 0: ") {
			t.Errorf("Run returned %v; the function had returned: %v", err, returned)
		}
	}
}

func whileDeciding(job *thresh.Job, do func()) {
	_, _ = thresh.Decide(job, func() (int, error) { do(); return 0, nil })
}

func TestLoopWithoutASinkLeavesTheOutputAlone(t *testing.T) {
	_, _, err := intoFolder(t, thresh.Config{}, endRound)
	wantFailure(t, err, "the job writes no output")
}

func TestRejectedRecordsAreNoPartOfAnAnswer(t *testing.T) {
	input := tempLines(t, slices.Repeat([]string{strings.Repeat("x", 1<<20)}, 17)...)
	wantRecords(t, "the count", collected(t, thresh.Config{SkipBadRecords: 17}, func(job *thresh.Job) thresh.Data[int64] {
		return thresh.Count(readPairs(job, input))
	}), []int64{0})
}

func TestRunWaitsForTheJobsFunction(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, cancel := context.WithCancel(t.Context())
		returned := false
		_, err := thresh.Run(ctx, thresh.Config{}, func(*thresh.Job) error {
			cancel()
			time.Sleep(time.Hour)
			returned = true
			return nil
		})
		if !errors.Is(err, context.Canceled) || !returned {
			t.Errorf("Run returned %v; the function had returned: %v", err, returned)
		}
	})
}

func TestTwoSinksOnOneFolderAreRefusedBeforeAPause(t *testing.T) {
	_, _, err := intoFolder(t, thresh.Config{}, func(job *thresh.Job) {
		thresh.WriteText(thresh.FromSlice(job, []int{1}), job.Output())
		thresh.WriteText(thresh.FromSlice(job, []int{2}), job.Output())
		_, _ = thresh.Decide(job, func() (int, error) { return 0, nil })
	})
	wantFailure(t, err, "already written", "rounds_test.go")
}
