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
		found := bitmap.Mark(string(data), low, high)
		portable := make([]uint64, len(data)/64)
		foundPortably := markPortably(portable, string(data), low, high-low)
		if found != (want != nil) || foundPortably != (found && int(want[0]) < 64*len(portable)) || !slices.Equal(portable, bitmap[:len(portable)]) {
			t.Fatalf("%d to %d in %v: %x (%v), and portably %x (%v)", low, high, data, bitmap, found, portable, foundPortably)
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

func TestBothVersionsFindLetters(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	for range 20_000 {
		data, want, ascii := make([]byte, 128), uint64(0), true
		size := 1 + random.IntN(64)
		for i := range data {
			if data[i] = byte(random.IntN(129)); i < size && 'a' <= data[i]|0x20 && data[i]|0x20 <= 'z' {
				want |= 1 << i
			}
			ascii = ascii && (i >= size || data[i] < 128)
		}
		for _, find := range []func(string) (uint64, bool){Letters, lettersPortably} {
			if got, gotASCII := find(memory.AsString(data[:size])); gotASCII != ascii || ascii && got != want {
				t.Fatalf("%q: got %b, %v", data[:size], got, gotASCII)
			}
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
			if letters, _ := Letters(text); letters != 1<<size-1 || size <= 32 && Specials(text, 0, 0, 'k') != letters {
				t.Fatalf("the last %d bytes have the letters %b", size, letters)
			}
		}
		if bitmap.Mark(text, 'k', 'k') != (size > 0) || CanLoad(text) && (byte(Load(text, 0)) != 'k' || size >= LoadReach && Load(text, LoadReach-8) != 'k'*Ones) {
			t.Fatalf("the last %d bytes were misread", size)
		}
	}
}
