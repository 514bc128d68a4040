package thresh_test

import (
	"bytes"
	"compress/gzip"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/klauspost/compress/zstd"

	"github.com/thresh/thresh"
)

// blocks is a format like Parquet's: blocks of records, then an index of where they start, and then where that does.
type blocks struct{ size int }

type blockEncoder struct {
	blocks
	part    io.Writer
	written int64
	starts  []int64
	held    [][]int // kept, as an Encoder may
}

func (b blocks) NewEncoder(_ *thresh.Task, part io.Writer) (thresh.Encoder[[]int], error) {
	n, err := io.WriteString(part, "BLOCKS")
	return &blockEncoder{blocks: b, part: part, written: int64(n)}, err
}

func (e *blockEncoder) Encode(record []int) error {
	if e.held = append(e.held, record); len(e.held) < e.size {
		return nil
	}
	return e.endBlock()
}

func (e *blockEncoder) endBlock() error {
	block, _ := json.Marshal(e.held)
	e.starts, e.held, e.written = append(e.starts, e.written), nil, e.written+int64(len(block))
	_, err := e.part.Write(block)
	return err
}

func (e *blockEncoder) Close() error {
	return errors.Join(e.endBlock(), json.NewEncoder(e.part).Encode(e.starts), binary.Write(e.part, binary.BigEndian, e.written))
}

func (blocks) Read(_ *thresh.Task, r thresh.Range, emit func([]int)) error {
	decodeAt := func(offset int64, into any) error {
		return json.NewDecoder(io.NewSectionReader(r.File, offset, r.File.Size())).Decode(into)
	}
	var tail [8]byte
	var starts []int64
	if _, err := r.File.ReadAt(tail[:], r.File.Size()-8); err != nil {
		return fmt.Errorf("no footer: %w", err)
	}
	err := decodeAt(int64(binary.BigEndian.Uint64(tail[:])), &starts)
	for _, start := range starts {
		var block [][]int
		if err == nil && r.Start <= start && start < r.End {
			err = decodeAt(start, &block)
		}
		for _, record := range block {
			emit(record)
		}
	}
	return err
}

// writeBlocks stores the records {n, -n}, for each of the numbers. It emits one slice over and over.
func writeBlocks(t *testing.T, config thresh.Config, format blocks, numbers []int, subfolder func([]int) string) string {
	t.Helper()
	input := tempLines(t, strings.Fields(strings.Trim(fmt.Sprint(numbers), "[]"))...)
	config.Slots = 1
	dir, result, err := intoFolder(t, config, func(job *thresh.Job) {
		reused := make([]int, 2)
		records := each(thresh.ReadJSON[int](job, input), func(_ *thresh.Task, n int) []int { return append(reused[:0], n, -n) })
		if subfolder != nil {
			records = thresh.Subfolders(records, subfolder)
		}
		thresh.WriteSink(records, format, job.Output())
	})
	if err != nil || result.RecordsOut != int64(len(numbers)) {
		t.Fatal(result, err)
	}
	return dir
}

func TestOwnFormatsRoundTripHoweverTheyAreCut(t *testing.T) {
	for seed := range uint64(20) {
		random := rand.New(rand.NewPCG(seed, 0))
		numbers, format := random.Perm(random.IntN(3000)), blocks{1 + random.IntN(200)}
		writing := thresh.Config{SplitSize: 500 << random.IntN(6), Compress: []string{"", "", "gzip", "zstd"}[seed%4]}
		var subfolder func([]int) string
		if seed%3 == 1 {
			subfolder = func(record []int) string { return fmt.Sprint(record[0] % 6) }
		}
		dir := writeBlocks(t, writing, format, numbers, subfolder)
		if subfolder != nil {
			slices.SortStableFunc(numbers, func(a, b int) int { return a%6 - b%6 })
		}
		var want []string
		for _, n := range numbers {
			want = append(want, fmt.Sprint(n, "\t", -n))
		}
		// A file of this format is not text, so an encoding must neither change it nor keep it from being cut.
		reading := thresh.Config{SplitSize: 100 << random.IntN(8), Encoding: "utf-16le"}
		wantPrinted(t, reading, func(job *thresh.Job) thresh.Data[[]int] { return thresh.ReadSource(job, format, dir) }, want...)
	}
}

type countedReads struct {
	blocks
	reads, emitted *atomic.Int64
}

func (c countedReads) Read(t *thresh.Task, r thresh.Range, emit func([]int)) error {
	c.reads.Add(1)
	return c.blocks.Read(t, r, func(record []int) {
		c.emitted.Add(1)
		emit(record)
	})
}

func TestASourceIsSharedAmongTasksAndSampled(t *testing.T) {
	const count = 100_000
	dir := writeBlocks(t, thresh.Config{SplitSize: 1 << 30}, blocks{500}, rand.New(rand.NewPCG(1, 1)).Perm(count), nil)
	source := countedReads{reads: new(atomic.Int64), emitted: new(atomic.Int64)}
	sorted, _, err := intoFolder(t, thresh.Config{SplitSize: 400 << 10, Reducers: 4}, func(job *thresh.Job) {
		keyed := thresh.Map(thresh.ReadSource(job, source, dir), func(_ *thresh.Task, record []int, emit func(int, int)) error {
			emit(record[0], 1)
			return nil
		})
		thresh.WriteText(thresh.Combine(keyed, thresh.Sum, thresh.TotalOrder()), job.Output())
	})
	if err != nil {
		t.Fatal(err)
	}
	if reads, emitted := source.reads.Load(), source.emitted.Load(); reads < 4 || emitted <= count || emitted > count*5/4 {
		t.Errorf("%d reads emitted %d records", reads, emitted)
	}
	for _, part := range partsOf(t, sorted) {
		if lines := strings.Count(part, "\n"); lines < count/5 || lines > count/3 {
			t.Errorf("a part has %d of %d lines", lines, count)
		}
	}
}

// readingSource is a Source that calls itself.
type readingSource func(thresh.Range) error

func (f readingSource) Read(_ *thresh.Task, r thresh.Range, _ func(int)) error { return f(r) }

func TestASourcesFailures(t *testing.T) {
	try := func(input string, source thresh.Source[int]) error {
		_, _, err := tryPrinting(t, thresh.Config{MaxAttempts: 1}, func(job *thresh.Job) thresh.Data[int] { return thresh.ReadSource(job, source, input) })
		return err
	}
	input := tempLines(t, "some text")
	wantFailure(t, try(input, readingSource(func(thresh.Range) error { return io.ErrNoProgress })), "in.txt: "+io.ErrNoProgress.Error())

	swallowing := readingSource(func(r thresh.Range) error {
		err := os.WriteFile(input, []byte("other text"), 0o666)
		_, _ = io.ReadAll(r.File)
		return err
	})
	wantFailure(t, try(input, swallowing), "changed while the job was running")

	cut := filepath.Join(t.TempDir(), "cut.gz")
	if err := os.WriteFile(cut, []byte("\x1f\x8b\x08\x00"), 0o666); err != nil {
		t.Fatal(err)
	}
	wantFailure(t, try(cut, swallowing), "cut.gz", "truncated")
}

// failingSink fails at the named call.
type failingSink string

func (s failingSink) failAt(call string) error {
	if string(s) == call {
		return errors.New(call + " went wrong")
	}
	return nil
}

func (s failingSink) NewEncoder(*thresh.Task, io.Writer) (thresh.Encoder[string], error) {
	return s, s.failAt("NewEncoder")
}
func (s failingSink) Encode(string) error { return s.failAt("Encode") }
func (s failingSink) Close() error        { return s.failAt("Close") }

func TestASinksFailures(t *testing.T) {
	input := tempLines(t, "a")
	for call, want := range map[failingSink]string{"NewEncoder": "NewEncoder went", "Encode": "in.txt:1: Encode went", "Close": "Close went"} {
		dir, _, err := intoFolder(t, thresh.Config{MaxAttempts: 1}, func(job *thresh.Job) {
			thresh.WriteSink[string](thresh.ReadLines(job, input), call, job.Output())
		})
		wantFailure(t, err, want)
		wantEmpty(t, filepath.Dir(dir))
	}
	_, err := thresh.Run(t.Context(), thresh.Config{Stdout: new(bytes.Buffer)}, func(job *thresh.Job) error {
		thresh.WriteSink[string](thresh.ReadLines(job, input), failingSink(""), job.Output())
		return nil
	})
	wantFailure(t, err, "needs -o")
}

// zstdSink is a library's writer as it comes, which writes from a goroutine of its own.
type zstdSink struct{ kept *io.Writer }

type zstdEncoder struct{ *zstd.Encoder }

func (s zstdSink) NewEncoder(_ *thresh.Task, part io.Writer) (thresh.Encoder[string], error) {
	*s.kept = part
	w, err := zstd.NewWriter(part, zstd.WithEncoderConcurrency(2), zstd.WithEncoderLevel(zstd.SpeedFastest))
	return zstdEncoder{w}, err
}

func (e zstdEncoder) Encode(line string) error {
	_, err := io.WriteString(e, line+"\n")
	return err
}

func TestAnEncoderMayWriteInTheBackground(t *testing.T) {
	random, lines := rand.New(rand.NewPCG(1, 1)), make([]string, 300_000)
	for i := range lines {
		lines[i] = fmt.Sprint(random.Uint64())
	}
	input, sink := tempLines(t, lines...), zstdSink{new(io.Writer)}
	dir, _, err := intoFolder(t, thresh.Config{SplitSize: 1 << 30}, func(job *thresh.Job) {
		thresh.WriteSink[string](thresh.ReadLines(job, input), sink, job.Output())
	})
	if err != nil {
		t.Fatal(err)
	}
	got, err := zstd.DecodeTo(nil, []byte(partsOf(t, dir)[0]))
	if err != nil || string(got) != strings.Join(lines, "\n")+"\n" {
		t.Errorf("the part holds %d bytes, %v", len(got), err)
	}
	wantPanic(t, "after its Encoder's Close", func() { fmt.Fprint(*sink.kept, "late") })
}

func TestASampleSkipsASourcesDamagedFile(t *testing.T) {
	var packed bytes.Buffer
	w := gzip.NewWriter(&packed)
	_, err := w.Write(make([]byte, 3<<20))
	cut := filepath.Join(t.TempDir(), "cut.gz")
	if err := errors.Join(err, w.Close(), os.WriteFile(cut, packed.Bytes()[:packed.Len()-9], 0o666)); err != nil {
		t.Fatal(err)
	}
	result := wantPrinted(t, thresh.Config{SkipBadFiles: 1, Reducers: 2}, func(job *thresh.Job) thresh.Data[pair] {
		records := thresh.ReadSource(job, fixedWidth(2), cut, tempLines(t, "a", "a"))
		return thresh.Combine(thresh.Map(records, func(_ *thresh.Task, record []byte, emit func(string, int)) error {
			emit(string(record[:1]), 1)
			return nil
		}), thresh.Sum)
	}, "a\t2")
	if result.RejectedFiles != 1 {
		t.Errorf("%d files were left out", result.RejectedFiles)
	}
}
