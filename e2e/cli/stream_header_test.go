package cli

import (
	"encoding/csv"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/thresh/thresh/e2e/internal/harness"
)

// dictReader prints the id and the note, in hex, of each row. It fails at the note "bad".
const dictReader = `import csv, os, sys
name = os.environ["THRESH_INPUT_FILE"]
for row in csv.DictReader(sys.stdin, delimiter="\t" if name in ("-", "in/c.tsv") else ";" if "semi" in name else ","):
    assert row["note"] != "bad", row["id"]
    print(row["id"], row["note"].encode().hex(), sep="\t")
`

// dictReaderCommand writes dictReader, and returns a command that runs it. It leaves out the slow wrapper that python3
// may be, since a test starts it often.
func dictReaderCommand(s *harness.Sandbox) string {
	s.T.Helper()
	harness.SkipWithout(s.T, "python3")
	s.Write("map.py", dictReader)
	python := inShell(s, `python3 -c 'import sys; print(sys.executable, end="")'`).OK()
	return `"` + python + `" -IS -X utf8 map.py`
}

// notesTable returns a table of 12 rows whose ids start with prefix, and what dictReader prints for it.
func notesTable(t *testing.T, prefix string, delimiter rune) (table, printed string) {
	t.Helper()
	notes := []string{"plain", "two\nlines", "", "id,note\n\"\n\n", "a;b\tc,d", "\r\né\""}
	rows := [][]string{{"id", "note"}}
	for i := range 12 {
		rows = append(rows, []string{fmt.Sprintf("%s%02d", prefix, i), notes[i%len(notes)]})
		printed += fmt.Sprintf("%s\t%x\n", rows[i+1][0], rows[i+1][1])
	}
	var text strings.Builder
	writer := csv.NewWriter(&text)
	writer.Comma = delimiter
	if err := writer.WriteAll(rows); err != nil {
		t.Fatal(err)
	}
	return text.String(), printed
}

func TestStreamHeaderGivesEveryRowOnce(t *testing.T) {
	t.Parallel()
	harness.SkipWithout(t, "gzip")
	s := harness.NewSandbox(t)
	mapper := dictReaderCommand(s)
	var want string
	for _, file := range []struct {
		name, start string
		delimiter   rune
	}{{"in/a.csv", "\ufeff", ','}, {"in/b-semi.csv", "\r\n", ';'}, {"in/c.tsv", "", '\t'}, {"in/d.csv", "", ','}, {"piped", "", '\t'}} {
		table, printed := notesTable(t, file.name, file.delimiter)
		s.Write(file.name, file.start+strings.Replace(table, "\n", "\r\n", 2))
		want += printed
	}
	s.Write("in/empty.csv", "")
	s.Write("in/header-only.csv", "id,note")
	inShell(s, "gzip in/d.csv").OK()
	for _, flags := range []string{"", "--split-size=170 --workers=2 --reduce=cat --reducers=2"} {
		ended := inShell(s, `"$0" stream --header --map='`+mapper+`' in - < piped `+flags)
		if ended.Prints(want); strings.Contains(ended.Stderr, "warning") {
			t.Errorf("%s:\n%s", flags, ended.Stderr)
		}
	}
}

func TestStreamHeaderStartsEveryRun(t *testing.T) {
	t.Parallel()
	s := harness.NewSandbox(t)
	const mapper = `--map=tr '\r\n' '^/'`
	stream(s, "h,i\r\n1,\"\r\n\"\r\n,\r\n\r\n 2,5\"", "--header", mapper, "--split-size=8").Prints("h,i/1,\"^/\"/\nh,i/,/\nh,i// 2,5\"/\n")
	stream(s, "h,i", "--header", mapper).Prints("h,i/\n")
	stream(s, "", "--header", mapper).Prints("")

	// The sample reads several ranges of the file in one run. A second header there would be the least key.
	stream(s, "a\n"+numberedLines(40), "--header", "--map=tee -a seen.$$ | tail -n +2", "--reduce=cat", "--reducers=2", "--split-size=200").
		Prints(numberedLines(40))
	runs := slices.DeleteFunc(harness.ListDir(t, s.Dir), func(name string) bool { return name == "in" })
	for _, name := range runs {
		if seen := s.Read(name); strings.LastIndex(seen, "a\n") != 0 {
			t.Errorf("a mapper was given %q", seen)
		}
	}
	if len(runs) < 4 {
		t.Errorf("%d runs, want one for the sample and one for each of 3 splits", len(runs))
	}
}

func TestStreamHeaderWhenAMapperFails(t *testing.T) {
	t.Parallel()
	s := harness.NewSandbox(t)
	table, want := notesTable(t, "", ',')
	table = strings.Replace(table, "10,", "\"9\n9\",bad\n10,", 1)
	job := []string{"--header", "--map", dictReaderCommand(s), "--split-size=100", "--max-attempts=1"}

	failed := stream(s, table, job...)
	failed.Exits(1, "AssertionError: 9")
	replayed := replay(s, failed)
	if replayed.Exits(1, "AssertionError: 9"); replayed.Stdout == "" || !strings.Contains(want, replayed.Stdout) {
		t.Errorf("the replay printed %q", replayed.Stdout)
	}

	skipped := stream(s, table, append(job, "--skip-bad-records=1")...)
	skipped.Prints(want)
	above, _, _ := strings.Cut(table, `"9`)
	skipped.Exits(0, `"record":"\"9\n9\",bad"`, fmt.Sprintf(`"line":%d,`, strings.Count(above, "\n")+1))

	// No row is to blame for a header that the mapper cannot take.
	stream(s, "a\n1\n", "--header", "--map=! grep a", "--skip-bad-records=1", "--max-attempts=1").Exits(1, "the mapper exited")
}

func TestStreamHeaderWarnsOfSuspiciousTables(t *testing.T) {
	t.Parallel()
	s := harness.NewSandbox(t)
	for table, warning := range map[string]string{
		"a,b\n1,\"2\n3,4\n":                "in:2: this row opens a quote that is never closed",
		"a,b\n1,2\n\ufeffa,b\n3,4\n":       "in:3: this row repeats the header",
		"Sales,\nMay,\n,\na,b\n1,2\n":      "in:4: this row has several cells",
		"Sales\na,b\n1,2\n":                "in:2: this row has several cells",
		"k,v\n\ufeffa,1\n":                 "in:2: this row starts with a byte-order mark",
		"id\t\"size\na\t1\nb\t2\"\nc\t3\n": "a quoted cell of the header runs on",
	} {
		ended := stream(s, table, "--header", "--map=cat")
		ended.Prints(table)
		ended.Exits(0, warning)
		stream(s, table, "--header", "--map=cat", "--split-size=5").Exits(0, warning[strings.IndexByte(warning, ' '):])
	}
	stream(s, "\"size\tv\na\t1\n", "--header", "--map=cat", "--split-size=5").Exits(1, "the header opens a quote that is never closed")
	stream(s, gzipOf("a,b\n"), "--header", "--map=cat").Exits(1, "seems to be gzip data")
}

func TestStreamWarnsOfATableThatIsSplit(t *testing.T) {
	t.Parallel()
	s := harness.NewSandbox(t)
	for _, name := range []string{"a.csv", "a.TSV", "a.txt"} {
		s.Write(name, "h\n1\n2\n3\n4\n5\n")
	}
	s.Write("utf16.csv", "\xff\xfeh\x00\n\x001\x00\n\x00") // which one task reads whole
	for flags, warnings := range map[string]int{
		"a.csv --split-size=4":                     1,
		"a.csv a.TSV --split-size=4 --workers=2":   2,
		"a.csv --skip-bad-records=1 --env=FATAL=3": 1,
		"a.csv --skip-bad-records=1":               0,
		"a.csv --split-size=4 --header":            0,
		"a.csv --reduce=cat --reducers=2":          0,
		"a.txt utf16.csv --split-size=4":           0,
	} {
		ended := s.Thresh(append([]string{"stream", `--map=! grep -qx "$FATAL"`}, strings.Fields(flags)...)...)
		if ended.OK(); strings.Count(ended.Stderr, "use --header") != warnings {
			t.Errorf("%s: want %d warnings:\n%s", flags, warnings, ended.Stderr)
		}
	}
}
