package vector

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/thresh/thresh/internal/memory"
)

func TestBothVersionsFindWhatALoopDoes(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	var bitmap Bitmap
	for range 20_000 {
		data, low, spread := make([]byte, random.IntN(300)), byte(random.Uint32()), 1+random.IntN(256)
		high := low + byte(random.IntN(2)*random.IntN(256))
		var want []uint32
		for i := range data {
			data[i] = low - 1 + byte(random.IntN(spread))
			if c := data[i]; low <= c && c <= high || high < low && (low <= c || c <= high) {
				want = append(want, uint32(i))
			}
		}
		bitmap.Mark(string(data), low, high)
		portable := make([]uint64, len(data)/64)
		markPortably(portable, string(data), low, high-low)
		if !slices.Equal(portable, bitmap[:len(portable)]) {
			t.Fatalf("%d to %d in %v: %x, and portably %x", low, high, data, bitmap, portable)
		}

		room := random.IntN(500)
		got, again := make([]uint32, room+1), make([]uint32, room)
		count := bitmap.Positions(got[:room])
		if count < min(len(want), room-Slack+1) || !slices.Equal(got[:count], want[:count]) || got[room] != 0 ||
			!slices.Equal(got[:count], again[:positionsPortably(again, bitmap)]) {
			t.Fatalf("%x in room for %d: got %v, want %v", bitmap, room, got[:count], want)
		}
	}
}

// bitsWhere is the bitmap of the bytes of a text of up to 64 for which has is true.
func bitsWhere(text string, has func(c byte) bool) (word uint64) {
	for i := range len(text) {
		if has(text[i]) {
			word |= 1 << i
		}
	}
	return word
}

func randomBytes(random *rand.Rand, size, from, to int) string {
	data := make([]byte, size)
	for i := range data {
		data[i] = byte(from + random.IntN(to-from))
	}
	return string(data)
}

func TestBothVersionsFindLettersAndLeads(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	for range 20_000 {
		text := randomBytes(random, 128, 0, 256)[:1+random.IntN(64)]
		from := func(least byte) uint64 { return bitsWhere(text, func(c byte) bool { return c >= least }) }
		want := bitsWhere(text, func(c byte) bool { return 'a' <= c|0x20 && c|0x20 <= 'z' })
		for _, find := range []func(string) (uint64, uint64){Letters, lettersPortably} {
			if letters, high := find(text); letters != want || high != from(0x80) {
				t.Fatalf("%q has the letters %b, and the high bytes %b", text, letters, high)
			}
		}
		for _, find := range []func(string) (uint64, uint64){Leads, leadsPortably} {
			if two, three := find(text); two != from(0xc0) || three != from(0xe0) {
				t.Fatalf("%q has the leads %b and %b", text, two, three)
			}
		}
	}
}

func TestBothVersionsFindOneByteAnywhereInAText(t *testing.T) {
	const a, b, least = '\r', '"', 3
	random := rand.New(rand.NewPCG(7, 8))
	var bitmap Bitmap
	for range 50_000 {
		data, c := []byte(randomBytes(random, 300, b+1, 128)), []byte{a, b, 0, least - 1, least, 0x7f, 0x80, 0xff}[random.IntN(8)]
		at, size := random.IntN(len(data)), random.IntN(len(data))
		data[at] = c
		text, within := memory.AsString(data[:size]), at < size
		for _, holds := range []func(string, byte, byte, byte) (bool, bool, bool){Holds, holdsPortably} {
			if hasA, hasB, hasOutlier := holds(text, a, b, least); hasA != (within && c == a) || hasB != (within && c == b) || hasOutlier != (within && (c < least || c > 0x7f)) {
				t.Fatalf("%q: %v, %v and %v", text, hasA, hasB, hasOutlier)
			}
		}

		want, portable := make(Bitmap, size/64+1), make(Bitmap, size/64)
		if within && (c == a || c == b || c < least) {
			want[at/64] = 1 << (at % 64)
		}
		if bitmap.MarkSpecials(text, least-1, a, b) != (!within || c <= 0x7f) || !slices.Equal(bitmap, want) ||
			markSpecialsPortably(portable, text, least-1, a, b) != (at >= 64*len(portable) || c <= 0x7f) || !slices.Equal(portable, want[:len(portable)]) {
			t.Fatalf("%q has the specials %x, and portably %x", text, bitmap, portable)
		}
	}
}

func TestBothVersionsFindWhatACharSetLacks(t *testing.T) {
	random, set, added := rand.New(rand.NewPCG(11, 12)), new(CharSet), map[rune]bool{}
	randomChar := func() rune { return []rune{0, 0x80, 0x3040, 0xff00}[random.IntN(4)] + random.Int32N(128) }
	for range 5000 {
		if char := randomChar(); char >= 0x80 && random.IntN(5) == 0 {
			set.Add(string(char))
			added[char] = true
		}
		var text string
		var leads, want uint64
		for size := 1 + random.IntN(62); len(text) < size; {
			char := randomChar()
			if char >= 0x80 {
				if leads |= 1 << len(text); !added[char] {
					want |= 1 << len(text)
				}
			}
			text += string(char)
		}
		if set.Lacks(text, leads) != want || lacksPortably(set, text, leads) != want {
			t.Fatalf("%q: got %b, want %b", text, set.Lacks(text, leads), want)
		}
	}
}

func TestBothVersionsFindSpecials(t *testing.T) {
	random := rand.New(rand.NewPCG(5, 6))
	for range 20_000 {
		data, size, most, a, b := make([]byte, 64), 1+random.IntN(32), byte(random.IntN(128)), byte(random.Uint32()), byte(random.Uint32())
		var want uint64
		for i := range data {
			if data[i] = byte(random.Uint32()); i < size && (data[i] <= most || data[i] == a || data[i] == b) {
				want |= 1 << i
			}
		}
		if text := memory.AsString(data[:size]); Specials(text, most, a, b) != want || specialsPortably(text, most, a, b) != want {
			t.Fatalf("%q with %d, %d and %d: want %b", text, most, a, b, want)
		}
	}
}

func TestNothingIsReadPastTheEndOfMemory(t *testing.T) {
	page := unix.Getpagesize()
	block, err := memory.Map(2 * page)
	if err != nil {
		t.Fatal(err)
	}
	defer memory.Unmap(block)
	if err := unix.Mprotect(block[page:], unix.PROT_NONE); err != nil {
		t.Fatal(err)
	}
	copy(block, strings.Repeat("k", page))
	var bitmap Bitmap
	for size := range 200 {
		text := memory.AsString(block[page-size : page])
		if size > 0 && size <= 64 {
			if leads, _ := Leads(text); leads != 0 {
				t.Fatalf("the last %d bytes have the leads %b", size, leads)
			}
			if letters, _ := Letters(text); letters != 1<<size-1 || Lowest(^letters) != size || size <= 32 && Specials(text, 0, 0, 'k') != letters {
				t.Fatalf("the last %d bytes have the letters %b", size, letters)
			}
		}
		if has, _, _ := Holds(text, 'k', 0, 0); has != (size > 0) || !bitmap.MarkSpecials(text, 0, 0, 0) ||
			Decimals(make([]int64, 4), []string{text, text, text, text}, '.') != 4-4*min(size, 1) {
			t.Fatalf("the last %d bytes were misread", size)
		}
		if bitmap.Mark(text, 'k', 'k'); (bitmap[0] != 0) != (size > 0) || CanLoad(text) && (byte(Load(text, 0)) != 'k' || size >= LoadReach && Load(text, LoadReach-8) != 'k'*Ones) {
			t.Fatalf("the last %d bytes were misread", size)
		}
	}
}
