package main

import (
	"encoding/xml"
	"io"
	"log"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"
	"testing"
	"time"
	"unicode"

	"golang.org/x/text/unicode/norm"

	"github.com/thresh/thresh/internal/coordinator/snapshot"
	"github.com/thresh/thresh/internal/status/web"
)

func TestMain(m *testing.M) {
	log.SetOutput(io.Discard)
	m.Run()
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// wantError expects an error that holds want, or none if want is empty.
func wantError(t *testing.T, name string, err error, want string) {
	t.Helper()
	if (err == nil) != (want == "") || err != nil && !strings.Contains(err.Error(), want) {
		t.Errorf("%s: got error %v, want %q", name, err, want)
	}
}

func digestParts(t *testing.T, header bool, parts ...string) (digest, error) {
	dir := t.TempDir()
	check(t, os.WriteFile(filepath.Join(dir, "_SUCCESS"), []byte("{}\n"), 0o644))
	for i, part := range parts {
		check(t, os.WriteFile(filepath.Join(dir, "part-"+string(rune('0'+i))), []byte(part), 0o644))
	}
	return digestOf(dir, form{header: header})
}

func TestOutputsThatDifferAreCaught(t *testing.T) {
	for _, c := range []struct {
		match  match
		header bool
		parts  []string
		right  string
		want   string
	}{
		{anyOrder, false, []string{"c\n", "", "a\nb\n"}, "a\nb\nc\n", ""},
		{anyOrder, false, []string{"a\nb\n"}, "a\nb\nc\n", "2 lines against 3"},
		{anyOrder, false, []string{"a\t1\nb\t2\n"}, "a\t2\nb\t1\n", "not the same ones"},
		{anyOrder, false, []string{"a\na\nc\n"}, "b\nb\nc\n", "not the same ones"},
		{anyOrder, false, []string{"a\nb"}, "a\nb\n", "no end"},
		{anyOrder, false, []string{""}, "", "proves nothing"},
		{inOrder, false, []string{"b\n", "a\n"}, "b\na\n", ""},
		{inOrder, false, []string{"a\n", "b\n"}, "b\na\n", "another order"},
		{sorted, false, []string{"a\na\t\n", "b\n"}, "b\na\t\na\n", ""},
		{sorted, false, []string{"b\n", "a\n"}, "b\na\n", "not sorted"},
		{anyOrder, true, []string{"h\nb\n", "h\n", "h\na\n"}, "h\na\nb\n", ""},
		{anyOrder, true, []string{"h\nb\n", "c\na\n"}, "h\na\nb\n", "and another"},
		{anyOrder, true, []string{"g\na\n"}, "h\na\n", "the header"},
	} {
		right, err := digestParts(t, c.header, c.right)
		check(t, err)
		got, err := digestParts(t, c.header, c.parts...)
		if err == nil {
			err = c.match.check(got, right)
		}
		wantError(t, strings.Join(c.parts, "|"), err, c.want)
	}
}

func tinyStore(t *testing.T, datasets ...*dataset) store {
	s, err := openStore(t.TempDir(), 0.0002)
	check(t, err)
	for _, d := range datasets {
		check(t, s.create(t.Context(), d))
	}
	return s
}

func TestDataIsRepeatableAndAsDescribed(t *testing.T) {
	all := []*dataset{words, worldWords, records, sortedRecords, urls, orders}
	first, second := tinyStore(t, all...), tinyStore(t, all...)
	lines := map[*dataset][]string{}
	for _, d := range all {
		a, err := os.ReadFile(first.path(d))
		check(t, err)
		b, err := os.ReadFile(second.path(d))
		check(t, err)
		if excess := int64(len(a)) - int64(float64(d.size)*first.scale); string(a) != string(b) || excess < 0 || excess > 1000 {
			t.Errorf("%s: %d bytes, %d too many; then %d bytes", d.name, len(a), excess, len(b))
		}
		lines[d] = strings.Split(strings.TrimSuffix(string(a), "\n"), "\n")
	}
	notInWords := func(r rune) bool { return r != ' ' && !unicode.IsLetter(r) }
	for d, holds := range map[*dataset]func(string) bool{
		records: func(line string) bool { return len(line) == 99 },
		urls:    func(line string) bool { return 40 <= len(line) && len(line) <= 100 },
		worldWords: func(line string) bool {
			return norm.NFC.IsNormalString(line) && !strings.ContainsFunc(line, notInWords)
		},
	} {
		for _, line := range lines[d] {
			if !holds(line) {
				t.Fatalf("%s has the line %q", d.name, line)
			}
		}
	}
	for d, want := range map[*dataset]bool{records: false, sortedRecords: true} {
		if got, err := digestOf(first.path(d), form{}); err != nil || got.ascending != want {
			t.Errorf("%s: ascending is %v, %v", d.name, got.ascending, err)
		}
	}
}

func tinyRunner(t *testing.T) *runner {
	r, err := newRunner(tinyStore(t, kilobyte), "")
	check(t, err)
	return r
}

func script(text string) command { return shell("sh", text, toStdout, kilobyte) }

func TestCompareCountsOnlyRightRuns(t *testing.T) {
	r := tinyRunner(t)
	right, wrong := script("cat "+kilobyte.path()), script("echo wrong")
	for _, c := range []struct {
		workload
		want string
	}{
		{workload{name: "equal", subject: right, baselines: right.alone()}, ""},
		{workload{name: "unequal", subject: wrong, baselines: right.alone()}, "do not agree"},
		{workload{name: "crash", subject: script("echo because >&2; exit 3"), baselines: right.alone()}, "exit status 3\nbecause"},
		{workload{name: "reference", subject: right.checkedBy(linesOf(kilobyte)), baselines: wrong.alone()}, ""},
		{workload{name: "wrong subject", subject: wrong.checkedBy(right), baselines: wrong.alone()}, "do not agree"},
		{workload{name: "wrong baseline", subject: right.checkedBy(right), baselines: wrong.checkedBy(right).alone()}, "do not agree"},
		{workload{name: "no worker", subject: script("echo wrong").during(killWorker), baselines: wrong.alone()}, "the job ended before"},
		{workload{name: "no page", subject: right.during(followPage), baselines: right.alone()}, "the job ended before"},
	} {
		res, err := r.compare(t.Context(), c.workload, 2)
		wantError(t, c.name, err, c.want)
		if err == nil && (len(res.Subject) != 2 || len(res.Baseline) != 2 || res.InputBytes < 1000) {
			t.Errorf("%s: %+v", c.name, res)
		}
	}
}

func TestEveryPeerIsCheckedAndTheFastestCounts(t *testing.T) {
	r, right := tinyRunner(t), script("echo a")
	res, err := r.compare(t.Context(), workload{subject: right, baselines: []command{script("sleep 1; echo a").as("slow"), right.as("quick")}}, 1)
	if err != nil || res.Against != "quick" || len(res.Slower) != 1 || res.Slower[0].Label != "slow" {
		t.Errorf("%+v, %v", res, err)
	}
	_, err = r.compare(t.Context(), workload{subject: right, baselines: []command{right, script("echo b")}}, 1)
	wantError(t, "a wrong second peer", err, "do not agree")
}

func TestFloatsAgreeToAMillionth(t *testing.T) {
	for row, want := range map[string]string{"a,1,0.30000000000000004": "a,1,300000", "a,1,0.299999": "a,1,299999", "a,50.0": "a,50000000"} {
		if got, err := roundLast(nil, []byte(row)); string(got) != want || err != nil {
			t.Errorf("%s: got %s, %v", row, got, err)
		}
	}
}

func TestAMissingPeerIsReported(t *testing.T) {
	w := workload{subject: script("echo a"), baselines: newCommand("Peer", "no-such-peer", toStdout).alone(), target: target{Speedup: 1}}
	res, err := tinyRunner(t).compare(t.Context(), w, 1)
	check(t, err)
	if row := strings.Join(res.cells(), "|"); !strings.Contains(row, "not checked: no-such-peer is not on PATH") || strings.Contains(row, "met") {
		t.Error(row)
	}
}

func TestPeakRSSIsTheChildsOwn(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("only Linux hands a parent's peak down")
	}
	const size = 256 << 20
	// Not from the heap, whose shadow the race detector never gives back.
	ballast, err := syscall.Mmap(-1, 0, size, syscall.PROT_READ|syscall.PROT_WRITE, syscall.MAP_ANON|syscall.MAP_PRIVATE)
	check(t, err)
	clear(ballast)
	check(t, syscall.Munmap(ballast))
	s, _, err := tinyRunner(t).run(t.Context(), workload{}, script("echo a"), 0)
	check(t, err)
	if s.RSS <= 0 || s.RSS >= size {
		t.Errorf("a shell peaked at %s", mebibytes(s.RSS))
	}
}

func TestDiskUsageCountsSubfolders(t *testing.T) {
	s := tinyStore(t, smallFiles)
	size, err := s.warm(smallFiles)
	check(t, err)
	if used := diskUsage(s.dir); used < size || size < 20_000 {
		t.Errorf("%d bytes take %d on disk", size, used)
	}
}

func TestKillWorkerKillsAChild(t *testing.T) {
	parent := script("sleep 60 & wait $!; echo $?").during(killWorker)
	_, got, err := tinyRunner(t).run(t.Context(), workload{}, parent, time.Millisecond)
	check(t, err)
	want, err := digestParts(t, false, "137\n")
	check(t, err)
	check(t, inOrder.check(got, want))
}

func TestSlowWorkerPausesAChildAndLetsItFinish(t *testing.T) {
	parent := script(`sh -c 'trap "echo continued; exit" CONT; while :; do :; done'; :`).during(slowWorker)
	_, got, err := tinyRunner(t).run(t.Context(), workload{}, parent, 0)
	check(t, err)
	if got.lines != 1 {
		t.Errorf("the child wrote %d lines", got.lines)
	}
}

func TestFollowPageReadsTheRealServer(t *testing.T) {
	server, err := web.Listen("127.0.0.1:0", "")
	check(t, err)
	server.Watch(func() snapshot.Job {
		server.Watch(func() snapshot.Job { return snapshot.Job{} })
		go server.Finish(snapshot.Job{State: snapshot.Succeeded})
		return snapshot.Job{}
	})
	dir := t.TempDir()
	check(t, os.WriteFile(filepath.Join(dir, stderrPath), []byte("status: "+server.URL()+"\n"), 0o644))
	check(t, followPage(t.Context(), process{dir: dir}))
}

func TestFiguresAreMergedJudgedAndDrawn(t *testing.T) {
	path := filepath.Join(t.TempDir(), "figures.json")
	earlier := newFigures(1)
	earlier.add(result{Workload: "fast", Subject: []sample{{Seconds: 9}}})
	earlier.add(result{
		Workload: "big", Against: "a tenth", InputBytes: 1000, Target: target{Cost: 12, Seconds: 20, Scratch: 1.2},
		Subject: []sample{{Seconds: 13, Scratch: 1100}}, Baseline: []sample{{Seconds: 1}},
	})
	check(t, earlier.save(path))
	wantError(t, "another scale", newFigures(0.5).resume(path), "another file")
	f := newFigures(1)
	check(t, f.resume(path))
	// The pairs' ratios are 2, 3 and 0.5; the ratio of the median times would be 1.
	f.add(result{
		Workload: "fast", Against: "<peer>", InputBytes: 5e6, Target: target{Speedup: 1.5, MiB: 100},
		Subject:  []sample{{Seconds: 1, RSS: 1 << 20}, {Seconds: 2, RSS: 101 << 20}, {Seconds: 4}},
		Baseline: []sample{{Seconds: 2}, {Seconds: 6, RSS: 7 << 20}, {Seconds: 2}},
	})
	want := "| fast | 5.0 MB | <peer> | 3 | 2.00 s | 2.00 s | 2.00× as fast | 101 MiB | 7 MiB | ≥ 1.5×: met; under 100 MiB: **missed** |\n" +
		"| big | 1.0 kB | a tenth | 1 | 13.00 s | 1.00 s | 13.00× the time | 0 MiB | 0 MiB | ≤ 12×: **missed**; under 20.00 s: met; scratch (1.10× the input) ≤ 1.2×: met |\n\n"
	if table := f.table(); !strings.Contains(table, "---|\n"+want) {
		t.Errorf("got\n%s\nwant the rows\n%s", table, want)
	}
	svg, err := f.chart()
	check(t, err)
	check(t, xml.Unmarshal([]byte(svg), new(struct{})))
	if !strings.Contains(svg, ">2.00×<") || strings.Contains(svg, "a tenth") {
		t.Errorf("the chart should have one bar, of 2.00×:\n%s", svg)
	}
}

func TestChoose(t *testing.T) {
	chosen, err := choose([]string{"gzip", "sort", "sort-gnu"})
	if err != nil || len(chosen) != 3 || chosen[0].name != "sort-peers" || chosen[2].name != "gzip" {
		t.Errorf("got %v, %v", chosen, err)
	}
	_, err = choose([]string{"wrods"})
	wantError(t, "a typo", err, `"wrods"`)
}
