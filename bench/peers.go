package main

import (
	"fmt"
	"slices"
	"strings"
)

// The peers are spared what work they can be: they get declared columns, no quoting where the data has none, and freedom
// to reorder rows where the result has no order. Their memory is not limited.

// A layout is how a table is written, in each peer's terms.
type layout struct {
	duckRead, duckWrite     string // the first has a place for the path, and one for the columns
	polarsRead, polarsWrite string // likewise
}

// unusedByte is in no dataset. As a delimiter, it makes a line one column.
const unusedByte = "\x1f"

func delimited(delimiter string, header bool, quote string) layout {
	polarsHeader, polarsQuote, polarsStyle := "False", "None", "never"
	if header {
		polarsHeader = "True"
	}
	if quote != "" {
		polarsQuote, polarsStyle = "'"+quote+"'", "necessary"
	}
	dialect := fmt.Sprintf("header %t, delim '%s', quote '%s', escape '%[3]s'", header, delimiter, quote)
	return layout{
		duckRead:    fmt.Sprintf("read_csv('%%s', auto_detect = false, header = %t, delim = '%s', quote = '%s', escape = '%[3]s', columns = {%%s})", header, delimiter, quote),
		duckWrite:   "FORMAT csv, " + dialect,
		polarsRead:  fmt.Sprintf("pl.scan_csv('%%s', has_header=%s, separator='%s', quote_char=%s, schema={%%s})", polarsHeader, delimiter, polarsQuote),
		polarsWrite: fmt.Sprintf("sink_csv('%s', include_header=%s, separator='%s', quote_style='%s'", outputPath, polarsHeader, delimiter, polarsStyle),
	}
}

var (
	plainLines = delimited(unusedByte, false, "")
	plainTSV   = delimited("\t", false, "")
	plainCSV   = delimited(",", true, "")
	quotedCSV  = delimited(",", true, `"`)
	jsonLines  = layout{
		duckRead: "read_json('%s', format = 'newline_delimited', columns = {%s})", duckWrite: "FORMAT json",
		polarsRead: "pl.scan_ndjson('%s', schema={%s})", polarsWrite: "sink_ndjson('" + outputPath + "'",
	}
	// A Parquet file names its own columns, so %.0s takes those and prints nothing.
	parquetFile = layout{
		duckRead: "read_parquet('%s')%.0s", duckWrite: "FORMAT parquet, COMPRESSION snappy",
		polarsRead: "pl.scan_parquet('%s')%.0s", polarsWrite: "sink_parquet('" + outputPath + "', compression='snappy'",
	}
)

// A table is a dataset as the peers are told of it.
type table struct {
	*dataset
	layout
	columns string // such as "name age:int height:float"
}

func (t table) read(call string, types map[string]string) string {
	var columns []string
	for column := range strings.FieldsSeq(t.columns) {
		name, kind, _ := strings.Cut(column, ":")
		columns = append(columns, fmt.Sprintf("'%s': %s", name, types[kind]))
	}
	return fmt.Sprintf(call, t.path(), strings.Join(columns, ", "))
}

// ask returns the commands that put one question to DuckDB and to Polars. Each has a %s for each of the tables.
func ask(sql, polars string, result layout, tables ...table) []command {
	var inputs []*dataset
	for _, t := range tables {
		inputs = append(inputs, t.dataset)
		sql = strings.Replace(sql, "%s", t.read(t.duckRead, map[string]string{"": "'VARCHAR'", "int": "'BIGINT'", "float": "'DOUBLE'", "client": "'STRUCT(secure BOOLEAN)'"}), 1)
		polars = strings.Replace(polars, "%s", t.read(t.polarsRead, map[string]string{"": "pl.String", "int": "pl.Int64", "float": "pl.Float64", "client": "pl.Struct({'secure': pl.Boolean})"}), 1)
	}
	ordered := "True"
	if sql = fmt.Sprintf("COPY (%s) TO '%s' (%s)", sql, outputPath, result.duckWrite); !strings.Contains(sql, "ORDER BY") {
		sql, ordered = "SET preserve_insertion_order = false; "+sql, "False"
	}
	polars = fmt.Sprintf("import polars as pl; %s.%s, maintain_order=%s, engine='streaming')", polars, result.polarsWrite, ordered)
	return []command{
		{label: "DuckDB", argv: []string{"duckdb", "-init", "/dev/null", "-c", sql}, inputs: inputs},
		{label: "Polars", argv: []string{polarsPython, "-c", polars}, inputs: inputs},
	}
}

func linesTable(d *dataset) table { return table{d, plainLines, "line"} }

func peerWords(d *dataset) []command {
	return ask("SELECT word, count(*) FROM (SELECT unnest(string_split(line, ' ')) AS word FROM %s) GROUP BY word",
		"%s.select(pl.col('line').str.split(' ')).explode('line').group_by('line').len()", plainTSV, linesTable(d))
}

func peerSort(d *dataset) []command {
	return ask("SELECT line FROM %s ORDER BY line", "%s.sort('line')", plainLines, linesTable(d))
}

// peerGroup takes its aggregates as Thresh names their columns: "count", "sum_v1".
func peerGroup(t table, by string, aggregates ...string) []command {
	var sql, polars []string
	for _, name := range aggregates {
		function, column, _ := strings.Cut(name, "_")
		switch {
		case function == "count":
			sql, polars = append(sql, "count(*) AS count"), append(polars, "count=pl.len()")
			continue
		case function == "sum" && strings.Contains(t.columns, column+":int"):
			sql = append(sql, fmt.Sprintf("sum(%s)::BIGINT AS %s", column, name))
		default:
			sql = append(sql, fmt.Sprintf("%s(%s) AS %s", function, column, name))
		}
		polars = append(polars, fmt.Sprintf("%s=pl.col('%s').%s()", name, column, function))
	}
	return ask(fmt.Sprintf("SELECT %s, %s FROM %%s GROUP BY ALL", by, strings.Join(sql, ", ")),
		fmt.Sprintf("%%s.group_by('%s').agg(%s)", strings.ReplaceAll(by, ",", "', '"), strings.Join(polars, ", ")), t.resultLayout(), t)
}

// resultLayout is that of the table itself, but CSV for Parquet.
func (t table) resultLayout() layout {
	if t.parquet != nil {
		return plainCSV
	}
	return t.layout
}

// peerConvert lets the peers reorder the rows, though Thresh keeps their order.
func peerConvert(t table) []command { return ask("SELECT * FROM %s", "%s", parquetFile, t) }

// peerJoin has the peers pass on every cell but the key's as text, and put the columns in Thresh's order.
func peerJoin(left, right *dataset, key string) []command {
	name, _, _ := strings.Cut(key, ":")
	var tables []table
	sql, polars := []string{name}, []string{name}
	for _, d := range []*dataset{left, right} {
		columns := strings.Split(strings.TrimSpace(d.header), ",")
		for i, column := range columns {
			if column == name {
				columns[i] = key
				continue
			}
			renamed := column
			if slices.Contains(polars, column) {
				renamed += "_right"
			}
			sql, polars = append(sql, fmt.Sprintf("t%d.%s AS %s", len(tables), column, renamed)), append(polars, renamed)
		}
		tables = append(tables, table{d, plainCSV, strings.Join(columns, " ")})
	}
	return ask(fmt.Sprintf("SELECT %s FROM %%s AS t0 JOIN %%s AS t1 USING (%s)", strings.Join(sql, ", "), name),
		fmt.Sprintf("%%s.join(%%s, on='%s').select('%s')", name, strings.Join(polars, "', '")), plainCSV, tables...)
}
