package shuffle

import (
	"bytes"
	"os"
	"slices"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/thresh/thresh/internal/memory"
)

func TestShortRecordsAreReadUpToTheEndOfMemory(t *testing.T) {
	page := os.Getpagesize()
	arena, err := memory.Map(2 * page)
	must(t, err)
	defer memory.Unmap(arena)
	must(t, unix.Mprotect(arena[page:], unix.PROT_NONE))
	for i := range page {
		arena[i] = byte(i)
	}

	out := make(streams, 1)
	w := NewWriter(out, 1, make(memory.Block, 4<<10))
	var want []record
	for gap := range wideCopy + 2 {
		for keyLength := range wideCopy + 2 {
			for valueLength := range wideCopy + 2 {
				key, value := arena[page-gap-keyLength:page-gap], arena[page-gap-valueLength:page-gap]
				must(t, w.Add(0, key, value))
				want = append(want, record{string(key), string(value)})
			}
		}
	}
	must(t, w.Close())
	got, err := readStream(bytes.NewReader(out[0]), 0)
	if must(t, err); !slices.Equal(got, want) {
		t.Fatal("the records did not come back")
	}
}
