package thresh_test

import (
	"context"
	"encoding/xml"
	"errors"
	"flag"
	"fmt"
	"io"
	"io/fs"
	"iter"
	"log"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/thresh/thresh"
)

// runOn runs a job with the given text as the input "-", and prints its output.
func runOn(stdin string, build func(job *thresh.Job)) {
	config := thresh.Config{Stdin: strings.NewReader(stdin), Stdout: os.Stdout}
	if _, err := thresh.Run(context.Background(), config, func(job *thresh.Job) error { build(job); return nil }); err != nil {
		log.Fatal(err)
	}
}

// keyAndValue is a function for Map that cuts a line at its first space.
func keyAndValue(_ *thresh.Task, line string, emit func(key, value string)) error {
	key, value, _ := strings.Cut(line, " ")
	emit(key, value)
	return nil
}

func ExampleMain() {
	word := flag.String("word", "error", "what to look for")
	thresh.Main(func(job *thresh.Job) error {
		found := thresh.FlatMap(thresh.ReadLines(job, job.Inputs()...), func(t *thresh.Task, line string, emit func(string)) error {
			if strings.Contains(line, *word) {
				emit(t.File() + ": " + line)
			}
			return nil
		})
		thresh.WriteText(found, job.Output())
		return nil
	})
}

func ExampleRun() {
	config := thresh.Config{Inputs: []string{"-"}, Stdin: strings.NewReader("to be or\nnot to be\n"), Stdout: os.Stdout}
	result, err := thresh.Run(context.Background(), config, func(job *thresh.Job) error {
		words := thresh.Map(thresh.ReadLines(job, job.Inputs()...), func(t *thresh.Task, line string, emit func(string, int)) error {
			for word := range strings.FieldsSeq(line) {
				t.Count("words", 1)
				emit(word, 1)
			}
			return nil
		})
		thresh.WriteText(thresh.Combine(words, thresh.Sum), job.Output())
		return nil
	})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(result.Counters["words"], "words in", result.RecordsIn, "lines")
	// Output:
	// be	2
	// not	1
	// or	1
	// to	2
	// 6 words in 2 lines
}

// A key may be a struct, which sorts field by field.
func ExampleMap() {
	type shape struct {
		Length  int
		Initial string
	}
	runOn("plum\napple\npear\nfig\n", func(job *thresh.Job) {
		shapes := thresh.Map(thresh.ReadLines(job, "-"), func(_ *thresh.Task, word string, emit func(shape, int)) error {
			emit(shape{len(word), word[:1]}, 1)
			return nil
		})
		thresh.WriteText(thresh.Combine(shapes, thresh.Sum), job.Output())
	})
	// Output:
	// 3	f	1
	// 4	p	2
	// 5	a	1
}

func ExampleFlatMap() {
	runOn("# fruit\nfig,pear\n", func(job *thresh.Job) {
		items := thresh.FlatMap(thresh.ReadLines(job, "-"), func(_ *thresh.Task, line string, emit func(string)) error {
			if !strings.HasPrefix(line, "#") {
				for item := range strings.SplitSeq(line, ",") {
					emit(item)
				}
			}
			return nil
		})
		thresh.WriteText(items, job.Output())
	})
	// Output:
	// fig
	// pear
}

func ExampleMapSplit() {
	runOn("fig\ncafé\n", func(job *thresh.Job) {
		quoted := thresh.MapSplit(thresh.ReadLines(job, "-"), func(_ *thresh.Task, lines iter.Seq[string], emit func([]byte)) error {
			var buffer []byte // this task's own
			for line := range lines {
				buffer = strconv.AppendQuoteToASCII(buffer[:0], line)
				emit(buffer)
			}
			return nil
		})
		thresh.WriteText(quoted, job.Output())
	})
	// Output:
	// "fig"
	// "caf\u00e9"
}

func ExampleCombine() {
	runOn("ann 2024-03-09\nbob 2023-12-01\nann 2024-01-15\n", func(job *thresh.Job) {
		visits := thresh.Map(thresh.ReadLines(job, "-"), keyAndValue)
		thresh.WriteText(thresh.Combine(visits, func(a, b string) string { return min(a, b) }), job.Output())
	})
	// Output:
	// ann	2024-01-15
	// bob	2023-12-01
}

func ExampleAggregate() {
	type set = map[string]bool
	runOn("bob tea\nann rye\nbob oats\nbob tea\n", func(job *thresh.Job) {
		orders := thresh.Map(thresh.ReadLines(job, "-"), keyAndValue)
		items := thresh.Aggregate(orders,
			func() set { return set{} },
			func(s set, item string) set { s[item] = true; return s },
			func(a, b set) set { maps.Copy(a, b); return a })
		thresh.WriteJSON(items, job.Output())
	})
	// Output:
	// {"Key":"ann","Value":{"rye":true}}
	// {"Key":"bob","Value":{"oats":true,"tea":true}}
}

func ExampleReduce() {
	runOn("bob tea\nann rye\nbob oats\n", func(job *thresh.Job) {
		orders := thresh.Map(thresh.ReadLines(job, "-"), keyAndValue)
		baskets := thresh.Reduce(orders, func(_ *thresh.Task, name string, items *thresh.Values[string], emit func(string)) error {
			emit(fmt.Sprint(name, " bought ", items.Len(), ": ", slices.Collect(items.All())))
			return nil
		})
		thresh.WriteText(baskets, job.Output())
	})
	// Output:
	// ann bought 1: [rye]
	// bob bought 2: [tea oats]
}

func ExampleSortValues() {
	runOn("ann 10:05 leaves\nbob 09:00 arrives\nann 08:30 arrives\n", func(job *thresh.Job) {
		events := thresh.Map(thresh.ReadLines(job, "-"), keyAndValue)
		byTime := thresh.SortValues(events, func(event string) string { return event[:len("hh:mm")] })
		days := thresh.Reduce(byTime, func(_ *thresh.Task, name string, events *thresh.Values[string], emit func(string)) error {
			emit(name + ": " + strings.Join(slices.Collect(events.All()), ", "))
			return nil
		})
		thresh.WriteText(days, job.Output())
	})
	// Output:
	// ann: 08:30 arrives, 10:05 leaves
	// bob: 09:00 arrives
}

// Joining the links of a graph with themselves finds the paths of two steps.
func ExampleCoGroup() {
	runOn("Oslo Paris\nParis Rome\nParis Bern\n", func(job *thresh.Job) {
		departures := thresh.Map(thresh.ReadLines(job, "-"), keyAndValue)
		arrivals := thresh.Map(departures, func(_ *thresh.Task, flight thresh.Pair[string, string], emit func(string, string)) error {
			emit(flight.Value, flight.Key)
			return nil
		})
		trips := thresh.CoGroup(arrivals, departures, func(_ *thresh.Task, via string, origins, ends *thresh.Values[string], emit func(string)) error {
			for origin := range origins.All() {
				for end := range ends.All() {
					emit(origin + " to " + end + " via " + via)
				}
			}
			return nil
		})
		thresh.WriteText(trips, job.Output())
	})
	// Output:
	// Oslo to Rome via Paris
	// Oslo to Bern via Paris
}

func ExampleUnion() {
	runOn("ann 7\nann 9\n", func(job *thresh.Job) {
		scores := thresh.Map(thresh.ReadLines(job, "-"), keyAndValue)
		best := thresh.Combine(scores, func(a, b string) string { return max(a, b) })
		thresh.WriteText(thresh.Union(best, scores), job.Output())
	})
	// Output:
	// ann	9
	// ann	7
	// ann	9
}

func ExampleSideInput() {
	runOn("fig\nfig\npear\nfig\n", func(job *thresh.Job) {
		words := thresh.Map(thresh.ReadLines(job, "-"), func(_ *thresh.Task, word string, emit func(string, int)) error {
			emit(word, 1)
			return nil
		})
		counts := thresh.Combine(words, thresh.Sum)
		total := thresh.SideInput(counts, func(counts iter.Seq[thresh.Pair[string, int]]) (total int) {
			for count := range counts {
				total += count.Value
			}
			return total
		})
		shares := thresh.FlatMap(counts, func(t *thresh.Task, count thresh.Pair[string, int], emit func(string)) error {
			emit(fmt.Sprintf("%s %d%%", count.Key, 100*count.Value/total.Get(t)))
			return nil
		}, thresh.Using(total))
		thresh.WriteText(shares, job.Output())
	})
	// Output:
	// fig 75%
	// pear 25%
}

func ExampleSubfolders() {
	dir, err := os.MkdirTemp("", "example-")
	if err != nil {
		log.Fatal(err)
	}
	defer os.RemoveAll(dir) //nolint:errcheck // it is temporary
	runOn("2024/05 rain\n2023/11 snow\n", func(job *thresh.Job) {
		byMonth := thresh.Subfolders(thresh.ReadLines(job, "-"), func(line string) string { return line[:len("yyyy/mm")] })
		thresh.WriteText(byMonth, filepath.Join(dir, "weather"))
	})
	fmt.Println(fs.Glob(os.DirFS(dir), "weather/*/*/*"))
	// Output: [weather/2023/11/part-00000 weather/2024/05/part-00000] <nil>
}

func ExampleBadRecord() {
	config := thresh.Config{Stdin: strings.NewReader("12\nn/a\n30\n"), Stdout: os.Stdout, SkipBadRecords: 10}
	result, err := thresh.Run(context.Background(), config, func(job *thresh.Job) error {
		numbers := thresh.FlatMap(thresh.ReadLines(job, "-"), func(_ *thresh.Task, line string, emit func(int)) error {
			n, err := strconv.Atoi(line)
			if err != nil {
				return thresh.BadRecord(err)
			}
			emit(n)
			return nil
		})
		thresh.WriteText(numbers, job.Output())
		return nil
	})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(result.Rejected, "skipped")
	// Output:
	// 12
	// 30
	// 1 skipped
}

// xmlElements is a Format for files with one XML element after another.
type xmlElements[T any] struct{}

func (xmlElements[T]) Decode(_ *thresh.Task, file io.Reader, emit func(T)) error {
	for decoder := xml.NewDecoder(file); ; {
		var element T
		if err := decoder.Decode(&element); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		emit(element)
	}
}

func ExampleRead() {
	type city struct {
		Name   string `xml:"name,attr"`
		Height int    `xml:"height"`
	}
	runOn(`<city name="Bern"><height>540</height></city> <city name="Oslo"><height>23</height></city>`, func(job *thresh.Job) {
		thresh.Write(thresh.Read(job, xmlElements[city]{}, "-"), job.Output(), func(dst []byte, c city) ([]byte, error) {
			return fmt.Appendf(dst, "%s: %d m\n", c.Name, c.Height), nil
		})
	})
	// Output:
	// Bern: 540 m
	// Oslo: 23 m
}
