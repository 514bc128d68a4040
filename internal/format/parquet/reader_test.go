package parquet

import (
	"bytes"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"runtime"
	"slices"
	"strings"
	"testing"

	library "github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/compress"
	"github.com/parquet-go/parquet-go/encoding/thrift"
	pq "github.com/parquet-go/parquet-go/format"

	"github.com/thresh/thresh/internal/codec/decimal"
	"github.com/thresh/thresh/internal/format/cell"
	"github.com/thresh/thresh/internal/vector"
)

func TestReadsWhatAnotherProgramWrote(t *testing.T) {
	forSeeds(t, func(t *testing.T, random *rand.Rand) {
		records := randomRecords(random, 1+random.IntN(1500))
		wantCells(t, fileOf(t, records, randomOptions(random)...), choose(random, 1, 13, 512), cellsOf(t, records))
	})
}

func TestEachRowGroupBelongsToOneRange(t *testing.T) {
	file := fileOf(t, randomRecords(rand.New(rand.NewPCG(1, 1)), 100), library.MaxRowsPerRowGroup(10))
	footer := footerOf(t, file)
	for _, size := range []int64{1, 777, 5000, int64(len(file))} {
		var firsts []int64
		for start := int64(0); start < int64(len(file)); start += size {
			for _, group := range footer.Groups(start, start+size) {
				firsts = append(firsts, group.FirstRow)
			}
		}
		if !slices.Equal(firsts, []int64{0, 10, 20, 30, 40, 50, 60, 70, 80, 90}) {
			t.Errorf("ranges of %d bytes have row groups at %v", size, firsts)
		}
	}
}

func TestCodesAndDecimalsSayWhatCellsDo(t *testing.T) {
	unspelt := 0
	forSeeds(t, func(t *testing.T, random *rand.Rand) {
		file, mayPad := fileOf(t, randomRecords(random, 1+random.IntN(1500)), randomOptions(random)...), choose(random, true, false)
		must(t, eachBatch(file, 100, func(r *Reader, rows int) {
			for i, v := range r.Vectors {
				decimals := make([]int64, rows)
				all := v.Decimals(decimals, mayPad)
				var codes []uint32
				var dictionary []string
				if random.IntN(20) == 0 { // which has all of a large dictionary spelt
					codes, dictionary = v.Codes()
				}
				if all && r.columns[i].form != asCells {
					unspelt++
				}
				for row, value := range v.Cells() {
					if codes != nil && dictionary[codes[row]] != value {
						t.Fatalf("the code of %q is that of %q", value, dictionary[codes[row]])
					}
					if !all || value == "" && decimals[row] == 0 {
						continue
					}
					got := decimal.New(decimals[row]>>vector.ScaleBits, int(decimals[row]&(1<<vector.ScaleBits-1))-1)
					if got.String() != value && (!mayPad || got.Trimmed().String() != value) {
						t.Fatalf("%q is given as %s", value, got)
					}
				}
			}
		}))
	})
	if unspelt == 0 {
		t.Error("no column gave its decimals without being spelt")
	}
}

func TestFloatsThatAreNoShortDecimalsAreLeftToCells(t *testing.T) {
	for _, x := range []float64{0.1 + 0.7*math.Pi, 1e15, 1e-16, math.NaN(), math.Inf(1), math.Nextafter(0.3, 1)} {
		must(t, eachBatch(fileOf(t, []struct{ X float64 }{{1.5}, {x}}), 2, func(r *Reader, _ int) {
			if r.Vectors[0].Decimals(make([]int64, 2), true) {
				t.Errorf("%v was taken for a decimal", x)
			}
		}))
	}
}

func TestALongCellOfADictionaryMakesBatchesShort(t *testing.T) {
	type row struct {
		Text string `parquet:"text,dict"`
	}
	must(t, eachBatch(fileOf(t, slices.Repeat([]row{{strings.Repeat("x", 100_000)}}, 50)), 512, func(r *Reader, rows int) {
		if rows > 3 || r.Size() < rows*100_000 {
			t.Fatalf("a batch has %d rows, and is said to take %d bytes", rows, r.Size())
		}
	}))
}

func withFooter(t *testing.T, file []byte, change func(*pq.FileMetaData)) []byte {
	footer := footerOf(t, file)
	var meta pq.FileMetaData
	must(t, thrift.Unmarshal(new(thrift.CompactProtocol), file[footer.start:len(file)-tailSize], &meta))
	change(&meta)
	encoded, err := thrift.Marshal(new(thrift.CompactProtocol), &meta)
	must(t, err)
	return slices.Concat(file[:footer.start], encoded, le.AppendUint32(nil, uint32(len(encoded))), []byte(magic))
}

// withFirstPage changes the header of the only page of a file.
func withFirstPage(t *testing.T, file []byte, change func(*pq.PageHeader)) []byte {
	var header pq.PageHeader
	from := new(thrift.CompactProtocol).NewReaderFromBytes(file[len(magic):])
	must(t, thrift.NewDecoder(from).Decode(&header))
	change(&header)
	encoded, err := thrift.Marshal(new(thrift.CompactProtocol), &header)
	must(t, err)
	return slices.Concat([]byte(magic), encoded, file[len(magic)+from.BytesRead():])
}

func TestBadFilesAreRefusedWithTheCause(t *testing.T) {
	type row struct {
		Text string `parquet:"text,plain"`
	}
	good := fileOf(t, []row{{"first"}, {"second"}}, library.DataPageVersion(1))
	firstChunk := func(change func(*pq.ColumnChunk)) []byte {
		return withFooter(t, good, func(meta *pq.FileMetaData) { change(&meta.RowGroups[0].Columns[0]) })
	}
	type bad struct {
		file []byte
		want string
	}
	cases := []bad{
		{nil, "is not Parquet"},
		{[]byte("id,name\n1,a\n2,b\n"), "is not Parquet"},
		{good[:len(good)/2], "cut short"},
		{good[:len(good)-1], "cut short"},
		{slices.Concat(good[:len(good)-4], []byte(encryptedMagic)), "is encrypted"},
		{withFooter(t, good, func(meta *pq.FileMetaData) { meta.EncryptionAlgorithm.Value = &pq.AesGcmV1{} }), "is encrypted"},
		{slices.Concat(good[:len(good)-8], []byte{0xff, 0xff, 0xff, 0x7f}, []byte(magic)), "larger than the file"},
		{bytes.ReplaceAll(good, []byte("second"), []byte("SECOND")), "fails its checksum"},
		{withFooter(t, good, func(meta *pq.FileMetaData) { meta.RowGroups[0].NumRows = 1 << 40 }), "not where its footer says"},
		{withFooter(t, good, func(meta *pq.FileMetaData) { meta.Schema[0].NumChildren.V = 1 << 30 }), "is damaged"},
		{firstChunk(func(c *pq.ColumnChunk) { c.FilePath = "other.parquet" }), "name those"},
		{firstChunk(func(c *pq.ColumnChunk) { c.MetaData.Codec = pq.LZO }), "compressed with LZO"},
		{withFirstPage(t, good, func(h *pq.PageHeader) { h.DataPageHeader.V.NumValues = 3 }), "fewer values than it says"},
		{withFirstPage(t, good, func(h *pq.PageHeader) { h.UncompressedPageSize = math.MaxInt32 }), "more than --max-record"},
	}
	for _, codec := range []compress.Codec{&library.Snappy, &library.Gzip, &library.Zstd, &library.Brotli, &library.Lz4Raw} {
		bomb := fileOf(t, slices.Repeat([]row{{strings.Repeat("x", testLimit/50)}}, 1000), library.Compression(codec), library.PageBufferSize(30*testLimit))
		cases = append(cases, bad{bomb, "more than --max-record"},
			bad{withFirstPage(t, bomb, func(h *pq.PageHeader) { h.UncompressedPageSize = 1000 }), "cannot be unpacked"})
	}
	for i, c := range cases {
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		_, err := readAll(c.file, 10)
		if runtime.ReadMemStats(&after); !errors.As(err, new(*Fault)) || !strings.Contains(err.Error(), c.want) {
			t.Errorf("case %d gave %v, want a Fault with %q", i, err, c.want)
		} else if taken := after.TotalAlloc - before.TotalAlloc; taken > 12*testLimit {
			t.Errorf("case %d took %d bytes to refuse", i, taken)
		}
	}
}

// withoutChecksums is a file in which damage to a page is not caught before it is decoded.
func withoutChecksums(t testing.TB, file []byte) []byte {
	file = bytes.Clone(file)
	for _, group := range footerOf(t, file).meta.RowGroups {
		for i := range group.Columns {
			start := startOf(&group.Columns[i])
			for pages := file[start:][:group.Columns[i].MetaData.TotalCompressedSize]; len(pages) > 0; {
				var header pq.PageHeader
				from := new(thrift.CompactProtocol).NewReaderFromBytes(pages)
				must(t, thrift.NewDecoder(from).Decode(&header))
				encoded, err := thrift.Marshal(new(thrift.CompactProtocol), &struct {
					CRC int32 `thrift:"1"`
				}{header.CRC})
				must(t, err)
				if sum := encoded[1 : len(encoded)-1]; header.CRC != 0 { // it becomes a zero of the same length
					at := bytes.Index(pages, sum)
					copy(pages[at:], append(bytes.Repeat([]byte{0x80}, len(sum)-1), 0))
				}
				pages = pages[from.BytesRead()+int(header.CompressedPageSize):]
			}
		}
	}
	return file
}

// checkAnyBytes requires that reading ends, with cells or with a Fault.
func checkAnyBytes(t *testing.T, file []byte) {
	const enough = 10_000 // a few bytes can stand for any number of rows
	errEnough, total := errors.New("enough"), 0
	defer func() {
		if cause := recover(); cause != nil && cause != errEnough { //nolint:errorlint // it is not wrapped
			panic(cause)
		}
	}()
	err := eachBatch(file, 50, func(r *Reader, rows int) {
		for _, v := range r.Vectors {
			if v.Decimals(make([]int64, rows), true); len(v.Cells()) != rows {
				t.Fatalf("a batch of %d rows has a column of %d", rows, len(v.Cells()))
			}
		}
		if total += rows; total > enough {
			panic(errEnough)
		}
	})
	if err != nil && !errors.As(err, new(*Fault)) {
		t.Fatalf("%v is no Fault", err)
	}
	if footer, err := ReadFooter(bytes.NewReader(file), int64(len(file)), testLimit); err == nil {
		for _, group := range footer.Groups(0, int64(len(file))) {
			for _, field := range footer.Fields {
				group.Bounds(field)
			}
		}
	}
}

func smallFile(t testing.TB, random *rand.Rand) []byte {
	return withoutChecksums(t, fileOf(t, randomRecords(random, 12), library.DataPageVersion(choose(random, 1, 2))))
}

func TestDamageNeverPanics(t *testing.T) {
	forSeeds(t, func(t *testing.T, random *rand.Rand) {
		file := smallFile(t, random)
		_, err := readAll(file, 50)
		must(t, err)
		for range 150 {
			damaged := bytes.Clone(file)
			for range 1 + random.IntN(3) {
				damaged[random.IntN(len(file))] = choose(random, 0, 1, 0x7f, 0xff, byte(random.Int()))
			}
			checkAnyBytes(t, damaged)
		}
	})
}

func FuzzFile(f *testing.F) {
	for seed := range uint64(4) {
		f.Add(smallFile(f, rand.New(rand.NewPCG(seed, 0))))
	}
	f.Fuzz(checkAnyBytes)
}

func TestBoundsHoldEveryCell(t *testing.T) {
	forSeeds(t, func(t *testing.T, random *rand.Rand) {
		records := randomRecords(random, 1+random.IntN(150))
		theirs, columns := fileOf(t, records), cellsOf(t, records)
		for _, file := range [][]byte{theirs, rewritten(t, random, footerOf(t, theirs).Fields, columns, 1<<20)} {
			footer, bounded := footerOf(t, file), []string{}
			for i, field := range footer.Fields {
				least, most, known := footer.Groups(0, int64(len(file)))[0].Bounds(field)
				for _, value := range columns[i] {
					if known && value != "" && (compareCells(field, value, least) < 0 || compareCells(field, value, most) > 0) {
						t.Fatalf("%s: %s is not between %s and %s", field.Name, value, least, most)
					}
				}
				if known {
					bounded = append(bounded, field.Name)
				}
			}
			if got := fmt.Sprint(bounded); !strings.HasPrefix(got, "[id ") || !strings.Contains(got, "huge") || !strings.HasSuffix(got, "when]") {
				t.Errorf("the columns with bounds are %s", got)
			}
		}
	})
}

func compareCells(field *Field, a, b string) int {
	if !field.Kind.IsNumber() {
		return strings.Compare(cell.Text(a), cell.Text(b))
	}
	x, _ := decimal.Parse(a, '.')
	y, _ := decimal.Parse(b, '.')
	return x.Compare(y)
}

// fileOfLevels has a column of the given type, whose leaves have entries without values: pairs of levels, defined and repeats.
func fileOfLevels(t *testing.T, column Type, rows int64, leaves ...[]uint8) []byte {
	var file bytes.Buffer
	w := NewPool(nil, "").NewWriter(&file, []Column{{Type: column.Named("x")}}, "")
	for i, levels := range leaves {
		for pair := range slices.Chunk(levels, 2) {
			w.columns[i].addNull(pair[0], pair[1])
		}
	}
	w.rows = rows
	must(t, w.Close())
	return file.Bytes()
}

func TestANullMayHaveAnEntryForEachElementItLacks(t *testing.T) {
	file := fileOfLevels(t, ListOf(ListOf(Int64Type)), 2, []uint8{2, 0, 2, 2, 4, 1, 4, 2, 0, 0, 0, 2, 0, 1, 0, 2})
	wantCells(t, file, 10, [][]string{{"[null,[null,null]]", ""}})
}

func TestLeavesThatDisagreeAreDamage(t *testing.T) {
	pairs := ListOf(StructOf(Int64Type.Named("a"), Int64Type.Named("b")))
	_, err := readAll(fileOfLevels(t, pairs, 2, []uint8{3, 0, 3, 0, 3, 1}, []uint8{3, 0, 3, 1, 3, 0}), 10)
	if !strings.Contains(fmt.Sprint(err), "do not agree") {
		t.Error(err)
	}
}

// FuzzCells requires that a cell which a type accepts is spelt as one that gives the same value again.
func FuzzCells(f *testing.F) {
	for name, text := range map[string]string{
		"decimal(30,4)": "-12.50e1", "int8": "-128", "uint64": "18446744073709551615", "float": "NaN", "double": "1e-320", "bool": "true",
		"date": "+12024-02-29", "timestamp": "2024-05-31 23:59", "timestamptz_ns": "1970-01-01T00:00:00.000000001+02:00", "bytes": "AA==", "string": "é\"",
	} {
		f.Add(name, text)
	}
	f.Fuzz(func(t *testing.T, name, text string) {
		typ, err := ParseType(name)
		if err != nil {
			return
		}
		field := typ.Field()
		raw, err := field.parse(nil, text)
		if err != nil || field.String() == "json" {
			return
		}
		spelt := string(field.spell(nil, raw))
		if again, err := field.parse(nil, cell.Text(spelt)); err != nil || !bytes.Equal(again, raw) {
			t.Errorf("as %s, %q is %x, which is spelt %s, which is %x, %v", name, text, raw, spelt, again, err)
		}
	})
}
