package format

import (
	"errors"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

// readRawRows surveys and reads the file range by range, as its tasks would. The header comes first in the result.
func readRawRows(t *testing.T, fs *memFS, o Options, splitSize int64) (all []string, err error) {
	var surveys []Survey
	for _, r := range fs.ranges(splitSize) {
		rows, err := fs.opener(t.Context(), o).RawRows(r, surveys)
		if err != nil {
			return nil, err
		}
		if all == nil {
			all = []string{rows.Header}
		} else if rows.Header != all[0] {
			return nil, errors.New("a later range has the header " + rows.Header)
		}
		for row, ok := rows.Next(); ok; row, ok = rows.Next() {
			all = append(all, row)
		}
		survey, err := fs.opener(t.Context(), o).SurveyRawRows(r)
		if err := errors.Join(rows.Err(), rows.Close(), err); err != nil {
			return nil, err
		}
		surveys = append(surveys, survey)
	}
	if fs.open != 0 {
		return nil, errors.New("a file is left open")
	}
	return all, nil
}

func TestRawRowsAreThoseThatWereWritten(t *testing.T) {
	rapid.Check(t, func(rt *rapid.T) {
		delimiter := rapid.SampledFrom([]string{",", ";", "\t", "|", ":", " ", "\x01"}).Draw(rt, "delimiter")
		end := rapid.SampledFrom([]string{"\n", "\r\n", "\r"}).Draw(rt, "row end")
		cell := rapid.Map(rapid.StringMatching(`[a,;:\t"\r\n]{0,4}`), func(text string) string {
			if !strings.ContainsAny(text, delimiter+"\"\r\n") {
				return text
			}
			return `"` + strings.ReplaceAll(text, `"`, `""`) + `"`
		})
		row := rapid.Map(rapid.SliceOfN(cell, 2, 3), func(cells []string) string { return strings.Join(cells, delimiter) })
		header := "id" + delimiter + "name"
		if strings.Contains(usualDelimiters, delimiter) {
			header += delimiter + row.Draw(rt, "more columns")
		}
		want := append([]string{header}, rapid.SliceOfN(row, 0, 6).Draw(rt, "rows")...)

		above := rapid.SampledFrom([]string{"", utf8Mark, end, utf8Mark + ",," + end}).Draw(rt, "above the header")
		fs := newFS("table", above+strings.Join(want, end)+rapid.SampledFrom([]string{"", end}).Draw(rt, "last end"))
		fs.oneByte = rapid.Bool().Draw(rt, "one byte at a time")
		for size := range int64(len(fs.data)) {
			if got, err := readRawRows(t, fs, Options{}, size+1); err != nil || !slices.Equal(got, want) {
				rt.Fatalf("%q in ranges of %d: got %q, %v", fs.data, size+1, got, err)
			}
		}
	})
}

func TestRawRowsOfUnusualTables(t *testing.T) {
	longHeader := strings.Repeat("h", overrun-1) // its CR ends the first block
	for _, c := range []struct {
		data string
		o    Options
		want []string
	}{
		{"\n \n", Options{}, []string{""}},
		{"a,b\n\n,\n\"\"\n \n", Options{}, []string{"a,b", "", ",", `""`, " "}},
		{"a,b\n5\",x\ry\n1,2,3\n", Options{}, []string{"a,b", "5\",x\ry", "1,2,3"}},
		{"a\tb\n1\t{\"k\":\"v,\"}\n2\t3\n", Options{}, []string{"a\tb", "1\t{\"k\":\"v,\"}", "2\t3"}},
		{"a,b\n1,\"open\n2,3\n", Options{}, []string{"a,b", "1,\"open\n2,3"}},
		{"a, b c\n1, \"x\ny\"\n", Options{}, []string{"a, b c", "1, \"x\ny\""}},
		{"a,b c\n1,5 \"\n2,3\n", Options{}, []string{"a,b c", `1,5 "`, "2,3"}},
		{"size (\")\n1\n2\n", Options{}, []string{`size (")`, "1", "2"}},
		{"a,b\r\r\n1,2\r\r\n", Options{}, []string{"a,b", "1,2"}},
		{"a,b\r\n1,2\r\n", Options{Separator: "\n"}, []string{"a,b\r", "1,2\r"}},
		{"a,b;1,\";\";2\n,3", Options{Separator: ";"}, []string{"a,b", `1,";"`, "2\n,3"}},
		{"\xff\xfea\x00\n\x00\"\x00\n\x00\"\x00\n\x00b\x00", Options{}, []string{"a", "\"\n\"", "b"}},
		{longHeader + "\r\n\nx\ry", Options{}, []string{longHeader, "", "x\ry"}},
	} {
		for size := max(1, int64(len(c.data))-40); size <= int64(len(c.data)); size++ {
			if got, err := readRawRows(t, newFS("table", c.data), c.o, size); err != nil || !slices.Equal(got, c.want) {
				t.Errorf("%.60q in ranges of %d: got %.60q, %v", c.data, size, got, err)
			}
		}
	}
}

func TestRawRowsInPiecesLongerThanASurveysTail(t *testing.T) {
	// The long cell fills a range's tail, which then cannot tell that it is within quotes.
	want := slices.Concat([]string{"a;b"}, slices.Repeat([]string{"1;\"x\ny\""}, surveyTail/2),
		[]string{`2;"` + strings.Repeat("z\n", 2*surveyTail) + `"`, "3;4"})
	fs := newFS("table", strings.Join(want, "\n"))
	for size := int64(surveyTail + 1); size < 4*surveyTail; size += surveyTail / 3 {
		if got, err := readRawRows(t, fs, Options{}, size); err != nil || !slices.Equal(got, want) {
			t.Errorf("in ranges of %d: %d rows, want %d; %v", size, len(got), len(want), err)
		}
	}
}

func TestRawRowsAreBounded(t *testing.T) {
	for _, data := range []string{"a,\"b\n1,2\n3,4\n", "a,b\n1,\"2\n3,4\n5,6\n"} {
		fs := newFS("table", data)
		if _, err := readRawRows(t, fs, Options{MaxRecord: 8}, 5); !isDataError(err) || !errors.Is(err, errTooLong) || fs.open != 0 {
			t.Errorf("%q: %v, with %d files open", data, err, fs.open)
		}
	}
}

func FuzzRawRows(f *testing.F) {
	f.Add("a; b\r\n1; \"x\ny\"\"\"\r\n\n5\" disk; \"\n", uint8(2))
	f.Add(utf8Mark+"\n\"a\",b\r1,2\r", uint8(0))
	f.Fuzz(func(t *testing.T, data string, size uint8) {
		whole, wholeErr := readRawRows(t, newFS("in", data), Options{}, 1<<30)
		if cut, err := readRawRows(t, newFS("in", data), Options{}, int64(size)+1); wholeErr == nil && (err != nil || !slices.Equal(cut, whole)) {
			t.Errorf("%q in ranges gave %q, %v, and else %q", data, cut, err, whole)
		}
	})
}
