package builtin_test

import (
	"cmp"
	"encoding/csv"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/thresh/thresh/internal/driver"
)

// randomRows has two key cells, with the bytes that keys use as marks, and a number or none.
func randomRows(random *rand.Rand, count int) (rows [][]string) {
	cell := func() string {
		return pick(random, "", "a", "\x00", "\x01", "\x02", "\x03", "é", ",", `"`, "a\n") + pick(random, "", "", "\x01", "b")
	}
	for len(rows) < count {
		if row := []string{cell(), cell(), pick(random, "", strconv.Itoa(random.IntN(20)-5))}; strings.Join(row, "") != "" {
			rows = append(rows, row)
		}
	}
	return rows
}

func csvText(header string, rows [][]string) string {
	var text strings.Builder
	_ = csv.NewWriter(&text).WriteAll(rows)
	return header + "\n" + text.String()
}

func byKeyCells(a, b []string) int { return slices.Compare(a[:2], b[:2]) }

func TestGroupMatchesANaiveOne(t *testing.T) {
	forSeeds(t, func(t *testing.T, random *rand.Rand) {
		rows := randomRows(random, random.IntN(2000))
		groups := map[[2]string][]string{}
		for _, row := range rows {
			groups[[2]string(row)] = append(groups[[2]string(row)], row[2])
		}
		var want [][]string
		for key, cells := range groups {
			numbers, sum, filled := map[int]bool{}, 0, 0
			for _, cell := range cells {
				if n, err := strconv.Atoi(cell); err == nil {
					numbers[n], sum, filled = true, sum+n, filled+1
				}
			}
			row := []string{key[0], key[1], "", fmt.Sprint(len(cells)), fmt.Sprint(len(numbers)), "", "", ""}
			if sorted := slices.Sorted(maps.Keys(numbers)); filled > 0 {
				row[2], row[5], row[6] = fmt.Sprint(sum), fmt.Sprint(sorted[len(sorted)-1]), fmt.Sprint(sorted[0])
				row[7] = fmt.Sprint(float64(sum) / float64(filled))
			}
			want = append(want, row)
		}
		slices.SortFunc(want, byKeyCells)
		half := len(rows) / 2
		inputs := writeInputs(t, csvText("a,b,v", rows[:half]), csvText("a,b,v", rows[half:]))
		wantOutput(t, csvText("a,b,sum_v,count,distinct_v,max_v,min_v,mean_v", want), randomSettings(random),
			append(strings.Fields("group --by a,b --sum v --count --distinct v --max v --min v --mean v"), inputs...)...)
	})
}

func TestJoinMatchesNestedLoops(t *testing.T) {
	forSeeds(t, func(t *testing.T, random *rand.Rand) {
		left, right := randomRows(random, random.IntN(600)), randomRows(random, random.IntN(600))
		kind := pick(random, "--left=false", "--left", "--outer")
		var want [][]string
		matched := make([]bool, len(right))
		for _, l := range left {
			before := len(want)
			for i, r := range right {
				if byKeyCells(l, r) == 0 && l[0] != "" && l[1] != "" {
					want, matched[i] = append(want, []string{l[0], l[1], l[2], r[2]}), true
				}
			}
			if len(want) == before && kind != "--left=false" {
				want = append(want, []string{l[0], l[1], l[2], ""})
			}
		}
		for i, r := range right {
			if !matched[i] && kind == "--outer" {
				want = append(want, []string{r[0], r[1], "", r[2]})
			}
		}
		slices.SortStableFunc(want, byKeyCells)
		inputs := writeInputs(t, csvText("a,b,v", left), csvText("x,y,v", right))
		wantOutput(t, csvText("a,b,v,v_right", want), randomSettings(random), "join", kind, "--on", "a,b", "--right-on", "x,y", inputs[0], inputs[1])
	})
}

func TestJoinOfVeryWideRows(t *testing.T) {
	var left, right, renamed strings.Builder
	for i := range 50_000 {
		fmt.Fprintf(&left, `,"f%d":1`, i)
		fmt.Fprintf(&right, `,"f%d":2`, 2*i)
		fmt.Fprintf(&renamed, `,"f%d%s":2`, 2*i, map[bool]string{true: "_right"}[2*i < 50_000])
	}
	inputs := writeInputs(t, `{"k":1`+left.String()+"}", `{"k":1`+right.String()+"}")
	wantOutput(t, `{"k":1`+left.String()+renamed.String()+"}\n", driver.Config{}, "join", "--format", "jsonl", "--on", "k", inputs[0], inputs[1])
}

func TestFileWithoutAFieldDrawsAWarningHoweverItIsCut(t *testing.T) {
	others := strings.Repeat(`{"k":1,"V":1,"in":{"v":1}}`+"\n", 20)
	inputs := writeInputs(t, "\n\n"+others+`{"k":1,"\u0076":null,"z":NaN}`, strings.Repeat("\n", 40)+others, "", `{"k":1,"v":5}`)
	for _, size := range []int64{0, 30, 400} {
		got, log, err := runCommand(t, driver.Config{SplitSize: size}, append(strings.Fields("group --format jsonl --by k --sum v"), inputs...)...)
		if err != nil || got != `{"k":1,"sum_v":5}`+"\n" || strings.Count(log, "WARN") != 1 || !strings.Contains(log, inputs[1]+`: no object in the file has the field \"v\"`) {
			t.Errorf("at split size %d: %q, %v; and the log is\n%s", size, got, err, log)
		}
	}
}

func TestNoRowAfterTheFatalOneDrawsAWarning(t *testing.T) {
	_, log, err := runCommand(t, driver.Config{}, append(strings.Fields("group --by k --sum v"), writeInputs(t, "k,v\na,1\na,x\nk,v\n")...)...)
	if err == nil || strings.Contains(log, "repeats the header") {
		t.Errorf("%v; and the log is\n%s", err, log)
	}
}

func TestTableCommands(t *testing.T) {
	const jsonl = "--format jsonl "
	for _, c := range []struct {
		command   string
		inputs    []string
		want, err string
	}{
		{command: "group --by k", inputs: []string{"k\nb\na\nb\n"}, want: "k\na\nb\n"},
		{command: "group --by k --count", inputs: []string{""}, want: "k,count\n"},
		{command: "group --by count --count", inputs: []string{"count\n 7\n7 \n"}, want: "count,count_2\n7,2\n"},
		{command: "group --by k --sum v --min v", inputs: []string{"k,v\na,1.50\na,1.5\n"}, want: "k,sum_v,min_v\na,3.00,1.50\n"},
		{command: "group --format tsv --no-header --by 2 --sum 1", inputs: []string{"1\ta\n2\ta\n"}, want: "a\t3\n"},
		{command: "group --no-quotes --by k", inputs: []string{"k\n\"a\n"}, want: "k\n\"a\n"},
		{
			command: "group --by k --min t --max t",
			inputs:  []string{"k,t\na,2024-05-31\na,2024-05-31T01:00:00+02:00\na,2024-05-31 00:00:01\n"},
			want:    "k,min_t,max_t\na,2024-05-31T01:00:00+02:00,2024-05-31 00:00:01\n",
		},
		{command: "group --by k --min t", inputs: []string{"k,t\na,2024-05-31\na,7\n"}, err: "one is a number, and one a date"},
		{command: "group --by k --min t", inputs: []string{"k,t\na,31/05/2024\n"}, err: "nor a date like 2024-05-31"},
		{command: "group --by k --sum v --decimal-comma", inputs: []string{"k,v\na,1.250\n"}, err: "not a number under --decimal-comma"},
		{command: "group --by k", inputs: []string{"k,k\n1,2\n"}, err: `2 columns are named "k"; to go by number, use --no-header, and --skip-rows N for the header and every row above it`},
		{command: "group --by k", inputs: []string{"v, k\n1, \"a,b\"\n"}, err: "a space before its opening quote"},
		{command: "group --by k", inputs: []string{`{"k":1}`}, err: "use --format jsonl"},
		{command: "group --no-header --by 1", inputs: []string{"a\tb\n"}, err: "give --format"},
		{command: "group", inputs: []string{"k\n"}, err: "--by"},
		{command: "group --by k --delimiter ab", inputs: []string{"k\n"}, err: "one ASCII character"},
		{
			command: "group " + jsonl + "--by k --count --sum v --max t",
			inputs:  []string{`{"k":"\u00e9\n","v":"1.5"}` + "\n\n" + ` { "v" : 2, "\u006b" : "é\u000a", "t":"2024-05-31" }` + "\n" + `{"k":[1, {"k":"]"}]}` + "\n{}"},
			want: `{"k":null,"count":1,"sum_v":null,"max_t":null}` + "\n" + `{"k":"é\n","count":2,"sum_v":3.5,"max_t":"2024-05-31"}` + "\n" +
				`{"k":[1,{"k":"]"}],"count":1,"sum_v":null,"max_t":null}` + "\n",
		},
		{command: "group " + jsonl + "--by kay", inputs: []string{`{"k":1}`}, err: `no object has the field "kay"; the first has "k"`},
		{command: "group " + jsonl + "--by k --sum k", inputs: []string{`{"k":true}`}, err: `"true" is not a number`},
		{command: "group " + jsonl + "--by k --skip-rows 1", inputs: []string{`{"k":1}`}, err: "not for JSON Lines"},

		{command: "group --by k --count", inputs: []string{"k\n\"\"\n\na\n\"\"\n"}, want: "k,count\n,2\na,1\n"},
		{command: "group --by k", inputs: []string{"k,v\n,1\n ,2\n\"\uFEFFa\",3\n"}, want: "k\n\"\"\n\" \"\n\"\uFEFFa\"\n"},
		{command: "group --format csv --no-header --by 1 --count", inputs: []string{"\uFEFFa\n\uFEFF\"a\"\n"}, want: "a,2\n"},
		{command: "group " + jsonl + "--by k", inputs: []string{"\uFEFF{\"k\":1}\n\uFEFF{\"k\":2}\n"}, want: "{\"k\":1}\n{\"k\":2}\n"},
		{command: "group --by k --sum v", inputs: []string{"k,v\na,1,\na,2,\n", "k,v\na,4\n"}, want: "k,sum_v\na,7\n"},
		{
			command: "group --by k --min t --max t",
			inputs:  []string{"k,t\na,2024-05-31 10:00+0200\na,2024-05-31 09:00:00 UTC\na,2024-05-31 08:30:00+00\n"},
			want:    "k,min_t,max_t\na,2024-05-31 10:00+0200,2024-05-31 09:00:00 UTC\n",
		},
		{
			command: "group --by k,j --max t", inputs: []string{"k,j,t\na,b,2024-05-31\na,b,7\nc,d,1\n"},
			err: `reduce: column "t", where k is "a" and j is "b": "2024-05-31" cannot be compared with "7"`,
		},

		{
			command: `group --by k --count --sum v --distinct v --null NA --null \N,`, inputs: []string{"k,v\na, NA\na,\"\\N,\"\na,2\nNA,NA\nna,1\n"},
			want: "k,count,sum_v,distinct_v\n,1,,0\na,3,2,1\nna,1,1,1\n",
		},
		{command: "join --on k --null NA", inputs: []string{"k,v\nNA,1\na,NA\n", "k,w\nNA,2\na,3\n"}, want: "k,v,w\na,,3\n"},
		{
			command: "group " + jsonl + "--by k --sum v --null NA --null -999 --null NaN",
			inputs:  []string{`{"k":1,"v":"NA"}` + "\n" + `{"k":1,"v":-999}` + "\n" + `{"k":1,"v":NaN}` + "\n" + `{"k":1,"v":2}`}, want: `{"k":1,"sum_v":2}` + "\n",
		},
		{command: "group --by k --sum v", inputs: []string{"k,v\na,n/a\n"}, err: "keys too, use --null=n/a"},
		{command: "group --by k --sum v", inputs: []string{"k,v\na,$null$\n"}, err: `use --null='$null$'`},
		{command: "group " + jsonl + "--by k --sum v --null NA", inputs: []string{`{"k":1,"v":" NA "}`}, want: `{"k":1,"sum_v":null}` + "\n"},
		{command: "group " + jsonl + "--by k", inputs: []string{"{}"}, want: `{"k":null}` + "\n"},

		{
			command: "group --by k --sum v --max v --thousands ,", inputs: []string{"k,v\n\"1,000\",\"1,234.5\"\n\"1,000\",5\nb,\"-1,000,000,000,000,000,000,000\"\n"},
			want: "k,sum_v,max_v\n\"1,000\",1239.5,1234.5\nb,-1000000000000000000000,-1000000000000000000000\n",
		},
		{command: "group --by k --sum v --delimiter ; --decimal-comma --thousands .", inputs: []string{"k;v\na;1.234,5\na;1.000\n"}, want: "k;sum_v\na;2234,5\n"},
		{command: `group --by k --sum v --thousands \u202f`, inputs: []string{"k,v\na,1\u202f234\n"}, want: "k,sum_v\na,1234\n"},
		{command: "group " + jsonl + "--by k --sum v --thousands ,", inputs: []string{`{"k":1,"v":"1,234"}`}, want: `{"k":1,"sum_v":1234}` + "\n"},
		{command: "group --by k --sum v --thousands ,", inputs: []string{"k,v\na,\"1,5\"\n"}, err: `"1,5" is not a number under --thousands ","`},
		{command: "group --by k --thousands .", inputs: []string{"k\n"}, err: "needs --decimal-comma"},
		{command: "group --by k --thousands ,,", inputs: []string{"k\n"}, err: "one character"},
		{command: "group --by k --sum v", inputs: []string{"k,v\na,\"1,234\"\n"}, err: `it is 1234 with --thousands ",", but 1.234 with --decimal-comma`},
		{command: "group --by k --sum v", inputs: []string{"k,v\na,\"1.234,5\"\n"}, err: `it is 1234.5 with --thousands "." --decimal-comma`},
		{command: "group --by k --sum v", inputs: []string{"k,v\na,1'234.5\n"}, err: `it is 1234.5 with --thousands "'"`},

		{command: "group " + jsonl + "--by k", inputs: []string{`{"z":[-Infinity],"k":"NaN","y":NaN}`}, want: `{"k":"NaN"}` + "\n"},
		{command: "group " + jsonl + "--by k", inputs: []string{`{"k":[NaN]}`}, err: `field "k": [NaN] is not JSON`},
		{command: "group " + jsonl + "--by k --sum v", inputs: []string{`{"k":1,"v":Infinity}`}, err: "use --null=Infinity"},
		{command: "join " + jsonl + "--on k", inputs: []string{`{"k":1,"z":NaN}`, `{"k":1}`}, err: "cannot be passed on"},
		{command: "group " + jsonl + "--by k", inputs: []string{`[{"k":1},{"k":2}]`}, err: "is a JSON array"},
		{command: "group --by k", inputs: []string{"[\n{\"k\":1}\n]\n"}, err: "one JSON array"},

		{command: "join --on k", inputs: []string{"v,k\nl, 7\n", "K,w\n7,r\n007,no\n"}, want: "k,v,w\n7,l,r\n"},
		{command: "join --on k", inputs: []string{"v, k\nl, a\n", "k\na\n"}, want: "k,v\na,l\n"},
		{command: "join --on k", inputs: []string{"k,v,v\na,1,2\n", "k,v\na,3\n"}, want: "k,v,v,v_right\na,1,2,3\n"},
		{command: "join --outer --on k", inputs: []string{"", "k,w\na,r\n"}, want: "k,w\na,r\n"},
		{command: "join --format csv --no-header --on 2 --right-on 1", inputs: []string{"l,a\n", "a,r\n"}, want: "a,l,r\n"},
		{command: "join --on k", inputs: []string{"k\n", "id\n"}, err: `no column "k" among "id"`},
		{command: "join --on k --right-on a,b", inputs: []string{"", ""}, err: "as many columns"},
		{
			command: "join " + jsonl + "--outer --on k",
			inputs:  []string{`{"k":1,"v":1.0e2}` + "\n" + `{"v":"none"}`, `{"k":"1"}` + "\n" + `{"v":{"a": "}"},"k":1}` + "\n" + `{"k":null}`},
			want:    `{"k":null,"v":"none"}` + "\n" + `{"k":null}` + "\n" + `{"k":"1"}` + "\n" + `{"k":1,"v":1.0e2,"v_right":{"a": "}"}}` + "\n",
		},
	} {
		got, _, err := runCommand(t, driver.Config{}, append(strings.Fields(c.command), writeInputs(t, c.inputs...)...)...)
		if !strings.Contains(fmt.Sprint(err), cmp.Or(c.err, "<nil>")) || err == nil && got != c.want {
			t.Errorf("%s on %q:\n got %q, %v\nwant %q, %s", c.command, c.inputs, got, err, c.want, c.err)
		}
	}
}
