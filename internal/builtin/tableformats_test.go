package builtin_test

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"math/big"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/parquet-go/parquet-go"

	"github.com/thresh/thresh/internal/driver"
)

// A sale is a row of the tables that these tests write in each format. Parquet is written by parquet-go's own writer.
type sale struct {
	ID    int64    `parquet:"id"`
	Shop  *string  `parquet:"shop,optional,dict"`
	Buyer string   `parquet:"buyer,plain"`
	Units *int64   `parquet:"units,optional,dict"`
	Price *float64 `parquet:"price,optional"`
}

const saleHeader = "id,shop,buyer,units,price"

func (s sale) cells() []string {
	cells := []string{fmt.Sprint(s.ID), "", s.Buyer, "", ""}
	if s.Shop != nil {
		cells[1] = *s.Shop
	}
	if s.Units != nil {
		cells[3] = fmt.Sprint(*s.Units)
	}
	if s.Price != nil {
		cells[4] = strconv.FormatFloat(*s.Price, 'f', -1, 64)
	}
	return cells
}

func sometimes[T any](random *rand.Rand, value T) *T {
	return pick(random, nil, &value, &value, &value, &value)
}

// randomSales now and then has numbers that are too long for the quick ways to add them.
func randomSales(random *rand.Rand, most int) []sale {
	sales, shops, rareEvery := make([]sale, 1+random.IntN(most)), pick(random, 3, 40, 2000), pick(random, 20, 1000, math.MaxInt)
	for i := range sales {
		units, price := random.Int64N(20)-3, float64(random.IntN(40_000)-500)/pick(random, 1.0, 8, 100)
		if random.IntN(rareEvery) == 0 {
			units, price = pick[int64](random, 1<<52, 1<<62, units), pick(random, random.Float64(), 1e14, price)
		}
		shop := fmt.Sprint(pick(random, "a", "é,"), random.IntN(shops))
		sales[i] = sale{int64(i), sometimes(random, shop), fmt.Sprint("b", random.IntN(30)), sometimes(random, units), sometimes(random, price)}
	}
	return sales
}

func cellsOfSales(sales []sale) (rows [][]string) {
	for _, s := range sales {
		rows = append(rows, s.cells())
	}
	return rows
}

func writeFile(t *testing.T, path, text string) {
	t.Helper()
	if err := cmp.Or(os.MkdirAll(filepath.Dir(path), 0o777), os.WriteFile(path, []byte(text), 0o666)); err != nil {
		t.Fatal(err)
	}
}

var formats = []string{"csv", "jsonl", "parquet"}

// writeSales returns a folder of a few files, which are in the given format or, if that is empty, in any.
func writeSales(t *testing.T, random *rand.Rand, format string, sales []sale) (dir string) {
	dir = t.TempDir()
	for i, some := range slices.Collect(slices.Chunk(sales, 1+len(sales)/(1+random.IntN(3)))) {
		own, text := cmp.Or(format, pick(random, formats...)), new(strings.Builder)
		if own != "parquet" {
			d := dialect{json: own == "jsonl", delimiter: ",", lineEnd: "\n", random: random}
			text.WriteString(d.table(strings.Split(saleHeader, ","), cellsOfSales(some), "id", "units", "price"))
		} else if err := parquet.Write(text, some, parquet.MaxRowsPerRowGroup(pick[int64](random, 100, 1500)), parquet.PageBufferSize(2000)); err != nil {
			t.Fatal(err)
		}
		writeFile(t, filepath.Join(dir, fmt.Sprint(i, ".", own)), text.String())
	}
	return dir
}

// forSales runs test on a random table in a random format. want runs a command on that, and compares the CSV it prints.
func forSales(t *testing.T, test func(random *rand.Rand, rows [][]string, want func(command, header string, rows [][]string))) {
	forSeeds(t, func(t *testing.T, random *rand.Rand) {
		sales := randomSales(random, 4000)
		dir := writeSales(t, random, pick(random, "csv", "jsonl", "parquet", "parquet", ""), sales)
		test(random, cellsOfSales(sales), func(command, header string, rows [][]string) {
			t.Helper()
			wantOutput(t, csvText(header, rows), tableSettings(random), append(strings.Fields(command), "--to", "csv", dir)...)
		})
	})
}

func ratOf(cell string) *big.Rat {
	n, _ := new(big.Rat).SetString(cell)
	return n
}

// spelt is a fraction whose decimals end.
func spelt(n *big.Rat) string {
	digits, _ := n.FloatPrec()
	return n.FloatString(digits)
}

func columnsOf(rows [][]string, places ...int) (picked [][]string) {
	for _, row := range rows {
		var cells []string
		for _, place := range places {
			cells = append(cells, row[place])
		}
		picked = append(picked, cells)
	}
	return picked
}

func keeping(rows [][]string, keep func(row []string) bool) [][]string {
	return slices.DeleteFunc(slices.Clone(rows), func(row []string) bool { return !keep(row) })
}

func groupsOf(rows [][]string, column int) (groups [][][]string) {
	byKey := map[string][][]string{}
	for _, row := range rows {
		byKey[row[column]] = append(byKey[row[column]], row)
	}
	for _, key := range slices.Sorted(maps.Keys(byKey)) {
		groups = append(groups, byKey[key])
	}
	return groups
}

func TestSelectMatchesANaiveOne(t *testing.T) {
	forSales(t, func(random *rand.Rand, rows [][]string, want func(string, string, [][]string)) {
		want("select", saleHeader, rows)
		least, limit := random.IntN(len(rows)), 1+random.IntN(len(rows))
		var kept [][]string
		for _, row := range rows[least:] {
			if row[3] != "" && row[4] != "" && ratOf(row[4]).Cmp(big.NewRat(1001, 8)) < 0 {
				kept = append(kept, []string{row[0], row[1], spelt(new(big.Rat).Add(ratOf(row[3]), ratOf(row[0])))})
			}
		}
		want(fmt.Sprintf("select --let n=units+id --where id>=%d&&price<125.125&&units!=nil --columns id,where=shop,n --limit %d", least, limit),
			"id,where,n", kept[:min(limit, len(kept))])
	})
}

// byNumber puts empty cells last, in either direction.
func byNumber(column, direction int) func(a, b []string) int {
	return func(a, b []string) int {
		if a[column] == "" || b[column] == "" {
			return cmp.Compare(len(b[column]), len(a[column]))
		}
		return direction * ratOf(a[column]).Cmp(ratOf(b[column]))
	}
}

func TestSortAndTopMatchNaiveOnes(t *testing.T) {
	forSales(t, func(random *rand.Rand, rows [][]string, want func(string, string, [][]string)) {
		sorted := func(rows [][]string, compare func(a, b []string) int) [][]string {
			return slices.SortedStableFunc(slices.Values(rows), compare)
		}
		want("sort --by buyer:r,units:n", saleHeader, sorted(rows, func(a, b []string) int { return cmp.Or(cmp.Compare(b[2], a[2]), byNumber(3, 1)(a, b)) }))
		n := pick(random, 1, 2, 7, 1500)
		want(fmt.Sprint("top --by price:nr --columns id,price -n ", n), "id,price", columnsOf(sorted(rows, byNumber(4, -1))[:min(n, len(rows))], 0, 4))
		var firsts [][]string
		for _, group := range groupsOf(rows, 1) {
			firsts = append(firsts, sorted(group, byNumber(3, -1))[:min(n, len(group))]...)
		}
		want(fmt.Sprint("top --by units:nr --per shop -n ", n), saleHeader, firsts)
	})
}

func TestDedupMatchesANaiveOne(t *testing.T) {
	forSales(t, func(_ *rand.Rand, rows [][]string, want func(string, string, [][]string)) {
		firsts := func(rows [][]string, key func(row []string) string) [][]string {
			seen := map[string]bool{}
			return keeping(rows, func(row []string) bool {
				defer func() { seen[key(row)] = true }()
				return !seen[key(row)]
			})
		}
		want("dedup --by shop,units", saleHeader, firsts(rows, func(row []string) string { return row[1] + "\n" + row[3] }))
		for _, row := range rows {
			row[0], row[4] = "0", "1"
		}
		want("dedup --let id=0 --let price=1", saleHeader, firsts(rows, func(row []string) string { return strings.Join(row, "\n") }))
	})
}

func numbersIn(rows [][]string, column int) (numbers []*big.Rat) {
	for _, row := range keeping(rows, func(row []string) bool { return row[column] != "" }) {
		numbers = append(numbers, ratOf(row[column]))
	}
	return numbers
}

func sumOf(numbers []*big.Rat) *big.Rat {
	sum := new(big.Rat)
	for _, n := range numbers {
		sum.Add(sum, n)
	}
	return sum
}

func meanOf(numbers []*big.Rat) *big.Rat {
	return new(big.Rat).Quo(sumOf(numbers), big.NewRat(int64(len(numbers)), 1))
}

// comoment is the sum of the products of the distances from the means.
func comoment(xs, ys []*big.Rat) *big.Rat {
	sum, meanX, meanY := new(big.Rat), meanOf(xs), meanOf(ys)
	for i := range xs {
		sum.Add(sum, new(big.Rat).Mul(new(big.Rat).Sub(xs[i], meanX), new(big.Rat).Sub(ys[i], meanY)))
	}
	return sum
}

func rootOf(square *big.Rat, sign int) string {
	root, _ := new(big.Float).SetPrec(300).Sqrt(new(big.Float).SetPrec(300).SetRat(square)).Float64()
	return strconv.FormatFloat(float64(sign)*root, 'f', -1, 64)
}

func quantileOf(numbers []*big.Rat, hundredths int) string {
	if len(numbers) == 0 {
		return ""
	}
	slices.SortFunc(numbers, (*big.Rat).Cmp)
	place := hundredths * (len(numbers) - 1)
	low, high := numbers[place/100], numbers[(place+99)/100]
	step := new(big.Rat).Sub(high, low)
	return spelt(step.Add(low, step.Mul(step, big.NewRat(int64(place%100), 100))))
}

func TestStatisticsMatchNaiveOnes(t *testing.T) {
	forSales(t, func(random *rand.Rand, rows [][]string, want func(string, string, [][]string)) {
		share := pick(random, 0, 1, 95, 100)
		statistics := func(rows [][]string) []string {
			cells := []string{quantileOf(numbersIn(rows, 4), 50), quantileOf(numbersIn(rows, 3), share), "", ""}
			if prices := numbersIn(rows, 4); len(prices) > 1 {
				cells[2] = rootOf(new(big.Rat).Quo(comoment(prices, prices), big.NewRat(int64(len(prices)-1), 1)), 1)
			}
			both := keeping(rows, func(row []string) bool { return row[3] != "" && row[4] != "" })
			if xs, ys := numbersIn(both, 3), numbersIn(both, 4); len(both) > 0 {
				if xy, each := comoment(xs, ys), new(big.Rat).Mul(comoment(xs, xs), comoment(ys, ys)); each.Sign() != 0 {
					cells[3] = rootOf(each.Quo(new(big.Rat).Mul(xy, xy), each), xy.Sign())
				}
			}
			return cells
		}
		flags := fmt.Sprintf(" --median price --quantile q=units:%.2f --stddev price --corr units,price", float64(share)/100)
		const header = "median_price,q,stddev_price,corr_units_price"
		want("group"+flags, header, [][]string{statistics(rows)})
		var byShop [][]string
		for _, group := range groupsOf(rows, 1) {
			byShop = append(byShop, append([]string{group[0][1]}, statistics(group)...))
		}
		want("group --by shop"+flags, "shop,"+header, byShop)
	})
}

// Parquet's sums are added by the codes of their keys and without being spelt, for as long as their numbers are short.
func TestSumsOfParquetMatchNaiveOnes(t *testing.T) {
	forSeeds(t, func(t *testing.T, random *rand.Rand) {
		sales := randomSales(random, 8000)
		dir := writeSales(t, random, "parquet", sales)
		for column, key := range map[int]string{1: "shop", 2: "buyer", 3: "units"} {
			var want [][]string
			for _, group := range groupsOf(cellsOfSales(sales), column) {
				row := []string{group[0][column], fmt.Sprint(len(group)), "", "", ""}
				if units := numbersIn(group, 3); units != nil {
					row[2] = spelt(sumOf(units))
				}
				if prices := numbersIn(group, 4); prices != nil {
					mean, _ := meanOf(prices).Float64()
					row[3], row[4] = spelt(sumOf(prices)), strconv.FormatFloat(mean, 'f', -1, 64)
				}
				want = append(want, row)
			}
			command := []string{"group", "--to", "csv", dir, "--by", key, "--count"}
			wantOutput(t, csvText(key+",count", columnsOf(want, 0, 1)), tableSettings(random), command...)
			wantOutput(t, csvText(key+",count,sum_units,sum_price,mean_price", want), tableSettings(random),
				append(command, strings.Fields("--sum units --sum price --mean price")...)...)
		}
	})
}

func TestJoinsAcrossFormatsMatchNestedLoops(t *testing.T) {
	forSeeds(t, func(t *testing.T, random *rand.Rand) {
		left, right := randomSales(random, 1500), randomSales(random, 60)
		inputs := []string{"--to", "csv", "--on", "shop,units", writeSales(t, random, pick(random, formats...), left), writeSales(t, random, pick(random, formats...), right)}
		results := map[string][][]string{}
		for _, l := range cellsOfSales(left) {
			matches := keeping(cellsOfSales(right), func(r []string) bool { return l[1] == r[1] && l[3] == r[3] && l[1] != "" && l[3] != "" })
			own := []string{l[1], l[3], l[0], l[2], l[4]}
			for _, r := range matches {
				pair := append(slices.Clone(own), r[0], r[2], r[4])
				results["--left=false"], results["--left"] = append(results["--left=false"], pair), append(results["--left"], pair)
			}
			if len(matches) > 0 {
				results["--semi"] = append(results["--semi"], l)
			} else {
				results["--anti"], results["--left"] = append(results["--anti"], l), append(results["--left"], append(own, "", "", ""))
			}
		}
		for kind, header := range map[string]string{"--left=false": "", "--left": "", "--semi": saleHeader, "--anti": saleHeader} {
			want := csvText(cmp.Or(header, "shop,units,id,buyer,price,id_right,buyer_right,price_right"), results[kind])
			wantOutput(t, want, randomSettings(random), append([]string{"join", kind, "--broadcast"}, inputs...)...)
			got, _, err := runCommand(t, tableSettings(random), append([]string{"join", kind}, inputs...)...)
			if err != nil || !slices.Equal(slices.Sorted(strings.Lines(got)), slices.Sorted(strings.Lines(want))) {
				t.Fatalf("%s: %v, or other rows than with --broadcast", kind, err)
			}
		}
	})
}

func TestAnyFormatBecomesAnyOtherAndIsReadBack(t *testing.T) {
	forSeeds(t, func(t *testing.T, random *rand.Rand) {
		sales := randomSales(random, 500)
		for i := range sales {
			sales[i].Buyer, sales[i].Units = pick(random, "a/b=%é", "_"), sometimes(random, int64(-1))
			sales[i].Price = sometimes(random, float64(random.IntN(1000))+0.5) // a column of decimals has one scale
		}
		dir := writeSales(t, random, pick(random, formats...), sales)
		for range 3 {
			config := into(filepath.Join(t.TempDir(), "out"), driver.Config{SplitSize: pick[int64](random, 0, 10_000)})
			flags := pick(random, "", "--part-size 3kB", "--partition-by buyer", "--partition-by buyer,units --part-size 2kB")
			wantOutput(t, "", config, append(strings.Fields("select --hive --to "+pick(random, "csv", "tsv", "jsonl", "parquet")+" "+flags), dir)...)
			dir = config.Output
		}
		wantOutput(t, csvText(saleHeader, cellsOfSales(sales)), driver.Config{}, append(strings.Fields("top -n 9999 --by id:n --hive --to csv --columns "+saleHeader), dir)...)
	})
}

func TestASampleIsTheSameHoweverTheJobIsRun(t *testing.T) {
	for i, format := range formats {
		random, sales := rand.New(rand.NewPCG(uint64(i), 0)), make([]sale, 8000)
		for id := range sales {
			sales[id] = sale{ID: int64(id), Buyer: "b"}
		}
		command := append(strings.Fields("select --to csv --columns id --sample 0.25"), writeSales(t, random, format, sales))
		want, _, err := runCommand(t, driver.Config{}, command...)
		if rows := len(linesOf(want)); err != nil || rows < 1800 || rows > 2200 {
			t.Fatalf("%s: %d rows, %v", format, rows, err)
		}
		wantOutput(t, want, driver.Config{SplitSize: 1234}, command...)
		if other, _, _ := runCommand(t, driver.Config{}, append(command, "--seed", "1")...); other == want {
			t.Errorf("%s: another seed gives the same sample", format)
		}
	}
}

// A line that has the layout of an earlier one takes another way through the scanner than one that has not.
func TestNestedFieldsDoNotDependOnTheLinesBefore(t *testing.T) {
	forSeeds(t, func(t *testing.T, random *rand.Rand) {
		var shape func(depth int) string
		shape = func(depth int) string {
			var members []string
			for range random.IntN(4) {
				value := "%"
				if depth < 3 && random.IntN(2) == 0 {
					value = fmt.Sprintf(pick(random, "%s", "%s", "[%s]"), shape(depth+1))
				}
				members = append(members, fmt.Sprintf("%q:%s%s", pick(random, "a", "a", "b", "a.b", "c"), pick(random, "", " "), value))
			}
			return "{" + strings.Join(members, ",") + "}"
		}
		var alike, unlike strings.Builder
		for range 130 {
			template := shape(0)
			for range 70 {
				line := template
				for strings.Contains(line, "%") {
					line = strings.Replace(line, "%", pick(random, "1", "-2.5", "null", "true", `"x"`, `"\u0078\n"`, `""`, `"NA"`), 1)
				}
				alike.WriteString(line + "\n")
				unlike.WriteString(strings.Replace(line, "{", `{"\u007a":0`+","[:min(len(line)-2, 1)], 1) + "\n") // no layout has an escape in a name
			}
		}
		columns := pick(random, "a.b", "a.b,a.c,b.a.a", "a,a.b", "a.b,x=a.b,c", "a.a.b,a.a")
		const all = `{"a":{"a":{"b":1},"b":1,"c":1},"b":{"a":{"a":1}},"c":1}` + "\n"
		command, inputs := strings.Fields("select --format jsonl --columns "+columns+pick(random, "", " --null NA")), writeInputs(t, all+alike.String(), all+unlike.String())
		want, _, err := runCommand(t, driver.Config{}, append(command, inputs[1])...)
		if err != nil {
			t.Fatal(err)
		}
		wantOutput(t, want, driver.Config{}, append(command, inputs[0])...)
	})
}
