package output

import (
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"runtime"
	"slices"
	"testing"

	"github.com/klauspost/compress/zstd"
	"github.com/zeebo/xxh3"

	"github.com/thresh/thresh/internal/storage"
)

func someText(size int) []byte {
	random := rand.New(rand.NewPCG(1, 2))
	var text []byte
	for len(text) < size {
		text = fmt.Appendf(text, "word%d\t%d\n", random.IntN(5000), random.IntN(100))
	}
	return text[:size]
}

// writePart returns the stored bytes.
func writePart(t *testing.T, spec PartSpec, text []byte, block int, suspend bool) []byte {
	t.Helper()
	spec.Staging = t.TempDir()
	w, err := CreatePart(t.Context(), storage.Local{}, spec)
	check(t, err)
	for chunk := range slices.Chunk(text, block) {
		_, err := w.Write(chunk)
		check(t, err)
		if suspend {
			check(t, w.Suspend())
		}
	}
	part, err := w.Finish(7)
	check(t, err)
	w.Abort()
	stored, err := os.ReadFile(part.Staged)
	check(t, err)
	name := spec.Name + map[Compression]string{Gzip: ".gz", Zstd: ".zst"}[spec.Compression]
	if part.Name != name || part.Records != 7 || part.Bytes != int64(len(stored)) ||
		part.Checksum != fmt.Sprintf("xxh3:%016x", xxh3.Hash(stored)) {
		t.Errorf("%+v does not describe its file", part)
	}
	return stored
}

func decompress(t *testing.T, c Compression, stored []byte) []byte {
	t.Helper()
	var r io.Reader = bytes.NewReader(stored)
	var err error
	switch c {
	case Gzip:
		r, err = gzip.NewReader(r)
	case Zstd:
		r, err = zstd.NewReader(r, zstd.WithDecoderConcurrency(1))
	}
	check(t, err)
	text, err := io.ReadAll(r)
	check(t, err)
	return text
}

func TestPartsRoundTripAndRepeat(t *testing.T) {
	for _, compression := range []Compression{Uncompressed, Gzip, Zstd} {
		for _, text := range [][]byte{nil, someText(700_000)} {
			for _, name := range []string{"part-00000", "en/part-00000"} {
				for _, suspend := range []bool{false, true} {
					spec := PartSpec{Name: name, Compression: compression}
					stored := writePart(t, spec, text, 256<<10, suspend)
					if !bytes.Equal(decompress(t, compression, stored), text) || compression != "" && len(stored) == 0 {
						t.Errorf("%+v, suspend %v: %d bytes did not come back", spec, suspend, len(text))
					}
					block := 256 << 10
					if name == "part-00000" && !suspend {
						block = 1001 // such a part does not depend on how it is cut into writes
					}
					if !bytes.Equal(stored, writePart(t, spec, text, block, suspend)) {
						t.Errorf("%+v, suspend %v: a second run gave other bytes", spec, suspend)
					}
				}
			}
		}
	}
}

func TestSubfolderPartsHoldLittle(t *testing.T) {
	usage := func() (heap uint64, descriptors int) {
		var stats runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&stats)
		open, err := os.Open("/dev/fd")
		check(t, err)
		names, err := open.Readdirnames(0)
		check(t, errors.Join(err, open.Close()))
		return stats.HeapAlloc, len(names)
	}
	const parts, leftOpen = 300, 32
	staging := t.TempDir()
	heapBefore, descriptorsBefore := usage()
	for i := range parts {
		spec := PartSpec{Staging: staging, Name: fmt.Sprint(i, "/part-00000"), Compression: []Compression{Gzip, Zstd}[i%2]}
		w, err := CreatePart(t.Context(), storage.Local{}, spec)
		check(t, err)
		defer w.Abort()
		_, err = io.WriteString(w, "a line\n")
		check(t, err)
		if i >= leftOpen {
			check(t, w.Suspend())
		}
	}
	runtime.GC() // with the next, this empties the pools
	if heap, descriptors := usage(); heap > heapBefore+2<<20 || descriptors > descriptorsBefore+leftOpen {
		t.Errorf("they hold %d bytes and %d descriptors", int64(heap-heapBefore), descriptors-descriptorsBefore)
	}
}

func TestCreatePartRefusesBadSpecs(t *testing.T) {
	specs := []PartSpec{{Name: "part-00000", Compression: "lz4"}}
	for _, name := range []string{"", ".", "../p", "/p", "a//p", "a/../p", "_a/p", ".a/p", "_SUCCESS", "caf\xe9/p", "a\x00/p"} {
		specs = append(specs, PartSpec{Name: name})
	}
	for _, spec := range specs {
		spec.Staging = t.TempDir()
		if _, err := CreatePart(t.Context(), storage.Local{}, spec); err == nil {
			t.Errorf("%+v was accepted", spec)
		}
	}
}

func BenchmarkPart(b *testing.B) {
	block := someText(256 << 10)
	const blocks = 256
	for _, compression := range []Compression{Uncompressed, Gzip, Zstd} {
		b.Run("compression="+string(compression), func(b *testing.B) {
			spec := PartSpec{Staging: b.TempDir(), Name: "part-00000", Compression: compression, Durability: storage.Durable}
			b.SetBytes(int64(blocks * len(block)))
			for b.Loop() {
				w, err := CreatePart(b.Context(), storage.Local{}, spec)
				check(b, err)
				for range blocks {
					_, err := w.Write(block)
					check(b, err)
				}
				_, err = w.Finish(0)
				check(b, err)
			}
		})
	}
}
