package format

import (
	"context"
	"errors"
	"io"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/klauspost/compress/zstd"

	"github.com/thresh/thresh/internal/memory"
)

// zstdFrame is text as one frame that asks for the given window.
func zstdFrame(text string, window int, checksum bool) string {
	var out strings.Builder
	w, _ := zstd.NewWriter(&out, zstd.WithWindowSize(window), zstd.WithEncoderCRC(checksum), zstd.WithEncoderConcurrency(1),
		zstd.WithEncoderLevel(zstd.SpeedFastest), zstd.WithLowerEncoderMem(true))
	_, _ = io.WriteString(w, text)
	_ = w.Flush() // so that the header cannot give the frame's size in place of a window
	_ = w.Close()
	return out.String()
}

// wideFrame is the byte "a", in a frame with a window of 256 MiB.
const wideFrame = "\x28\xb5\x2f\xfd\x00\x90\x09\x00\x00a"

func TestFramesOfAnyWindowsAreReadInTurn(t *testing.T) {
	const skippable = "\x50\x2a\x4d\x18\x04\x00\x00\x00\x28\xb5\x2f\xfd"
	ledger := memory.NewLedger(memory.Divide(memory.MinBudget, 1))
	for seed := range uint64(20) {
		random := rand.New(rand.NewPCG(seed, 0))
		var data, want string
		for range 1 + random.IntN(5) {
			text := randomText(random, []string{"a", "ab\n", "0123456789abcdef"}[random.IntN(3)], 1+random.IntN(300<<10))
			data += strings.Repeat(skippable, random.IntN(2)) + zstdFrame(text, 1<<(18+random.IntN(6)), random.IntN(2) == 0)
			want += text
		}
		fs := newFS("in.zst", data)
		o := fs.opener(t.Context(), Options{})
		o.Memory = ledger.Account()
		if got, err := o.Whole(fs.file()); got != want || err != nil {
			t.Fatalf("seed %d: %d bytes of %d, %v", seed, len(got), len(want), err)
		}

		fs.data += wideFrame
		if _, err := o.Whole(fs.file()); !isDataError(err) || IsDamage(err) || !strings.Contains(err.Error(), "256 MiB, which needs --memory 384MiB") {
			t.Fatalf("seed %d: a later frame with too large a window gave %v", seed, err)
		}
	}

	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	release, err := ledger.Account().Window(ctx, memory.UsualWindow)
	if err != nil {
		t.Fatal("a window was never given back")
	}
	defer release()
	cancel()
	fs := newFS("in.zst", zstdFrame("a", 1<<20, true))
	o := fs.opener(ctx, Options{})
	o.Memory = ledger.Account()
	if _, err := o.Whole(fs.file()); !errors.Is(err, context.Canceled) || isDataError(err) {
		t.Errorf("a reader that was cancelled gave %v", err)
	}
}
