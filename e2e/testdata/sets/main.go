// Command sets gathers the values of each key in a map, and prints how many differ. A line is a key, a space and a value.
package main

import (
	"fmt"
	"maps"
	"strings"

	"github.com/thresh/thresh"
)

type set = map[string]bool

func main() {
	thresh.Main(func(job *thresh.Job) error {
		pairs := thresh.Map(thresh.ReadLines(job, job.Inputs()...), func(_ *thresh.Task, line string, emit func(string, string)) error {
			key, value, _ := strings.Cut(line, " ")
			emit(key, value)
			return nil
		})
		add, merge := func(s set, value string) set { s[value] = true; return s }, func(a, b set) set { maps.Copy(a, b); return a }
		sets := thresh.Aggregate(pairs, func() set { return set{} }, add, merge)
		thresh.Write(sets, job.Output(), func(dst []byte, p thresh.Pair[string, set]) ([]byte, error) {
			return fmt.Appendln(dst, p.Key, len(p.Value)), nil
		})
		return nil
	})
}
