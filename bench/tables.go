package main

import (
	"fmt"
	"strconv"
	"time"
)

// The h2o datasets have the shape of the tables in H2O's db-benchmark.
const (
	h2oRows   = 10_000_000
	h2oHeader = "id1,id2,id3,id4,id5,id6,v1,v2,v3\n"
	logLines  = 1_500_000
)

var (
	h2o       = &dataset{name: "h2o.csv", rows: h2oRows, header: h2oHeader, start: groupRows("")}
	quotedH2O = &dataset{name: "quoted-h2o.csv", rows: h2oRows, header: h2oHeader, start: groupRows(`"`)}

	parquetH2O = &dataset{name: "h2o.parquet", rows: h2oRows, start: groupRows(""), parquet: &parquetLayout{columns: h2oColumns, groupRows: 1 << 20}}
	// oneRowGroup is just over 400 MB.
	oneRowGroup = &dataset{name: "one-row-group.parquet", rows: h2oRows / 2, start: groupRows(""), parquet: &parquetLayout{h2oColumns, h2oRows, true}}

	joinLeft   = &dataset{name: "join-left.csv", rows: h2oRows, header: "id1,id2,id3,id4,id5,id6,v1\n", start: joinRows(3, false)}
	joinSmall  = &dataset{name: "join-small.csv", rows: 10, fixed: true, header: "id1,id4,v2\n", start: joinRows(1, true)}
	joinMedium = &dataset{name: "join-medium.csv", rows: 10_000, fixed: true, header: "id1,id2,id4,id5,v2\n", start: joinRows(2, true)}
	joinLarge  = &dataset{name: "join-large.csv", rows: h2oRows, header: "id1,id2,id3,id4,id5,id6,v2\n", start: joinRows(3, true)}

	logs       = &dataset{name: "logs.jsonl", rows: logLines, start: logObjects(false)}
	variedLogs = &dataset{name: "varied-logs.jsonl", rows: logLines, start: logObjects(true)}
)

// appendMeasure appends a number below 100 with six decimals, and the newline.
func appendMeasure(dst []byte, s source) []byte {
	return fmt.Appendf(dst, "%d.%06d\n", s.IntN(100), s.IntN(1_000_000))
}

// groupRows has 100,000 values in id3 and id6, and 100 in the other ids. It puts quote around the strings.
func groupRows(quote string) func(source) generator {
	return func(s source) generator {
		many, format := s.scaled(100_000), fmt.Sprintf("%sid%%03d%[1]s,%[1]sid%%03d%[1]s,%[1]sid%%010d%[1]s,%%d,%%d,%%d,%%d,%%d,", quote)
		return func(dst []byte) []byte {
			dst = fmt.Appendf(dst, format, s.between(1, 100), s.between(1, 100), s.between(1, many),
				s.between(1, 100), s.between(1, 100), s.between(1, many), s.between(1, 5), s.between(1, 15))
			return appendMeasure(dst, s)
		}
	}
}

// joinRows writes so many keys as numbers, then again as strings, and then a measure. The keys have 10, 10,000 and ten
// million values. The last is unique, and a right table lacks a tenth of the left one's.
func joinRows(keys int, right bool) func(source) generator {
	return func(s source) generator {
		const prime = 2_654_435_761 // multiplying by it shuffles the row numbers
		sizes, ids, row := []int{10, 10_000, s.scaled(h2oRows)}[:keys], make([]int, keys), 0
		return func(dst []byte) []byte {
			row++
			for i, size := range sizes {
				if ids[i] = s.IntN(size); i == keys-1 {
					ids[i] = row * prime % size
				}
				if right {
					ids[i] = (ids[i]*7)%size + size/10
				}
				dst = append(strconv.AppendInt(dst, int64(ids[i]+1), 10), ',')
			}
			for _, id := range ids {
				dst = append(strconv.AppendInt(append(dst, "id"...), int64(id+1), 10), ',')
			}
			return appendMeasure(dst, s)
		}
	}
}

// logObjects writes requests by 200,000 users. If varied, each has its fields in an order of its own, and every user's
// name has an escape.
func logObjects(varied bool) func(source) generator {
	return func(s source) generator {
		users, name, when := s.scaled(200_000), "user", time.Date(2026, time.January, 1, 0, 0, 0, 0, time.UTC)
		if varied {
			name = `ren\u00e9e`
		}
		return func(dst []byte) []byte {
			when = when.Add(time.Duration(s.IntN(100)) * time.Millisecond)
			fields := []string{
				fmt.Sprintf(`"time":"%s"`, when.Format("2006-01-02T15:04:05.000Z")),
				fmt.Sprintf(`"user":"%s%d"`, name, s.IntN(users)),
				fmt.Sprintf(`"path":"/catalog/%s"`, appendLetters(nil, s.between(4, 24), s.Uint64)),
				fmt.Sprintf(`"status":%d`, []int{200, 200, 200, 304, 404, 500}[s.IntN(6)]),
				fmt.Sprintf(`"bytes":%d`, s.IntN(100_000)),
				fmt.Sprintf(`"client":{"agent":"Mozilla/5.0 (X11; Linux) \"build %d\"","secure":%t}`, s.IntN(1000), s.IntN(2) == 0),
			}
			if varied {
				s.Shuffle(len(fields), func(i, j int) { fields[i], fields[j] = fields[j], fields[i] })
			}
			for i, field := range fields {
				dst = append(append(dst, "{,"[min(i, 1)]), field...)
			}
			return append(dst, "}\n"...)
		}
	}
}
