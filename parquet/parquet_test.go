package parquet_test

import (
	"fmt"
	"math"
	"math/big"
	"math/rand/v2"
	"net/netip"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	library "github.com/parquet-go/parquet-go"

	"github.com/thresh/thresh"
	"github.com/thresh/thresh/parquet"
)

// write puts records in a new folder.
func write[T any](t *testing.T, config thresh.Config, records []T, subfolder func(T) string) (dir string, _ error) {
	config.Output = filepath.Join(t.TempDir(), "out")
	_, err := thresh.Run(t.Context(), config, func(job *thresh.Job) error {
		data := thresh.FlatMap(thresh.FromSlice(job, []int{0}), func(_ *thresh.Task, _ int, emit func(T)) error {
			for _, record := range records {
				emit(record)
			}
			return nil
		})
		if subfolder != nil {
			data = thresh.Subfolders(data, subfolder)
		}
		parquet.Write(data, job.Output())
		return nil
	})
	return config.Output, err
}

// read returns the records of some files, which it keeps while later ones are read.
func read[T any](t *testing.T, config thresh.Config, inputs ...string) (records []T, _ error) {
	config.Slots, config.Stdout = 1, t.Output()
	_, err := thresh.Run(t.Context(), config, func(job *thresh.Job) error {
		thresh.WriteText(thresh.FlatMap(parquet.Read[T](job, inputs...), func(_ *thresh.Task, record T, _ func(string)) error {
			records = append(records, record)
			return nil
		}), "")
		return nil
	})
	return records, err
}

func writtenByAnother[T any](t *testing.T, rows []T, options ...library.WriterOption) string {
	path := filepath.Join(t.TempDir(), "in.parquet")
	if err := library.WriteFile(path, rows, options...); err != nil {
		t.Fatal(err)
	}
	return path
}

func wantRecords[T any](t *testing.T, config thresh.Config, input string, want []T) {
	t.Helper()
	got, err := read[T](t, config, input)
	if diff := cmp.Diff(want, got, cmpopts.EquateNaNs(), cmpopts.EquateComparable(netip.Addr{})); err != nil || diff != "" {
		t.Fatalf("%v\n%.2000s", err, diff)
	}
}

func wantError(t *testing.T, err error, texts ...string) {
	t.Helper()
	for _, text := range texts {
		if !strings.Contains(fmt.Sprint(err), text) {
			t.Errorf("the error is %v; want %q in it", err, text)
		}
	}
}

type Common struct{ ID uint64 }

type point struct {
	X    float32
	Tags []*string `parquet:"tags"`
}

type everything struct {
	Common
	Name    string `parquet:"the name"`
	Small   int8
	Flag    *bool
	Ratio   float64
	Raw     []byte
	Sum     [4]byte
	When    time.Time
	Day     *time.Time `parquet:"day,date"`
	Price   string     `parquet:"price,decimal(12,2)"`
	Address netip.Addr
	At      point
	Maybe   *point
	Path    []point
	Counts  map[int16][]float64
	Blobs   map[string][]byte
	Ignored func() `parquet:"-"`
}

func randomRecord(random *rand.Rand) everything {
	text := []string{"", "plain", "\"\\\n\x00é", "null"}[random.IntN(4)]
	r := everything{
		Common: Common{random.Uint64()}, Name: text, Small: int8(random.Int()), Raw: []byte(text + "\xff"), Sum: [4]byte{1: byte(random.Int())},
		Ratio: []float64{random.NormFloat64(), 1e300, math.NaN(), math.Inf(-1)}[random.IntN(4)], Price: fmt.Sprintf("%.2f", random.Float64()*1e6),
		At: point{X: random.Float32()},
	}
	if random.IntN(2) == 0 {
		r.Flag, r.When, r.Day = new(random.IntN(2) == 0), time.Unix(0, random.Int64()), new(time.Unix(86400*random.Int64N(1e5), 0).UTC())
		r.Address, r.Maybe, r.Path = netip.IPv6Loopback(), &point{Tags: []*string{&text, nil}}, []point{{}, {1, []*string{nil}}}
		r.Counts, r.Blobs = map[int16][]float64{-1: nil, 10: {r.Ratio, 2}, 9: {0}}, map[string][]byte{text: {0, 0xfe}}
	}
	return r
}

func TestWhatIsWrittenIsReadBack(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	for _, count := range []int{0, 1, 3000} {
		var records []everything
		for range count {
			records = append(records, randomRecord(random))
		}
		dir, err := write(t, thresh.Config{}, records, nil)
		again, _ := write(t, thresh.Config{}, records, nil)
		first, readErr := os.ReadFile(filepath.Join(dir, "part-00000.parquet"))
		if second, _ := os.ReadFile(filepath.Join(again, "part-00000.parquet")); err != nil || readErr != nil || string(first) != string(second) {
			t.Fatalf("%v, %v; or two runs wrote other bytes", err, readErr)
		}
		wantRecords(t, thresh.Config{SplitSize: 10_000}, dir, records)
	}
}

func TestAnotherProgramReadsWhatIsWritten(t *testing.T) {
	type row struct {
		ID    int32             `parquet:"id"`
		Name  *string           `parquet:"name"`
		Attrs map[string]string `parquet:"attrs"`
	}
	want := []row{{1, new("a"), map[string]string{"k": "v"}}, {2, nil, map[string]string{}}}
	dir, err := write(t, thresh.Config{Compress: "zstd"}, want, nil)
	got, readErr := library.ReadFile[row](filepath.Join(dir, "part-00000.parquet"))
	if err != nil || readErr != nil || !cmp.Equal(got, want) {
		t.Errorf("got %v, %v, %v", got, err, readErr)
	}
}

func TestSubfoldersAreReadBackAsColumns(t *testing.T) {
	type written struct{ N int }
	type withFolder struct{ N, Digit int }
	var records []written
	want := make([]withFolder, 3000)
	for n := range want {
		records, want[n%10*300+n/10] = append(records, written{n}), withFolder{n, n % 10}
	}
	dir, err := write(t, thresh.Config{}, records, func(r written) string { return fmt.Sprint("digit=", r.N%10, "/n=other") })
	if err != nil {
		t.Fatal(err)
	}
	wantRecords(t, thresh.Config{}, dir, want)
}

type request struct {
	URL  string `parquet:"url"`
	Size int64  `parquet:"size"`
}

type visit struct {
	User    []byte    `parquet:"user"` // as old writers store strings
	Cents   int64     `parquet:"price,decimal(2:10)"`
	Req     request   `parquet:"req"`
	History []request `parquet:"history,list"`
	Extra   string    `parquet:"extra,json"`
	Age     *int32    `parquet:"age,optional"`
}

var visits = []visit{
	{[]byte("ann"), 250, request{"/a", 1}, []request{{"/h", 7}}, `{"a":{"b":[1,2]}}`, new(int32(30))},
	{[]byte("bo"), 300, request{"/b", 300}, nil, `{}`, nil},
}

func TestFieldsTakeWhatTheyCanHold(t *testing.T) {
	type part struct {
		User    string
		Price   float64
		Req     struct{ Size uint16 }
		URL     string `parquet:"req.url"`
		History []struct{ Size int }
		List    []int `parquet:"extra.A.b"`
	}
	want := []part{{User: "ann", Price: 2.5, URL: "/a", History: []struct{ Size int }{{7}}, List: []int{1, 2}}, {User: "bo", Price: 3, URL: "/b"}}
	want[0].Req.Size, want[1].Req.Size = 1, 300
	path := writtenByAnother(t, visits, library.MaxRowsPerRowGroup(1))
	wantRecords(t, thresh.Config{SplitSize: 100}, path, want)

	if exact, err := read[struct{ Price *big.Rat }](t, thresh.Config{}, path); err != nil || exact[0].Price.String() != "5/2" {
		t.Error(exact, err)
	}
}

func TestADateIsThatOfItsOwnZoneAndAUUIDIsItsBytes(t *testing.T) {
	dir, err := write(t, thresh.Config{}, []struct {
		Day time.Time `parquet:"day,date"`
	}{{time.Date(2026, 1, 2, 0, 0, 0, 0, time.FixedZone("", 9*3600))}}, nil)
	if wantRecords(t, thresh.Config{}, dir, []struct{ Day string }{{"2026-01-02"}}); err != nil {
		t.Error(err)
	}
	type withUUID struct {
		ID [16]byte `parquet:"id,uuid"`
	}
	wantRecords(t, thresh.Config{}, writtenByAnother(t, []withUUID{{[16]byte{3: 7}}}), []struct{ ID [16]byte }{{[16]byte{3: 7}}})
}

func TestARowThatDoesNotFitIsABadRecord(t *testing.T) {
	path := writtenByAnother(t, visits)
	_, err := read[struct{ Age int }](t, thresh.Config{}, path)
	wantError(t, err, "in.parquet", "row 2", `column "Age": it is null, which int cannot hold; use a pointer`)
	_, err = read[struct{ Req struct{ Size int8 } }](t, thresh.Config{}, path)
	wantError(t, err, `"300" does not fit int8`)

	var rejected strings.Builder
	wantRecords(t, thresh.Config{SkipBadRecords: 1, Rejected: &rejected}, path, []struct{ Price int }{{3}})
	if !strings.Contains(rejected.String(), `"row":1`) || !strings.Contains(rejected.String(), "2.50") {
		t.Error(rejected.String())
	}
}

func TestAFileThatDoesNotFitFailsTheJob(t *testing.T) {
	path := writtenByAnother(t, visits)
	_, err := read[struct{ Usr string }](t, thresh.Config{}, path)
	wantError(t, err, "in.parquet", `the nearest is "user"`)
	_, err = read[struct{ Req []int }](t, thresh.Config{}, path)
	wantError(t, err, "struct<url: string, size: int64> cannot be read into []int")
	_, err = read[struct{ History []struct{ Time int } }](t, thresh.Config{}, path)
	wantError(t, err, `no column "Time"`)
}

func TestAValueThatCannotBeWrittenFailsTheJob(t *testing.T) {
	dir, err := write(t, thresh.Config{}, []struct{ Text string }{{"a"}, {"\xff"}}, nil)
	if wantError(t, err, `column "Text": "\xff" is not UTF-8; make the field a []byte`); os.Remove(dir) == nil {
		t.Error("there is an output")
	}
	_, err = write(t, thresh.Config{}, []struct {
		Day time.Time `parquet:"day,date"`
	}{{time.Unix(1, 0).UTC()}}, nil)
	wantError(t, err, "does not fit the type date")
}

type tree struct{ Children []tree }

func TestMisuseNamesTheUsersLine(t *testing.T) {
	errorOf := func(_ string, err error) error { return err }
	type twice struct {
		Common
		Other int `parquet:"ID"`
	}
	type mistyped struct {
		At point `parquet:"at,date"`
	}
	type unknown struct {
		N int `parquet:"n,optional"`
	}
	for want, err := range map[string]error{
		"is a struct, which int is not":  errorOf(write(t, thresh.Config{}, []int{1}, nil)),
		"embed the struct itself":        errorOf(write(t, thresh.Config{}, []struct{ *point }{}, nil)),
		"holds itself":                   errorOf(write(t, thresh.Config{}, []tree{}, nil)),
		"no type for chan int":           errorOf(write(t, thresh.Config{}, []struct{ C chan int }{}, nil)),
		"has no exported fields":         errorOf(write(t, thresh.Config{}, []struct{ n int }{}, nil)),
		`two fields for the column "ID"`: errorOf(write(t, thresh.Config{}, []twice{}, nil)),
		"cannot be written as date":      errorOf(write(t, thresh.Config{}, []mistyped{}, nil)),
		`"optional" is no type`:          errorOf(write(t, thresh.Config{}, []unknown{}, nil)),
	} {
		wantError(t, err, "parquet_test.go:", want)
	}
}

func TestReadInALaterRound(t *testing.T) {
	type row struct{ N int64 }
	input := writtenByAnother(t, []row{{1}, {2}})
	_, err := thresh.Run(t.Context(), thresh.Config{Stdout: t.Output()}, func(job *thresh.Job) error {
		for range 2 {
			if got, err := thresh.Collect(parquet.Read[row](job, input)); err != nil || len(got) != 2 {
				return fmt.Errorf("got %v, %w", got, err)
			}
		}
		return nil
	})
	if err != nil {
		t.Error(err)
	}
}
