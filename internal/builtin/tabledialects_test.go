package builtin_test

import (
	"encoding/json"
	"fmt"
	"maps"
	"math/big"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/thresh/thresh/internal/driver"
)

// A dialect is one of the ways to write a table of strings, in which an empty cell has no value.
type dialect struct {
	json               bool
	delimiter, lineEnd string
	quoteAll, anyOrder bool
	random             *rand.Rand
}

func randomDialect(random *rand.Rand) dialect {
	return dialect{
		json: random.IntN(3) == 0, delimiter: pick(random, ",", ",", "\t", ";", "."), lineEnd: pick(random, "\n", "\r\n"),
		quoteAll: random.IntN(4) == 0, anyOrder: random.IntN(2) == 0, random: random,
	}
}

func (d dialect) flags() []string {
	if d.json {
		return []string{"--format", "jsonl"}
	}
	return []string{"--delimiter", d.delimiter}
}

// table writes rows. In JSON, the columns that are listed as numbers have no quotes.
func (d dialect) table(header []string, rows [][]string, numbers ...string) string {
	var text strings.Builder
	order := d.random.Perm(len(header))
	if !d.json {
		rows = slices.Concat([][]string{header}, rows)
	}
	for _, row := range rows {
		if !d.anyOrder {
			slices.Sort(order)
		} else if d.json && d.random.IntN(50) == 0 {
			order = d.random.Perm(len(header))
		}
		cells := make([]string, len(header))
		for i, column := range order {
			cells[i] = d.cell(header[column], row[column], slices.Contains(numbers, header[column]))
		}
		if d.json {
			text.WriteString("{" + strings.Join(cells, ",") + "}" + d.lineEnd)
		} else {
			text.WriteString(strings.Join(cells, d.delimiter) + d.lineEnd)
		}
	}
	return text.String()
}

func (d dialect) cell(name, cell string, number bool) string {
	quoted, _ := json.Marshal(cell)
	switch {
	case d.json && cell == "":
		return `"` + name + `":null`
	case d.json && number:
		return `"` + name + `":` + cell
	case d.json && d.quoteAll:
		return `"` + name + `":` + strings.ReplaceAll(string(quoted), "é", `\u00e9`)
	case d.json:
		return `"` + name + `":` + string(quoted)
	case d.quoteAll || strings.ContainsAny(cell, d.delimiter+"\"\r\n"):
		return `"` + strings.ReplaceAll(cell, `"`, `""`) + `"`
	}
	return cell
}

// result is the dialect in which the result of a table in d is written.
func (d dialect) result() dialect {
	return dialect{json: d.json, delimiter: d.delimiter, lineEnd: "\n", random: d.random}
}

// randomKey is one of so many. With awkward, some need quotes or escapes.
func randomKey(random *rand.Rand, keys int, awkward bool) string {
	n := random.IntN(keys)
	key := strings.Repeat("k", []int{0, 0, 12, 40}[n%4]+n%97/96*1100) + strconv.Itoa(n)
	if awkward {
		key += []string{"", "é", "", ",;.", "", `x"y`}[n%6]
	}
	return key
}

func tableSettings(random *rand.Rand) driver.Config {
	config := randomSettings(random)
	config.Tight, config.SplitSize = pick(random, 0, 16<<10, 300<<10, 2<<20), pick[int64](random, 0, 5000, 70_000)
	return config
}

// naiveGroup is what is known of one key.
type naiveGroup struct {
	rows, numbers, scale int
	sum                  big.Rat
	latest               string
	distinct             map[string]bool
}

func (g *naiveGroup) addNumber(number string) {
	if value, ok := new(big.Rat).SetString(number); ok {
		_, decimals, _ := strings.Cut(number, ".")
		g.numbers, g.scale = g.numbers+1, max(g.scale, len(decimals))
		g.sum.Add(&g.sum, value)
	}
	g.rows++
}

func (g *naiveGroup) sumAndMean() (sum, mean string) {
	if g.numbers == 0 {
		return "", ""
	}
	exact, _ := new(big.Rat).Quo(&g.sum, big.NewRat(int64(g.numbers), 1)).Float64()
	return g.sum.FloatString(g.scale), strconv.FormatFloat(exact, 'f', -1, 64)
}

func TestGroupMatchesANaiveOneInAnyDialect(t *testing.T) {
	forSeeds(t, func(t *testing.T, random *rand.Rand) {
		d, keys, awkward := randomDialect(random), pick(random, 5, 300, 10_000), random.IntN(2) == 0
		groups, rows, bad := map[string]*naiveGroup{}, make([][]string, 1+random.IntN(6000)), []int{}
		for i := range rows {
			number := pick(random, "", strconv.Itoa(random.IntN(100)), fmt.Sprintf("%.*f", random.IntN(12), random.NormFloat64()*1e4))
			if random.IntN(100) == 0 {
				number = pick(random, "999999999999999999", "-999999999999999999.5", "123456789012345678901234567890", "true")
			}
			when := pick(random, "", time.Unix(random.Int64N(1e9), 0).UTC().Format(time.RFC3339))
			rows[i] = []string{randomKey(random, keys, awkward), number, when, randomKey(random, 4, awkward), randomKey(random, 1000, awkward)}
			if number == "true" {
				bad = append(bad, i)
				continue
			}
			g := groups[rows[i][0]]
			if g == nil {
				g = &naiveGroup{distinct: map[string]bool{}}
				groups[rows[i][0]] = g
			}
			g.addNumber(number)
			g.latest, g.distinct[rows[i][3]] = max(g.latest, when), true
		}
		var want [][]string
		for _, key := range slices.Sorted(maps.Keys(groups)) {
			g := groups[key]
			sum, mean := g.sumAndMean()
			want = append(want, []string{key, strconv.Itoa(g.rows), sum, mean, g.latest, strconv.Itoa(len(g.distinct))})
		}

		config, input := tableSettings(random), writeInputs(t, d.table([]string{"k", "v", "t", "u", "unread"}, rows, "v"))
		command := slices.Concat(strings.Fields("group --by k --count --sum v --mean v --max t --distinct u"), d.flags(), input)
		config.Settings.SkipBadRecords = int64(len(bad))
		header := []string{"k", "count", "sum_v", "mean_v", "max_t", "distinct_u"}
		wantOutput(t, d.result().table(header, want, "count", "sum_v", "mean_v", "distinct_u"), config, command...)
		if len(bad) > 0 {
			wantRejectedRows(t, config, command, bad, d.json)
		}
	})
}

// A grouping of sums alone starts with short numbers. Here they give out at any point, in a cell or a sum, or never.
func TestSumsMatchNaiveOnesAsTheyOutgrowAWord(t *testing.T) {
	forSeeds(t, func(t *testing.T, random *rand.Rand) {
		d, keys, rareEvery := randomDialect(random), pick(random, 5, 90, 10_000), pick(random, 10, 500, 3000)
		rare := pick(random, []string{"true", "7"}, []string{"99999999999999999", "-9999999999999999", "0.0000000000000001"},
			[]string{"999999999999999999", "123456789012345678901234567890", "true"})
		groups, rows, bad := map[string]*[2]naiveGroup{}, make([][]string, 1+random.IntN(6000)), []int{}
		for i := range rows {
			key, v := "k"+strconv.Itoa(random.IntN(keys)), pick(random, "", fmt.Sprintf("%.*f", random.IntN(5), random.NormFloat64()*1e4))
			if random.IntN(rareEvery) == 0 {
				key, v = pick(random, key, key, randomKey(random, keys, true)), pick(random, rare...)
			}
			if rows[i] = []string{key, v, pick(random, "", strconv.Itoa(random.IntN(100)))}; v == "true" {
				bad = append(bad, i)
				continue
			}
			if groups[key] == nil {
				groups[key] = new([2]naiveGroup)
			}
			groups[key][0].addNumber(v)
			groups[key][1].addNumber(rows[i][2])
		}

		names := []string{"k", "count", "sum_v", "mean_v", "sum_w", "mean_w"}
		command, header, want := []string{"group", "--by", "k"}, []string{"k"}, make([][]string, len(groups))
		picked := pick(random, []int{1}, []int{2}, []int{0, 1}, []int{3, 1}, []int{4, 1, 0}, []int{0, 1, 2, 3, 4})
		for _, column := range picked {
			header, command = append(header, names[1+column]), append(command, "--"+strings.Replace(names[1+column], "_", "=", 1))
		}
		for i, key := range slices.Sorted(maps.Keys(groups)) {
			sumV, meanV := groups[key][0].sumAndMean()
			sumW, meanW := groups[key][1].sumAndMean()
			want[i] = []string{key}
			for _, column := range picked {
				want[i] = append(want[i], []string{strconv.Itoa(groups[key][0].rows), sumV, meanV, sumW, meanW}[column])
			}
		}
		config, input := tableSettings(random), writeInputs(t, d.table([]string{"k", "v", "w"}, rows, "v", "w"))
		config.Settings.SkipBadRecords = int64(len(bad))
		wantOutput(t, d.result().table(header, want, names[1:]...), config, slices.Concat(command, d.flags(), input)...)
	})
}

// wantRejectedRows runs a command into a folder, and expects the given rows of its input among the rejected records.
func wantRejectedRows(t *testing.T, config driver.Config, command []string, rows []int, noHeader bool) {
	config.Output = filepath.Join(t.TempDir(), "out")
	wantOutput(t, "", config, command...)
	rejected, err := os.ReadFile(filepath.Join(config.Output, "_rejected.jsonl"))
	if err != nil {
		t.Fatal(err)
	}
	var got []int
	for line := range strings.Lines(string(rejected)) {
		var entry struct {
			Line   int
			Record string
		}
		if err := json.Unmarshal([]byte(line), &entry); err != nil || !strings.Contains(entry.Record, "true") {
			t.Fatalf("%s: %v", line, err)
		}
		if got = append(got, entry.Line-2); noHeader {
			got[len(got)-1]++
		}
	}
	if !slices.Equal(got, rows) {
		t.Errorf("the rows %v were rejected, want %v", got, rows)
	}
}

func TestJoinMatchesANaiveOneInAnyDialect(t *testing.T) {
	forSeeds(t, func(t *testing.T, random *rand.Rand) {
		d, keys, awkward := randomDialect(random), pick(random, 500, 5000), random.IntN(2) == 0
		d.anyOrder, d.quoteAll = false, d.quoteAll && !d.json // a join passes the order and the escapes on
		table := func(rows int) (all [][]string, byKey map[string][][]string) {
			byKey = map[string][][]string{}
			for range 1 + random.IntN(rows) {
				row := []string{pick(random, "", randomKey(random, 90, awkward)), randomKey(random, keys, awkward), randomKey(random, 90, false), pick(random, "", "z")}
				all, byKey[row[1]] = append(all, row), append(byKey[row[1]], row)
			}
			return all, byKey
		}
		left, lefts := table(4000)
		right, rights := table(1000)
		var want [][]string
		for _, key := range slices.Sorted(maps.Keys(lefts)) {
			for _, l := range lefts[key] {
				for _, r := range rights[key] {
					want = append(want, []string{key, l[0], l[2], l[3], r[0], r[2], r[3]})
				}
			}
		}
		inputs := writeInputs(t, d.table([]string{"a", "k", "b", "c"}, left), d.table([]string{"x", "k", "y", "c"}, right))
		header := []string{"k", "a", "b", "c", "x", "y", "c_right"}
		wantOutput(t, d.result().table(header, want), tableSettings(random), slices.Concat([]string{"join", "--on", "k"}, d.flags(), inputs)...)
	})
}
