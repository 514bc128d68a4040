//go:build services

package cli

import (
	"flag"
	"fmt"
	"strings"
	"testing"

	"github.com/thresh/thresh/e2e/internal/harness"
)

var h2oRows = flag.Int("h2o-rows", 50_000, "rows in each large table of the H2O questions")

// h2oTables makes tables in the shape of H2O's db-benchmark, with some nulls. pick is a seeded random number.
const h2oTables = `
CREATE MACRO pick(i, seed, n) AS (1 + hash(i * 100 + seed) %% n::UBIGINT)::INT;
CREATE MACRO mostly(i, seed, x) AS if(pick(i, seed, 50) > 1, x, NULL);
CREATE TABLE g AS SELECT printf('id%%03d', pick(i, 1, 100)) id1, printf('id%%03d', pick(i, 2, 100)) id2, mostly(i, 10, printf('id%%010d', pick(i, 3, %[1]d / 100))) id3,
	pick(i, 4, 100) id4, pick(i, 5, 100) id5, pick(i, 6, %[1]d / 100) id6,
	mostly(i, 11, pick(i, 7, 5)) v1, pick(i, 8, 15) v2, mostly(i, 12, pick(i, 9, 1e8) / 1e6) v3 FROM range(%[1]d) t(i);
CREATE TABLE x AS SELECT pick(i, 1, 10) id1, pick(i, 2, 1000) id2, (i * 7 %% %[1]d)::INT id3, 'id' || id1 id4, 'id' || id2 id5, 'id' || id3 id6, pick(i, 3, 1e8) / 1e6 v1 FROM range(%[1]d) t(i);
CREATE TABLE small AS SELECT i::INT id1, 'id' || i id4, pick(i, 4, 1e8) / 1e6 v2 FROM range(2, 12) t(i);
CREATE TABLE medium AS SELECT pick(i, 5, 10) id1, i::INT id2, 'id' || id1 id4, 'id' || i id5, pick(i, 6, 1e8) / 1e6 v2 FROM range(100, 1100) t(i);
CREATE TABLE big AS SELECT id1, id2, id3 + %[1]d // 10 id3, id4, id5, id6, v1 v2 FROM x;`

// Each question is one command or two, of which the second reads the output of the first. Its query has the same columns.
var h2oQuestions = []struct{ command, then, query string }{
	{"group --by id1 --sum v1 g", "", "SELECT id1, sum(v1) FROM g GROUP BY ALL"},
	{"group --by id1,id2 --sum v1 g", "", "SELECT id1, id2, sum(v1) FROM g GROUP BY ALL"},
	{"group --by id3 --sum v1 --mean v3 g", "", "SELECT id3, sum(v1), avg(v3) FROM g GROUP BY ALL"},
	{"group --by id4 --mean v1 --mean v2 --mean v3 g", "", "SELECT id4, avg(v1), avg(v2), avg(v3) FROM g GROUP BY ALL"},
	{"group --by id6 --sum v1 --sum v2 --sum v3 g", "", "SELECT id6, sum(v1), sum(v2), sum(v3) FROM g GROUP BY ALL"},
	{"group --by id4,id5 --median v3 --stddev v3 g", "", "SELECT id4, id5, median(v3), stddev(v3) FROM g GROUP BY ALL"},
	{"group --by id3 --max v1 --min v2 g", "select --let range=max_v1-min_v2 --columns id3,range", "SELECT id3, max(v1) - min(v2) FROM g GROUP BY ALL"},
	{
		"top -n 2 --by v3:nr --per id6 --columns id6,v3 --where v3!=nil g", "",
		"SELECT id6, v3 FROM g WHERE v3 NOT NULL QUALIFY row_number() OVER (PARTITION BY id6 ORDER BY v3 DESC) <= 2",
	},
	{
		"group --by id2,id4 --corr r=v1,v2 g", "select --let r2=r*r --columns id2,id4,r2",
		"SELECT id2, id4, nullif(pow(corr(v1, v2), 2), 'NaN') FROM g GROUP BY ALL",
	},
	{"group --by id1,id2,id3,id4,id5,id6 --sum v3 --count g", "", "SELECT id1, id2, id3, id4, id5, id6, sum(v3), count(*) FROM g GROUP BY ALL"},

	{"join --on id1 x small", "", "SELECT id1, x.* EXCLUDE id1, small.* EXCLUDE id1 FROM x JOIN small USING (id1)"},
	{"join --on id2 --broadcast x medium", "", "SELECT id2, x.* EXCLUDE id2, medium.* EXCLUDE id2 FROM x JOIN medium USING (id2)"},
	{"join --on id2 --left x medium", "", "SELECT id2, x.* EXCLUDE id2, medium.* EXCLUDE id2 FROM x LEFT JOIN medium USING (id2)"},
	{"join --on id5 x medium", "", "SELECT id5, x.* EXCLUDE id5, medium.* EXCLUDE id5 FROM x JOIN medium USING (id5)"},
	{"join --on id3 x big", "", "SELECT id3, x.* EXCLUDE id3, big.* EXCLUDE id3 FROM x JOIN big USING (id3)"},
}

// differingRows is the SQL that counts the rows of both results, and those in which they differ. DuckDB adds up floats, so
// those need only be close. Rows are paired by sorting, and their keys come first.
func differingRows(s *harness.Sandbox, ours, theirs string) string {
	var names, differences []string
	for kind := range strings.Lines(duckDB(s, "SELECT column_type FROM (DESCRIBE "+theirs+")")) {
		name := fmt.Sprint("c", len(names))
		difference := "a.%[1]s IS DISTINCT FROM b.%[1]s"
		if kind == "DOUBLE\n" {
			difference = "coalesce(abs(a.%[1]s - b.%[1]s) > 1e-9 * (1 + abs(b.%[1]s)), " + difference + ")"
		}
		names, differences = append(names, name), append(differences, fmt.Sprintf(difference, name))
	}
	return fmt.Sprintf("CREATE OR REPLACE TEMP TABLE a AS FROM (%[1]s) t(%[3]s) ORDER BY ALL; CREATE OR REPLACE TEMP TABLE b AS FROM (%[2]s) t(%[3]s) ORDER BY ALL; "+
		"SELECT (SELECT count(*) FROM a) - (SELECT count(*) FROM b), count(*) > 0, count_if(%[4]s) FROM a POSITIONAL JOIN b",
		ours, theirs, strings.Join(names, ", "), strings.Join(differences, " OR "))
}

func TestH2OQuestionsAgreeWithDuckDB(t *testing.T) {
	for format, reader := range map[string]string{
		"csv":     "read_csv('%s/part-*', union_by_name = true, sample_size = -1)",
		"jsonl":   "read_json('%s/part-*', format = 'newline_delimited', sample_size = -1)",
		"parquet": "read_parquet('%s/part-*')",
	} {
		t.Run(format, func(t *testing.T) {
			t.Parallel()
			s, setUp := harness.NewSandbox(t), fmt.Sprintf(h2oTables, *h2oRows)
			for _, name := range []string{"g", "x", "small", "medium", "big"} {
				setUp += fmt.Sprintf("COPY %[1]s TO '%[1]s' (FORMAT %s);", name, strings.Replace(format, "jsonl", "json", 1))
			}
			duckDB(s, setUp)
			for _, q := range h2oQuestions {
				for _, memory := range []string{"", " --memory 64MiB"} {
					last := "first"
					if s.Thresh(strings.Fields(q.command + " --overwrite -o first --format " + format + memory)...).OK(); q.then != "" {
						last = "second"
						s.Thresh(strings.Fields(q.then + " --overwrite -o second first" + memory)...).OK()
					}
					if got := duckDB(s, differingRows(s, "FROM "+fmt.Sprintf(reader, last), q.query)); got != "0,true,0\n" {
						t.Errorf("%s%s: the rows too many, whether there are any, and those that differ are %s", q.command, memory, got)
					}
				}
			}
		})
	}
}

func TestParquetKeepsEveryTypeAndValueOfDuckDB(t *testing.T) {
	s := harness.NewSandbox(t)
	duckDB(s, `COPY (SELECT * EXCLUDE (varchar, "union", bit, interval, time_tz, bignum, small_enum, medium_enum, large_enum), 'é"' AS text
		FROM test_all_types()) TO 'all.parquet'`)
	s.Thresh("select", "all.parquet", "-o", "copy").OK()
	for _, query := range []string{"FROM (DESCRIBE FROM '%s')", "FROM '%s'"} {
		if got, want := duckDB(s, fmt.Sprintf(query, "copy/*.parquet")), duckDB(s, fmt.Sprintf(query, "all.parquet")); got != want {
			t.Errorf("got\n%s\nwant\n%s", got, want)
		}
	}
}

func TestDuckDBReadsHiveFoldersBack(t *testing.T) {
	s := harness.NewSandbox(t)
	s.Write("in.csv", "city,n\nKöln/Süd=1%,1\n,2\n_x y,3\n")
	s.Thresh("select", "--to", "parquet", "--partition-by", "city", "-o", "lake", "in.csv").OK()
	const query = "SELECT city, n FROM read_parquet('lake/*/*.parquet', hive_partitioning = true) ORDER BY n"
	if got := duckDB(s, query); got != "\"Köln/Süd=1%\",1\nNULL,2\n_x y,3\n" {
		t.Error(got)
	}
}
