package thresh_test

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"runtime"
	"runtime/metrics"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/thresh/thresh"
	"github.com/thresh/thresh/internal/testenv/self"
)

// globals describes what a library might change in its program.
func globals() string {
	settings := []metrics.Sample{{Name: "/gc/gogc:percent"}, {Name: "/gc/gomemlimit:bytes"}, {Name: "/sched/gomaxprocs:threads"}}
	metrics.Read(settings)
	var flags []string
	flag.VisitAll(func(f *flag.Flag) { flags = append(flags, f.Name) })
	dir, _ := os.Getwd()
	return fmt.Sprintf("%v %v %v %s %v %p", settings, flags, flag.Parsed(), dir, os.Environ(), slog.Default())
}

// runQuietly is a program with jobs that succeed, skip a record and panic. It prints only what is wrong.
func runQuietly() {
	before := globals()
	for _, input := range []string{"a 1\n", "a x\n", "a 0\n"} {
		config := thresh.Config{Stdin: strings.NewReader(input), Stdout: io.Discard, SkipBadRecords: 1}
		_, err := thresh.Run(context.Background(), config, func(job *thresh.Job) error {
			thresh.WriteText(each(thresh.Combine(readPairs(job, "-"), thresh.Sum), func(t *thresh.Task, p pair) int {
				t.Logger().Error("nobody listens")
				if during := globals(); during != before {
					fmt.Println(before, "became", during)
				}
				return 1 / p.Value
			}), "")
			return nil
		})
		if (err != nil) != (input == "a 0\n") {
			fmt.Println(input, err)
		}
	}
	if after := globals(); after != before {
		fmt.Println(before, "became", after)
	}
	for _, path := range []string{"/metrics", "/debug/vars", "/debug/pprof/"} {
		if _, pattern := http.DefaultServeMux.Handler(httptest.NewRequest(http.MethodGet, path, nil)); pattern != "" {
			fmt.Println(pattern, "is served")
		}
	}
	fmt.Print("done")
}

func TestRunNeverPrintsExitsOrTouchesGlobals(t *testing.T) {
	t.Setenv(programVariable, "quiet")
	if stdout, stderr, code := self.Run(t, ""); stdout != "done" || stderr != "" || code != 0 {
		t.Errorf("exit code %d, with\n%s\n%s", code, stdout, stderr)
	}
}

func TestRunReturnsWhatWentWrong(t *testing.T) {
	input, workdir := tempLines(t, "a 1", "b 0"), t.TempDir()
	config := thresh.Config{Workdir: workdir}
	_, err := thresh.Run(t.Context(), config, func(*thresh.Job) error { return io.ErrNoProgress })
	if !errors.Is(err, io.ErrNoProgress) {
		t.Errorf("the build function's error became %v", err)
	}

	_, _, err = tryPrinting(t, config, func(job *thresh.Job) thresh.Data[int] {
		return each(readPairs(job, input), func(_ *thresh.Task, p pair) int { return 1 / p.Value })
	})
	wantFailure(t, err, "in.txt:2: panic: ", "divide by zero", "run_test.go:")
	if _, ok := errors.AsType[runtime.Error](err); !ok {
		t.Errorf("%v does not wrap the panic's value", err)
	}

	_, _, err = tryPrinting(t, config, func(job *thresh.Job) thresh.Data[pair] { return readPairs(job, input+".missing") })
	if !errors.Is(err, os.ErrNotExist) {
		t.Errorf("a missing input gave %v", err)
	}

	_, err = thresh.Run(t.Context(), config, func(*thresh.Job) error { panic("in build") })
	wantFailure(t, err, "panic: in build", "run_test.go:")
	wantEmpty(t, workdir)
}

func TestACancelledRunLeavesNothing(t *testing.T) {
	input, dir, goroutines := tempLines(t, numbered(20, 20)...), t.TempDir(), runtime.NumGoroutine()
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	_, err := thresh.Run(ctx, thresh.Config{Workdir: dir, Output: filepath.Join(dir, "out")}, func(job *thresh.Job) error {
		thresh.WriteText(passing(thresh.Combine(readPairs(job, input), thresh.Sum), func(t *thresh.Task) error {
			cancel()
			<-t.Context().Done()
			return nil
		}), job.Output())
		return nil
	})
	if !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
	wantEmpty(t, dir)
	for deadline := time.Now().Add(time.Minute); runtime.NumGoroutine() > goroutines; time.Sleep(time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("%d goroutines have become %d", goroutines, runtime.NumGoroutine())
		}
	}
}

func TestRunPassesOnItsConfig(t *testing.T) {
	var log strings.Builder
	config := thresh.Config{
		Inputs: []string{"-"}, Stdin: strings.NewReader("caf\xe9;b\n;"), Encoding: "latin1", RecordSeparator: ";",
		Logger: slog.New(slog.NewTextHandler(&log, nil)),
	}
	wantPrinted(t, config, func(job *thresh.Job) thresh.Data[string] {
		return each(thresh.ReadLines(job, job.Inputs()...), func(t *thresh.Task, record string) string {
			t.Logger().Info("seen")
			return record
		})
	}, "café", "b\n")
	if strings.Count(log.String(), "msg=seen") != 2 {
		t.Errorf("the log is %q", &log)
	}

	input := tempLines(t, "a 1")
	_, _, err := tryPrinting(t, thresh.Config{TaskTimeout: time.Millisecond, MaxAttempts: 1}, func(job *thresh.Job) thresh.Data[pair] {
		return passing(readPairs(job, input), func(t *thresh.Task) error {
			<-t.Context().Done()
			return nil
		})
	})
	wantFailure(t, err, "no progress for 1ms")
}

func TestProgressKeepsASlowRecordAlive(t *testing.T) {
	const timeout = 300 * time.Millisecond
	input := tempLines(t, "a 1")
	wantPrinted(t, thresh.Config{TaskTimeout: timeout}, func(job *thresh.Job) thresh.Data[pair] {
		return passing(readPairs(job, input), func(t *thresh.Task) error {
			start := time.Now()
			return await(t, "twice the timeout", func() bool {
				t.Progress()
				return time.Since(start) > 2*timeout
			})
		})
	}, "a\t1")
}

func TestATaskHasALimitOnCounters(t *testing.T) {
	input := tempLines(t, numbered(1001, 1)...)
	_, _, err := tryPrinting(t, thresh.Config{}, func(job *thresh.Job) thresh.Data[string] {
		return each(thresh.ReadLines(job, input), func(t *thresh.Task, line string) string {
			t.Count(line, 1)
			return line
		})
	})
	wantFailure(t, err, "in.txt:1001: ", "at most 1000 counters")
}

type closeCounter struct{ closed *atomic.Int64 }

func (c closeCounter) Close() error {
	c.closed.Add(1)
	return nil
}

func TestASetupIsClosedThoughItsTaskExitsTheGoroutine(t *testing.T) {
	var closed atomic.Int64
	setup := thresh.PerTask(func(*thresh.Task) (closeCounter, error) { return closeCounter{&closed}, nil })
	_, _, err := tryPrinting(t, thresh.Config{MaxAttempts: 1}, func(job *thresh.Job) thresh.Data[int] {
		return each(thresh.FromSlice(job, []int{1}), func(t *thresh.Task, n int) int {
			_, _ = setup.Get(t)
			runtime.Goexit()
			return n
		})
	})
	if wantFailure(t, err, "Goexit"); closed.Load() != 1 {
		t.Errorf("it was closed %d times", closed.Load())
	}
}
