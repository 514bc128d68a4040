package format

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"math"
	"os"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/thresh/thresh/internal/codec"
	"github.com/thresh/thresh/internal/plan"
)

func keptStrings(t testing.TB) Kept[string] {
	values, err := codec.ForValue[string]()
	if err != nil {
		t.Fatal(err)
	}
	return Kept[string]{values}
}

func writeKept(t testing.TB, records []string) []byte {
	var out Output
	encoder, err := keptStrings(t).NewEncoder(&out)
	for _, record := range records {
		err = errors.Join(err, encoder.Encode(record))
	}
	if err := errors.Join(err, encoder.Close()); err != nil {
		t.Fatal(err)
	}
	return out.Buffer
}

// readKept reads a file in ranges that end at the given offsets, and then the rest.
func readKept(t testing.TB, file []byte, cuts ...int64) (records []string, err error) {
	fs := newFS("kept", string(file))
	var start int64
	for _, end := range append(cuts, int64(len(file))) {
		in := &Input{Opener: fs.opener(t.Context(), Options{}), Range: plan.Range{File: fs.file(), Start: start, End: end}}
		in.Cursor, start = new(Cursor), end
		in.Cursor.AttendAt.Store(math.MaxInt64)
		err = errors.Join(err, keptStrings(t).Read(in, func(record string) { records = append(records, record) }))
	}
	if fs.open != 0 {
		t.Errorf("%d files are open", fs.open)
	}
	return records, err
}

func TestKeptFileIsReadWholeWhereverItIsCut(t *testing.T) {
	const payload = keptPageSize - keptHeaderSize
	nearPageEnds := rapid.Custom(func(t *rapid.T) int {
		return max(rapid.IntRange(0, 2).Draw(t, "pages")*payload+rapid.IntRange(-12, 12).Draw(t, "more"), 0)
	})
	rapid.Check(t, func(rt *rapid.T) {
		var records []string
		var stream []byte
		for i, length := range rapid.SliceOfN(nearPageEnds, 0, 8).Draw(rt, "lengths") {
			records = append(records, strings.Repeat(string(rune('a'+i)), length))
			stream = codec.AppendSized(stream, []byte(records[i]))
		}
		file := writeKept(t, records)
		var cuts []int64
		for _, cut := range rapid.SliceOfN(nearPageEnds, 0, 6).Draw(rt, "cuts") {
			cuts = append(cuts, int64(min(cut+cut/payload*keptHeaderSize, len(file))))
		}
		slices.Sort(cuts)
		if got, err := readKept(t, file, cuts...); err != nil || !slices.Equal(got, records) || KeptBytes(int64(len(file))) != int64(len(stream)) {
			rt.Fatalf("read %d of %d records from %d bytes: %v", len(got), len(records), len(file), err)
		}
	})
}

func TestGoldenKeptFile(t *testing.T) {
	records := []string{"whale", "", "caf\xe9", strings.Repeat("x", 200)}
	golden, err := os.ReadFile("testdata/kept-v1")
	if err != nil {
		t.Fatal(err)
	}
	if got, err := readKept(t, golden); err != nil || !slices.Equal(got, records) || !bytes.Equal(writeKept(t, records), golden) {
		t.Errorf("read %q, %v", got, err)
	}
	for i := range golden {
		damaged := bytes.Clone(golden)
		damaged[i] ^= 1
		if got, err := readKept(t, damaged); len(got) > 0 || !errors.Is(err, errKeptDamaged) {
			t.Fatalf("with byte %d changed, read %q, %v", i, got, err)
		}
	}
}

func TestKeptFileIsEnteredAtAnyRecord(t *testing.T) {
	rapid.Check(t, func(rt *rapid.T) {
		var records []string
		for i, length := range rapid.SliceOfN(rapid.SampledFrom([]int{0, 9000, keptPageSize - 16, 3 * keptPageSize}), 0, 30).Draw(rt, "lengths") {
			records = append(records, fmt.Sprintf("%02d", i)+strings.Repeat("x", length))
		}
		fs, first := newFS("kept", string(writeKept(t, records))), rapid.IntRange(0, len(records)).Draw(rt, "first")
		var got []string
		for record, err := range keptStrings(t).From(fs.opener(t.Context(), Options{}), fs.file(), func(r string) bool { return r < fmt.Sprintf("%02d", first) }) {
			if got = append(got, record); err != nil {
				rt.Fatal(err)
			}
		}
		if !slices.Equal(got, records[first:]) || fs.open != 0 {
			rt.Fatalf("got %d records, want %d; %d files are open", len(got), len(records)-first, fs.open)
		}
	})
}

// FuzzKept seals any bytes as a page, so that they get past the checksum. A kept file holds the same stream as an answer.
func FuzzKept(f *testing.F) {
	f.Add(writeKept(f, []string{"one", "", "three"})[keptHeaderSize:], uint16(keptHeaderSize))
	f.Add([]byte("\xff\xff\xff\xff\xff\xff\xff\xff\xff\x01"), uint16(0))
	f.Add([]byte("0"), uint16(33))
	f.Fuzz(func(t *testing.T, stream []byte, first uint16) {
		stream = stream[:min(len(stream), keptPageSize-keptHeaderSize)]
		page := binary.BigEndian.AppendUint16(binary.BigEndian.AppendUint16(make([]byte, 4), keptVersion), first)
		page = append(page, stream...)
		binary.BigEndian.PutUint32(page, crc32.Checksum(page[4:], castagnoli))
		kept, keptErr := readKept(t, page)
		answer, answerErr := DecodeAnswer(stream, keptStrings(t).Values)
		if first == keptHeaderSize && len(stream) > 0 && ((keptErr == nil) != (answerErr == nil) || keptErr == nil && !slices.Equal(kept, answer)) {
			t.Errorf("as a file it is %q, %v, and as an answer %q, %v", kept, keptErr, answer, answerErr)
		}
	})
}
