package shuffle

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/thresh/thresh/internal/memory"
	"github.com/thresh/thresh/internal/plan"
	"github.com/thresh/thresh/internal/storage"
)

type record struct{ key, value string }

// awkwardKeys share long prefixes, end where a prefix does, and hold the bytes that padding is made of.
func awkwardKeys() *rapid.Generator[string] {
	stems := rapid.SampledFrom([]string{"", "sixsix", "seven77", "fourteen141414", strings.Repeat("long", 40), strings.Repeat("\x00", 9)})
	ends := rapid.SliceOfN(rapid.SampledFrom([]byte("\x00\x01ab\xff")), 0, 10)
	return rapid.Custom(func(t *rapid.T) string { return stems.Draw(t, "stem") + string(ends.Draw(t, "end")) })
}

// drawRecords numbers the values, so that any change in the order of equal keys shows.
func drawRecords(t *rapid.T) []record {
	keys := rapid.SliceOfN(awkwardKeys(), 1, 80).Draw(t, "keys")
	shared := rapid.SampledFrom([]string{"", "https://example.com/"}).Draw(t, "shared")
	step := rapid.IntRange(1, 97).Draw(t, "step")
	records := make([]record, rapid.IntRange(0, 1500).Draw(t, "count"))
	for i := range records {
		records[i] = record{shared + keys[i*step%len(keys)], strings.Repeat(string(rune('0'+i)), i%4)}
	}
	if len(records) > 0 && rapid.Bool().Draw(t, "huge") {
		records[len(records)/2].value = strings.Repeat("v", 2*maxBlockSize)
	}
	return records
}

type failer interface{ Fatal(...any) }

func must(t failer, err error) {
	if err != nil {
		t.Fatal(err)
	}
}

// streams is a Destination in memory.
type streams [][]byte

func (s streams) Write(partition int, data []byte) error {
	s[partition] = append(s[partition], data...)
	return nil
}

func (streams) EndSpill() error { return nil }

func writeAll(t failer, to Destination, records []record, partitions, size int) *Writer {
	w := NewWriter(to, partitions, make(memory.Block, size))
	for _, r := range records {
		must(t, w.Add(HashPartition([]byte(r.key), partitions), []byte(r.key), []byte(r.value)))
	}
	must(t, w.Close())
	return w
}

func oneStream(t failer, records []record) []byte {
	out := make(streams, 1)
	writeAll(t, out, records, 1, 4<<10)
	return out[0]
}

func readStream(source io.Reader, partition int) (records []record, err error) {
	s := NewStream(source, partition)
	for s.Next() {
		records = append(records, record{string(s.Key), string(s.Value)})
	}
	return records, s.Err()
}

func newScratch(t *testing.T) *Scratch {
	return &Scratch{Context: t.Context(), FS: storage.Local{}, Prefix: filepath.Join(t.TempDir(), "run"), Pulse: func() error { return nil }}
}

func wantNoFiles(t failer, scratch *Scratch) {
	left, err := os.ReadDir(filepath.Dir(scratch.Prefix))
	if must(t, err); len(left) > 0 {
		t.Fatal("files are left: ", left)
	}
}

func sortStreams(scratch *Scratch, size int, sources ...[]byte) (records []record, err error) {
	sorter := NewSorter(scratch, make(memory.Block, size))
	defer sorter.Close()
	for _, source := range sources {
		if err := sorter.Add(bytes.NewReader(source), 0); err != nil {
			return nil, err
		}
	}
	sorted, err := sorter.Sort()
	if err != nil {
		return nil, err
	}
	for sorted.Next() {
		repeats := len(records) > 0 && records[len(records)-1].key == string(sorted.Key)
		if sorted.Repeats != (repeats && sorted.InMemory()) {
			return nil, fmt.Errorf("of %q, Repeats is %v", sorted.Key, sorted.Repeats)
		}
		records = append(records, record{string(sorted.Key), string(sorted.Value)})
	}
	return records, sorted.Err()
}

func openSegment(path string, output plan.MapOutput, partition, partitions int) (io.ReadCloser, error) {
	file, err := storage.OpenRanges(context.Background(), storage.Local{}, path)
	if err != nil {
		return nil, err
	}
	return OpenSegment(file, plan.Segment{Output: &output, Partition: partition, Partitions: partitions})
}

func TestEmptyPartitionsTakeNoRoom(t *testing.T) {
	var sizes []int
	for _, partitions := range []int{1, plan.MaxPartitions} {
		var stored bytes.Buffer
		file := NewFile(&stored, partitions)
		writeAll(t, file, []record{{"key", "value"}}, partitions, 4<<10)
		_, err := file.Close()
		must(t, err)
		sizes = append(sizes, stored.Len())
	}
	if sizes[0] != sizes[1] {
		t.Errorf("one record takes %d bytes", sizes)
	}
}

// A partition without an entry is empty, so no damage to an index may hide one.
func TestEveryDamagedByteOfAFileIsNoticed(t *testing.T) {
	const partitions = 7
	var records []record
	for i := range 30 {
		records = append(records, record{fmt.Sprint(i % 5), strings.Repeat("v", 40)})
	}
	var stored bytes.Buffer
	file, path := NewFile(&stored, partitions), filepath.Join(t.TempDir(), "map")
	writeAll(t, file, records, partitions, 1<<10)
	output, err := file.Close()
	must(t, err)
	for at := range stored.Len() {
		damaged := bytes.Clone(stored.Bytes())
		damaged[at] ^= 1
		for _, contents := range [][]byte{damaged, damaged[:at]} {
			must(t, os.WriteFile(path, contents, 0o600))
			noticed := false
			for partition := range partitions {
				source, err := openSegment(path, output, partition, partitions)
				var got []record
				if err == nil {
					got, err = readStream(source, partition)
					source.Close()
				}
				want := slices.DeleteFunc(slices.Clone(records), func(r record) bool { return HashPartition([]byte(r.key), partitions) != partition })
				if noticed = noticed || err != nil; err == nil && !slices.Equal(got, want) {
					t.Fatalf("damage at byte %d changed partition %d", at, partition)
				}
			}
			whole, err := openSegment(path, output, plan.AllPartitions, partitions)
			if err == nil {
				err = (&Copier{To: NewWriter(make(streams, partitions), partitions, make(memory.Block, 8<<10)), Pulse: t.Context().Err}).Copy(whole)
				whole.Close()
			}
			if !noticed || err == nil {
				t.Fatalf("damage at byte %d: noticed by a partition: %v; by a copy: %v", at, noticed, err)
			}
		}
	}
}

func TestFileKeepsEachPartitionInOrder(t *testing.T) {
	ctx, path := t.Context(), filepath.Join(t.TempDir(), "map")
	rapid.Check(t, func(t *rapid.T) {
		records, partitions := drawRecords(t), rapid.IntRange(1, 40).Draw(t, "partitions")
		var stored bytes.Buffer
		file := NewFile(&stored, partitions)
		w := writeAll(t, file, records, partitions, rapid.IntRange(1<<10, 64<<10).Draw(t, "memory"))
		output, err := file.Close()
		must(t, err)
		must(t, os.WriteFile(path, stored.Bytes(), 0o600))

		copied := make(streams, partitions)
		copier := Copier{To: NewWriter(copied, partitions, make(memory.Block, 4<<10)), Pulse: ctx.Err}
		whole, err := openSegment(path, output, plan.AllPartitions, partitions)
		must(t, err)
		must(t, errors.Join(copier.Copy(whole), whole.Close(), copier.To.Close()))

		for partition := range partitions {
			source, err := openSegment(path, output, partition, partitions)
			must(t, err)
			got, err := readStream(source, partition)
			must(t, errors.Join(err, source.Close()))
			want := slices.DeleteFunc(slices.Clone(records), func(r record) bool { return HashPartition([]byte(r.key), partitions) != partition })
			if !slices.Equal(got, want) || output.Empty.Has(partition, partitions) != (len(want) == 0) {
				t.Fatalf("partition %d has %d records that are not its %d", partition, len(got), len(want))
			}
			if got, err := readStream(bytes.NewReader(copied[partition]), partition); err != nil || !slices.Equal(got, want) {
				t.Fatalf("the copy of partition %d has %d records that are not its %d: %v", partition, len(got), len(want), err)
			}
		}
		if roomy := writeAll(t, make(streams, partitions), records, partitions, 1<<20); roomy.Digest(0, partitions) != w.Digest(0, partitions) {
			t.Fatal("the digest depends on memory")
		}
	})
}

func TestSorterIsAStableSort(t *testing.T) {
	scratch := newScratch(t)
	rapid.Check(t, func(t *rapid.T) {
		records := drawRecords(t)
		var sources [][]byte
		for chunk := range slices.Chunk(records, rapid.IntRange(50, 1500).Draw(t, "records a map")) {
			sources = append(sources, oneStream(t, chunk))
		}
		got, err := sortStreams(scratch, rapid.SampledFrom([]int{8 << 10, 200 << 10, 1 << 20}).Draw(t, "memory"), sources...)
		must(t, err)
		slices.SortStableFunc(records, func(a, b record) int { return strings.Compare(a.key, b.key) })
		if !slices.Equal(got, records) {
			t.Fatal("the order is not that of a stable sort")
		}
		wantNoFiles(t, scratch)
	})
	if scratch.Spilled == 0 {
		t.Error("no case spilled")
	}
}

func sampleStream(t failer) ([]record, []byte) {
	var records []record
	for i := range 60 {
		records = append(records, record{strings.Repeat("k", i%7*9), string(rune('a' + i))})
	}
	return records, oneStream(t, records)
}

func TestEveryDamageIsNoticed(t *testing.T) {
	_, stream := sampleStream(t)
	scratch := newScratch(t)
	wantDamaged := func(how string, at int, damaged []byte) {
		_, readErr := readStream(bytes.NewReader(damaged), 0)
		_, sortErr := sortStreams(scratch, 32<<10, damaged)
		if !errors.Is(readErr, ErrDamaged) || !errors.Is(sortErr, ErrDamaged) {
			t.Fatalf("%s at byte %d: reading gives %v, and sorting %v", how, at, readErr, sortErr)
		}
	}
	for at := range stream {
		wantDamaged("cut", at, stream[:at])
		flipped := slices.Clone(stream)
		flipped[at] ^= 1 << (at % 8)
		wantDamaged("a flipped bit", at, flipped)
	}
	firstBlock := headerSize + int(stream[0]) + int(stream[1])<<8
	wantDamaged("a block left out", 0, stream[firstBlock:])
	wantDamaged("a block repeated", 0, slices.Concat(stream[:firstBlock], stream))
	if _, err := readStream(bytes.NewReader(stream), 1); !errors.Is(err, ErrDamaged) {
		t.Errorf("another partition's stream gives %v", err)
	}
}

// FuzzBlock seals any bytes as a block, so that they get past the checksums to the code that finds records.
func FuzzBlock(f *testing.F) {
	f.Add([]byte("\x03key\x01v\x00\x00"), uint16(2))
	f.Add([]byte("\xff\xff\xff\xff\xff\xff\xff\xff\xff\x01\x00"), uint16(1))
	f.Add([]byte("\x00\x00"), uint16(0))
	f.Fuzz(func(t *testing.T, contents []byte, count uint16) {
		block, end := slices.Concat(make([]byte, headerSize), contents), make([]byte, headerSize)
		sealBlock(end, 0, sealBlock(block, int(count), seed(0)))
		stream := slices.Concat(block, end)

		read, readErr := readStream(bytes.NewReader(stream), 0)
		sorted, sortErr := sortStreams(&Scratch{Pulse: func() error { return nil }}, 20*len(stream), stream)
		if sortErr != nil {
			if !errors.Is(sortErr, ErrDamaged) || readErr == nil && len(read) == int(count) {
				t.Fatalf("sorting gives %v, and reading %d records and %v", sortErr, len(read), readErr)
			}
			return
		}
		slices.SortStableFunc(read, func(a, b record) int { return strings.Compare(a.key, b.key) })
		if readErr != nil || !slices.Equal(sorted, read) {
			t.Fatalf("sorting gives %q, and reading %q and %v", sorted, read, readErr)
		}
	})
}

func TestSpoolGivesItsValuesAgainAndAgain(t *testing.T) {
	scratch := newScratch(t)
	rapid.Check(t, func(t *rapid.T) {
		spool := NewSpool(scratch, make(memory.Block, rapid.SampledFrom([]int{0, 512, 1 << 20}).Draw(t, "memory")))
		for range 2 {
			records := drawRecords(t)
			for _, r := range records {
				must(t, spool.Add([]byte(r.value)))
			}
			must(t, spool.Seal())
			cursors := []Cursor{spool.Cursor(), spool.Cursor()}
			for i := range 2 * (len(records) + 1) {
				value, ok := cursors[i%2].Next()
				if must(t, cursors[i%2].Err()); ok != (i/2 < len(records)) || ok && string(value) != records[i/2].value {
					t.Fatalf("value %d of %d is %.20q, %v", i/2, len(records), value, ok)
				}
			}
			if spool.Len() != int64(len(records)) {
				t.Fatalf("Len is %d, not %d", spool.Len(), len(records))
			}
			spool.Reset()
			wantNoFiles(t, scratch)
		}
	})
}

// inMemory is a file as storage.Ranges.
type inMemory struct{ *bytes.Reader }

func (m inMemory) Open(offset, length int64) (io.ReadCloser, error) {
	return io.NopCloser(io.NewSectionReader(m, offset, length)), nil
}

func (inMemory) Close() error { return nil }

// FuzzIndex changes a map output's file, and what a request says of it. Its one partition is then read right, or not at all.
func FuzzIndex(f *testing.F) {
	want := []record{{"a", "1"}, {"b", "2"}}
	var stored bytes.Buffer
	file := NewFile(&stored, 1)
	writeAll(f, file, want, 1, 4<<10)
	output, err := file.Close()
	must(f, err)
	f.Add(stored.Bytes(), output.Indexes[0], output.Indexes[1], 1)
	f.Fuzz(func(t *testing.T, data []byte, at, entries int64, partitions int) {
		open := func(partition int) (io.ReadCloser, error) {
			output := &plan.MapOutput{Indexes: []int64{at, entries}}
			return OpenSegment(inMemory{bytes.NewReader(data)}, plan.Segment{Output: output, Partition: partition, Partitions: partitions})
		}
		if whole, err := open(plan.AllPartitions); err == nil {
			_, _ = io.Copy(io.Discard, whole) // it may fail, but not panic
		}
		if segment, err := open(0); err == nil {
			if got, err := readStream(segment, 0); err == nil && !slices.Equal(got, want) {
				t.Errorf("read %q", got)
			}
		}
	})
}
