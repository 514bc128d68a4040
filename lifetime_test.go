package thresh_test

import (
	"errors"
	"fmt"
	"io"
	"iter"
	"os"
	"path/filepath"
	"runtime/metrics"
	"slices"
	"strings"
	"testing"

	"github.com/thresh/thresh"
)

// oneTaskAtATime cuts a hundred lines into several tasks that share one slot, and so one arena.
var oneTaskAtATime = thresh.Config{Slots: 1, SplitSize: 200, MaxAttempts: 1, Reducers: 2}

func wantPanic(t *testing.T, text string, call func()) {
	t.Helper()
	defer func() {
		if cause := recover(); !strings.Contains(fmt.Sprint(cause), text) {
			t.Errorf("got the panic %v, want one with %q", cause, text)
		}
	}()
	call()
}

// followers is each kind of thing that an emit can lead to.
var followers = map[string]func(thresh.Data[pair], *thresh.Job){
	"a combiner": func(in thresh.Data[pair], job *thresh.Job) {
		thresh.WriteText(thresh.Combine(in, thresh.Sum), job.Output())
	},
	"a shuffle": func(in thresh.Data[pair], job *thresh.Job) { thresh.WriteText(thresh.Reduce(in, listed), job.Output()) },
	"a sink":    func(in thresh.Data[pair], job *thresh.Job) { thresh.WriteJSON(in, job.Output()) },
	"subfolders": func(in thresh.Data[pair], job *thresh.Job) {
		thresh.WriteText(thresh.Subfolders(in, func(p pair) string { return p.Key }), job.Output())
	},
	"a function": func(in thresh.Data[pair], job *thresh.Job) {
		thresh.WriteText(thresh.FlatMap(in, func(*thresh.Task, pair, func(string)) error { return nil }), job.Output())
	},
	"MapSplit": func(in thresh.Data[pair], job *thresh.Job) {
		thresh.WriteText(thresh.MapSplit(in, func(*thresh.Task, iter.Seq[pair], func(string)) error { return nil }), job.Output())
	},
}

func TestAKeptEmitPanics(t *testing.T) {
	input := tempLines(t, numbered(100, 7)...)
	for name, follow := range followers {
		for _, skipping := range []int64{0, 1} {
			t.Run(fmt.Sprint(name, " ", skipping), func(t *testing.T) {
				config := oneTaskAtATime
				config.SkipBadRecords = skipping
				var kept func(string, int)
				run := func(keepFirst bool) error {
					kept = nil
					_, _, err := intoFolder(t, config, func(job *thresh.Job) {
						follow(thresh.Map(thresh.ReadLines(job, input), func(_ *thresh.Task, _ string, emit func(string, int)) error {
							if kept == nil || !keepFirst {
								kept = emit
							}
							kept("key", 1)
							return nil
						}), job)
					})
					return err
				}
				wantFailure(t, run(true), "in.txt:", "emit", "must not be kept")
				if err := run(false); err != nil {
					t.Fatal(err)
				}
				wantPanic(t, "must not be kept", func() { kept("key", 1) })
			})
		}
	}
}

type keepingFormat struct{ emit *func(string) }

func (f keepingFormat) Decode(_ *thresh.Task, _ io.Reader, emit func(string)) error {
	*f.emit = emit
	return nil
}

func (f keepingFormat) Read(t *thresh.Task, r thresh.Range, emit func(string)) error {
	return f.Decode(t, r.File, emit)
}

func TestWhatOtherFunctionsKeepPanicsToo(t *testing.T) {
	input := tempLines(t, "a 1")
	var fromFormat, fromSource, fromSplit, fromReduce func(string)
	var records iter.Seq[string]
	wantPrinted(t, oneTaskAtATime, func(job *thresh.Job) thresh.Data[string] {
		return thresh.Union(
			thresh.Read(job, keepingFormat{&fromFormat}, input),
			thresh.ReadSource(job, keepingFormat{&fromSource}, input),
			thresh.MapSplit(thresh.ReadLines(job, input), func(_ *thresh.Task, lines iter.Seq[string], emit func(string)) error {
				records, fromSplit = lines, emit
				return nil
			}),
			thresh.Reduce(readPairs(job, input), func(_ *thresh.Task, _ string, _ *thresh.Values[int], emit func(string)) error {
				fromReduce = emit
				return nil
			}))
	})
	for _, emit := range []func(string){fromFormat, fromSource, fromSplit, fromReduce} {
		wantPanic(t, "must not be kept", func() { emit("late") })
	}
	wantPanic(t, "after its function had returned", func() { _ = slices.Collect(records) })
}

func TestKeptValuesPanic(t *testing.T) {
	input := tempLines(t, numbered(100, 7)...)
	for name, keep := range map[string]func(*thresh.Values[int]) (use func()){
		"All": func(values *thresh.Values[int]) func() {
			all := values.All()
			return func() { _ = slices.Collect(all) }
		},
		"Values": func(values *thresh.Values[int]) func() { return func() { _ = slices.Collect(values.All()) } },
		"Len":    func(values *thresh.Values[int]) func() { return func() { values.Len() } },
		"a pass that has begun": func(values *thresh.Values[int]) func() {
			next, stop := iter.Pull(values.All())
			t.Cleanup(stop)
			next()
			return func() { next() }
		},
	} {
		t.Run(name, func(t *testing.T) {
			var use func()
			run := func(duringNextKey bool) error {
				use = nil
				_, _, err := intoFolder(t, oneTaskAtATime, func(job *thresh.Job) {
					thresh.WriteText(thresh.Reduce(readPairs(job, input), func(_ *thresh.Task, _ string, values *thresh.Values[int], _ func(int)) error {
						if use != nil && duringNextKey {
							use()
						}
						use = keep(values)
						return nil
					}, thresh.Partitions(1)), job.Output())
				})
				return err
			}
			wantFailure(t, run(true), `key "k1"`, "Values were used after", "slices.Collect")
			if err := run(false); err != nil {
				t.Fatal(err)
			}
			wantPanic(t, "Values were used after", use)
		})
	}
}

func TestRunForcesNoCollection(t *testing.T) {
	forced := func() uint64 {
		sample := []metrics.Sample{{Name: "/gc/cycles/forced:gc-cycles"}}
		metrics.Read(sample)
		return sample[0].Value.Uint64()
	}
	long := strings.Repeat("x", 5<<20)
	input, before := tempLines(t, long+"a 1", long+"b 2", long+"a 3"), forced()
	wantPrinted(t, thresh.Config{}, func(job *thresh.Job) thresh.Data[string] {
		return thresh.Reduce(readPairs(job, input), listed)
	}, long+"a [1 3]", long+"b [2]")
	if after := forced(); after != before {
		t.Errorf("%d collections were forced", after-before)
	}
}

func TestAnAbandonedReaderGivesItsWindowBack(t *testing.T) {
	// Two lines, in a frame with a window of 128 MiB. Under so little memory, no other task can read while it is held.
	input := filepath.Join(t.TempDir(), "in.zst")
	if err := os.WriteFile(input, []byte("\x28\xb5\x2f\xfd\x00\x88\x21\x00\x00a\nb\n"), 0o666); err != nil {
		t.Fatal(err)
	}
	_, _, err := tryPrinting(t, thresh.Config{Memory: 32 << 20, MaxAttempts: 2}, func(job *thresh.Job) thresh.Data[string] {
		return thresh.MapSplit(thresh.ReadLines(job, input), func(_ *thresh.Task, lines iter.Seq[string], _ func(string)) error {
			next, _ := iter.Pull(lines)
			line, _ := next()
			return errors.New("gave up at " + line)
		})
	})
	wantFailure(t, err, "gave up at a")
}
