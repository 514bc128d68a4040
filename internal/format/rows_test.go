package format

import (
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"reflect"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"testing"
	"unsafe"
	"weak"

	"github.com/thresh/thresh/internal/plan"
)

var commas = Dialect{Delimiter: ',', NoHeader: true}

// readRows surveys and reads the file range by range, as its tasks would.
func readRows(t testing.TB, fs *memFS, o Options, d Dialect, splitSize int64) (header []string, all []Row, err error) {
	t.Helper()
	ranges := 0
	err = eachPiece(t, fs, o, d, splitSize, func(rows *Rows) {
		if ranges++; ranges > 1 && !slices.Equal(header, rows.first.Cells) {
			t.Fatalf("one range has the header %q, and another %q", header, rows.first.Cells)
		}
		header = rows.first.Cells
		for rows.Next() {
			row := rows.Row
			row.Cells = slices.Clone(row.Cells)
			all = append(all, row)
		}
	})
	if err != nil {
		return nil, nil, err
	}
	return header, all, nil
}

func eachPiece(t testing.TB, fs *memFS, o Options, d Dialect, splitSize int64, read func(*Rows)) error {
	t.Helper()
	var surveys []Survey
	for _, r := range fs.ranges(splitSize) {
		rows, err := fs.opener(t.Context(), o).Rows(r, d, surveys)
		if err != nil {
			return err
		}
		read(rows)
		survey, err := fs.opener(t.Context(), o).SurveyRows(r, d)
		if err := errors.Join(rows.Err(), rows.Close(), err); err != nil {
			return err
		}
		surveys = append(surveys, survey)
	}
	if fs.open != 0 {
		t.Fatalf("%d files are left open", fs.open)
	}
	return nil
}

func cellsOf(rows []Row) (cells [][]string) {
	for _, row := range rows {
		cells = append(cells, row.Cells)
	}
	return cells
}

func TestRowsAtEverySplitSize(t *testing.T) {
	for _, c := range []struct {
		data string
		o    Options
		d    Dialect
		want string // the header, then the rows
	}{
		{"k,v\r\n\"a\r\n,\"\"b\",1\r\n\"\",2", Options{}, Dialect{Delimiter: ','}, `["k" "v"] [["a\r\n,\"b" "1"] ["" "2"]]`},
		{"5\" disk,1\n3\" disk,2\n", Options{}, commas, `["5\" disk" "1"] [["5\" disk" "1"] ["3\" disk" "2"]]`},
		{utf8Mark + "\"k\n\";v\n;\n\n ; \n\"\";\"\"\n;;;;\na;1\n", Options{}, Dialect{Delimiter: ';'}, `["k\n" "v"] [["a" "1"]]`},
		{"Title\r\n\r\nBy me\r\n\r\nk\r\na\r\n", Options{}, Dialect{Delimiter: ',', SkipRows: 3}, `["k"] [["a"]]`},
		{"Title\n\na\nb\n", Options{}, Dialect{Delimiter: ',', SkipRows: 1, NoHeader: true}, `["a"] [["a"] ["b"]]`},
		{"k\tv\r\"a\t1\rb\"\t2\r", Options{}, Dialect{Delimiter: '\t', NoQuotes: true}, `["k" "v"] [["\"a" "1"] ["b\"" "2"]]`},
		{"k\x00a\nb\x00", Options{Separator: "\x00"}, Dialect{Delimiter: ','}, `["k"] [["a\nb"]]`},
		{"\xff\xfek\x00\n\x00\"\x00\n\x00\xe9\x00\"\x00", Options{}, Dialect{Delimiter: ','}, `["k"] [["\né"]]`},
		{"k\n\"a\"b\"\nc\n,,,d\n", Options{}, Dialect{Delimiter: ','}, `["k"] [["\"a\"b\""] ["c"] ["" ""]]`},
		{"k, v\n a,  b \nc,\" d\"\n", Options{}, Dialect{Delimiter: ','}, `["k" " v"] [[" a" "b "] ["c" " d"]]`},
		{"k, v,w\na, b, c\n", Options{}, Dialect{Delimiter: ','}, `["k" " v" "w"] [["a" " b" " c"]]`},
		{"\"\"\nk\n\"\"\n\n \n\" \"\na\n\"\"", Options{}, Dialect{Delimiter: ','}, `["k"] [[""] [" "] ["a"] [""]]`},
		{"\n\"\"\n\"\"\na\n", Options{}, commas, `[""] [[""] [""] ["a"]]`},
		{"\"\"\n", Options{}, commas, `[""] [[""]]`},
		{"\"\"\na,b\n\"\"\nc,d\n", Options{}, commas, `["a" "b"] [["a" "b"] ["c" "d"]]`},
		{
			"a,1\n" + utf8Mark + "\"b\n\",2\r" + utf8Mark + "\n" + utf8Mark + "c," + utf8Mark + "\n\"" + utf8Mark + "\",\uFEFE\n\uFEFE\",4", Options{}, commas,
			`["a" "1"] [["a" "1"] ["b\n" "2"] ["c" "\ufeff"] ["\ufeff" "\ufefe"] ["\ufefe\"" "4"]]`,
		},
		{"k,v\n", Options{}, Dialect{Delimiter: ','}, `["k" "v"] []`},
		{"k,v\n", Options{}, Dialect{Delimiter: ',', SkipRows: 5}, `[] []`},
		{"", Options{}, commas, `[] []`},
	} {
		for size := range int64(len(c.data) + 1) {
			header, rows, err := readRows(t, &memFS{name: "in", data: c.data, oneByte: size%2 == 0}, c.o, c.d, size+1)
			if got := fmt.Sprintf("%q %q", header, cellsOf(rows)); err != nil || got != c.want {
				t.Fatalf("%q in ranges of %d: got %s, %v; want %s", c.data, size+1, got, err, c.want)
			}
		}
	}
}

func TestRowsThatCannotBeRead(t *testing.T) {
	for data, want := range map[string]string{
		"k\n\"open\nb\n": `in:2: "\"open\nb\n" opens a quote`,
		"k\n\"" + strings.Repeat("long\n", 1<<16):    "in:2: the row at offset 2 is longer than --max-record",
		strings.Repeat("k,", maxColumns) + "last\n1": "in:1: the first row has 65537 cells",
	} {
		_, _, err := readRows(t, newFS("in", data), Options{MaxRecord: 200_000}, commas, 1<<30)
		if !isDataError(err) || !strings.HasPrefix(err.Error(), want) {
			t.Errorf("%.20q: %v", data, err)
		}
	}
	if _, _, err := readRows(t, newFS("in", "a"), Options{Separator: "ab"}, commas, 1); !isDataError(err) {
		t.Errorf("a separator of two bytes: %v", err)
	}
}

// naiveRows is what encoding/csv reads, without the blank rows.
func naiveRows(data string, lazyQuotes bool) (rows [][]string, err error) {
	r := csv.NewReader(strings.NewReader(strings.TrimPrefix(data, utf8Mark)))
	r.FieldsPerRecord, r.LazyQuotes = -1, lazyQuotes
	for {
		row, err := r.Read()
		if errors.Is(err, io.EOF) {
			return rows, nil
		} else if err != nil {
			return nil, err
		}
		if strings.Trim(strings.Join(row, ""), " \t") != "" {
			rows = append(rows, row)
		}
	}
}

// checkRows requires the same of any text at any split size, and of well-formed text what encoding/csv reads.
func checkRows(t *testing.T, data string, splitSize int64) {
	t.Helper()
	data = strings.Repeat(",", min(len(data), 300)) + "widest\n" + data
	_, whole, wholeErr := readRows(t, newFS("in", data), Options{}, commas, 1<<30)
	_, cut, err := readRows(t, newFS("in", data), Options{}, commas, splitSize)
	if fmt.Sprint(err) != fmt.Sprint(wholeErr) || !reflect.DeepEqual(cut, whole) {
		t.Fatalf("%.400q in ranges of %d:\n got %.40q, %v\nwant %.40q, %v", data, splitSize, cellsOf(cut), err, cellsOf(whole), wholeErr)
	}
	if cut, whole := countBlank(t, data, splitSize), countBlank(t, data, 1<<30); err == nil && cut != whole {
		t.Fatalf("%.400q has %d blank rows in ranges of %d, and else %d", data, cut, splitSize, whole)
	}
	if strings.Contains(data, "\r") || strings.Contains(data, utf8Mark) || slices.ContainsFunc(whole, func(r Row) bool { return r.Width > len(r.Cells) }) {
		return // encoding/csv reads a CR and a byte-order mark otherwise
	}
	wellFormed := err == nil && !slices.ContainsFunc(whole, func(r Row) bool { return r.Misquoted > 0 })
	if _, strictErr := naiveRows(data, false); strictErr == nil && !wellFormed || errors.Is(strictErr, csv.ErrQuote) && wellFormed {
		t.Fatalf("%.400q: well-formed is %v, but encoding/csv says %v", data, wellFormed, strictErr)
	}
	if want, _ := naiveRows(data, true); wellFormed && !reflect.DeepEqual(cellsOf(whole), want) {
		t.Fatalf("%.400q:\n got %.40q\nwant %.40q", data, cellsOf(whole), want)
	}
}

func countBlank(t *testing.T, data string, splitSize int64) (blank int64) {
	_ = eachPiece(t, newFS("in", data), Options{}, commas, splitSize, func(rows *Rows) {
		for more := true; more; {
			more = rows.Next()
		}
		blank += rows.Blank
	})
	return blank
}

func TestBlankRowsAreCountedOnce(t *testing.T) {
	for data, want := range map[string]int64{
		"a,b\r\nc,d\r\n": 0,
		"\r\n,\r\na,b\r\n\r\n \r\nc,d\r\n\r\n\r\n": 6,
		"a\n\n\r\r\n\"\n\n\"\n\"\"\n\n":            4,
		"\"\"\n\na,b\n\"\",\"\"":                   3,
	} {
		for size := range int64(len(data)) {
			if got := countBlank(t, data, size+1); got != want {
				t.Fatalf("%q in ranges of %d has %d blank rows, want %d", data, size+1, got, want)
			}
		}
	}
	for shift := range 4 { // a block ends at each byte of two CRLFs
		if got := countBlank(t, strings.Repeat("x", maxBlock-shift)+"\r\n\r\ny\r\n", 1<<30); got != 1 {
			t.Errorf("with a shift of %d there are %d blank rows", shift, got)
		}
	}
}

func TestByteOrderMarksAtEverySplitSize(t *testing.T) {
	rng := rand.New(rand.NewPCG(7, 8))
	for range 150 {
		data := strings.NewReplacer("M", utf8Mark, "m", utf8Mark[:2]).Replace(randomText(rng, "MMma,\"\"\n\n", rng.IntN(14)))
		for size := range int64(len(data)) {
			checkRows(t, data, size+1)
		}
	}
}

// verdicts has, for each row, a dot if it is good and else its fault; and a mark if it seems to swallow others.
func verdicts(t *testing.T, name, data string, splitSize int64) string {
	var all strings.Builder
	err := eachPiece(t, newFS(name, data), Options{}, Dialect{}, splitSize, func(rows *Rows) {
		for rows.Next() {
			if rows.SwallowsRows() {
				all.WriteString("swallows")
			}
			if err := rows.Check(); err != nil {
				fmt.Fprintf(&all, "<%v>", err)
			} else {
				all.WriteByte('.')
			}
		}
	})
	if err != nil {
		return err.Error()
	}
	return all.String()
}

func TestVerdictsOnRowsAtEverySplitSize(t *testing.T) {
	for _, c := range []struct{ name, data, want string }{
		{"in.csv", "k,v\n\na,1,\nb,,\r\n\"c\",\"3\",", `^\.\.\.$`},
		{"in.csv", "k, v\na, 1, \nb, 2,\n", `^\.\.$`},
		{"in.csv", "k,v\na,1,\nb,2\nc,3,4\nd,5,,\ne,6,\n", `^\.<.*no delimiter after.*><column 3: "4" is past.*><.*has 4 cells.*>\.$`},
		{"in.csv", "k,v\na,1\nb,2,\n", `^\.<column 3: "" is past.*>$`},
		{"in.csv", "k,v\na,1,\"\"\n", `^<column 3: "" is past.*>$`},

		{"in.csv", "k,v\na,\"5\\\" disk\"\n", `text after its closing quote; .*backslash`},
		{"in.csv", "k,v\na,\"x\\\",y\"\n", `past the last column.*backslash`},
		{"in.csv", "k,v\na,\"x\\\"\"\n", `never closed; .*backslash`},
		{"in.csv", "k,v\na,\"C:\\\"\n", `^\.$`},

		{"in.csv", "k,v\na,x\ry\n", `^\.<.*lone CR.*>$`},
		{"in.csv", "k,v\r\nx\ry,1\r\n", `^<.*lone CR.*>\.$`},
		{"in.csv", "k,v\r\na,1\r\nb\r\n", `^\.<.*the header has>$`},
		{"in.csv", "k,v\ra,1\rb\r", `^\.<.*the header has>$`},

		{"in.tsv", "k\tv\na\t\"big\nb\tplain\nc\t12\"\nd\te\n", `^swallows\.\.$`},
		{"in.tsv", "k\tv\r\n\"a\t1\r\n\r\nb\t2\"\r\n", `^swallows<.*>$`},
		{"in.tsv", "k\tv\na\t\"two\nlines\"\n\"x\ny\"\t1\nb\t\"a\ttab\"\n", `^\.\.\.$`},
		{"in.csv", "k,v\na,\"1 Main St\nLeeds, UK\"\n", `^\.$`},
	} {
		whole := verdicts(t, c.name, c.data, 1<<30)
		if !regexp.MustCompile(c.want).MatchString(whole) {
			t.Errorf("%q gave %s, want %s", c.data, whole, c.want)
		}
		for size := range int64(len(c.data)) {
			if cut := verdicts(t, c.name, c.data, size+1); cut != whole {
				t.Fatalf("%q in ranges of %d gave %s, and else %s", c.data, size+1, cut, whole)
			}
		}
	}
}

func TestRowsMatchEncodingCSV(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 2))
	for i := range 400 {
		data := randomText(rng, []string{"aa ,,\"\"\n", "a,\"\r\n"}[i%2], rng.IntN(24))
		for size := range int64(len(data)) {
			checkRows(t, data, size+1)
		}
	}
}

func TestRowsAcrossBlocks(t *testing.T) {
	rng := rand.New(rand.NewPCG(3, 4))
	for _, alphabet := range []string{"abc", "abcdefgh,\"\n"} {
		var data strings.Builder
		w := csv.NewWriter(&data)
		for i := range 8000 {
			row := []string{randomText(rng, alphabet, rng.IntN(30)), randomText(rng, alphabet, rng.IntN(9))}
			if i == 4000 { // whole ranges lie inside this cell, and look like rows
				row[0] = strings.Repeat("a,b\n", maxBlock)
			}
			_ = w.Write(row)
		}
		w.Flush()
		for _, size := range []int64{4999, 3 * surveyTail, 200_000} {
			checkRows(t, data.String(), size)
		}
	}
}

func FuzzRows(f *testing.F) {
	f.Add("a,\"b\n\"\"c\",d\n\n5\" disk,\"\"\n", uint8(0))
	f.Add("\"a\"b\",c\r\n\"\r\"\r\"open", uint8(2))
	f.Add("\"\"\n"+utf8Mark+"\"a\n\",\r\n"+utf8Mark+"\n", uint8(1))
	f.Fuzz(func(t *testing.T, data string, size uint8) {
		checkRows(t, data, int64(size)+1)
		// Here the text has its own header, or none.
		if cut, whole := verdicts(t, "in.tsv", data, int64(size)+1), verdicts(t, "in.tsv", data, 1<<30); cut != whole {
			t.Fatalf("%q in ranges gave %s, and else %s", data, cut, whole)
		}
		if _, _, err := readRows(t, newFS("in", data), Options{}, commas, 1<<30); err == nil && countBlank(t, data, int64(size)+1) != countBlank(t, data, 1<<30) {
			t.Fatalf("%q in ranges has other blank rows", data)
		}
	})
}

func FuzzWrittenRowsComeBack(f *testing.F) {
	f.Add("a", "", uint8(0))
	f.Add("\"\r\n", " ,\"", uint8(1))
	f.Add(utf8Mark+"a", " ", uint8(2))
	f.Fuzz(func(t *testing.T, a, b string, size uint8) {
		for _, want := range [][][]string{{{"x", "y", "z"}, {a, "-", b}, {b, a, "-"}}, {{""}, {a}, {b}}} {
			var data []byte
			for _, row := range want {
				data, _ = commas.AppendRow(data, row)
			}
			if packingOf(plan.File{}, string(data)) != (Packing{}) {
				t.Skip("the cells spell a signature")
			}
			_, rows, err := readRows(t, newFS("in", string(data)), Options{}, commas, int64(size)+1)
			if err != nil || !reflect.DeepEqual(cellsOf(rows), want) {
				t.Fatalf("%q came back as %q, %v", want, cellsOf(rows), err)
			}
		}
	})
}

func TestALongRowIsNotKeptOnceItHasBeenRead(t *testing.T) {
	fs := newFS("in", "first\n\""+strings.Repeat("x", 2*maxBlock)+"\"\"\"\nlast\n")
	rows, err := fs.opener(t.Context(), Options{}).Rows(fs.ranges(1 << 30)[0], commas, nil)
	if err != nil || !rows.Next() || !rows.Next() || len(rows.Cells[0]) != 2*maxBlock+1 {
		t.Fatal("the long row was not read:", err)
	}
	raw, cell := weak.Make(unsafe.StringData(rows.Raw)), weak.Make(unsafe.StringData(rows.Cells[0]))
	rows.Next()
	runtime.GC()
	if raw.Value() != nil {
		t.Error("the row is still in memory")
	}
	if cell.Value() != nil {
		t.Error("its unescaped cell is still in memory")
	}
	if rows.Raw != "last" { // which also keeps the reader alive
		t.Errorf("the next row is %.20q", rows.Raw)
	}
}

func TestSurveyOfQuotedTextReadsOnlyTheTail(t *testing.T) {
	fs := newFS("in", strings.Repeat("\"a, b\",1\n", 100_000))
	if _, err := fs.opener(t.Context(), Options{}).SurveyRows(fs.ranges(500_000)[0], commas); err != nil || fs.asked > 2*surveyTail {
		t.Errorf("asked for %d bytes, %v", fs.asked, err)
	}
}

func scanRows(t testing.TB, fs *memFS) (count int) {
	rows, err := fs.opener(t.Context(), Options{}).Rows(fs.ranges(1 << 30)[0], commas, nil)
	if err != nil {
		t.Fatal(err)
	}
	for rows.Next() {
		count++
	}
	return count
}

func TestRowsAllocateByBlock(t *testing.T) {
	fs := newFS("in", strings.Repeat("a,\"b\"\"\nc\",1\r\n", 100_000))
	var count int
	if _, objects := allocated(func() { count = scanRows(t, fs) }); count != 100_000 || objects > 200 {
		t.Errorf("%d rows took %d allocations", count, objects)
	}
}

func BenchmarkRows(b *testing.B) {
	for name, row := range map[string]string{
		"bare":   "user1234567,https://example.com/some/page/on/a/site?id=12345,48213\n",
		"quoted": "\"Doe, Jane\",\"she said \"\"hello\"\"\nand left the room again\",48213\n",
	} {
		b.Run(name, func(b *testing.B) {
			fs := newFS("in", strings.Repeat(row, 1<<18))
			b.SetBytes(fs.file().Size)
			for b.Loop() {
				scanRows(b, fs)
			}
		})
	}
}
