package thresh_test

import (
	"fmt"
	"math/rand/v2"
	"net/netip"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/thresh/thresh"
)

// runOnText runs a job on a file with the given text, and returns what it prints.
func runOnText(t *testing.T, text string, splitSize int64, build func(job *thresh.Job, file string)) (string, error) {
	t.Helper()
	file := filepath.Join(t.TempDir(), "in")
	if err := os.WriteFile(file, []byte(text), 0o666); err != nil {
		t.Fatal(err)
	}
	var printed strings.Builder
	config := thresh.Config{Stdout: &printed, SplitSize: splitSize, Slots: 1, MaxAttempts: 1, Workdir: t.TempDir()}
	_, err := thresh.Run(t.Context(), config, func(job *thresh.Job) error {
		build(job, file)
		return nil
	})
	return printed.String(), err
}

// keepRecords has a job with one slot append its records to *kept.
func keepRecords[T any](in thresh.Data[T], kept *[]T) {
	thresh.WriteText(thresh.FlatMap(in, func(_ *thresh.Task, record T, _ func(string)) error {
		*kept = append(*kept, record)
		return nil
	}), "")
}

func copyCSV[T any](from, to thresh.CSV) func(*thresh.Job, string) {
	return func(job *thresh.Job, file string) { thresh.WriteCSV(thresh.ReadCSV[T](job, from, file), to, "") }
}

type csvShipment struct {
	ID       uint64 `csv:"id"`
	Note     string `csv:"the note,omitempty"`
	Weight   float64
	Pieces   *int16
	Fragile  bool
	Route    struct{ Sent time.Time }
	Scanner  netip.Addr
	Internal chan int `csv:"-"`
}

func TestCSVStructsComeBackAtEverySplitSize(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	want := make([]csvShipment, 40)
	for i := range want {
		s := &want[i]
		s.ID, s.Weight, s.Fragile = random.Uint64(), random.NormFloat64()*1e20, i%2 == 0
		s.Route.Sent, s.Scanner = time.Unix(random.Int64N(1e10), random.Int64N(1e9)).UTC(), netip.AddrFrom4([4]byte{10, 0, 0, byte(i)})
		for range random.IntN(6) {
			s.Note += []string{",", ";", `"`, "\n", "\r\n", " ", "é", "\xff"}[random.IntN(8)]
		}
		if i%3 > 0 {
			s.Pieces = new(int16(random.Int()))
		}
	}
	for _, options := range []thresh.CSV{{}, {NoHeader: true, Delimiter: ','}, {Delimiter: ';', DecimalComma: true}} {
		text, err := runOnText(t, "once", 0, func(job *thresh.Job, file string) {
			thresh.WriteCSV(thresh.FlatMap(thresh.ReadLines(job, file), func(_ *thresh.Task, _ string, emit func(csvShipment)) error {
				for _, s := range want {
					emit(s)
				}
				return nil
			}), options, "")
		})
		if err != nil {
			t.Fatal(err)
		}
		for _, size := range []int64{0, 61, 500} {
			again, err := runOnText(t, text, size, copyCSV[csvShipment](options, options))
			if err != nil || again != text {
				t.Fatalf("%+v in splits of %d: %v; got\n%s\nwant\n%s", options, size, err, again, text)
			}
		}
		var got []csvShipment
		_, err = runOnText(t, text, 0, func(job *thresh.Job, file string) { keepRecords(thresh.ReadCSV[csvShipment](job, options, file), &got) })
		if err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%+v: %v; got\n%v\nwant\n%v", options, err, got, want)
		}
	}
}

func TestCSVRowsAreSafeToKeep(t *testing.T) {
	var text strings.Builder
	var got, want [][]string
	for i := range 20_000 {
		fmt.Fprintf(&text, "%d,\"\"\"%d\"\n", i, -i)
		want = append(want, []string{fmt.Sprint(i), fmt.Sprint(`"`, -i)})
	}
	_, err := runOnText(t, "a,b\n"+text.String(), 1<<20, func(job *thresh.Job, file string) {
		keepRecords(thresh.ReadCSV[[]string](job, thresh.CSV{}, file), &got)
	})
	if err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("%v; the rows start %q", err, got[:min(len(got), 3)])
	}
}

func TestCSVColumnsAndRefusals(t *testing.T) {
	type (
		pay struct {
			Name  string
			Cents int8
		}
		third struct {
			Cell string `csv:"3"`
		}
		reading struct {
			N    *int
			Rate float64
			When *time.Time
		}
		rate   struct{ Rate float32 }
		nested struct{ Tags []string }
		hidden struct{ Name, secret string }
	)
	_ = hidden{}.secret
	var plain thresh.CSV
	bare := thresh.CSV{NoHeader: true}
	for i, c := range []struct {
		text  string
		build func(*thresh.Job, string)
		want  string // what is printed, or part of the error
	}{
		{"other, CENTS ,name\nx, +7 ,Ann\n", copyCSV[pay](plain, plain), "Name,Cents\nAnn,7\n"},
		{"who,n\nAnn,7\n", copyCSV[pay](thresh.CSV{Columns: []string{"who", "n"}}, thresh.CSV{Delimiter: '\t'}), "Name\tCents\nAnn\t7\n"},
		{"Title\n\na,b,c\n", copyCSV[third](thresh.CSV{NoHeader: true, SkipRows: 1}, bare), "c\n"},
		{"a,b,c\n1,,3\n", copyCSV[[]string](thresh.CSV{Columns: []string{"b"}}, thresh.CSV{Columns: []string{"x,y"}}), "\"x,y\"\n\"\"\n"},
		{"", copyCSV[pay](plain, plain), "Name,Cents\n"},
		{"", copyCSV[pay](plain, thresh.CSV{Columns: []string{"\uFEFFwho", "n"}}), "\uFEFFwho,n\n"},
		{
			"N,Rate,When\n\"1,234\",\"-1,000.5\",2024-05-31 10:00+02\n NA ,0.5,\"NA\"\n", copyCSV[reading](thresh.CSV{Thousands: ',', Null: []string{"NA"}}, plain),
			"N,Rate,When\n1234,-1000.5,2024-05-31T10:00:00+02:00\n,0.5,\n",
		},
		{"Rate\n\"1,5\"\n", copyCSV[rate](thresh.CSV{Thousands: ','}, plain), `"1,5" is not a number`},
		{"", copyCSV[rate](thresh.CSV{Thousands: ',', DecimalComma: true}, plain), "cannot both hold"},

		{"Name,Cents\n\nAnn,12x4\n", copyCSV[pay](plain, plain), `in:3: column "Cents": "12x4" is not a whole number`},
		{"Name,Cents\nAnn,128\n", copyCSV[pay](plain, plain), `"128" is out of range for int8`},
		{"Name,Cents\nAnn,\n", copyCSV[pay](plain, plain), `column "Cents": "" is empty`},
		{"Rate\n\"1,5\"\n", copyCSV[rate](plain, plain), `"1,5" is not a number`},
		{"Rate\n1.500\n", copyCSV[rate](thresh.CSV{DecimalComma: true}, plain), `"1.500" is not a number`},
		{"Name\nAnn\n", copyCSV[pay](plain, plain), `in:1: no column "Cents" among "Name"`},
		{"a\n\"x,y\"\n", copyCSV[[]string](plain, thresh.CSV{NoHeader: true, NoQuotes: true}), "cannot be written without quotes"},
		{"a\nx\n", copyCSV[[]string](plain, thresh.CSV{Columns: []string{"a", "b"}}), "has 1 cells, for 2 columns"},
		{"a\n", copyCSV[[]string](plain, plain), "WriteCSV needs Columns or NoHeader"},
		{"", copyCSV[nested](plain, plain), "field Tags: []string does not fit in a cell"},
		{"", copyCSV[hidden](plain, plain), "field secret: it is unexported"},
		{"", copyCSV[int](plain, plain), "csv_test.go:"},
		{"", copyCSV[pay](thresh.CSV{Columns: []string{"one"}}, plain), "1 Columns were given for a struct of 2"},
		{"", copyCSV[pay](thresh.CSV{Delimiter: '"'}, plain), "neither a quote nor a line end"},
	} {
		got, err := runOnText(t, c.text, 0, c.build)
		if err == nil && got != c.want || err != nil && !strings.Contains(err.Error(), c.want) {
			t.Errorf("%d, on %q: got %q, %v; want %q", i, c.text, got, err, c.want)
		}
	}
}

func TestCSVWithAllColumnsRefusesAFileWithMore(t *testing.T) {
	first := filepath.Join(t.TempDir(), "first.csv")
	if err := os.WriteFile(first, []byte("a,b\n1,2\n"), 0o666); err != nil {
		t.Fatal(err)
	}
	both := func(job *thresh.Job, second string) {
		thresh.WriteText(thresh.ReadCSV[[]string](job, thresh.CSV{}, first, second), "")
	}
	if got, err := runOnText(t, "b,a\n4,3\n", 0, both); got != "1\t2\n3\t4\n" || err != nil {
		t.Errorf("got %q, %v", got, err)
	}
	if _, err := runOnText(t, "b,c,a\n", 0, both); !strings.Contains(fmt.Sprint(err), `in:1: column "c" is not in the first file`) {
		t.Errorf("got %v", err)
	}
}

func TestCSVHalvesTheQuotesOfEachColumnThatIsRead(t *testing.T) {
	const table = "a,b,c\n" + `"""1","2""","3""3"` + "\n"
	for column, want := range map[string]string{"a": `"1`, "b": `2"`, "c": `3"3`} {
		var rows [][]string
		_, err := runOnText(t, table, 0, func(job *thresh.Job, file string) {
			keepRecords(thresh.ReadCSV[[]string](job, thresh.CSV{Columns: []string{column}}, file), &rows)
		})
		if err != nil || !reflect.DeepEqual(rows, [][]string{{want}}) {
			t.Errorf("column %s is %q (%v), want %q", column, rows, err, want)
		}
	}
}
