package driver_test

import (
	"bytes"
	"encoding/hex"
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/thresh/thresh"
	"github.com/thresh/thresh/internal/driver"
	"github.com/thresh/thresh/internal/flow"
	"github.com/thresh/thresh/internal/flow/opaque"
	"github.com/thresh/thresh/internal/plan"
	"github.com/thresh/thresh/internal/worker"
)

var seeds = flag.Uint64("seeds", 12, "random inputs to try each one-shuffle job on")

// A corpus is files of lines. A line is a list of keys, each a colon and then hex, so that a key can be any bytes.
// A key's value is its place, which shows any record that is lost, doubled or out of order.
type corpus struct {
	paths []string
	bytes int
	pairs []thresh.Pair[string, string] // what a sequential reader finds
}

func placeOf(file string, offset int64, index int) string {
	return fmt.Sprintf("%s@%d#%d", filepath.Base(file), offset, index)
}

func pick[T any](random *rand.Rand, choices ...T) T { return choices[random.IntN(len(choices))] }

// randomKeys are such as trip up a sort by prefix: they differ late, in length alone, or by the bytes that pad.
func randomKeys(random *rand.Rand) []string {
	alphabet := pick(random, "\x00\xff", "\x00\x01\xfe\xffab", "abcdefghijklmnopqrstuvwxyz")
	text := func(length int) string {
		letters := make([]byte, length)
		for i := range letters {
			letters[i] = alphabet[random.IntN(len(alphabet))]
		}
		return string(letters)
	}
	shared := text(pick(random, 0, 0, 0, 5, 8, 40))
	prefixes := []string{"", "", "", text(7), text(8), text(15), text(17), text(pick(random, 30, 300))}
	keys := []string{shared}
	for range pick(random, 0, 5, 300, 5000, 5000) {
		keys = append(keys, shared+pick(random, prefixes...)+text(random.IntN(pick(random, 3, 10, 20))))
	}
	if len(keys) > 1000 { // rare, and longer than a block or a tight arena
		keys = append(keys, shared+text(3000), shared+text(70_000))
	}
	return keys
}

func randomCorpus(t *testing.T, random *rand.Rand, records int) corpus {
	var c corpus
	dir, keys, files := t.TempDir(), randomKeys(random), 1+random.IntN(4)
	hotShare := pick(random, 0, 0, 0.6)
	for file := range files {
		path := filepath.Join(dir, fmt.Sprint("in", files-file)) // listed against the order of their names
		var text []byte
		for left := pick(random, records, records, records, 1, 0) / files; left > 0; {
			offset := int64(len(text))
			for index := range random.IntN(5) {
				key := pick(random, keys...)
				if random.Float64() < hotShare {
					key = keys[0]
				}
				text = hex.AppendEncode(append(text, ':'), []byte(key))
				c.pairs = append(c.pairs, thresh.Pair[string, string]{Key: key, Value: placeOf(path, offset, index)})
				left--
			}
			text = append(text, pick(random, "\n", "\n", "\r\n")...)
		}
		if random.IntN(2) == 0 {
			text = bytes.TrimRight(text, "\r\n")
		}
		if err := os.WriteFile(path, text, 0o666); err != nil {
			t.Fatal(err)
		}
		c.paths, c.bytes = append(c.paths, path), c.bytes+len(text)
	}
	return c
}

func readCorpus[K, V any](job *thresh.Job, convert func(key, place string) (K, V)) thresh.Data[thresh.Pair[K, V]] {
	return thresh.Map(thresh.ReadLines(job, job.Inputs()...), func(t *thresh.Task, line string, emit func(K, V)) error {
		for index, field := range strings.Split(line, ":")[1:] {
			key, err := hex.DecodeString(field)
			if err != nil {
				return err
			}
			emit(convert(string(key), placeOf(t.File(), t.Offset(), index)))
		}
		return nil
	})
}

// resultLine sorts as its key does.
func resultLine(key string, value any) string { return fmt.Sprintf("%x\t%v\n", key, value) }

func writeResults[K ~string | ~[]byte, V any](job *thresh.Job, results thresh.Data[thresh.Pair[K, V]]) {
	thresh.Write(results, job.Output(), func(dst []byte, p thresh.Pair[K, V]) ([]byte, error) {
		return append(dst, resultLine(string(p.Key), p.Value)...), nil
	})
}

func asStrings(key, place string) (string, string) { return key, place }

func listPlaces(_ *thresh.Task, key string, places *thresh.Values[string], emit func(thresh.Pair[string, []string])) error {
	emit(thresh.Pair[string, []string]{Key: key, Value: slices.Collect(places.All())})
	return nil
}

func byLength(key string, partitions int) int { return len(key) % partitions }

// oneShuffle is a job, and its result for one key, as a loop would compute it.
type oneShuffle struct {
	build  func(job *thresh.Job)
	perKey func(places []string) any // nil if the job has no shuffle
	// ordered says that the parts are to be read one after another. Otherwise partition, if set, says where a key goes.
	ordered   bool
	partition func(key string, partitions int) int
}

func sumJob(options ...thresh.Option) func(*thresh.Job) {
	return func(job *thresh.Job) {
		lengths := readCorpus(job, func(key, place string) (string, int) { return key, len(place) })
		writeResults(job, thresh.Combine(lengths, thresh.Sum, options...))
	}
}

func listJob(options ...thresh.Option) func(*thresh.Job) {
	return func(job *thresh.Job) {
		writeResults(job, thresh.Reduce(readCorpus(job, asStrings), listPlaces, options...))
	}
}

func sumOf(places []string) any  { return len(strings.Join(places, "")) }
func listOf(places []string) any { return places }

var oneShuffles = map[string]oneShuffle{
	"Combine":             {build: sumJob(), perKey: sumOf},
	"CombineInTotalOrder": {build: sumJob(thresh.TotalOrder()), perKey: sumOf, ordered: true},
	"Reduce":              {build: listJob(), perKey: listOf},
	"ReduceInTotalOrder":  {build: listJob(thresh.TotalOrder()), perKey: listOf, ordered: true},
	"MapOnly":             {build: func(job *thresh.Job) { writeResults(job, readCorpus(job, asStrings)) }, ordered: true},
	"CombineWithPointers": {
		build: func(job *thresh.Job) {
			pairs := readCorpus(job, func(key, place string) ([]byte, string) { return []byte(key), place })
			writeResults(job, thresh.Combine(pairs, func(a, b string) string { return max(a, b) }))
		},
		perKey: func(places []string) any { return slices.Max(places) },
	},
	"OwnPartitioner": {
		build: func(job *thresh.Job) {
			writeResults(job, thresh.Reduce(thresh.Partition(readCorpus(job, asStrings), byLength), listPlaces))
		},
		perKey: listOf, partition: byLength,
	},
}

// reference is the job's result as one part.
func (j oneShuffle) reference(c corpus) []string {
	var lines []string
	groups := map[string][]string{}
	for _, p := range c.pairs {
		lines, groups[p.Key] = append(lines, resultLine(p.Key, p.Value)), append(groups[p.Key], p.Value)
	}
	if j.perKey == nil {
		return lines
	}
	lines = nil
	for _, key := range slices.Sorted(maps.Keys(groups)) {
		lines = append(lines, resultLine(key, j.perKey(groups[key])))
	}
	return lines
}

func (j oneShuffle) config(t *testing.T, c corpus) driver.Config {
	build := func(b *flow.Builder) error {
		j.build(new(opaque.Wrap[thresh.Job](b)))
		return nil
	}
	return driver.Config{
		Spec:        flow.Spec{Build: build, Inputs: c.paths, Output: filepath.Join(t.TempDir(), "out")},
		Resources:   worker.Resources{Memory: 256 << 20, Workdir: t.TempDir()},
		MaxAttempts: 1, // a retry could hide a fault
	}
}

// check compares a job's parts with the reference.
func (j oneShuffle) check(t *testing.T, parts, want []string) {
	t.Helper()
	var got []string
	for index, part := range parts {
		lines := slices.Collect(strings.Lines(part))
		if j.perKey != nil && !slices.IsSorted(lines) {
			t.Fatalf("the keys of part %d do not ascend", index)
		}
		for i := 0; j.partition != nil && i < len(lines); i++ {
			key, _ := hex.DecodeString(lines[i][:strings.IndexByte(lines[i], '\t')])
			if chosen := j.partition(string(key), len(parts)); chosen != index {
				t.Fatalf("key %.50q is in part %d, want %d", key, index, chosen)
			}
		}
		got = append(got, lines...)
	}
	if !j.ordered {
		slices.Sort(got)
	}
	for i := range min(len(got), len(want)) {
		if got[i] != want[i] {
			t.Fatalf("line %d is %.300q, want %.300q", i+1, got[i], want[i])
		}
	}
	if len(got) != len(want) {
		t.Fatalf("%d lines, want %d", len(got), len(want))
	}
}

func partsOf(t *testing.T, dir string) []string {
	t.Helper()
	paths, _ := filepath.Glob(filepath.Join(dir, "part-*"))
	parts := make([]string, len(paths))
	for i, path := range paths {
		contents, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		parts[i] = string(contents)
	}
	return parts
}

// runAtRandom runs a job with any settings that may not change its result.
func runAtRandom(t *testing.T, random *rand.Rand, c corpus, config driver.Config) plan.Stats {
	t.Helper()
	config.Slots = pick(random, 1, 2, 5)
	config.Tight = pick(random, 0, 16<<10, 16<<10, 64<<10, 1<<20)
	config.SplitSize = int64(pick(random, 0, 1+c.bytes/3, 1+c.bytes/17))
	t.Logf("%d records in %d bytes; reducers %d, slots %d, arena %d, split size %d, output %q",
		len(c.pairs), c.bytes, config.Reducers, config.Slots, config.Tight, config.SplitSize, config.Output)
	final, err := driver.Run(t.Context(), config)
	if err != nil {
		t.Fatal(err)
	}
	if left, _ := os.ReadDir(config.Workdir); len(left) > 0 {
		t.Errorf("%s was left in the workdir", left[0].Name())
	}
	return final.Totals
}

func TestOneShuffleJobsGiveTheSequentialResult(t *testing.T) {
	var spilled int64
	for _, name := range slices.Sorted(maps.Keys(oneShuffles)) {
		for seed := range *seeds {
			if testing.Short() && seed >= 4 {
				break
			}
			t.Run(fmt.Sprint(name, "/", seed), func(t *testing.T) {
				job, random := oneShuffles[name], rand.New(rand.NewPCG(seed, uint64(len(name))))
				c := randomCorpus(t, random, pick(random, 8, 500, 6000, 6000))
				want, reducers := job.reference(c), pick(random, 0, 1, 2, 3, 7, 20)

				var runs [2][]string
				for i := range runs {
					config := job.config(t, c)
					config.Reducers = reducers
					totals := runAtRandom(t, random, c, config)
					runs[i], spilled = partsOf(t, config.Output), spilled+totals.SpilledBytes
					job.check(t, runs[i], want)
					if totals.RecordsOut != int64(len(want)) {
						t.Errorf("counted %d records out, want %d", totals.RecordsOut, len(want))
					}
					if job.perKey != nil && reducers > 0 && len(runs[i]) != reducers {
						t.Errorf("%d parts, want %d", len(runs[i]), reducers)
					}
				}
				if !job.ordered && !slices.Equal(runs[0], runs[1]) {
					t.Error("the parts differ between two runs")
				}

				var stdout strings.Builder
				config := job.config(t, c)
				config.Output, config.Stdout, config.Reducers = "", &stdout, reducers
				runAtRandom(t, random, c, config)
				job.check(t, []string{stdout.String()}, want)
			})
		}
	}
	if all := flag.Lookup("test.run").Value.String(); spilled == 0 && !strings.Contains(all, "/") {
		t.Error("no job spilled, so spills went untested")
	}
}
