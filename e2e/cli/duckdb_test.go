//go:build services

package cli

import (
	"encoding/csv"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/thresh/thresh/e2e/internal/harness"
)

// awkwardTable is a header and rows of two key cells, a note and an amount. Half of the rows have the key hot, if any.
func awkwardTable(seed uint64, rows int, hot bool, header ...string) [][]string {
	random := rand.New(rand.NewPCG(seed, 0))
	pieces := []string{"a", "Köln", "東京", "🙂", "x y", ",", "\t", `"`, "\n", "q\r\nq", "007", strings.Repeat("long ", 40)}
	text := func(most int) (cell string) {
		for range random.IntN(most + 1) {
			cell += pieces[random.IntN(len(pieces))]
		}
		return cell
	}
	table := [][]string{header}
	for range rows {
		id := random.IntN(50_000)
		row := []string{fmt.Sprint("k", pieces[id%len(pieces)], id), []string{"", "é", "a,\n"}[random.IntN(3)], "", ""}
		if hot && random.IntN(2) == 0 {
			row[0], row[1] = "hot", "é"
		} else if random.IntN(50) == 0 {
			row[0] = ""
		}
		if note := text(4); note != "" {
			row[2] = "n" + note
		}
		if random.IntN(10) > 0 || row[0] == "" { // a row of only empty cells is no row
			row[3] = fmt.Sprintf("%.*f", random.IntN(4), random.NormFloat64()*1e4)
		}
		table = append(table, row)
	}
	if !hot {
		table = append(table, []string{"hot", "é", "the one match", "1"})
	}
	return table
}

func writeTable(s *harness.Sandbox, name string, table [][]string) {
	var text strings.Builder
	if strings.HasSuffix(name, ".jsonl") {
		for _, row := range table[1:] {
			object := map[string]any{}
			for i, cell := range row {
				if i == len(row)-1 && cell != "" {
					object[table[0][i]] = json.Number(cell)
				} else if cell != "" {
					object[table[0][i]] = cell
				}
			}
			_ = json.NewEncoder(&text).Encode(object)
		}
	} else {
		w := csv.NewWriter(&text)
		if strings.HasSuffix(name, ".tsv") {
			w.Comma = '\t'
		}
		_ = w.WriteAll(table)
	}
	s.Write(name, text.String())
}

// duckTable is the SQL that reads files of the given format, whose columns are names and types.
func duckTable(glob, format, columns string) string {
	if format == "jsonl" {
		return fmt.Sprintf("read_json('%s', format = 'newline_delimited', columns = {%s})", glob, columns)
	}
	return fmt.Sprintf(`read_csv('%s', auto_detect = false, header = true, new_line = '\n', delim = '%s', quote = '"', escape = '"', columns = {%s})`,
		glob, map[string]string{"csv": ",", "tsv": `\t`}[format], columns)
}

func TestGroupAndJoinAgreeWithDuckDB(t *testing.T) {
	const (
		keys   = "k1: 'VARCHAR', k2: 'VARCHAR', "
		lefts  = "note: 'VARCHAR', amount: 'DECIMAL(18,3)'"
		rights = "name: 'VARCHAR', price: 'DECIMAL(18,3)'"
	)
	for format, rows := range map[string]int{"csv": 600_000, "tsv": 30_000, "jsonl": 30_000} {
		t.Run(format, func(t *testing.T) {
			s := harness.NewSandbox(t)
			left, right := "left."+format, "right."+format
			writeTable(s, left, awkwardTable(1, rows, true, "k1", "k2", "note", "amount"))
			writeTable(s, right, awkwardTable(2, 30_000, false, "k1", "k2", "name", "price"))
			duckDB(s, fmt.Sprintf("CREATE TABLE l AS FROM %s; CREATE TABLE r AS FROM %s",
				duckTable(left, format, keys+lefts), duckTable(right, format, keys+rights)))

			for _, c := range []struct{ command, columns, query string }{
				{
					"group --by k1,k2 --count --sum amount --min amount --max amount --distinct note --mean amount " + left,
					keys + "count: 'BIGINT', sum_amount: 'DECIMAL(18,3)', min_amount: 'DECIMAL(18,3)', max_amount: 'DECIMAL(18,3)', " +
						"distinct_note: 'BIGINT', mean_amount: 'DOUBLE'",
					// One division of exact numbers is correctly rounded, which avg does not promise.
					"SELECT k1, k2, count(*), sum(amount), min(amount), max(amount), count(DISTINCT note), " +
						"(sum(amount) * 1000)::BIGINT / (count(amount) * 1000) FROM l GROUP BY ALL",
				},
				{"join --on k1,k2 " + left + " " + right, keys + lefts + ", " + rights, "FROM l JOIN r USING (k1, k2)"},
				{"join --left --on k1,k2 " + right + " " + left, keys + rights + ", " + lefts, "FROM r LEFT JOIN l USING (k1, k2)"},
				{"join --outer --on k1,k2 " + left + " " + right, keys + lefts + ", " + rights, "FROM l FULL JOIN r USING (k1, k2)"},
			} {
				s.Thresh(strings.Fields(c.command + " -o roomy --overwrite")...).OK()
				s.Thresh(strings.Fields(c.command + " -o tight --overwrite --memory 64MiB --split-size 1MiB --report r.json")...).OK()
				tight := s.Report().Totals
				t.Logf("%s: %+v", c.command, tight)
				if strings.Join(s.Parts("roomy"), "\x00") != strings.Join(s.Parts("tight"), "\x00") {
					t.Errorf("%s: the result depends on the memory", c.command)
				}
				// With as many rows on both sides, and none of ours left over, the two are the same.
				check := fmt.Sprintf("WITH theirs AS (%s), surplus AS (FROM %s EXCEPT ALL FROM theirs) "+
					"SELECT (SELECT count(*) FROM theirs), (SELECT any_value(surplus)::VARCHAR FROM surplus)",
					c.query, duckTable("tight/part-*", format, c.columns))
				got := duckDB(s, check)
				if want := fmt.Sprintf("%d,NULL\n", tight.RecordsOut); got != want || tight.RecordsOut < 10_000 {
					t.Errorf("%s: DuckDB's count, and a row that it lacks, are %q; want %q", c.command, got, want)
				}
			}
		})
	}
}

func duckDB(s *harness.Sandbox, query string) string {
	s.T.Helper()
	return s.Run(s.Command("duckdb", "-init", "/dev/null", "-csv", "-noheader", "db", "-c", query)).OK()
}
