package cli

import (
	"archive/tar"
	"compress/gzip"
	"io"
	"strconv"
	"strings"
	"testing"

	"github.com/thresh/thresh/e2e/internal/harness"
)

// runSettings is sets of flags that must change neither a job's result nor its warnings.
var runSettings = []string{"", " --split-size 9", " --split-size 700 --workers 2"}

func gzipOf(text string) string {
	var out strings.Builder
	w := gzip.NewWriter(&out)
	_, _ = io.WriteString(w, text)
	_ = w.Close()
	return out.String()
}

func tarOf(text string) string {
	var out strings.Builder
	w := tar.NewWriter(&out)
	_ = w.WriteHeader(&tar.Header{Name: "member", Size: int64(len(text))})
	_, _ = io.WriteString(w, text)
	_ = w.Close()
	return out.String()
}

// expectOnlyWarning requires one warning that starts with the text, or none if that is empty. The job must have had -q.
func expectOnlyWarning(result harness.Result, warning string) {
	result.T.Helper()
	if warning == "" && result.Stderr != "" || warning != "" && (!strings.HasPrefix(result.Stderr, "thresh: warning: "+warning) || strings.Count(result.Stderr, "\n") != 1) {
		result.T.Errorf("stderr is %q, want the one warning %q", result.Stderr, warning)
	}
}

func TestSuspiciousInputKeepsItsResultAndWarns(t *testing.T) {
	t.Parallel()
	s := harness.NewSandbox(t)
	s.Write("rotated.1", gzipOf("error\n"))
	s.Write("logs.tar.gz", gzipOf(tarOf("\nerror\n")))
	s.Write("text.zip", "error\n")
	s.Write("mac", "error one\rerror two\r")
	s.Write("mac+lf", "error one\rerror two\n")
	s.Write("mac.gz", gzipOf("b\ra\r\n"))
	s.Write("unix", "a\na\n")
	s.Write("bar", "error 10%\rerror 20%\nz\n")
	s.Write("header.tsv", "k\t\"size\na\t1\nb\t2\"\nc\t3\n")
	s.Write("joined", "\uFEFFerror one\n\uFEFFerror two\n")
	s.Write("inches.tsv", "k\tsize\na\t\"big\nb\tsmall\nc\t12\"\nd\tsmall\n")
	s.Write("names.csv", "k\r\na\rb\r\n")
	for _, c := range []struct{ command, want, warning string }{
		{"grep ^error rotated.1", "", "rotated.1: the file seems to be gzip data"},
		{"grep ^error logs.tar.gz", "error\n", "logs.tar.gz: the file seems to be a tar archive"},
		{"stream --map true logs.tar.gz", "", "logs.tar.gz: the file seems to be a tar archive"},
		{"grep ^error text.zip", "error\n", ""},
		{"sort mac", "error one\rerror two\r\n", "mac:1: the file is one line, with CRs inside"},
		{"sort mac+lf", "error one\rerror two\n", "mac+lf:1: the file is one line, with CRs inside"},
		{"sort mac.gz", "b\ra\n", "mac.gz:1: the file is one line, with CRs inside"},
		{`grep -c a unix --record-separator \r`, "1\n", "unix:1: the file is one record, with LFs inside"},
		{"group --by k header.tsv", "k\nc\n", "header.tsv: a quoted cell runs on over lines"},
		{`sort mac --record-separator \r`, "error one\nerror two\n", ""},
		{"sort bar", "error 10%\rerror 20%\nz\n", ""},
		{"sort joined", "error one\n\uFEFFerror two\n", "joined:2: this line starts with a byte-order mark"},
		{"group --by k inches.tsv", "k\na\nd\n", "inches.tsv:2: a quoted cell runs on over lines"},
		{"group --by k names.csv", "k\na\nb\n", "names.csv:3: a lone CR ends the row above"},
		{"group --by k inches.tsv --no-quotes", "k\na\nb\nc\nd\n", ""},
	} {
		for _, settings := range runSettings {
			t.Log(c.command + settings)
			result := s.Thresh(strings.Fields(c.command + settings + " -q")...)
			result.Prints(c.want)
			expectOnlyWarning(result, c.warning)
		}
	}
	s.Thresh("sort", "mac", "--max-record", "8").Exits(1, "--max-record", `--record-separator '\r'`)
}

func TestSkippingBadRecordsDoesNotHideAFaultOfTheWholeFile(t *testing.T) {
	t.Parallel()
	s := harness.NewSandbox(t)
	s.Write("comma.csv", "k,v,note\na,1,234,\nb,2,\n")
	s.Thresh("group", "--by=k", "comma.csv", "--skip-bad-records=9").Exits(0, "warning: comma.csv:3: this row fits the header")
	for _, array := range []string{"[\n{\"k\":1},\n{\"k\":2}\n]\n", "[{\"k\":1},\n{\"k\":2}\n]"} {
		s.Write("array.json", array)
		s.Thresh("group", "--by=k", "array.json", "--skip-bad-records=9").Exits(1, "array.json:1", "one JSON array")
	}
	s.Write("long.zst", "\x28\xb5\x2f\xfd\x00\xa0\x09\x00\x00a") // one byte, in a frame with a window of 1 GiB
	s.Thresh("sort", "long.zst", "--skip-bad-files=1", "--memory=64MiB").Exits(1, "long.zst", "window of 1024 MiB", "--memory")
}

// If each name were compared with every other, this would take hours.
func TestJoinOfObjectsWithAMillionFieldsEnds(t *testing.T) {
	t.Parallel()
	s := harness.NewSandbox(t)
	var fields strings.Builder
	for i := range 1_000_000 {
		fields.WriteString(`,"` + strconv.Itoa(1e6+i) + `":0`)
	}
	s.Write("wide.jsonl", `{"k":1`+fields.String()+"}\n")
	s.Write("narrow.jsonl", `{"k":1,"1999999":1}`)
	s.Thresh("join", "--on=k", "wide.jsonl", "narrow.jsonl").Prints(`{"k":1` + fields.String() + `,"1999999_right":1}` + "\n")
}

func TestTablesRefuseArchivesAndMisnamedGzip(t *testing.T) {
	t.Parallel()
	s := harness.NewSandbox(t)
	s.Write("in.csv", gzipOf("k\na\n"))
	s.Write("in/a.jsonl", `{"k":1}`)
	s.Write("in/b.jsonl.gz", gzipOf(tarOf("\n"+`{"k":1}`+"\n")))
	for _, settings := range runSettings {
		s.Thresh(strings.Fields("group --no-header --by 1 --skip-bad-records 9 in.csv"+settings)...).Exits(1, "in.csv: the file seems to be gzip data")
		s.Thresh(strings.Fields("group --by k --skip-bad-records 9 in"+settings)...).Exits(1, "in/b.jsonl.gz: the file seems to be a tar archive")
	}
}

func TestEmptyRowsAreCountedInTheSummary(t *testing.T) {
	t.Parallel()
	s := harness.NewSandbox(t)
	s.Write("in.csv", "k,v\r\na,1\r\n,\r\n\r\nb,2\r\n \r\n")
	s.Write("in.jsonl", "\n{\"k\":1}\n \n\r\n")
	for _, settings := range runSettings {
		for _, input := range []string{"in.csv", "in.jsonl"} { // with several reducers, a sample reads the rows too
			s.Thresh(strings.Fields("group --by k --reducers 2 "+input+settings)...).Exits(0, " 3 empty rows skipped")
		}
	}
}

func TestJoinCountsItsMatches(t *testing.T) {
	t.Parallel()
	s := harness.NewSandbox(t)
	s.Write("left.csv", "id,x\n1,a\n1,b\n2,c\n,d\n")
	s.Write("right.csv", "id,y\n1,e\n3,f\n3,g\n,h\n")
	s.Write("floats.csv", "id,y\n1.0,e\n,f\n")
	s.Write("none.csv", "id,y\n")
	for i, kind := range []string{"", " --left", " --outer"} {
		join := "join --on id --reducers 2" + kind + runSettings[i]
		result := s.Thresh(strings.Fields(join + " left.csv right.csv")...)
		if result.Exits(0, "left rows matched: 2\n", "left rows unmatched: 2\n", "right rows matched: 1\n", "right rows unmatched: 3\n"); strings.Contains(result.Stderr, "warning") {
			t.Error(result.Stderr)
		}
		s.Thresh(strings.Fields(join+" left.csv floats.csv")...).Exits(0, "warning: no rows matched", "left rows matched: 0\n")
		expectOnlyWarning(s.Thresh(strings.Fields(join+" -q left.csv none.csv")...), "no rows matched: the right table has none")
	}
}

func TestDamagedFilesAreLeftOutWhole(t *testing.T) {
	t.Parallel()
	s := harness.NewSandbox(t)
	cut := func(text string) string { return text[:len(text)-1] } // so every record can be read before the damage shows
	s.Write("csv/1.csv.gz", cut(gzipOf("other,k\n"+strings.Repeat("lost,a\n", 50_000))))
	s.Write("csv/2.csv.gz", "")
	s.Write("csv/3.csv.gz", gzipOf("k,v\na,1\n")+"\x00\x00\x00")
	s.Write("json/1.jsonl.gz", cut(gzipOf(`{"k":"lost","only":1}`+"\n")))
	s.Write("json/2.jsonl", `{"k":"a"}`)
	for _, settings := range runSettings {
		for command, want := range map[string]string{
			"sort csv":                     "a,1\nk,v\n",
			"stream --map cat csv":         "k,v\na,1\n",
			"join --on k csv csv/3.csv.gz": "k,v,v_right\na,1,1\n",
		} {
			result := s.Thresh(strings.Fields(command + settings + " --reducers 2 --skip-bad-files 2")...)
			result.Prints(want)
			result.Exits(0, `"file":"csv/1.csv.gz"`, `"file":"csv/2.csv.gz"`, "2 damaged files skipped")
		}
		s.Thresh(strings.Fields("sort csv --skip-bad-files 1"+settings)...).Exits(1, "--skip-bad-files 1")
	}
	s.Thresh("group", "--by", "only", "json", "--skip-bad-files", "1").Exits(1, `no object has the field "only"`)
	s.Thresh("group", "--by", "k", "json", "--skip-bad-files", "1", "-o", "out").OK()
	if got, want := s.Read("out/_rejected.jsonl"), `{"version":1,"file":"json/1.jsonl.gz","reason":"the compressed file is truncated","whole_file":true}`+"\n"; got != want {
		t.Errorf("rejected %s", got)
	}
	s.Thresh("verify", "out").OK()
}

func TestOwnEmptyCompressedPartsAreNotDamaged(t *testing.T) {
	t.Parallel()
	s := harness.NewSandbox(t)
	s.Write("in", "word\n")
	for _, method := range []string{"gzip", "zstd"} {
		s.Thresh("wordcount", "in", "--reducers", "3", "--compress", method, "-o", method).OK()
		s.Thresh("sort", method).Prints("word\t1\n")
	}
}

func TestMetadataFilesAmongTheInputGiveAWarning(t *testing.T) {
	t.Parallel()
	s := harness.NewSandbox(t)
	s.Write("in.csv", "k\na\nb,c\n")
	s.Thresh("group", "--by", "k", "in.csv", "--skip-bad-records", "1", "-o", "out").OK()
	s.Write("hadoop/_SUCCESS", "")
	s.Write("hadoop/part-00000", "a\n")
	s.Write("work/_thresh-scratch-1/map-0", "a\n")
	for command, warning := range map[string]string{
		"sort out/*":                          "out/_SUCCESS is the manifest of an output, and is read as data",
		"wordcount --workers 2 out/*":         "out/_SUCCESS is the manifest",
		"grep a out/part* out/_rej*":          "out/_rejected.jsonl is the rejected records",
		"sort work/*":                         "work/_thresh-scratch-1/map-0 is a job's scratch data",
		"group --by file out/_rejected.jsonl": "",
		"sort out/_rejected.jsonl in.csv":     "",
		"sort out 'out/*' hadoop/*":           "",
	} {
		result := s.Bash("export LC_ALL=C; thresh " + command + " -q")
		result.OK()
		expectOnlyWarning(result, warning)
	}
}
