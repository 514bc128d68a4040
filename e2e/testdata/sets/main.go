// Command sets gathers the values of each key in a map, and prints how many differ. A line is a key, a space and a value.
// With -jump, each map also gets a large entry once it has a few, as a sketch does that turns dense.
package main

import (
	"flag"
	"fmt"
	"maps"
	"strings"

	"github.com/thresh/thresh"
)

type set = map[string]bool

var large = strings.Repeat("-", 16<<10)

func main() {
	jump := flag.Bool("jump", false, "have each set grow by 16 KiB at its eighth value")
	thresh.Main(func(job *thresh.Job) error {
		pairs := thresh.Map(thresh.ReadLines(job, job.Inputs()...), func(_ *thresh.Task, line string, emit func(string, string)) error {
			key, value, _ := strings.Cut(line, " ")
			emit(key, value)
			return nil
		})
		add := func(s set, value string) set {
			if s[value] = true; *jump && len(s) == 8 {
				s[strings.Clone(large)] = true
			}
			return s
		}
		merge := func(a, b set) set { maps.Copy(a, b); return a }
		sets := thresh.Aggregate(pairs, func() set { return set{} }, add, merge)
		thresh.Write(sets, job.Output(), func(dst []byte, p thresh.Pair[string, set]) ([]byte, error) {
			delete(p.Value, large)
			return fmt.Appendln(dst, p.Key, len(p.Value)), nil
		})
		return nil
	})
}
