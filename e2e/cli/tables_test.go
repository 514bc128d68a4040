package cli

import (
	"encoding/json"
	"fmt"
	"os"
	"strconv"
	"strings"
	"testing"

	"github.com/thresh/thresh/e2e/internal/harness"
)

func TestQuotedCellIsOneRowAcrossAnySplitEdge(t *testing.T) {
	s := harness.NewSandbox(t)
	const table = "k,v\n\"a\nk,9\n\",1\r\n\"\"\",\"\"\",2\n\"a\nk,9\n\",3\n"
	s.Write("in.csv", table)
	for size := 1; size <= len(table); size += 1 + size/8 { // size 1 has an edge at every byte
		got := s.Thresh("group", "--by", "k", "--sum", "v", "--split-size", strconv.Itoa(size), "in.csv").OK()
		if want := "k,sum_v\n\"\"\",\"\"\",2\n\"a\nk,9\n\",4\n"; got != want {
			t.Errorf("at split size %d: got %q, want %q", size, got, want)
		}
	}
}

func TestHeaderIsReadOnceAFileAndWrittenOnceAPart(t *testing.T) {
	s := harness.NewSandbox(t)
	s.Write("in/1.csv", "k,v\na,1\nb,2\n")
	s.Write("in/2.csv", "v,other,k\n10,,a\n")
	s.Write("in/3.tsv", "k\tv\nb\t20\n")
	s.Write("in/4.csv", "")
	group := []string{"group", "--by", "k", "--count", "--sum", "v", "--split-size", "3", "--reducers", "3", "in"}
	const header = "k,count,sum_v\n"
	if got := s.Thresh(append(group, "--workers", "2")...).OK(); got != header+"a,2,11\nb,2,22\n" {
		t.Errorf("got %q", got)
	}

	s.Thresh(append(group, "-o", "out")...).OK()
	for _, part := range s.Parts("out") {
		if !strings.HasPrefix(part, header) {
			t.Errorf("a part is %q", part)
		}
	}
	if got := s.Thresh("group", "--by", "count", "--sum", "sum_v", "out").OK(); got != "count,sum_sum_v\n2,33\n" {
		t.Errorf("the output, read again, gives %q", got)
	}
}

func TestTablesAsSpreadsheetsSaveThem(t *testing.T) {
	const clean = "city,sum_net pay\nBonn,4\nKöln,1202.5\n"
	for name, c := range map[string]struct {
		table, refusal, flags, want string // the refusal is of a run without the flags
	}{
		"clean":            {table: "city,net pay\nKöln,1200\nBonn,4\nKöln,2.5\n"},
		"Windows":          {table: "\uFEFFcity,net pay\r\nKöln,1200\r\nBonn,4\r\nKöln,2.5"},
		"old Mac":          {table: "city,net pay\rKöln,1200\rBonn,4\rKöln,2.5\r"},
		"all in quotes":    {table: "\"city\",\"net pay\"\n\"Köln\",\"1200\"\n\"Bonn\",\"4\"\n\"Köln\",\"2.5\"\n"},
		"blank rows":       {table: "\n,\ncity,net pay\n\nKöln,1200\n,\n  \nBonn,4\n,,,\nKöln,2.5\n\n,\n"},
		"empty columns":    {table: ",city,net pay,,\n,Köln,1200,,\n,Bonn,4,,\n,Köln,2.5,,\n"},
		"other names":      {table: " CITY ,NetPay \nKöln,1200\nBonn,4\nKöln,2.5\n"},
		"padded numbers":   {table: "city,net pay\nKöln, 1200\nBonn,4 \nKöln,\t2.5 \n"},
		"exponents":        {table: "city,net pay\nKöln,1.2E+03\nBonn,+4\nKöln,25e-1\n"},
		"spaced delimiter": {table: "net pay, city\n1200, Köln\n4,   Bonn\n2.5,\"Köln\"\n"},
		"title": {
			table:   "Pay in May,\n,\ncity,net pay\nKöln,1200\nBonn,4\nKöln,2.5\n",
			refusal: `in.csv:1: no column "city" among "Pay in May", ""; if a title is above the header, use --skip-rows N`, flags: "--skip-rows 2",
		},
		"semicolons": {
			table:   "city;net pay\nKöln;1200\nBonn;4\nKöln;2,5\n",
			refusal: "use --delimiter ';'", flags: "--delimiter ; --decimal-comma", want: "city;sum_net pay\nBonn;4\nKöln;1202,5\n",
		},
		"tabs": {
			table:   "city\tnet pay\nKöln\t1200\nBonn\t4\nKöln\t2.5\n",
			refusal: `use --delimiter '\t'`, flags: `--delimiter \t`, want: strings.ReplaceAll(clean, ",", "\t"),
		},
		"note for Excel": {
			table:   "sep=,\ncity,net pay\nKöln,1200\nBonn,4\nKöln,2.5\n",
			refusal: "use --skip-rows 1 --delimiter ','", flags: "--skip-rows 1",
		},
	} {
		t.Run(name, func(t *testing.T) {
			s := harness.NewSandbox(t)
			s.Write("in.csv", c.table)
			group := []string{"group", "-q", "--by", "city", "--sum", "net pay", "--split-size", "16", "in.csv"}
			if c.refusal != "" {
				s.Thresh(group...).Exits(1, c.refusal)
			}
			if c.want == "" {
				c.want = clean
			}
			if got := s.Thresh(append(group, strings.Fields(c.flags)...)...); got.OK() != c.want || got.Stderr != "" {
				t.Errorf("got %q and %q, want %q", got.Stdout, got.Stderr, c.want)
			}
		})
	}
}

func TestSuspiciousTablesGiveOneWarning(t *testing.T) {
	s := harness.NewSandbox(t)
	s.Write("latin.csv", "k,v\na,\xe9\nK\xf6ln,1\nK\xf6ln,2\n")
	s.Write("titled.csv", "K, ,\nid,x,y\n")
	s.Write("twice.csv", "k,v\na,1\nk,v\na,2\nk,v\n")
	for _, c := range []struct{ args, want, warning string }{
		{"latin.csv", "k,count\nK\xf6ln,2\na,1\n", "latin.csv:3: a cell is not UTF-8"},
		{"latin.csv --encoding windows-1252", "k,count\nKöln,2\na,1\n", ""},
		{"titled.csv", "k,count\nid,1\n", "titled.csv: only its first column has a name"},
		{"twice.csv", "k,count\na,2\nk,2\n", "twice.csv:3: this row repeats the header"},
	} {
		got := s.Thresh(strings.Fields("group -q --by k --count " + c.args)...)
		if got.OK() != c.want || !strings.Contains(got.Stderr, c.warning) || strings.Count(got.Stderr, "\n") != min(len(c.warning), 1) {
			t.Errorf("%s: got %q and %q", c.args, got.Stdout, got.Stderr)
		}
	}
}

func TestBadCellFailsWithItsPlace(t *testing.T) {
	s := harness.NewSandbox(t)
	for row, want := range map[string]string{
		"b,12x4":        `column "v": "12x4" is not a number`,
		`b,"1,5"`:       `column "v": "1,5" is not a number; if its comma is a decimal mark, use --decimal-comma`,
		`b,"1,250.5"`:   `column "v": "1,250.5" is not a number`,
		"b,NaN":         `column "v": "NaN" is not a number`,
		"b,1e999999999": `column "v": "1e999999999" has more than 1000 digits`,
		"b,1,5":         `column 3: "5" is past the last column: "b,1,5" has 3 cells and the header has 2`,
		"b":             `column "v" is missing`,
		`"b"c,1`:        `column "k": "\"b\"c" has text after its closing quote`,
		`"b,1`:          `"\"b,1\nc,2\n" opens a quote that is never closed`,
	} {
		s.Write("in.csv", "k,v\n\"two\nlines\",1\n\n"+row+"\nc,2\n")
		for _, size := range []string{"7", "1MiB"} {
			failed := s.Thresh("group", "--by", "k", "--sum", "v", "--split-size", size, "in.csv", "-o", "out")
			failed.Exits(1, "map in.csv:5: "+want)
			if _, err := os.Stat(s.Path("out")); err == nil || strings.Count(failed.Stderr, want) != 1 {
				t.Errorf("%s: there is an output, or the message is repeated: %s", row, failed.Stderr)
			}
		}
	}
}

func TestNumbersStayExact(t *testing.T) {
	s := harness.NewSandbox(t)
	s.Write("in.csv", "k,v\n007,0.1\n007,0.2\n7,9223372036854775807\n7,1\n"+strings.Repeat("7.0,999999999999999999\n", 10))
	if got, want := s.Thresh("group", "--by", "k", "--sum", "v", "in.csv").OK(),
		"k,sum_v\n007,0.3\n7,9223372036854775808\n7.0,9999999999999999990\n"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}

	s.Write("in.jsonl", `{"k":9007199254740993,"v":9007199254740993}
{"k":9007199254740992,"v":0.1}
{"k":9007199254740993,"v":2}
{"k":"007","v":null}
`)
	if got, want := s.Thresh("group", "--by", "k", "--sum", "v", "in.jsonl").OK(), `{"k":"007","sum_v":null}
{"k":9007199254740992,"sum_v":0.1}
{"k":9007199254740993,"sum_v":9007199254740995}
`; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestBadRowsAreSetAside(t *testing.T) {
	golden, err := os.ReadFile(harness.RepoPath("e2e/testdata/tables/rejected.jsonl"))
	if err != nil {
		t.Fatal(err)
	}
	s := harness.NewSandbox(t)
	s.Write("in.csv", "k,v,w\na,1,1\na,2,12x4\n\"b\nb\",3,3,3\na,4,4\n\xff\n\"c\"d,5,5\n")
	group := []string{"group", "-q", "--by", "k", "--count", "--sum", "v", "--sum", "w", "in.csv", "--skip-bad-records"}
	const want = "k,count,sum_v,sum_w\na,2,5,5\n" // nothing is left of a row whose last cell is bad

	for i, settings := range []string{"", "--split-size 5", "--split-size 20 --workers 2"} {
		out := fmt.Sprint("out", i)
		s.Thresh(append(append(group, "4", "--reducers", "1", "-o", out, "--report", "r.json"), strings.Fields(settings)...)...).OK()
		if got, rejected := s.Parts(out)[0], s.Read(out+"/_rejected.jsonl"); got != want || rejected != string(golden) {
			t.Errorf("with %q: got %q, and rejected\n%s", settings, got, rejected)
		}
		if totals := s.Report().Totals; totals.Rejected != 4 || totals.BytesOut != int64(len(want)) {
			t.Errorf("with %q: the totals are %+v", settings, totals)
		}
		s.Thresh("verify", out).OK()
		s.Thresh(append(append(group, "3"), strings.Fields(settings)...)...).Exits(1, "--skip-bad-records 3")
	}
	if got := s.Thresh(append(group, "4")...); got.OK() != want || got.Stderr != string(golden) {
		t.Errorf("without -o: got %q, and on stderr\n%s", got.Stdout, got.Stderr)
	}
}

func TestBadJSONLinesAreSetAside(t *testing.T) {
	s := harness.NewSandbox(t)
	bad := []string{`{"k":1,"a":`, `[1]`, `{"k":1} {"k":1}`}
	s.Write("left.jsonl", bad[0]+"\n"+`{"k":1,"a":[2]}`+"\n"+bad[1]+"\n")
	s.Write("right.jsonl", `{"a":3,"k":1}`+"\n"+bad[2]+"\n")
	got := s.Thresh("join", "-q", "--on", "k", "left.jsonl", "right.jsonl", "--skip-bad-records", "3")
	if want := `{"k":1,"a":[2],"a_right":3}` + "\n"; got.OK() != want {
		t.Errorf("got %q, want %q", got.Stdout, want)
	}
	rejected := json.NewDecoder(strings.NewReader(got.Stderr))
	for i, place := range []string{"left.jsonl:1", "left.jsonl:3", "right.jsonl:2"} {
		var entry struct {
			File, Record string
			Line         int
		}
		if err := rejected.Decode(&entry); err != nil || fmt.Sprint(entry.File, ":", entry.Line) != place || entry.Record != bad[i] {
			t.Fatalf("%v; stderr is\n%s", err, got.Stderr)
		}
	}
}

func TestJoinFiltersTheSameTableThoughItsFirstFileIsBlank(t *testing.T) {
	t.Parallel()
	s := harness.NewSandbox(t)
	s.Write("csv/a.csv", "\n")
	s.Write("csv/b.csv", "k,v\na,1\nb,2\n")
	s.Write("json/a.jsonl", "\n")
	s.Write("json/b.jsonl", `{"k":"a","v":1}`+"\n"+`{"k":"b","v":2}`+"\n")
	s.Write("right.csv", "k,v\na,2\nb,1\n")
	s.Bash("gzip </dev/null >csv/0.csv.gz").OK()
	for _, left := range []string{"csv", "json"} {
		s.Thresh("join", "--on=k", "--where=v == 1", "--to=csv", left, "right.csv").Prints("k,v,v_right\na,1,2\n")
	}
}

func TestHiveFoldersMeanTheSameInEveryFormat(t *testing.T) {
	t.Parallel()
	s := harness.NewSandbox(t)
	s.Write("in.csv", "v,c\n1,NA\n2,x\n")
	for _, format := range []string{"csv", "jsonl", "parquet"} {
		s.Thresh("select", "in.csv", "--partition-by=c", "--to", format, "-o", format).OK()
		s.Thresh("select", "--hive", "--to=csv", "--null=NA", "--where=c == nil", format).Prints("v,c\n1,\n")
		s.Thresh("select", "--hive", "--to=csv", `--where=c == "none"`, format).Prints("v,c\n")
	}
}

func TestTimesInGMTAreInstants(t *testing.T) {
	t.Parallel()
	s := harness.NewSandbox(t)
	s.Write("in.csv", "t\n2024-05-31 10:00:00 GMT\n")
	s.Bash("thresh select in.csv --to parquet -o p; thresh select p --to csv").Prints("t\n2024-05-31T10:00:00Z\n")
	s.Thresh("select", "in.csv", "--to=jsonl", "--types=t=decimal(50,2)").Exits(2, "1 to 38 digits")
}

func TestExplainCountsThePartitionsThatPartSizeLeaves(t *testing.T) {
	t.Parallel()
	s := harness.NewSandbox(t)
	s.Write("in", strings.Repeat("a line of some length\n", 250_000))
	args := []string{"shuffle", "in", "--part-size=1MiB", "-o", "out"}
	s.Thresh(append(args, "--report=r.json")...).OK()
	steps := s.Report().Steps
	if plan, want := s.Thresh(append(args, "--explain")...).OK(), fmt.Sprintf("in %d partitions", steps[len(steps)-1].Tasks); !strings.Contains(plan, want) {
		t.Errorf("the job ran %s, but its plan is\n%s", want, plan)
	}
}
