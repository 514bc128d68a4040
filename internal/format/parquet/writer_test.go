package parquet

import (
	"bytes"
	"errors"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	library "github.com/parquet-go/parquet-go"
)

// rewritten is a file of the given cells, written in batches through a pool of some size.
func rewritten(t *testing.T, random *rand.Rand, fields []*Field, columns [][]string, space int) []byte {
	var file bytes.Buffer
	var schema []Column
	for _, field := range fields {
		schema = append(schema, Column{Type: field.Type})
	}
	w := NewPool(make([]byte, space), choose(random, "", "gzip", "zstd")).NewWriter(&file, schema, "")
	for start := 0; start < len(columns[0]); {
		rows, batch := min(1+random.IntN(512), len(columns[0])-start), make([][]string, len(columns))
		for i := range batch {
			batch[i] = columns[i][start:]
		}
		must(t, w.Add(batch, rows))
		start += rows
	}
	must(t, w.Close())
	return file.Bytes()
}

func TestAnotherProgramReadsWhatIsWritten(t *testing.T) {
	forSeeds(t, func(t *testing.T, random *rand.Rand) {
		records := randomRecords(random, 1+random.IntN(choose(random, 300, 4000)))
		fields, want := footerOf(t, fileOf(t, records[:1])).Fields, cellsOf(t, records)
		file := rewritten(t, random, fields, want, choose(random, 0, 30<<10, 8<<20))
		wantCells(t, file, 512, want)

		back, err := library.Read[record](bytes.NewReader(file), int64(len(file)))
		must(t, err)
		if got := cellsOf(t, back); fmt.Sprint(got) != fmt.Sprint(want) {
			t.Error("parquet-go reads other values")
		}
		for i, field := range footerOf(t, file).Fields {
			if field.String() != fields[i].String() || field.IsNullable() != fields[i].IsNullable() {
				t.Errorf("%s has become %s", fields[i], field)
			}
		}
	})
}

func TestTypesHoldTheirValuesExactlyOrRefuseThem(t *testing.T) {
	for name, cases := range map[string]string{ // text=cell, or text alone if it does not fit
		"int8":           "-128=-128 127=127 +7=7 3.00=3 1e2=100 128 2.5 x",
		"uint32":         "4294967295=4294967295 4294967296 -1",
		"int64":          "-9223372036854775808=-9223372036854775808 9223372036854775808",
		"uint64":         "18446744073709551615=18446744073709551615 18446744073709551616",
		"decimal(4,2)":   "2.5=2.50 -99.99=-99.99 100 0.001",
		"decimal(38,10)": "-1=-1.0000000000 -1234567890123456789012345678.5=-1234567890123456789012345678.5000000000 1e28",
		"double":         `0.1=0.1 -0=-0 1e300=1e+300 nan="NaN -inf="-Infinity 1e999 0x10 1_0`,
		"float":          "0.1=0.1 1e39",
		"bool":           "TRUE=true 0=false yes",
		"date":           `2024-02-29="2024-02-29 12024-01-01="12024-01-01 2023-02-29 2024-01-01T10:00:00`,
		"timestamp":      `1969-12-31T23:59:59.5="1969-12-31T23:59:59.5 2024-01-01T00:00:00.0000001`,
		"timestamptz":    `2024-01-01T02:00:00+02:00="2024-01-01T00:00:00Z`,
		"timestamp_ns":   `2024-01-01T00:00:00.000000001="2024-01-01T00:00:00.000000001 2300-01-01`,
		"string":         "a\"b=\"a\\\"b \xff",
		"bytes":          `AAEC="AAEC AA!`,
		"json":           `[1,{}]=[1,{}] {`,
	} {
		parsed, err := ParseType(name)
		must(t, err)
		for c := range strings.FieldsSeq(cases) {
			text, want, fits := strings.Cut(c, "=")
			var file bytes.Buffer
			w := NewPool(nil, "").NewWriter(&file, []Column{{Type: parsed.Named("x"), Plain: true}}, "")
			if err := w.Add([][]string{{"", text}}, 2); !fits {
				if unfit, is := errors.AsType[*UnfitError](err); !is || unfit.Row != 1 {
					t.Errorf("%s took %q: %v", name, text, err)
				}
			} else if err = errors.Join(err, w.Close()); err != nil {
				t.Errorf("%s refused %q: %v", name, text, err)
			} else {
				wantCells(t, file.Bytes(), 2, [][]string{{"", want}})
			}
		}
	}
}

func TestABatchWithAnUnfitCellAddsNothing(t *testing.T) {
	var file bytes.Buffer
	w := NewPool(nil, "").NewWriter(&file, []Column{{Type: ListOf(Int64Type).Named("a")}, {Type: Int64Type.Named("b")}}, "")
	must(t, w.Add([][]string{{"[1]"}, {"1"}}, 1))
	if err := w.Add([][]string{{"[2,null]", ""}, {"2", `"x`}}, 2); fmt.Sprint(err) != `column "b": "x" does not fit the type int64` {
		t.Error(err)
	}
	must(t, errors.Join(w.Add([][]string{{"[]"}, {""}}, 1), w.Close()))
	wantCells(t, file.Bytes(), 10, [][]string{{"[1]", "[]"}, {"1", ""}})
}

func TestRowGroupsEndWhenThePoolIsFull(t *testing.T) {
	random, pool := rand.New(rand.NewPCG(1, 2)), NewPool(make([]byte, 200<<10), "")
	for range 2 {
		var file bytes.Buffer
		var want []string
		w := pool.NewWriter(&file, []Column{{Type: StringType.Named("x")}}, "")
		for range 500 {
			for range 100 {
				want = append(want, fmt.Sprint(`"`, random.Uint64()))
			}
			must(t, w.Add([][]string{want[len(want)-100:]}, 100))
		}
		must(t, w.Close())
		if wantCells(t, file.Bytes(), 512, [][]string{want}); len(w.meta.RowGroups) < 4 || len(w.meta.RowGroups) > 12 {
			t.Errorf("%d bytes are in %d row groups", file.Len(), len(w.meta.RowGroups))
		}
	}
}
