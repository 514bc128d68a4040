package thresh_test

import (
	"cmp"
	"errors"
	"flag"
	"fmt"
	"iter"
	"maps"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/thresh/thresh"
	"github.com/thresh/thresh/internal/driver"
	"github.com/thresh/thresh/internal/flow"
	"github.com/thresh/thresh/internal/flow/opaque"
	"github.com/thresh/thresh/internal/shuffle"
	"github.com/thresh/thresh/internal/task"
)

var graphSeeds = flag.Uint64("graphs", 100, "how many random jobs to try")

// Each random job is built twice over: from Thresh's operators, and from loops over slices. Values are folded in a way
// that depends on their order, and each function counts its calls.
func TestRandomJobsAgreeWithSlices(t *testing.T) {
	for seed := range *graphSeeds {
		t.Run(fmt.Sprint("seed", seed), func(t *testing.T) {
			t.Parallel()
			random := rand.New(rand.NewPCG(seed, 0))
			var stdout strings.Builder
			config := driver.Config{Reducers: 1 + random.IntN(3), SplitSize: 40 << random.IntN(5), Stdout: &stdout}
			config.Output, config.Workdir = filepath.Join(t.TempDir(), "out"), t.TempDir()
			config.Slots, config.Tight = 1+random.IntN(3), random.IntN(2)*(1<<10)
			config.Settings.SkipBadRecords = random.Int64N(2) << 30
			g := &randomJob{t: t, random: random, config: &config, calls: map[string]int64{}, folders: map[string][]pair{}}
			config.Build = g.build

			final, err := driver.Run(t.Context(), config)
			if err != nil {
				t.Fatal(err)
			}
			g.check("stdout", stdout.String(), g.printed)
			for dir, want := range g.folders {
				g.check(dir, strings.Join(partsOf(t, dir), ""), want)
			}
			if !maps.Equal(final.Counters, g.calls) || final.Totals.Rejected != g.rejected {
				t.Errorf("counted %v and %d bad records, want %v and %d", final.Counters, final.Totals.Rejected, g.calls, g.rejected)
			}
			wantEmpty(t, config.Workdir)
		})
	}
}

// modelled is a collection, and what it should hold.
type modelled struct {
	data    thresh.Data[pair]
	records []pair
	used    bool
}

type randomJob struct {
	t           *testing.T
	random      *rand.Rand
	config      *driver.Config
	collections []*modelled

	calls    map[string]int64
	rejected int64
	folders  map[string][]pair
	printed  []pair
}

func (g *randomJob) check(name, got string, records []pair) {
	var want strings.Builder
	for _, p := range records {
		fmt.Fprintf(&want, "%s\t%d\n", p.Key, p.Value)
	}
	if got != want.String() {
		g.t.Errorf("%s is\n%q, want\n%q", name, got, &want)
	}
}

func (g *randomJob) build(b *flow.Builder) error {
	job := new(opaque.Wrap[thresh.Job](b))
	if g.random.IntN(3) == 0 {
		var failed sync.Map
		b.Env().Trial.AfterCode = func(a *task.Attempt) {
			if _, again := failed.LoadOrStore(a.Task(), true); !again {
				a.Fail(errors.New("the first attempt fails"))
			}
		}
	}
	for range 1 + g.random.IntN(2) {
		g.source(job)
	}
	for range 2 + g.random.IntN(7) {
		steps := []func(){g.flatMap, g.flatMap, g.mapSplit, g.union, g.combine, g.reduce, func() { g.coGroup(false) }}
		steps[g.random.IntN(len(steps))]()
	}
	if g.random.IntN(2) == 0 {
		g.coGroup(true)
		last := g.collections[len(g.collections)-1]
		last.used, g.printed = true, last.records
		thresh.WriteText(last.data, "")
	}
	for i, tw := range g.collections {
		if !tw.used || g.random.IntN(8) == 0 {
			dir := job.Output(fmt.Sprint(i))
			g.folders[dir] = tw.records
			thresh.WriteText(tw.data, dir)
		}
	}
	return nil
}

func (g *randomJob) add(data thresh.Data[pair], records []pair) {
	g.collections = append(g.collections, &modelled{data: data, records: records})
}

// pick favours recent collections, so that jobs grow deep.
func (g *randomJob) pick() *modelled {
	tw := g.collections[max(g.random.IntN(len(g.collections)), g.random.IntN(len(g.collections)))]
	tw.used = true
	return tw
}

// counter expects the step that is being added to count the given number of calls.
func (g *randomJob) counter(calls int) string {
	name := fmt.Sprint("step ", len(g.collections))
	if calls > 0 {
		g.calls[name] = int64(calls)
	}
	return name
}

func (g *randomJob) source(job *thresh.Job) {
	var lines []string
	var records []pair
	for range g.random.IntN(8) * 9 {
		p := pair{Key: keyFor(g.random.Int()), Value: g.random.IntN(1000)}
		lines, records = append(lines, fmt.Sprint(p.Key, " ", p.Value)), append(records, p)
	}
	g.add(readPairs(job, tempLines(g.t, lines...)), records)
}

// keyFor has keys that start with one another, and the bytes that an encoding would have to escape.
func keyFor(n int) string {
	keys := []string{"", "\x00", "a", "a\x00", "a\x00\x01", "a\x01", "ab", "b", "é", "\xff", "\xff\xff", strings.Repeat("k", 20)}
	return keys[n%len(keys)]
}

func foldInOrder(values iter.Seq[int]) (total int) {
	for value := range values {
		total = (total*31 + value + 1) % 1_000_003
	}
	return total
}

func valuesOf(records []pair) iter.Seq[int] {
	return func(yield func(int) bool) {
		for i := 0; i < len(records) && yield(records[i].Value); i++ { //nolint:revive // the condition is the whole loop
		}
	}
}

// side perhaps makes a side input, and returns how to get it and what it should be.
func (g *randomJob) side() (using thresh.Option, get func(*thresh.Task) int, want int) {
	if g.random.IntN(3) > 0 {
		return thresh.Option{}, func(*thresh.Task) int { return 0 }, 0
	}
	in := g.pick()
	side := thresh.SideInput(each(in.data, func(_ *thresh.Task, p pair) int { return p.Value }), foldInOrder)
	return thresh.Using(side), side.Get, foldInOrder(valuesOf(in.records))
}

func (g *randomJob) flatMap() {
	in, skipping := g.pick(), g.config.Settings.SkipBadRecords > 0
	using, get, side := g.side()
	fn := func(p pair, side int, emit func(pair)) (bad bool) {
		for i := range p.Value % 3 {
			emit(pair{Key: keyFor(p.Value + i), Value: p.Value/3 + side})
		}
		return skipping && p.Value%7 == 0
	}
	var want []pair
	for _, p := range in.records {
		if before := len(want); fn(p, side, func(p pair) { want = append(want, p) }) {
			want = want[:before]
			g.rejected++
		}
	}
	counter := g.counter(len(in.records))
	g.add(thresh.FlatMap(in.data, func(t *thresh.Task, p pair, emit func(pair)) error {
		if t.Count(counter, 1); fn(p, get(t), emit) {
			return thresh.BadRecord(errors.New("unlucky"))
		}
		return nil
	}, using), want)
}

func (g *randomJob) mapSplit() {
	in := g.pick()
	using, get, side := g.side()
	var want []pair
	for _, p := range in.records {
		want = append(want, pair{Key: p.Key, Value: p.Value + side})
	}
	counter := g.counter(len(want))
	g.add(thresh.MapSplit(in.data, func(t *thresh.Task, records iter.Seq[pair], emit func(pair)) error {
		side := get(t)
		for _, p := range slices.Collect(records) { // so all is emitted after the input has ended
			t.Count(counter, 1)
			emit(pair{Key: p.Key, Value: p.Value + side})
		}
		return nil
	}, using), want)
}

func (g *randomJob) union() {
	a, b := g.pick(), g.pick()
	g.add(thresh.Union(a.data, b.data), slices.Concat(a.records, b.records))
}

// route picks a way to partition, and returns the keys of records in the order that it gives them.
func (g *randomJob) route(in thresh.Data[pair], records []pair, printed bool) (thresh.Data[pair], []thresh.Option, []string) {
	count, options := g.config.Reducers, []thresh.Option{}
	if g.random.IntN(3) == 0 {
		count = 1 + g.random.IntN(5)
		options = append(options, thresh.Partitions(count))
	}
	start := func(key string) string { return key[:min(len(key), 1)] }
	choose := func(key string, count int) int { return shuffle.HashPartition([]byte(key), count) }
	switch g.random.IntN(5) {
	case 0:
		choose = func(key string, count int) int { return len(key) % count }
		in = thresh.Partition(in, choose)
	case 1:
		choose = func(key string, count int) int { return shuffle.HashPartition([]byte(start(key)), count) }
		in = thresh.PartitionBy(in, start)
	case 2:
		count, options = 1, append(options, thresh.TotalOrder())
	}
	if printed {
		count = 1
	}
	var keys []string
	for _, p := range records {
		keys = append(keys, p.Key)
	}
	slices.SortFunc(keys, func(a, b string) int { return cmp.Or(choose(a, count)-choose(b, count), strings.Compare(a, b)) })
	return in, options, slices.Compact(keys)
}

// order perhaps sorts values, by something that often ties, and returns each key's records.
func (g *randomJob) order(in *modelled) (thresh.Data[pair], map[string][]pair) {
	data, records := in.data, slices.Clone(in.records)
	if g.random.IntN(2) == 0 {
		data = thresh.SortValues(data, keyFor)
		slices.SortStableFunc(records, func(a, b pair) int { return strings.Compare(keyFor(a.Value), keyFor(b.Value)) })
	}
	byKey := map[string][]pair{}
	for _, p := range records {
		byKey[p.Key] = append(byKey[p.Key], p)
	}
	return data, byKey
}

func (g *randomJob) combine() {
	in := g.pick()
	data, options, keys := g.route(in.data, in.records, false)
	want := make([]pair, len(keys))
	for _, p := range in.records {
		i := slices.Index(keys, p.Key)
		want[i] = pair{Key: p.Key, Value: want[i].Value + p.Value}
	}
	g.add(thresh.Combine(data, thresh.Sum, options...), want)
}

func (g *randomJob) reduce() {
	in := g.pick()
	data, byKey := g.order(in)
	data, options, keys := g.route(data, in.records, false)
	using, get, side := g.side()
	var want []pair
	for _, key := range keys {
		want = append(want, pair{Key: key, Value: foldInOrder(valuesOf(byKey[key])) + side}, pair{Key: "b", Value: len(byKey[key])})
	}
	counter := g.counter(len(keys))
	g.add(thresh.Reduce(data, func(t *thresh.Task, key string, values *thresh.Values[int], emit func(pair)) error {
		t.Count(counter, 1)
		emit(pair{Key: key, Value: foldInOrder(values.All()) + get(t)})
		emit(pair{Key: "b", Value: values.Len()})
		return nil
	}, append(options, using)...), want)
}

func (g *randomJob) coGroup(printed bool) {
	a, b := g.pick(), g.pick()
	left, lefts := g.order(a)
	right, rights := g.order(b)
	right, options, keys := g.route(right, slices.Concat(a.records, b.records), printed)
	var want []pair
	for _, key := range keys {
		want = append(want, pair{Key: key, Value: foldInOrder(valuesOf(lefts[key])) + 2*foldInOrder(valuesOf(rights[key]))})
	}
	counter := g.counter(len(keys))
	g.add(thresh.CoGroup(left, right, func(t *thresh.Task, key string, left, right *thresh.Values[int], emit func(pair)) error {
		t.Count(counter, 1)
		emit(pair{Key: key, Value: foldInOrder(left.All()) + 2*foldInOrder(right.All())})
		return nil
	}, options...), want)
}
