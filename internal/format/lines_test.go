package format

import (
	"context"
	"errors"
	"math/rand/v2"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/thresh/thresh/internal/plan"
)

type record struct {
	offset int64
	text   string
}

// naiveLines reads data a byte at a time, from its start.
func naiveLines(data string, o Options) []record {
	separators := []string{"\r\n", "\n"}
	if o.Separator != "" {
		separators = []string{o.Separator}
	} else if o.LoneCR {
		separators = append(separators, "\r")
	}
	var records []record
	start := len(data) - len(strings.TrimPrefix(data, utf8Mark))
	for i := start; i < len(data); {
		found := slices.IndexFunc(separators, func(s string) bool { return strings.HasPrefix(data[i:], s) })
		if found < 0 {
			i++
			continue
		}
		records = append(records, record{int64(start), data[start:i]})
		i += len(separators[found])
		start = i
	}
	if start < len(data) {
		records = append(records, record{int64(start), data[start:]})
	}
	return records
}

// readLines reads the file range by range, as its map tasks would.
func readLines(t testing.TB, fs *memFS, o Options, splitSize int64) ([]record, error) {
	t.Helper()
	var records []record
	for _, r := range fs.ranges(splitSize) {
		lines, err := fs.opener(t.Context(), o).Lines(r)
		if err != nil {
			return records, err
		}
		for line, ok := lines.Next(); ok; line, ok = lines.Next() {
			records = append(records, record{lines.Offset(), line})
		}
		if _, ok := lines.Next(); ok {
			t.Fatal("a record came after the last")
		}
		err = errors.Join(lines.Err(), lines.Close())
		if fs.open != 0 {
			t.Fatalf("%d files are left open", fs.open)
		}
		if err != nil {
			return records, err
		}
	}
	return records, nil
}

func texts(records []record) (lines []string) {
	for _, r := range records {
		lines = append(lines, r.text)
	}
	return lines
}

func checkAgainstNaive(t *testing.T, data string, o Options, splitSize int64, oneByte bool) {
	t.Helper()
	want := naiveLines(data, o)
	got, err := readLines(t, &memFS{name: "in", data: data, oneByte: oneByte}, o, splitSize)
	if slices.ContainsFunc(want, func(r record) bool { return int64(len(r.text)) > o.LongestRecord() }) {
		if !isDataError(err) {
			t.Fatalf("%.200q, %+v, ranges of %d: a long record gave %v", data, o, splitSize, err)
		}
	} else if err != nil || !slices.Equal(got, want) {
		t.Fatalf("%.200q, %+v, ranges of %d:\n got %.200q, %v\nwant %.200q", data, o, splitSize, texts(got), err, texts(want))
	}
}

func TestLinesAtEverySplitSize(t *testing.T) {
	for _, c := range []struct {
		data string
		o    Options
		want []string
	}{
		{"a\r\nb\r\n", Options{}, []string{"a", "b"}},
		{"a\nb", Options{}, []string{"a", "b"}},
		{"", Options{}, nil},
		{"\n\na\n\n", Options{}, []string{"", "", "a", ""}},
		{"a\rb\nc\r", Options{}, []string{"a\rb", "c\r"}},
		{"a\rb\r\n\nc\r", Options{LoneCR: true}, []string{"a", "b", "", "c"}},
		{"a\r\nb\n", Options{Separator: "\n"}, []string{"a\r", "b"}},
		{"a\nb\x00c", Options{Separator: "\x00"}, []string{"a\nb", "c"}},
		{"ABABCD", Options{Separator: "ABC"}, []string{"AB", "D"}},
		{"xaaay", Options{Separator: "aa"}, []string{"x", "ay"}},
		{"caf\xe9\ncaf\xe8\n", Options{}, []string{"caf\xe9", "caf\xe8"}},
		{"caf\xe9\nb", Options{Encoding: "Latin1"}, []string{"café", "b"}},
		{"\x80\x81\x8d\x8f\x90\x9d", Options{Encoding: "latin1"}, []string{"€\u0081\u008d\u008f\u0090\u009d"}},
		{"\xb1\x85", Options{Encoding: "latin2"}, []string{"ą\u0085"}},
		{"\xef\xbb\xbfé\nb", Options{}, []string{"é", "b"}},
		{"\xef\xbb\xbfé\nb", Options{Encoding: "latin1"}, []string{"é", "b"}},
		{"\xef\xbb\xbf", Options{}, nil},
		{"\xff\xfe\xe9\x00\r\x00\n\x00\xfd\xff", Options{}, []string{"é", "\uFFFD"}},
		{"\xfe\xff\x00\xe9\x00\n\x00b", Options{}, []string{"é", "b"}},
		{"\xff\xfe\x00\x00\xe9\x00\x00\x00\n\x00\x00\x00\x00\xf6\x01\x00", Options{}, []string{"é", "\U0001f600"}},
		{"\x00\x00\xfe\xff\x00\x00\x00\xe9\x00\x00\x00\n\x00\x00\xff\xfd", Options{}, []string{"é", "\uFFFD"}},
		{"a\x00\n\x00b\x00", Options{Encoding: "utf-16le"}, []string{"a", "b"}},
		{"abc\r\nd", Options{MaxRecord: 3}, []string{"abc", "d"}},
	} {
		for size := range int64(len(c.data) + 1) {
			for _, oneByte := range []bool{false, true} {
				got, err := readLines(t, &memFS{name: "in", data: c.data, oneByte: oneByte}, c.o, size+1)
				if err != nil || !slices.Equal(texts(got), c.want) {
					t.Fatalf("%q, %+v, ranges of %d: got %q, %v; want %q", c.data, c.o, size+1, texts(got), err, c.want)
				}
			}
		}
	}
}

var lineOptions = []Options{
	{}, {LoneCR: true}, {MaxRecord: 6}, {Separator: "b"}, {Separator: "ab"}, {Separator: "aa"}, {Separator: "aba"},
	{Separator: "aaa", MaxRecord: 9}, {Separator: "\n\n"}, {Separator: "\r\n"},
}

func randomText(rng *rand.Rand, alphabet string, size int) string {
	text := make([]byte, size)
	for i := range text {
		text[i] = alphabet[rng.IntN(len(alphabet))]
	}
	return string(text)
}

func TestLinesMatchNaiveReader(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 2))
	for i := range 600 {
		data := []string{"", utf8Mark}[rng.IntN(2)] + randomText(rng, "aaab\r\n", rng.IntN(30))
		for size := range int64(len(data)) {
			checkAgainstNaive(t, data, lineOptions[i%len(lineOptions)], size+1, rng.IntN(2) == 0)
		}
	}
}

func TestLinesAcrossBlocks(t *testing.T) {
	rng := rand.New(rand.NewPCG(3, 4))
	for _, o := range lineOptions {
		data := randomText(rng, "aaab\r\n", 2*maxBlock) + strings.Repeat("x", maxBlock+overrun) +
			strings.Repeat("a", 3001) + randomText(rng, "ab\r\nxxxxxxxxxxxxxxxxxxxxxxxx", maxBlock)
		for _, size := range []int64{997, maxBlock + 1, 1 << 30} {
			checkAgainstNaive(t, data, o, size, false)
		}
		for shift := range 5 {
			checkAgainstNaive(t, strings.Repeat("x", maxBlock-shift)+"\r\n\r\naabaaay", o, 1<<30, false)
		}
	}
}

func FuzzLines(f *testing.F) {
	f.Add("a\r\nb\r\n", "", uint8(1), uint8(0), false)
	f.Add("xaaay", "aa", uint8(0), uint8(0), false)
	f.Add(utf8Mark+"a\r\rb\r\nc", "", uint8(2), uint8(1), true)
	f.Add(utf8Mark+"\xbf\xbfa", "\xbf\xbf", uint8(0), uint8(0), false)
	f.Fuzz(func(t *testing.T, data, separator string, size, maxRecord uint8, loneCR bool) {
		if _, enc := byteOrderMark(data, nil); enc != nil {
			t.Skip("the naive reader does not decode")
		}
		o := Options{Separator: separator, MaxRecord: int64(maxRecord), LoneCR: loneCR}
		checkAgainstNaive(t, data, o, int64(size)+1, size%2 == 0)
	})
}

func allocated(f func()) (bytes, objects uint64) {
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	f()
	runtime.ReadMemStats(&after)
	return after.TotalAlloc - before.TotalAlloc, after.Mallocs - before.Mallocs
}

func TestLongLineCostsTwiceItsSize(t *testing.T) {
	long := strings.Repeat("x", 10<<20)
	fs := newFS("in", "a\n"+long+"\r\nb")
	var got []record
	var err error
	bytes, _ := allocated(func() { got, err = readLines(t, fs, Options{}, 1<<30) })
	if err != nil || !slices.Equal(texts(got), []string{"a", long, "b"}) {
		t.Fatalf("got %d records, %v", len(got), err)
	}
	if bytes > 21<<20 {
		t.Errorf("allocated %d bytes", bytes)
	}
}

func TestLinesAllocateByBlock(t *testing.T) {
	fs := newFS("in", strings.Repeat("a line\n", 100_000))
	for _, o := range []Options{{}, {LoneCR: true}, {Separator: "e\n"}} {
		if _, objects := allocated(func() { _, _ = readLines(t, fs, o, 1<<30) }); objects > 200 {
			t.Errorf("%+v: %d allocations", o, objects)
		}
	}
	if bytes, _ := allocated(func() { _, _ = readLines(t, newFS("in", "tiny\n"), Options{}, 1<<30) }); bytes > 2<<10 {
		t.Errorf("a tiny file took %d bytes", bytes)
	}
}

func TestLongRecordIsRefusedQuickly(t *testing.T) {
	fs := newFS("in.txt", "a\n"+strings.Repeat("x", 8<<20))
	for i, want := range []string{"in.txt: the record at offset 2 is longer", "in.txt: the record around offset 4194305 is longer"} {
		fs.read = 0
		lines, err := fs.opener(t.Context(), Options{MaxRecord: 1000}).Lines(fs.ranges(5 << 20)[i])
		if err != nil {
			t.Fatal(err)
		}
		for ok := true; ok; {
			_, ok = lines.Next()
		}
		if err := lines.Err(); !isDataError(err) || !strings.Contains(err.Error(), want) || fs.read > 2*maxBlock {
			t.Errorf("range %d: %v, after %d bytes", i, err, fs.read)
		}
	}
}

func TestPiecesAskForLittleMoreThanTheirRange(t *testing.T) {
	fs := newFS("in", strings.Repeat("a line\n", 100_000))
	if _, err := readLines(t, fs, Options{}, 100_000); err != nil {
		t.Fatal(err)
	}
	// Seven ranges, six of which also look for a byte-order mark.
	if extra := fs.asked - fs.file().Size; fs.opens != 13 || extra > 7*overrun {
		t.Errorf("%d requests, for %d bytes too many", fs.opens, extra)
	}
}

func TestConsumedAddsUpToTheFile(t *testing.T) {
	for _, fs := range []*memFS{newFS("in", strings.Repeat("a line\n", 50_000)), newFS("in", "\xff\xfe"+strings.Repeat("a\x00\n\x00", 50_000))} {
		var total int64
		for _, r := range fs.ranges(150_000) {
			lines, err := fs.opener(t.Context(), Options{}).Lines(r)
			if err != nil {
				t.Fatal(err)
			}
			if r.Start == 0 && lines.consumed() >= r.End {
				t.Error("all is consumed before the first record")
			}
			for ok := true; ok; {
				_, ok = lines.Next()
			}
			total += lines.consumed()
		}
		if total != fs.file().Size {
			t.Errorf("consumed %d of %d bytes", total, fs.file().Size)
		}
	}
}

func TestStorageFailuresAreReported(t *testing.T) {
	got, err := readLines(t, &memFS{name: "in", data: "one\ntwo\n", failAt: 6}, Options{}, 100)
	if !errors.Is(err, errDisk) || isDataError(err) || !slices.Equal(texts(got), []string{"one"}) {
		t.Errorf("a failed read gave %q, %v", texts(got), err)
	}
	if _, err := readLines(t, &memFS{name: "in", data: "one\n", closeErr: errDisk}, Options{}, 100); !errors.Is(err, errDisk) {
		t.Errorf("a failed close gave %v", err)
	}
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	fs := newFS("in", "text")
	if _, err := fs.opener(ctx, Options{}).Whole(fs.file()); !errors.Is(err, context.Canceled) {
		t.Errorf("a cancelled read gave %v", err)
	}
}

func TestUndecodableTextIsRefused(t *testing.T) {
	for data, encoding := range map[string]string{
		"\xff\xfea\x00b": "", "\xff\xfe\x00\xd8a\x00": "", "caf\xe9 \uFFFD": "utf-8", "a\x81": "shift_jis", "a\xa5": "iso-8859-3",
	} {
		if _, err := readLines(t, newFS("in.txt", data), Options{Encoding: encoding}, 100); !isDataError(err) || !strings.HasPrefix(err.Error(), "in.txt: ") {
			t.Errorf("%q as %q: %v", data, encoding, err)
		}
	}
	if (Options{Encoding: "klingon"}).Validate() == nil || (Options{MaxRecord: -1}).Validate() == nil {
		t.Error("bad options were accepted")
	}
}

func TestLineCounter(t *testing.T) {
	rng := rand.New(rand.NewPCG(5, 6))
	for _, o := range lineOptions {
		fs := newFS("in", utf8Mark+randomText(rng, "aaab\r\n", 2*maxBlock))
		counter := new(LineIndex).NewCounter(fs.opener(t.Context(), o), fs.file())
		records := naiveLines(fs.data, o)
		check := func(offset int64, want int) {
			if got, ok := counter.LineAt(offset); !ok || got != int64(want) {
				t.Fatalf("%+v: offset %d is on line %d, not %d", o, offset, want, got)
			}
		}
		for i := 1; i < len(records); i += 1 + rng.IntN(3) {
			check(records[i].offset-1, i)
			check(records[i].offset, i+1)
		}
		if fs.opens != 1 {
			t.Errorf("rising offsets opened the file %d times", fs.opens)
		}
		check(records[0].offset, 1)
		if _, ok := counter.LineAt(maxCountedOffset + 1); ok {
			t.Error("counted past the limit")
		}
		if counter.Close(); fs.open != 0 {
			t.Error("the file is left open")
		}
	}
}

func TestCountersOfOneIndexReadAFileOnce(t *testing.T) {
	const line, rangeSize = "a line of sixteen\r\n", 4 * maxBlock
	fs := newFS("in", utf8Mark+strings.Repeat(line, 400_000))
	ranges := fs.ranges(rangeSize)
	var index LineIndex
	count := func(r plan.Range) {
		counter := index.NewCounter(fs.opener(t.Context(), Options{}), r.File)
		defer counter.Close()
		for _, offset := range []int64{r.Start + 5, r.End - 1} {
			if got, ok := counter.LineAt(offset); !ok || got != 1+(offset-int64(len(utf8Mark)))/int64(len(line)) {
				t.Fatalf("offset %d is not on line %d", offset, got)
			}
		}
	}
	for _, r := range ranges {
		count(r)
	}
	if fs.read > fs.file().Size*3/2 {
		t.Errorf("%d ranges in order read %d bytes of %d", len(ranges), fs.read, fs.file().Size)
	}

	index, fs.read = LineIndex{}, 0
	for _, r := range slices.Backward(ranges) {
		count(r)
	}
	if fs.read > fs.file().Size+int64(len(ranges))*(indexStride+rangeSize) {
		t.Errorf("%d ranges in reverse read %d bytes of %d", len(ranges), fs.read, fs.file().Size)
	}
}

func TestIndexIsNotUsedForDecodedText(t *testing.T) {
	fs := newFS("in", "\xff\xfe"+strings.Repeat("a\x00\n\x00", indexStride))
	var index LineIndex
	for range 2 {
		counter := index.NewCounter(fs.opener(t.Context(), Options{}), fs.file())
		if got, ok := counter.LineAt(2*indexStride - 2); !ok || got != indexStride {
			t.Errorf("the last line is %d", got)
		}
		counter.Close()
	}
}

func BenchmarkLines(b *testing.B) {
	fs := newFS("in", strings.Repeat(strings.Repeat("word ", 12)+"\n", 1<<18))
	b.SetBytes(fs.file().Size)
	for b.Loop() {
		lines, err := fs.opener(b.Context(), Options{}).Lines(fs.ranges(1 << 30)[0])
		if err != nil {
			b.Fatal(err)
		}
		for ok := true; ok; {
			_, ok = lines.Next()
		}
	}
}
