package builtin_test

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/thresh/thresh/internal/driver"
	"github.com/thresh/thresh/internal/testenv/corpus"
)

// objectsOf is JSON Lines as Python writes them, each with its index.
func objectsOf(texts []string) string {
	var objects strings.Builder
	for id, text := range texts {
		objects.WriteString(corpus.Line(id, text))
	}
	return objects.String()
}

// survivorsOf returns the indexes of the texts that dedup --near keeps.
func survivorsOf(t *testing.T, texts []string, flags ...string) (kept []int) {
	t.Helper()
	got, _, err := runCommand(t, driver.Config{}, slices.Concat(strings.Fields("dedup --near text --format jsonl"), flags, writeInputs(t, objectsOf(texts)))...)
	if err != nil {
		t.Fatal(err)
	}
	for line := range strings.Lines(got) {
		var document struct{ ID int }
		if err := json.Unmarshal([]byte(line), &document); err != nil || line != corpus.Line(document.ID, texts[document.ID]) {
			t.Fatalf("a survivor has changed: %.200s", line)
		}
		kept = append(kept, document.ID)
	}
	return kept
}

func TestPlantedDuplicatesAreFound(t *testing.T) {
	skipIfShort(t)
	documents := corpus.Generate(1, *corpusSize)
	texts, firsts := make([]string, len(documents)), map[int]int{}
	for i, d := range slices.Backward(documents) {
		texts[i], firsts[d.Cluster] = d.Text, i
	}
	kept := survivorsOf(t, texts)
	for cluster, first := range firsts {
		if _, stays := slices.BinarySearch(kept, first); !stays {
			t.Errorf("cluster %d has lost its first document, %d", cluster, first)
		}
	}
	planted, missed := len(documents)-len(firsts), len(kept)-len(firsts)
	if t.Logf("%d of %d duplicates were missed", missed, planted); planted < len(documents)/5 || 1000*missed > planted {
		t.Fail()
	}
}

func TestTrapsOfNearDuplicates(t *testing.T) {
	skipIfShort(t)
	w := corpus.NewWriter(2)
	page := w.Words(400)
	table := func(from int) (text string) {
		for row := range 60 {
			text += fmt.Sprintf("item %d costs %d.%d\n", row, from+row, row*7%100)
		}
		return text
	}
	inScript := func(first rune, spaced bool, seed uint64) (text string) {
		for random := rand.New(rand.NewPCG(seed, 0)); len(text) < 2000; {
			if text += string(first + random.Int32N(20)); spaced && random.IntN(5) == 0 {
				text += " "
			}
		}
		return text
	}
	chinese, thai := inScript('一', false, 1), inScript('ก', false, 1)
	var chain, templated []string
	for start := range 200 {
		chain = append(chain, strings.Join(page[start:start+200], " "))
	}
	rand.New(rand.NewPCG(1, 1)).Shuffle(len(chain), func(i, j int) { chain[i], chain[j] = chain[j], chain[i] })
	for range 5000 {
		templated = append(templated, strings.Join(slices.Concat(page[:100], w.Words(100), page[300:]), " "))
	}
	whole := strings.Join(page, " ")
	for name, c := range map[string]struct {
		texts []string
		flags string
		kept  int // the first so many
	}{
		"short texts":         {[]string{"Thank you", "thank", "you thank", "Thankyou", "a b c d", "THANK YOU!", "a, b, c, d"}, "", 5},
		"texts without words": {[]string{"", "", " ", "?!", "🙂", "❤️", "✔️"}, "", 7},
		"other scripts":       {[]string{inScript('ب', true, 1), inScript('ب', true, 2), chinese, inScript('一', false, 2), thai, chinese, "丂" + chinese + "。", thai + "ก"}, "", 5},
		"case and accents":    {[]string{"Straße im CAFÉ", "strasse im cafe", "STRASSE IM cafe\u0301"}, "", 2},
		"digits":              {[]string{table(100), table(200), table(300), table(400), table(500), table(300)}, "", 5},
		"other numerals":      {[]string{"二〇二〇年", "二〇〇二年", "½ cup", "¼ cup", "Part Ⅳ", "Part Ⅴ", "part ⅳ"}, "", 6},
		"a shared template":   {templated, "", len(templated)},
		"a giant cluster":     {slices.Repeat([]string{whole[:300]}, 30_000), "", 1},
		"a chain":             {chain, "", 1},
		"a lower threshold":   {templated[:20], "--threshold 0.3", 1},
		"the highest":         {[]string{whole, strings.Join(page[20:], " "), strings.ToUpper(whole)}, "--threshold 1", 2},
		"runs of one word":    {[]string{"a b c d e f", "f e d c b a"}, "--ngram 1", 1},
	} {
		if got := survivorsOf(t, c.texts, strings.Fields(c.flags)...); len(got) != c.kept || got[len(got)-1] != c.kept-1 {
			t.Errorf("%s: %d stay, starting with %v; want the first %d", name, len(got), got[:min(len(got), 10)], c.kept)
		}
	}
}

func TestNearDuplicatesDoNotDependOnTheFormatOrTheRun(t *testing.T) {
	type row struct {
		ID   int64  `parquet:"id"`
		Text string `parquet:"text"`
	}
	var texts []string
	for _, d := range corpus.Generate(3, 400) {
		texts = append(texts, d.Text)
	}
	var want [][]string
	for _, id := range survivorsOf(t, texts) {
		want = append(want, []string{strconv.Itoa(id), texts[id]})
	}
	forSeeds(t, func(t *testing.T, random *rand.Rand) {
		format, dir, command := pick(random, "csv", "jsonl", "parquet", ""), t.TempDir(), strings.Fields("dedup --near text --to csv")
		for start, end := 0, 0; start < len(texts); start = end {
			var rows []row
			var cells [][]string
			var objects string
			for end = min(start+1+random.IntN(300), len(texts)); start < end; start++ {
				rows, cells = append(rows, row{int64(start), texts[start]}), append(cells, []string{strconv.Itoa(start), texts[start]})
				objects += corpus.Line(start, texts[start])
			}
			own := cmp.Or(format, pick(random, formats...))
			command = append(command, filepath.Join(dir, fmt.Sprint(1000-end, ".", own))) // against the order of their names
			writeFile(t, command[len(command)-1], map[string]string{"csv": csvText("id,text", cells), "jsonl": objects, "parquet": parquetText(t, rows)}[own])
		}
		config := tableSettings(random)
		config.SplitSize *= 10
		wantOutput(t, csvText("id,text", want), config, command...)
	})
}

func readOutput(t *testing.T, pattern string) (all string) {
	paths, _ := filepath.Glob(pattern)
	for _, path := range paths {
		text, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		all += string(text)
	}
	return all
}

func TestRemovedDocumentsAreListedWithTheirSurvivors(t *testing.T) {
	inFolder(t, map[string]string{
		"b.csv":     "text\n\"two\nlines\"\nsame\nTwo lines\n",
		"a.parquet": parquetText(t, []struct{ Text string }{{"other"}, {"same"}}),
	})
	wantOutput(t, "text\n\"two\nlines\"\nsame\nother\n", driver.Config{SplitSize: 7}, strings.Fields("dedup --near text --removed gone b.csv a.parquet a.parquet")...)
	const want = `{"removed":{"file":"b.csv","line":5,"offset":22},"kept":{"file":"b.csv","line":2,"offset":5}}
{"removed":{"file":"a.parquet","row":2},"kept":{"file":"b.csv","line":4,"offset":17}}
{"removed":{"file":"a.parquet","row":1},"kept":{"file":"a.parquet","row":1}}
{"removed":{"file":"a.parquet","row":2},"kept":{"file":"b.csv","line":4,"offset":17}}
`
	if got := readOutput(t, "gone/part-*"); got != want {
		t.Errorf("got\n%s", got)
	}
}

func TestARowWithoutATextIsABadRecord(t *testing.T) {
	inFolder(t, map[string]string{
		"in.jsonl":  `{"n":1,"text":"a"}` + "\n" + `{"n":2}` + "\n" + `{"text":7}` + "\nnot JSON\n" + `{"n":3,"text":"A"}` + "\n" + `{"text":"b","x":NaN}` + "\n",
		"n.parquet": parquetText(t, []struct{ N int32 }{{1}}),
	})
	for command, want := range map[string]string{
		"--near text in.jsonl":                    `in.jsonl:2: "text" is missing or null`,
		"--near txet in.jsonl":                    `the nearest is "text"`,
		"--near N --to csv n.parquet":             `"N" is int32`,
		"--near text --by n in.jsonl":             "not both",
		"--threshold 0.5 in.jsonl":                "--near text",
		"--near text --threshold 80 in.jsonl":     "from 0.2 to 1",
		"--near text --ngram 0 in.jsonl":          "from 1 to 100",
		"--near text --removed out/gone in.jsonl": "a folder of its own",
	} {
		if _, _, err := runCommand(t, into("out", driver.Config{}), strings.Fields("dedup "+command)...); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%s: %v", command, err)
		}
	}
	config := into("out", driver.Config{})
	config.Settings.SkipBadRecords = 3
	wantOutput(t, "", config, strings.Fields("dedup --near text --where n!=1||n==nil --removed gone in.jsonl")...)
	got, rejected := readOutput(t, "out/part-*"), readOutput(t, "out/_rejected.jsonl")
	if got != `{"n":3,"text":"A"}`+"\n"+`{"text":"b","x":NaN}`+"\n" || len(linesOf(rejected)) != 3 {
		t.Errorf("got\n%s\nand the rejected are\n%s", got, rejected)
	}
}

func TestASkippedRowOrFileTakesNoOtherWithIt(t *testing.T) {
	inFolder(t, map[string]string{
		"nan.jsonl":    `{"n":NaN,"text":"a"}` + "\n" + `{"n":1,"text":"a"}` + "\n",
		"unfit.csv":    "n,text\nx,a\n1,a\n",
		"latin1.csv":   "n,text\n\xe9,a\n1,a\n",
		"good.csv":     "n,text\n1,a\n",
		"cut.jsonl.gz": "\x1f\x8b\x08",
	})
	config := driver.Config{Rejected: io.Discard}
	config.Settings.SkipBadRecords, config.Settings.SkipBadFiles = 1, 1
	for _, rest := range []string{"--let text=lower(text) --types n=int64 nan.jsonl", "--types n=int64 unfit.csv", "latin1.csv", "good.csv cut.jsonl.gz"} {
		wantOutput(t, `{"n":1,"text":"a"}`+"\n", config, strings.Fields("dedup --near text --to jsonl "+rest)...)
	}
}

func TestShuffle(t *testing.T) {
	var lines strings.Builder
	for i := range 3000 {
		fmt.Fprintf(&lines, "%d,x\n", i/2)
	}
	inFolder(t, map[string]string{"in.txt": lines.String(), "in.csv": "n,s\n" + lines.String()})
	for input, header := range map[string]string{"in.txt": "", "in.csv": "n,s\n"} {
		want, _, err := runCommand(t, driver.Config{}, "shuffle", "--seed", "7", input)
		rows, hasHeader := strings.CutPrefix(want, header)
		if err != nil || !hasHeader || !slices.Equal(slices.Sorted(strings.Lines(rows)), slices.Sorted(strings.Lines(lines.String()))) {
			t.Fatalf("%s: %v, or other rows", input, err)
		}
		rises, last := 0, 0
		for _, row := range linesOf(rows) {
			n, _ := strconv.Atoi(strings.TrimSuffix(row, ",x"))
			if n >= last {
				rises++
			}
			last = n
		}
		if other, _, _ := runCommand(t, driver.Config{}, "shuffle", input); other == want || rises < 1420 || rises > 1580 {
			t.Errorf("%s: %d of 3000 rows are no less than the one before, or another seed gives the same order", input, rises)
		}

		out := input + ".out"
		wantOutput(t, "", into(out, driver.Config{SplitSize: 999, Reducers: 3}), "shuffle", "--seed", "7", "--part-size", "2kB", input)
		parts, _ := filepath.Glob(out + "/part-*")
		if got := strings.ReplaceAll(readOutput(t, out+"/part-*"), "n,s\n", ""); got != rows || len(parts) < 9 {
			t.Errorf("%s: %d parts, or another order", input, len(parts))
		}
		if some, _, _ := runCommand(t, driver.Config{}, "shuffle", "--sample", "0.1", input); len(linesOf(some)) < 240 || len(linesOf(some)) > 360 {
			t.Errorf("%s: a tenth is %d rows", input, len(linesOf(some)))
		}
	}
}

func TestPartsAreFilledThoughTasksWouldBeSmaller(t *testing.T) {
	inFolder(t, map[string]string{"in.csv": "text\n" + strings.Repeat(strings.Repeat("x", 999)+"\n", 10_000)})
	for _, command := range []string{"shuffle", "select", "shuffle --to jsonl"} {
		out := t.TempDir()
		wantOutput(t, "", into(out, driver.Config{}), strings.Fields(command+" --part-size 3MB in.csv")...)
		if parts, _ := filepath.Glob(out + "/part-*"); len(parts) != 4 {
			t.Errorf("%s wrote %d parts", command, len(parts))
		}
	}
}
