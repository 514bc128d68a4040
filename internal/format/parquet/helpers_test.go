package parquet

import (
	"bytes"
	"encoding/json"
	"fmt"
	"math"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	library "github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/compress"

	"github.com/thresh/thresh/internal/format/cell"
)

// The files of these tests are written, and Thresh's are read, by parquet-go's own readers and writers.

const testLimit = 1 << 20

type inner struct {
	Name  *string `parquet:"name,optional" json:"name"`
	Sizes []int64 `parquet:"sizes,list"    json:"sizes"`
}

// record has each shape, and each encoding. encoding/json spells its values as cells are spelt.
type record struct {
	ID      int64            `parquet:"id,delta"                        json:"id"`
	Many    *int64           `parquet:"many,optional,dict" json:"many"`
	Names   []string         `parquet:"names,list" parquet-element:",dict" json:"names"`
	Small   *int32           `parquet:"small,optional,dict"             json:"small"`
	Huge    uint64           `parquet:"huge"                            json:"huge"`
	Flag    *bool            `parquet:"flag,optional"                   json:"flag"`
	Price   *float64         `parquet:"price,optional"                  json:"price"`
	Split   float32          `parquet:"split,split"                     json:"split"`
	Word    string           `parquet:"word,dict"                       json:"word"`
	Plain   *string          `parquet:"plain,optional,plain"            json:"plain"`
	Prefix  string           `parquet:"prefix,delta"                    json:"prefix"`
	Lengths string           `parquet:"lengths"                         json:"lengths"`
	Raw     []byte           `parquet:"raw"                             json:"raw"`
	When    time.Time        `parquet:"when,timestamp(microsecond)"     json:"when"`
	Inner   *inner           `parquet:"inner,optional"                  json:"inner"`
	Items   []inner          `parquet:"items,list"                      json:"items"`
	Bare    []int32          `parquet:"bare"                            json:"bare"`
	Counts  map[string]int32 `parquet:"counts"                          json:"counts"`
}

func choose[T any](random *rand.Rand, choices ...T) T { return choices[random.IntN(len(choices))] }

func randomRecords(random *rand.Rand, count int) []record {
	nullEvery, awkward, digits := choose(random, 2, 50, math.MaxInt), choose(random, true, false), choose(random, 1, 100, 1e9)
	text := func() string {
		if awkward {
			return choose(random, "", `"`, `\`, "\n", "é\x00", strings.Repeat("long ", 30)) + fmt.Sprint(random.IntN(9))[:random.IntN(2)]
		}
		return fmt.Sprint("w", random.IntN(70_000))
	}
	newInner := func() inner {
		sizes := make([]int64, random.IntN(3))
		for i := range sizes {
			sizes[i] = random.Int64N(100)
		}
		return inner{orNull(random, nullEvery, text()), sizes}
	}
	records := make([]record, count)
	for i := range records {
		r := record{
			ID: int64(i) - random.Int64N(1<<random.IntN(63)), Small: orNull(random, nullEvery, random.Int32N(20)-10), Huge: random.Uint64(),
			Many: orNull(random, nullEvery, random.Int64N(1e6)), Names: []string{text(), fmt.Sprint(random.Int())},
			Flag: orNull(random, nullEvery, random.IntN(2) == 0), Price: orNull(random, nullEvery, math.Round(random.NormFloat64()*1e3*digits)/digits+1e5),
			Split: float32(random.IntN(1000)) / 8, Word: text(), Plain: orNull(random, nullEvery, text()), Prefix: text(), Lengths: text(), Raw: []byte(text()),
			When: time.UnixMicro(random.Int64N(4e15) - 1e15).UTC(), Inner: orNull(random, nullEvery, newInner()),
			Items: []inner{}, Bare: []int32{}, Counts: map[string]int32{},
		}
		for range random.IntN(3) {
			r.Items, r.Bare, r.Counts[text()] = append(r.Items, newInner()), append(r.Bare, random.Int32()), random.Int32()
		}
		records[i] = r
	}
	return records
}

func orNull[T any](random *rand.Rand, every int, value T) *T {
	if random.IntN(every) == 0 {
		return nil
	}
	return &value
}

// cellsOf is the cells of each record, by column.
func cellsOf[T any](t testing.TB, records []T) (columns [][]string) {
	for _, r := range records {
		object, err := json.Marshal(r)
		must(t, err)
		i := 0
		for m := range cell.Members(string(object)) {
			if i == len(columns) {
				columns = append(columns, nil)
			}
			columns[i] = append(columns[i], cell.Of(m.Value))
			i++
		}
	}
	return columns
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func randomOptions(random *rand.Rand) []library.WriterOption {
	return []library.WriterOption{
		library.Compression(choose[compress.Codec](random, &library.Uncompressed, &library.Snappy, &library.Gzip, &library.Zstd, &library.Brotli, &library.Lz4Raw)),
		library.DataPageVersion(choose(random, 1, 2)), library.PageBufferSize(choose(random, 300, 5000, 1<<18)), library.MaxRowsPerRowGroup(choose[int64](random, 170, 1e6)),
	}
}

func fileOf[T any](t testing.TB, records []T, options ...library.WriterOption) []byte {
	var file bytes.Buffer
	must(t, library.Write(&file, records, options...))
	return file.Bytes()
}

// eachBatch reads all the fields of a file.
func eachBatch(file []byte, mostRows int, use func(r *Reader, rows int)) error {
	footer, err := ReadFooter(bytes.NewReader(file), int64(len(file)), testLimit)
	if err != nil {
		return err
	}
	reader := footer.NewReader(bytes.NewReader(file), footer.Fields, mostRows)
	for _, group := range footer.Groups(0, int64(len(file))) {
		reader.Start(group)
		for {
			rows, err := reader.Next()
			if err != nil {
				return err
			} else if rows == 0 {
				break
			}
			use(reader, rows)
		}
	}
	return nil
}

// readAll returns the cells of a file, by column.
func readAll(file []byte, mostRows int) (columns [][]string, _ error) {
	err := eachBatch(file, mostRows, func(r *Reader, _ int) {
		for i, v := range r.Vectors {
			if i == len(columns) {
				columns = append(columns, nil)
			}
			for _, value := range v.Cells() {
				columns[i] = append(columns[i], strings.Clone(value))
			}
		}
	})
	return columns, err
}

func footerOf(t testing.TB, file []byte) *Footer {
	t.Helper()
	footer, err := ReadFooter(bytes.NewReader(file), int64(len(file)), testLimit)
	must(t, err)
	return footer
}

// wantCells compares those of a file.
func wantCells(t *testing.T, file []byte, mostRows int, want [][]string) {
	t.Helper()
	got, err := readAll(file, mostRows)
	must(t, err)
	for i := range want {
		if len(got) != len(want) || len(got[i]) != len(want[i]) {
			t.Fatalf("column %d has the wrong number of cells", i)
		}
		for row := range want[i] {
			if got[i][row] != want[i][row] {
				t.Fatalf("column %d, row %d: got %s, want %s", i, row, got[i][row], want[i][row])
			}
		}
	}
}

func forSeeds(t *testing.T, test func(t *testing.T, random *rand.Rand)) {
	for seed := range uint64(map[bool]int{false: 40, true: 6}[testing.Short()]) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) { test(t, rand.New(rand.NewPCG(seed, 0))) })
	}
}
