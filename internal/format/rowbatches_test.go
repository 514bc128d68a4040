package format

import (
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
)

// diary is a Task that notes all that it is told, and the rows that are read.
type diary struct {
	cursor  Cursor
	entries []string
}

func (d *diary) note(what ...string) {
	d.entries = append(d.entries, fmt.Sprintf("%d %q: %q", d.cursor.Offset, d.cursor.Text, what))
}

func (d *diary) Attend() bool         { return true }
func (d *diary) Pulse() error         { return nil }
func (d *diary) Reject(reason error)  { d.note("bad", reason.Error()) }
func (d *diary) FailRecord(err error) { d.note("failed", err.Error()) }

// Warn, like a task's, notes only the first of a kind.
func (d *diary) Warn(reason string) {
	if !slices.ContainsFunc(d.entries, func(entry string) bool { return strings.Contains(entry, fmt.Sprintf("%q", reason)) }) {
		d.note("warning", reason)
	}
}

// keepDiary has read take each range of a table in turn.
func keepDiary(t *testing.T, fs *memFS, o Options, table *CSVTable, splitSize int64, read func(*Input, *diary) error) []string {
	d := &diary{}
	d.cursor.AttendAt.Store(math.MaxInt64)
	var surveys []Survey
	var empty int64
	for _, r := range fs.ranges(splitSize) {
		in := &Input{Opener: fs.opener(t.Context(), o), Range: r, Task: d, Earlier: surveys}
		in.Cursor = &d.cursor
		err := read(in, d)
		survey, surveyErr := in.SurveyRows(r, table.Dialect)
		if err := errors.Join(err, surveyErr); err != nil {
			return append(d.entries, err.Error())
		}
		surveys, empty = append(surveys, survey), empty+in.EmptyRows
	}
	return append(d.entries, fmt.Sprint(d.cursor.Records, " records, and ", empty, " empty"))
}

// checkBatches holds the batches of a table against its rows, read one by one. It returns the length of the longest.
func checkBatches(t *testing.T, data string, o Options, table *CSVTable, splitSize int64) (longest int) {
	want := keepDiary(t, newFS("in", data), o, table, splitSize, func(in *Input, d *diary) error {
		rows, err := in.OpenRows(table.Dialect)
		if err != nil {
			return err
		}
		places, err := table.find(rows, table.Columns)
		if err != nil {
			return err
		}
		if rows.HeaderSwallowsRows {
			d.Warn(swallowedRows)
		}
		for rows.Next() && in.Next(rows.Offset, rows.Raw) {
			if checkRow(d, rows, places) {
				var cells []string
				for _, place := range places {
					cells = append(cells, rows.Cells[place])
				}
				d.note(cells...)
			}
		}
		in.EmptyRows = rows.Blank
		return errors.Join(rows.Err(), rows.Close())
	})
	got := keepDiary(t, newFS("in", data), o, table, splitSize, func(in *Input, d *diary) error {
		return table.Read(in, func(b *Batch) {
			for i := range b.Len {
				var cells []string
				for _, column := range b.Columns {
					cells = append(cells, column[i])
				}
				if all := strings.Join(cells, ""); b.NoControls && strings.ContainsAny(all, "\x00\x01\x02") ||
					b.BareOf != 0 && strings.ContainsAny(all, "\"\r\n"+string(rune(b.BareOf))) {
					t.Fatalf("%q is in a batch that says it has no such cells", cells)
				}
				d.cursor.Offset, d.cursor.Text = b.row(i)
				d.note(cells...)
			}
			longest = max(longest, b.Len)
		})
	})
	for i := range max(len(got), len(want)) {
		if i >= len(got) || i >= len(want) || got[i] != want[i] {
			t.Fatalf("%.2000q with %+v, %+v, in ranges of %d:\n got %.300s\nwant %.300s", data, o, table, splitSize, got[min(i, len(got)-1)], want[min(i, len(want)-1)])
		}
	}
	return longest
}

// randomTable returns a table in a random dialect, in which about one cell in oddness is of a troublesome kind.
func randomTable(rng *rand.Rand, rows, oddness int) (string, Options, *CSVTable) {
	pick := func(choices ...string) string { return choices[rng.IntN(len(choices))] }
	delimiter, end, width := pick(",", ",", "\t", ";", " ", "\x01"), pick("\n", "\n", "\r\n", "\r"), 1+rng.IntN(4)
	table := &CSVTable{Dialect: Dialect{Delimiter: delimiter[0], NoQuotes: rng.IntN(6) == 0, NoHeader: rng.IntN(4) == 0}}
	var o Options
	if rng.IntN(8) == 0 {
		end = pick("\x00", "\r", "\n")
		o.Separator = end
	}
	if rng.IntN(10) == 0 {
		o.MaxRecord = 200
	}
	between, trailing := delimiter+pick("", "", "", " "), pick("", "", "", delimiter)
	names := []string{"1", "2", "3", "4"}[:width]
	for range 1 + rng.IntN(3) {
		table.Columns = append(table.Columns, pick(names...))
	}
	header := strings.Join(names, between)
	var data strings.Builder
	data.WriteString(header + end)
	for range rows {
		cells := make([]string, width)
		for i := range cells {
			cells[i] = pick("a", "bc", "", "12345678901234567890", "é", `x"y`, `"q"`, `"q`+delimiter+`r"`, `"s""t"`)
			if table.Dialect.NoQuotes || between != delimiter {
				cells[i] = strings.Trim(strings.ReplaceAll(cells[i], delimiter, ""), `"`)
			}
			if rng.IntN(oddness) == 0 {
				cells[i] = pick(`""`, " ", `"a`+end+`b"`, "\"\r\"", "\r", "\n", end, delimiter, `"a"b`, ` "a"`, `"`, "\xff", "\x01", utf8Mark, utf8Mark+`"a"`,
					end+header+end, `"`+header+end+header+`"`, `"`+header+"\n"+header+`"`, strings.Repeat("long", rng.IntN(2)*rng.IntN(20_000)+rng.IntN(100)))
			}
		}
		data.WriteString(strings.Join(cells, between) + trailing + end)
	}
	return strings.TrimSuffix(data.String(), pick("", end)), o, table
}

func TestBatchesAreTheRowsReadOneByOne(t *testing.T) {
	rng := rand.New(rand.NewPCG(9, 10))
	tables := 1500
	if testing.Short() {
		tables = 150
	}
	for range tables {
		data, o, table := randomTable(rng, rng.IntN(60), 2+rng.IntN(40))
		checkBatches(t, data, o, table, int64(len(data)/(1+rng.IntN(8))+1))
	}
	rng, full := rand.New(rand.NewPCG(11, 12)), 0
	for range max(tables/50, 10) {
		data, o, table := randomTable(rng, 5000, 5000)
		if checkBatches(t, data, o, table, int64(len(data)/(1+rng.IntN(3))+1)) == BatchRows {
			full++
		}
	}
	if full == 0 {
		t.Error("no table had a full batch, so the test did not reach the batcher")
	}
}

func FuzzBatches(f *testing.F) {
	f.Add("a,b\r\n\"c\"\"\",d\"\r\n,\r\ne,\"f\ng\"\r\nh,i\r\n", uint8(0), uint8(200))
	f.Fuzz(func(t *testing.T, rows string, kind, splitSize uint8) {
		header := []string{"x,y\n", "x, y\n", "x,y\r", "x,y\n1,2,\n", "x\ty\n"}[kind%5]
		table := &CSVTable{Dialect: Dialect{Delimiter: header[1], NoQuotes: kind > 200}, Columns: []string{"y", "x"}}
		checkBatches(t, header+rows, Options{}, table, int64(splitSize)+1)
	})
}
