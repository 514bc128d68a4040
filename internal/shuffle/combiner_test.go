package shuffle

import (
	"encoding/binary"
	"maps"
	"math/rand/v2"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"testing"
	"unsafe"

	"golang.org/x/sys/unix"
	"pgregory.net/rapid"

	"github.com/thresh/thresh/internal/memory"
)

// combined is what left a Combiner that adds up.
type combined struct {
	sums     map[string]int
	released int
	digest   uint64
}

func combineAll(keys []string, value func(i int) int, expected, size int, flat bool) combined {
	result := combined{sums: map[string]int{}}
	table := NewCombiner(CombinerConfig[int, int]{
		Start:        func(first int) int { return first },
		Fold:         func(a, b int) int { return a + b },
		Release:      func(key []byte, value *int) { result.sums[string(key)] += *value; result.released++ },
		Pass:         func(key []byte, value *int) { result.sums[string(key)] += *value; result.released++ },
		Hash:         func(value *int) uint64 { return uint64(*value) },
		Flat:         flat,
		Dense:        flat,
		ExpectedKeys: expected,
	}, make(memory.Block, size))
	add := Adder[string](table)
	for i, key := range keys {
		add(key, value(i))
	}
	table.Flush()
	result.digest = table.Digest()
	return result
}

func one(int) int { return 1 }

func TestCombinerLosesNothing(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		keys, want := []string{strings.Repeat("k", MaxTabledKey), strings.Repeat("k", MaxTabledKey+1)}, map[string]int{}
		for _, r := range drawRecords(t) {
			keys = append(keys, r.key)
		}
		for i, key := range keys {
			want[key] += i
		}
		flat := rapid.Bool().Draw(t, "flat")
		got := combineAll(keys, func(i int) int { return i }, rapid.IntRange(0, 200).Draw(t, "expected"),
			rapid.SampledFrom([]int{0, 3 << 10, 30 << 10, 1 << 20}).Draw(t, "memory"), flat)
		if !maps.Equal(got.sums, want) {
			t.Fatalf("got %v, want %v", got.sums, want)
		}

		slices.Reverse(keys)
		if again := combineAll(keys, func(i int) int { return len(keys) - 1 - i }, 500, 1<<20, flat); again.digest != got.digest {
			t.Fatal("the digest depends on the order or the table")
		}
		if other := combineAll(keys, one, 500, 1<<20, flat); other.digest == got.digest {
			t.Fatal("other values have the same digest")
		}
	})
}

func TestCombinerStepsAsideAndComesBack(t *testing.T) {
	var keys []string
	for i := range 2 * period {
		keys = append(keys, strconv.Itoa(i))
	}
	const repeats = 4 * bypassPeriods * period
	keys = append(keys, slices.Repeat([]string{"hot"}, repeats)...)
	got := combineAll(keys, one, 1000, 1<<20, true)
	if got.sums["hot"] != repeats || len(got.sums) != 2*period+1 {
		t.Fatalf("%d keys, and the hot one %d times", len(got.sums), got.sums["hot"])
	}
	slices.Reverse(keys)
	if combineAll(keys, one, 1<<20, 8<<20, true).digest != got.digest {
		t.Error("the digest depends on which records passed the table by")
	}
	if passed := got.released - 2*period; passed < period || passed > bypassPeriods*period {
		t.Errorf("%d of the repeats passed uncombined", passed)
	}
}

// A short key is loaded with the bytes that follow it, so one at the edge of readable memory is the hard case.
func TestKeysAtTheEndOfMemory(t *testing.T) {
	page := unix.Getpagesize()
	arena, err := memory.Map(2 * page)
	must(t, err)
	defer memory.Unmap(arena)
	must(t, unix.Mprotect(arena[page:], unix.PROT_NONE))
	copy(arena, strings.Repeat("k", page))

	var keys []string
	want := map[string]int{}
	for start := page - 40; start < page; start++ {
		for length := range min(page-start, 20) + 1 {
			keys = append(keys, memory.AsString(arena[start:start+length]))
			want[strings.Repeat("k", length)]++
		}
	}
	if got := combineAll(keys, one, 1000, 1<<20, true); !maps.Equal(got.sums, want) || got.released != len(want) {
		t.Errorf("%d records make %v, want %v", got.released, got.sums, want)
	}
}

func TestTouchReadsWhatPrefetchWould(t *testing.T) {
	data, extents := []byte{1, 2, 4, 8, 16, 32, 64}, []extent{{0, 2}, {3, 3}}
	prefetch(unsafe.Pointer(&data[0]), extents)
	prefetch(nil, nil)
	if got := touch(unsafe.Pointer(&data[0]), extents); got != 1+2+4+8+16+64 {
		t.Errorf("it read the bytes %07b", got)
	}
	prefetchEach(unsafe.Pointer(&data[0]), []uint32{0, 3}, 2)
	prefetchEach(nil, nil, 2)
	if got := touchEach(unsafe.Pointer(&data[0]), []uint32{0, 3}, 2); got != 1+64 {
		t.Errorf("it read the bytes %07b", got)
	}
}

func TestBothVersionsGuessAlike(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	table, right := NewTable(make(memory.Block, 1<<20), 8, 0, func([]byte, uint32) {}), 0
	for range 300 {
		keys := make([]string, random.IntN(BatchSize+1))
		for i := range keys {
			keys[i] = strings.Repeat("k", random.IntN(15)) + strconv.Itoa(random.IntN(500))
		}
		var quick, portable Keys
		quick.Set(keys)
		portable.Set(keys)
		want := slices.Clone(table.missed[:table.newGuess(&portable).runPortably()])
		if got := table.missed[:runGuess(table.newGuess(&quick))]; !slices.Equal(got, want) || quick != portable {
			t.Fatalf("it missed %v, and portably %v", got, want)
		}
		right += len(keys) - len(want)
		table.Find(&quick)
	}
	if right < 30_000 {
		t.Errorf("only %d guesses were right", right)
	}
}

func TestLargeValuesAreCombinedInWhatRoomThereIs(t *testing.T) {
	type histogram [8 << 10]int // 64 KiB
	var digests []uint64
	for _, c := range []struct {
		flat         bool
		size, unique int // unique: keys that are sure to leave as one record
	}{{true, 0, 0}, {true, 64 << 20, 3}, {false, 64 << 20, 3}} {
		sums, released := map[string]int{}, map[string]int{}
		take := func(key []byte, value *histogram) { sums[string(key)] += value[7]; released[string(key)]++ }
		var before, after runtime.MemStats
		space := make(memory.Block, c.size)
		runtime.ReadMemStats(&before)
		table := NewCombiner(CombinerConfig[histogram, histogram]{
			Start:   func(first histogram) histogram { return first },
			Hash:    func(*histogram) uint64 { return 0 },
			Fold:    func(a, b histogram) histogram { a[7] += b[7]; return a },
			Release: take,
			Pass:    take,
			Flat:    c.flat, Dense: true, ExpectedKeys: 1 << 20,
		}, space)
		add := Adder[string](table)
		if runtime.ReadMemStats(&after); after.TotalAlloc-before.TotalAlloc > 1<<20 {
			t.Errorf("%+v: the table took %d bytes of the heap", c, after.TotalAlloc-before.TotalAlloc)
		}

		want, key := map[string]int{}, func(i int) string { return strings.Repeat("k", i%40) }
		for i := range 400 {
			add(key(i), histogram{7: i})
			want[key(i)] += i
		}
		if table.Flush(); !maps.Equal(sums, want) {
			t.Errorf("%+v: got %v", c, sums)
		}
		for i := range c.unique {
			if released[key(i)] != 1 {
				t.Errorf("%+v: key %d left as %d records", c, i, released[key(i)])
			}
		}
		digests = append(digests, table.Digest())
	}
	if len(slices.Compact(digests)) != 1 {
		t.Error("the digest depends on the table")
	}
}

// These keys all have one hash, since their first word cancels Mix's constant.
func TestKeysWhoseHashesCollideCostNoMoreAndLoseNothing(t *testing.T) {
	start := string(binary.LittleEndian.AppendUint64(nil, mixFirst))
	var keys []string
	for i := range 200_000 {
		keys = append(keys, start+strconv.Itoa(i/2))
	}
	got := combineAll(keys, one, 0, 16<<20, true)
	if len(got.sums) != len(keys)/2 || got.sums[keys[0]] != 2 || got.sums[keys[len(keys)-1]] != 2 {
		t.Errorf("%d keys came out", len(got.sums))
	}
}

func TestATableWithRoomReleasesEachKeyOnce(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	keys, want := make([]string, 400_000), map[string]int{}
	for i := range keys {
		n := random.IntN(100_000)
		keys[i] = strings.Repeat("k", n%30) + strconv.Itoa(n)
		want[keys[i]]++
	}
	if got := combineAll(keys, one, 0, 16<<20, true); !maps.Equal(got.sums, want) || got.released != len(want) {
		t.Errorf("%d keys left as %d records", len(want), got.released)
	}
}

func TestLongKeysThatDifferInOneByteAreToldApart(t *testing.T) {
	for size := maxPackedKey + 1; size < 2*mostInThirds; size++ {
		key := strings.Repeat("k", size)
		for at := range size {
			other := key[:at] + "x" + key[at+1:]
			copied := appendLong(make([]byte, 1, 1+size), other)[1:]
			if string(copied) != other || !holdsLong(unsafe.Pointer(&copied[0]), other) || holdsLong(unsafe.Pointer(&copied[0]), key) || hashLong(key) == hashLong(other) {
				t.Fatalf("%q is copied as %q, or taken for %q", other, copied, key)
			}
		}
	}
}
