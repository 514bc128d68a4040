package thresh_test

import (
	"fmt"
	"io"
	"reflect"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/thresh/thresh"
)

func none[T any](in thresh.Data[pair]) thresh.Data[T] {
	return each(in, func(*thresh.Task, pair) T { panic("a refused job ran") })
}

func TestMisuseIsRefusedAtTheUsersLine(t *testing.T) {
	type (
		data    = thresh.Data[pair]
		private struct{ Outer struct{ inner int } }
	)
	first := func(string, int) int { return 0 }
	same := func(n int) int { return n }
	name := func(p pair) string { return p.Key }
	drop := func(*thresh.Task, pair, func(int)) error { return nil }
	join := func(*thresh.Task, string, *thresh.Values[int], *thresh.Values[int], func(int)) error { return nil }
	input := tempLines(t, "a 1")
	for want, misuse := range map[string]func(data){ // each on one line
		"field Outer.inner: it is unexported":     func(d data) { thresh.Reduce(none[thresh.Pair[int, private]](d), listed) },
		"cannot encode chan int":                  func(d data) { thresh.Combine(none[thresh.Pair[int, chan int]](d), nil) },
		"cannot encode map[int]int":               func(d data) { thresh.Reduce(none[thresh.Pair[map[int]int, int]](d), listed) },
		"cannot encode *int":                      func(d data) { thresh.SortValues(d, func(n int) *int { return &n }) },
		"cannot encode func()":                    func(d data) { thresh.SideInput(none[func()](d), slices.Collect) },
		"use WriteJSON":                           func(d data) { thresh.WriteText(none[map[int]int](d), "x") },
		"Partitions(0)":                           func(d data) { thresh.Reduce(d, listed, thresh.Partitions(0)) },
		"FlatMap has no shuffle":                  func(d data) { thresh.FlatMap(d, drop, thresh.TotalOrder()) },
		"both Partition and TotalOrder":           func(d data) { thresh.Reduce(thresh.Partition(d, first), listed, thresh.TotalOrder()) },
		"Partition on both inputs":                func(d data) { thresh.CoGroup(thresh.Partition(d, first), thresh.Partition(d, first), join) },
		"LeftJoin was given Partition on both":    func(d data) { thresh.LeftJoin(thresh.Partition(d, first), thresh.Partition(d, first)) },
		"Distinct is Using a Side":                func(d data) { thresh.Distinct(d, thresh.Using(thresh.Side[int]{})) },
		"Union cannot follow Partition":           func(d data) { thresh.Union(d, thresh.Partition(d, first)) },
		"Combine cannot follow SortValues":        func(d data) { thresh.Combine(thresh.SortValues(d, same), thresh.Sum) },
		"FlatMap cannot follow Subfolders":        func(d data) { thresh.FlatMap(thresh.Subfolders(d, name), drop) },
		"Top was asked for -1 records":            func(d data) { thresh.Top(d, -1, name) },
		"a fraction of 1.5":                       func(d data) { thresh.Sample(d, 1.5, 0) },
		"cannot name a step":                      func(d data) { thresh.Named(d, "two\nlines") },
		"a Side that did not come from SideInput": func(d data) { thresh.FlatMap(d, drop, thresh.Using(thresh.Side[int]{})) },
	} {
		_, _, err := tryPrinting(t, thresh.Config{}, func(job *thresh.Job) data {
			pairs := readPairs(job, input)
			misuse(pairs)
			return pairs
		})
		entry := reflect.ValueOf(misuse).Pointer()
		_, line := runtime.FuncForPC(entry).FileLine(entry)
		wantFailure(t, err, fmt.Sprintf("misuse_test.go:%d: ", line), want)
	}
}

func TestJobsThatCannotRunAreRefused(t *testing.T) {
	input := tempLines(t, "a")
	for want, build := range map[string]func(*thresh.Job, thresh.Data[string]){
		"writes no output":               func(*thresh.Job, thresh.Data[string]) {},
		"no input":                       func(job *thresh.Job, _ thresh.Data[string]) { thresh.WriteText(thresh.ReadLines(job), "") },
		"writes folders, so it needs -o": func(job *thresh.Job, d thresh.Data[string]) { thresh.WriteText(d, job.Output("a")) },
		"subfolders, so it needs -o": func(_ *thresh.Job, d thresh.Data[string]) {
			thresh.WriteText(thresh.Subfolders(d, strings.ToLower), "")
		},
		"only one can be stdout": func(_ *thresh.Job, d thresh.Data[string]) {
			thresh.WriteText(d, "")
			thresh.WriteText(d, "")
		},
		"name each of them with Job.Output": func(_ *thresh.Job, d thresh.Data[string]) {
			dir := t.TempDir()
			thresh.WriteText(d, dir+"/a")
			thresh.WriteText(d, dir+"/a/b")
		},
	} {
		_, err := thresh.Run(t.Context(), thresh.Config{Stdout: io.Discard}, func(job *thresh.Job) error {
			build(job, thresh.ReadLines(job, input))
			return nil
		})
		wantFailure(t, err, want)
	}
}
