package format

import (
	"errors"
	"io"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zlib"
	"github.com/klauspost/compress/zstd"

	"github.com/thresh/thresh/internal/plan"
)

// twoLinesBzip2 is "one\ntwo\n". Go has no bzip2 writer.
const twoLinesBzip2 = "\x42\x5a\x68\x39\x31\x41\x59\x26\x53\x59\xa7\x14\x2b\x77\x00\x00\x02\xc1\x80\x00\x10\x02\x01\x84" +
	"\x80\x20\x00\x21\x80\x0c\x02\x38\xf5\x1b\x8b\xb9\x22\x9c\x28\x48\x53\x8a\x15\xbb\x80"

func gzipped(text string) string {
	var out strings.Builder
	w, _ := gzip.NewWriterLevel(&out, gzip.BestSpeed)
	_, _ = io.WriteString(w, text)
	_ = w.Close()
	return out.String()
}

func compressedSamples() map[string]string {
	encoder, _ := zstd.NewWriter(nil)
	var deflated strings.Builder
	w := zlib.NewWriter(&deflated)
	_, _ = io.WriteString(w, "one\ntwo\n")
	_ = w.Close()
	return map[string]string{
		"in.deflate": deflated.String(),
		"in.GZ":      gzipped("one\ntwo\n"),
		"in.zst":     string(encoder.EncodeAll([]byte("one\ntwo\n"), nil)),
		"in.bz2":     twoLinesBzip2,
	}
}

func TestEveryMemberIsRead(t *testing.T) {
	want := []record{{0, "one"}, {4, "two"}, {8, "one"}, {12, "two"}}
	for name, member := range compressedSamples() {
		for _, size := range []int64{5, 1000} {
			fs := &memFS{name: name, data: member + member, oneByte: size == 5}
			if got, err := readLines(t, fs, Options{}, size); err != nil || !slices.Equal(got, want) {
				t.Errorf("%s: got %v, %v", name, got, err)
			}
		}
	}
}

func TestCompressedFileOfNoBytesIsDamaged(t *testing.T) {
	for name := range compressedSamples() {
		if _, err := readLines(t, newFS(name, ""), Options{}, 1000); !IsDamage(err) || !strings.Contains(err.Error(), "0 bytes") {
			t.Errorf("%s: %v", name, err)
		}
	}
	if got, err := readLines(t, newFS("in.gz", gzipped("")), Options{}, 1000); err != nil || got != nil {
		t.Errorf("no text, compressed, gave %v, %v", got, err)
	}
}

func TestZerosMayFollowOnlyTheLastMember(t *testing.T) {
	for _, name := range []string{"in.GZ", "in.deflate"} {
		member := compressedSamples()[name]
		for _, zeros := range []int{1, 9, 10_240} {
			padding := strings.Repeat("\x00", zeros)
			if got, err := readLines(t, newFS(name, member+member+padding), Options{}, 1<<20); err != nil || len(got) != 4 {
				t.Errorf("%s with %d zeros: %v, %v", name, zeros, got, err)
			}
			for _, data := range []string{padding, member + padding + member, member + padding + "x"} {
				if _, err := readLines(t, newFS(name, data), Options{}, 1<<20); !IsDamage(err) {
					t.Errorf("%s as %.80q: %v", name, data, err)
				}
			}
		}
	}
}

func TestCheckFindsDamageAnywhere(t *testing.T) {
	text := strings.Repeat("a line\n", 100_000)
	whole, utf16 := gzipped(text), "\xff\xfe"+strings.Repeat("a\x00\n\x00", 100_000)
	badSum := whole[:len(whole)-6] + "\x55" + whole[len(whole)-5:]
	for i, c := range []struct {
		fs       *memFS
		check    Check
		encoding string
		damaged  bool
	}{
		{newFS("in.gz", whole), Check{}, "", false},
		{newFS("in.gz", badSum), Check{}, "", true},
		{newFS("in.gz", badSum), Check{Binary: true}, "", true},
		{newFS("in.gz", badSum), Check{Limit: maxBlock}, "", false},
		{newFS("in", utf16), Check{}, "", false},
		{newFS("in", utf16+"a"), Check{}, "", true},
		{newFS("in", utf16+"a"), Check{Binary: true}, "", false},
		{newFS("in", text+"\xff"), Check{}, "utf-8", true},
	} {
		if _, err := c.check.Run(c.fs.opener(t.Context(), Options{Encoding: c.encoding}), plan.Whole(c.fs.file())); IsDamage(err) != c.damaged || !c.damaged && err != nil || c.fs.open != 0 {
			t.Errorf("%d: %v, with %d files open", i, err, c.fs.open)
		}
	}

	plain := newFS("in", text)
	if _, err := (Check{}).Run(plain.opener(t.Context(), Options{}), plan.Whole(plain.file())); err != nil || plain.read > longestMark {
		t.Errorf("a plain file: %v, after %d bytes", err, plain.read)
	}
	for _, fs := range []*memFS{{name: "in.gz", data: whole, failAt: 100}, {name: "in.gz", data: badSum, closeErr: errDisk}} {
		if _, err := (Check{}).Run(fs.opener(t.Context(), Options{}), plan.Whole(fs.file())); !errors.Is(err, errDisk) || IsDamage(err) {
			t.Errorf("a failure of storage gave %v", err)
		}
	}
}

func TestDamageIsToldFromStorageFailure(t *testing.T) {
	for name, member := range compressedSamples() {
		data := member + member
		damaged := []string{"plain text, and no more\n", member + "trailing rubbish", member[:len(member)-6] + "\x55" + member[len(member)-5:]}
		for cut := 1; cut < len(data); cut++ {
			if cut != len(member) {
				damaged = append(damaged, data[:cut])
			}
			_, err := readLines(t, &memFS{name: name, data: data, failAt: int64(cut)}, Options{}, 1000)
			if !errors.Is(err, errDisk) || isDataError(err) {
				t.Errorf("%s, unreadable from %d: %v", name, cut, err)
			}
		}
		for _, data := range damaged {
			if _, err := readLines(t, newFS(name, data), Options{}, 1000); !isDataError(err) || !strings.HasPrefix(err.Error(), name) {
				t.Errorf("%s as %q: %v", name, data, err)
			}
		}
	}
}

func TestLargeCompressedFile(t *testing.T) {
	text := randomText(rand.New(rand.NewPCG(1, 1)), "abcdefghijklmnopqrstuvwxyz\n", 1<<20)
	fs := newFS("in.gz", gzipped(text))
	if fs.file().Size < readAheadFrom {
		t.Fatal("the file is too small to be read ahead")
	}
	if got, err := readLines(t, fs, Options{}, 1<<30); err != nil || !slices.Equal(got, naiveLines(text, Options{})) {
		t.Errorf("got %d lines, %v", len(got), err)
	}
	lines, err := fs.opener(t.Context(), Options{}).Lines(plan.Whole(fs.file()))
	if err != nil || lines.Close() != nil || fs.open != 0 {
		t.Errorf("closing early: %v, with %d files open", err, fs.open)
	}
	fs.data = fs.data[:len(fs.data)-1]
	if _, err := readLines(t, fs, Options{}, 1<<30); !isDataError(err) {
		t.Errorf("truncated: %v", err)
	}
}

func TestWholeFiles(t *testing.T) {
	long := strings.Repeat("é\r\n", maxBlock)
	for fs, want := range map[*memFS]string{
		newFS("in", ""):            "",
		newFS("in", utf8Mark+long): long,
		newFS("in.gz", gzipped("\xff\xfe"+strings.Repeat("\xe9\x00\r\x00\n\x00", maxBlock))): long,
	} {
		if got, err := fs.opener(t.Context(), Options{MaxRecord: int64(len(long))}).Whole(fs.file()); err != nil || got != want {
			t.Errorf("ReadWhole(%s) gave %d bytes, %v", fs.name, len(got), err)
		}
		if _, err := fs.opener(t.Context(), Options{MaxRecord: int64(len(long) - 1)}).Whole(fs.file()); isDataError(err) != (want != "") {
			t.Errorf("ReadWhole(%s) with a lower limit: %v", fs.name, err)
		}
	}
}
