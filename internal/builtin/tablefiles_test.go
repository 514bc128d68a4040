package builtin_test

import (
	"cmp"
	"crypto/sha512"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/parquet-go/parquet-go"

	"github.com/thresh/thresh/internal/driver"
	stored "github.com/thresh/thresh/internal/format/parquet"
)

func parquetText[T any](t *testing.T, rows []T, options ...parquet.WriterOption) string {
	var text strings.Builder
	if err := parquet.Write(&text, rows, options...); err != nil {
		t.Fatal(err)
	}
	return text.String()
}

func into(output string, config driver.Config) driver.Config {
	config.Output = output
	return config
}

// inFolder makes a new folder with the given files the current one.
func inFolder(t *testing.T, files map[string]string) {
	t.Chdir(t.TempDir())
	for name, text := range files {
		writeFile(t, name, text)
	}
}

func TestCommandsOnNamedFiles(t *testing.T) {
	type request struct {
		URL  string   `parquet:"url"`
		Tags []string `parquet:"tags,list"`
	}
	type event struct {
		N   int32   `parquet:"n"`
		Req request `parquet:"req"`
		Raw []byte  `parquet:"raw"`
	}
	events := parquetText(t, []event{{10, request{"/a", []string{"x"}}, []byte{0xff}}, {9, request{"/b", nil}, nil}}, parquet.MaxRowsPerRowGroup(1), parquet.DataPageStatistics(false))
	type moment struct {
		At time.Time `parquet:"at,timestamp(millisecond)"`
	}
	noon := time.Date(2026, 1, 1, 12, 0, 0, 0, time.UTC)
	type cases struct {
		Mixed int32 `parquet:"Id"`
		Upper int32 `parquet:"ID"`
	}
	type price struct {
		Cents int64 `parquet:"n,decimal(2:10)"`
	}
	inFolder(t, map[string]string{
		"times.parquet":        parquetText(t, []moment{{noon.Add(-time.Hour)}, {noon}, {noon.Add(time.Second / 2)}, {noon.Add(time.Hour)}}, parquet.MaxRowsPerRowGroup(1)),
		"prices.parquet":       parquetText(t, []price{{1000}, {950}}),
		"by/n=9/x.parquet":     parquetText(t, []struct{ X int32 }{{1}}),
		"zips/Z=123/x.parquet": parquetText(t, []struct{ Z string }{{"123"}}),
		"Id=1/ID=2/x.parquet":  parquetText(t, []struct{ X int32 }{{1}}),
		"Id=1/ID=2/x.csv":      "X\n1\n",
		"Id=1/ID=2/x.jsonl":    `{"X":1}`,
		"padded.csv":           ",a,,\n0,1,2,3\n",
		"nameless.parquet":     strings.Replace(parquetText(t, []struct{ Qq int32 }{{1}}), "\x18\x02Qq", "\x18\x80\x80\x00", 1),
		"keys.jsonl":           `{"k":"1","zip":" 123"}` + "\n" + `{"k":2,"zip":"4"}` + "\n",
		"keys.csv":             "k,w\n1,a\n2,b\n",
		"late.jsonl":           strings.Repeat(`{"k":2}`+"\n", 140_000) + `{"k":1,"w":"late"}` + "\n",
		"same.jsonl":           `{"a":1, "b":[2]}` + "\n" + `{"b":[ 2],"a":1}` + "\n" + `{"a":1,"b":[2],"c":null}` + "\n" + `{"a":1}` + "\n",
		"pandas.csv":           "n,at\n10.0,2026-01-01 12:00:00.500\n",
		"twice.csv":            "a,a\n1,2\n",
		"none/_ignored":        "",

		"twice.parquet":   strings.ReplaceAll(parquetText(t, []struct{ Qa, Qb, N int32 }{{1, 2, 3}}), "Qb", "Qa"),
		"cases.parquet":   parquetText(t, []struct{ In cases }{{cases{1, 2}}}),
		"events.parquet":  events,
		"spoilt.parquet":  strings.ReplaceAll(events, "\x09\x00\x00\x00", "\x08\x00\x00\x00"),
		"cut.parquet":     events[:len(events)-9],
		"text.parquet":    "a,b\n1,2\n3,4\n5,6\n",
		"wider/1.parquet": parquetText(t, []struct{ N int32 }{{1}}),
		"wider/2.parquet": parquetText(t, []struct{ N, M float64 }{{2.5, 3}}),
		"log.jsonl":       `{"ts":"2026-01-01T23:30:00Z","status":500,"req":{"url":"/a"}}` + "\n" + `{"status":200,"req.url":"/top","req":{"url":"/b"},"late":[1]}` + "\n",
		"zips.csv":        "zip,unit price,note\n01001,2.50,=1+1\n1001,3,-4\n",
		"bad.csv":         "n\n1\nx\n",
		"old/a.csv":       "k,v\na,1\n",
		"old/b.csv":       "w,k\n2,b\n",

		"lake/day=2026-01-01/city=K%C3%B6ln%2F1/a.csv":               "v\n1\n",
		"lake/day=2026-01-01/city=__HIVE_DEFAULT_PARTITION__/b.csv":  "v\n2\n",
		"lake/day=2026-01-02/city=Bonn/never opened if ruled out.gz": "not gzip",
	})
	for _, c := range []struct{ command, want, err string }{
		{command: "select events.parquet --to csv", want: "n,req,raw\n10,\"{\"\"url\"\":\"\"/a\"\",\"\"tags\"\":[\"\"x\"\"]}\",/w==\n9,\"{\"\"url\"\":\"\"/b\"\",\"\"tags\"\":[]}\",\n"},
		{command: "sort --by n events.parquet --to jsonl", want: `{"n":9,"req":{"url":"/b","tags":[]},"raw":""}` + "\n" + `{"n":10,"req":{"url":"/a","tags":["x"]},"raw":"/w=="}` + "\n"},
		{command: "group --by req.url --sum total=n events.parquet --to tsv", want: "req.url\ttotal\n/a\t10\n/b\t9\n"},
		{command: `group --count --to csv times.parquet --where at>"2026-01-01\x2012:00"`, want: "count\n2\n"},
		{command: `group --count --to csv times.parquet --where at<="2026-01-01T14:00:00+02:00"`, want: "count\n2\n"},
		{command: `group --count --to csv times.parquet --where at=="2026-01-01\x2012:00:00.500"`, want: "count\n1\n"},
		{command: "select --to csv nameless.parquet", want: "\"\"\n1\n"},
		{command: "select --hive --to jsonl zips", want: `{"Z":"123"}` + "\n"},
		{command: "select --columns N --to csv twice.parquet", want: "N\n3\n"},
		{command: "select --columns In.ID,In.Id --to csv cases.parquet", want: "In.ID,In.Id\n2,1\n"},
		{command: "select --to csv twice.parquet", err: `twice.parquet: 2 columns are named "Qa"`},
		{command: "group --by Qa --count --to csv --union-by-name twice.parquet", err: `twice.parquet: 2 columns are named "Qa"`},
		{command: "select --columns in.id --to csv --union-by-name cases.parquet", err: `cases.parquet: 2 columns are named "id"`},
		{command: "group --by id --count --hive --union-by-name --to csv Id=1/ID=2/x.csv", err: `x.csv: among its folders, 2 columns are named "id"`},
		{command: "group --by id --count --hive --union-by-name --to csv Id=1/ID=2/x.jsonl", err: `x.jsonl: among its folders, 2 columns are named "id"`},
		{command: "group --by id --count --hive --union-by-name --to csv Id=1/ID=2/x.parquet", err: `x.parquet: among its folders, 2 columns are named "id"`},
		{command: "select --hive Id=1/ID=2/x.csv", want: "X,Id,ID\n1,1,2\n"},
		{command: "select events.parquet", err: "needs -o"},
		{command: "select --columns req.uri events.parquet --to csv", err: `the nearest is "req.url"`},
		{command: "select --columns n spoilt.parquet --to csv", err: "spoilt.parquet: the Parquet file is damaged"},
		{command: "select --columns n --where n>9 spoilt.parquet --to csv", want: "n\n10\n"},
		{command: "select --columns n --limit 1 spoilt.parquet --to csv", want: "n\n10\n"},
		{command: "select --columns req.url spoilt.parquet --to csv", want: "req.url\n/a\n/b\n"},
		{command: "group --count cut.parquet --to csv", err: "cut.parquet: the Parquet file has no footer"},
		{command: "select text.parquet --to csv", err: "text.parquet: the file is not Parquet"},
		{command: "select wider --to csv", err: "--union-by-name"},
		{command: "select wider --to csv --union-by-name", want: "N,M\n1,\n2.5,3\n"},

		{command: "select log.jsonl --columns req.url", want: `{"req.url":"/a"}` + "\n" + `{"req.url":"/top"}` + "\n"},
		{command: "select log.jsonl --to csv --where status<300", want: "ts,status,req,req.url,late\n,200,\"{\"\"url\"\":\"\"/b\"\"}\",/top,[1]\n"},
		{command: "group log.jsonl --let day=date(ts) --by day --count --to csv", want: "day,count\n,1\n2026-01-01,1\n"},
		{command: "group --count --sum status --where status>600 log.jsonl", want: `{"count":0,"sum_status":null}` + "\n"},
		{command: "select log.jsonl --where staus>1", err: `the nearest is "status"`},

		{command: `select zips.csv --where zip=="01001" --let total=col("unit\x20price")*3 --columns zip,total`, want: "zip,total\n01001,7.50\n"},
		{command: "select zips.csv --where zip==1001 --to jsonl", want: `{"zip":"01001","unit price":2.50,"note":"=1+1"}` + "\n" + `{"zip":"1001","unit price":3,"note":"-4"}` + "\n"},
		{command: "select zips.csv --columns zip --types zip=int64 --to jsonl", want: `{"zip":1001}` + "\n" + `{"zip":1001}` + "\n"},
		{command: "select zips.csv --columns note --escape-formulas", want: "note\n'=1+1\n-4\n"},
		{command: "select bad.csv --where n>0", err: `bad.csv:3: column "n": "x" is not a number`},
		{command: "select bad.csv --types n=int64 --to jsonl", err: `bad.csv:3: column "n": "x" does not fit the type int64`},
		{command: "select bad.csv --where " + strings.Repeat("!", 500) + "n", err: "deep"},
		{command: "select bad.csv --where n==" + strings.Repeat("1", 100_000), err: "and may have 65536"},
		{command: "select bad.csv --sample 2", err: "at most 1"},

		{command: "group --by k --sum v old", err: "--union-by-name"},
		{command: "select old --union-by-name", want: "k,v,w\na,1,\nb,,2\n"},
		{command: "select old --union-by-name --columns z", err: `no file has the column "z"`},
		{command: "group --by day lake", err: "--hive"},
		{command: `select lake --hive --where day<"2026-01-02"`, want: "v,day,city\n1,2026-01-01,Köln/1\n2,2026-01-01,\n"},
		{command: "select lake --hive", err: "never opened"},

		{command: "join --on k --where w>1 old/a.csv old/b.csv --outer", want: "k,v,w\na,1,\nb,,2\n"},
		{command: "join --on n --hive --to jsonl by events.parquet --semi", want: `{"X":1,"n":9}` + "\n"},
		{command: "join --on n --to csv prices.parquet by --hive", want: "n,X\n"},
		{command: "join --on n --to csv --semi prices.parquet events.parquet", want: "n\n10.00\n"},
		{command: "join --on k keys.jsonl keys.csv --let zip=trim(zip)", want: `{"k":"1","zip":"123","w":"a"}` + "\n" + `{"k":2,"zip":"4","w":"b"}` + "\n"},
		{command: "join --on k --outer keys.jsonl none", want: `{"k":"1","zip":" 123"}` + "\n" + `{"k":2,"zip":"4"}` + "\n"},
		{command: `join --on k --where filename()=="old/a.csv" --outer old/a.csv old/b.csv`, want: "k,v,w\na,1,\nb,,2\n"},
		{command: `join --on k --where w=="late" --to csv late.jsonl keys.csv`, want: "k,w,w_right\n1,late,a\n"},
		{command: `join --on n --to csv --anti --where n=="10.00" prices.parquet events.parquet`, want: "n\n"},
		{command: "join --on n --to csv pandas.csv prices.parquet", want: "n,at\n10.0,2026-01-01 12:00:00.500\n"},
		{command: "join --on at --to csv times.parquet pandas.csv", want: "at,n\n2026-01-01T12:00:00.5Z,10.0\n"},
		{command: "join --on n --to csv --outer prices.parquet pandas.csv", want: "n,at\n10,2026-01-01 12:00:00.500\n9.5,\n"},
		{command: "dedup same.jsonl", want: `{"a":1, "b":[2]}` + "\n" + `{"a":1}` + "\n"},
		{command: "select padded.csv --to jsonl", want: `{"":0,"a":1,"column3":2,"column4":3}` + "\n"},
		{command: "select padded.csv", want: ",a,,\n0,1,2,3\n"},
		{command: "join --on a padded.csv padded.csv --to jsonl",
			want: `{"a":1,"":0,"column3":2,"column4":3,"column5":0,"column6":2,"column7":3}` + "\n"},
		{command: "select twice.csv --to jsonl", want: `{"a":1,"a_2":2}` + "\n"},
		{command: "join --on k --where w>v old/a.csv old/b.csv", err: `"v" is in LEFT and "w" in RIGHT`},
		{command: "join --on k --outer --broadcast old/a.csv old/b.csv", err: "cannot go with --outer"},
	} {
		got, _, err := runCommand(t, driver.Config{}, strings.Fields(c.command)...)
		if !strings.Contains(fmt.Sprint(err), cmp.Or(c.err, "<nil>")) || err == nil && got != c.want {
			t.Errorf("%.100s:\n got %q, %.300v\nwant %q, %s", c.command, got, err, c.want, c.err)
		}
	}
}

func TestAColumnGetsTheFirstTypeThatHoldsEveryCell(t *testing.T) {
	for cells, want := range map[string]string{
		"1|-2|":                          "int64",
		"1|9223372036854775808":          "decimal(38,0)",
		"2.50|3":                         "decimal(18,2)",
		"1|01001":                        "string",
		"1|+49":                          "string",
		"1|1e5":                          "string",
		"1|-0":                           "string",
		"1|" + strings.Repeat("9", 39):   "string",
		"2026-01-01|":                    "date",
		"2026-01-01|2026-02-30":          "string",
		"2026-01-01|2026-01-01 10:00:00": "timestamp",
		"2026-01-01T10:00:00.123456789Z": "timestamptz_ns",
		"2026-01-01T10:00:00Z|2026-01-01 10:00:00": "string",
	} {
		// The cell that settles it comes last, in another task than the first.
		first, rest, _ := strings.Cut(cells, "|")
		inFolder(t, map[string]string{"in.csv": "k,x\n" + strings.Repeat("k,"+first+"\n", 300) + "k," + strings.ReplaceAll(rest, "|", "\nk,") + "\n"})
		wantOutput(t, "", into("out", driver.Config{SplitSize: 1000}), "select", "--to", "parquet", "in.csv")
		parts, _ := filepath.Glob("out/part-*.parquet")
		if len(parts) == 0 {
			t.Fatal("there are no parts")
		}
		for _, part := range parts {
			file, _ := os.ReadFile(part)
			footer, err := stored.ReadFooter(strings.NewReader(string(file)), int64(len(file)), 1<<20)
			if err != nil || footer.Fields[1].String() != want {
				t.Fatalf("%s became %v, want %s: %v", cells, footer.Fields[1], want, err)
			}
		}
	}
}

func TestAnOutputIsReadByItsManifest(t *testing.T) {
	inFolder(t, map[string]string{"in.jsonl": `{"k":"a"}` + "\n", "in.txt": "a;1,5\n"})
	wantOutput(t, "", into("objects", driver.Config{}), strings.Fields("group --by k --count in.jsonl")...)
	wantOutput(t, "", into("rows", driver.Config{}), strings.Fields("group --no-header --delimiter ; --decimal-comma --by 1 --sum 2 in.txt")...)
	if _, err := os.Stat("objects/part-00000"); err != nil {
		t.Error("a part of a released command has another name:", err)
	}
	wantOutput(t, "k,count\na,1\n", driver.Config{}, strings.Fields("select --to csv objects")...)
	wantOutput(t, "3,0\n", driver.Config{}, strings.Fields("select --let x=col(\"2\")*2 --columns x rows")...)
}

func TestAResultWithoutRowsHasItsColumns(t *testing.T) {
	inFolder(t, map[string]string{"in.csv": "k,v\na,9\n"})
	wantOutput(t, "", into("out", driver.Config{}), strings.Fields("select --where v>100 --to parquet in.csv")...)
	wantOutput(t, "k,v\n", driver.Config{}, strings.Fields("select --to csv out")...)
}

func TestEachFolderGetsOnePartHoweverTheInputIsCut(t *testing.T) {
	var rows [][]string
	for i := range 30_000 {
		rows = append(rows, []string{fmt.Sprint(i), fmt.Sprintf("%03d", i%10), fmt.Sprintf("%x", sha512.Sum512([]byte(fmt.Sprint(i))))})
	}
	inFolder(t, map[string]string{"in.csv": csvText("id,k,v", rows)})
	wantOutput(t, "", into("out", driver.Config{SplitSize: 500_000}), strings.Fields("select --to parquet --partition-by k --types k=int64 in.csv")...)
	if parts, _ := filepath.Glob("out/k=?/*.parquet"); len(parts) != 10 {
		t.Errorf("the parts are %v", parts)
	}
	third := keeping(rows, func(row []string) bool { return row[1] == "003" })
	wantOutput(t, csvText("id,v", columnsOf(third, 0, 2)), driver.Config{}, strings.Fields("select --to csv out/k=3")...)
}

func TestABadParquetFileLeavesNoOutput(t *testing.T) {
	good := parquetText(t, []struct{ Text string }{{"some words"}}, parquet.DataPageStatistics(false))
	inFolder(t, map[string]string{"in/1.parquet": good, "in/2.parquet": strings.ReplaceAll(good, "some", "SOME")})
	_, _, err := runCommand(t, into("out", driver.Config{}), "select", "in")
	if _, missing := os.Stat("out"); !strings.Contains(fmt.Sprint(err), "2.parquet: the Parquet file is damaged") || missing == nil {
		t.Errorf("%v; the output: %v", err, missing)
	}
}

func TestBroadcastRefusesATableThatIsTooLarge(t *testing.T) {
	skipIfShort(t)
	var right strings.Builder
	right.WriteString("k,v\n")
	for i := range 3_000_000 {
		right.WriteString(fmt.Sprint(i) + ",1\n")
	}
	inputs := writeInputs(t, "k\n1\n", right.String())
	if _, _, err := runCommand(t, driver.Config{}, "join", "--broadcast", "--on", "k", inputs[0], inputs[1]); !strings.Contains(fmt.Sprint(err), "too large for --broadcast") {
		t.Error(err)
	}
}
