// Command mrsequential runs a lab plugin in the plainest way, and writes mr-out-0. It is the reference that the
// engine is checked against, so it shares no code with it.
package main

import (
	"bytes"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/thresh/thresh/internal/cli/printable"
	"github.com/thresh/thresh/internal/lab/labplugin"
)

type keyValue struct{ Key, Value string }

func main() {
	if len(os.Args) < 3 {
		fmt.Fprintln(os.Stderr, "usage: mrsequential APP.so FILE...")
		os.Exit(2)
	}
	if err := run(os.Args[1], os.Args[2:]); err != nil {
		fmt.Fprintln(os.Stderr, "mrsequential:", printable.Lines(err.Error()))
		os.Exit(1)
	}
}

func run(plugin string, files []string) error {
	app, err := labplugin.Load[keyValue](plugin)
	if err != nil {
		return err
	}
	var pairs []keyValue
	for _, file := range files {
		contents, err := os.ReadFile(file)
		if err != nil {
			return err
		}
		pairs = append(pairs, app.Map(file, string(contents))...)
	}

	slices.SortStableFunc(pairs, func(a, b keyValue) int { return strings.Compare(a.Key, b.Key) })

	var out bytes.Buffer
	for len(pairs) > 0 {
		key := pairs[0].Key
		var values []string
		for ; len(pairs) > 0 && pairs[0].Key == key; pairs = pairs[1:] {
			values = append(values, pairs[0].Value)
		}
		fmt.Fprintln(&out, key, app.Reduce(key, values))
	}
	return os.WriteFile("mr-out-0", out.Bytes(), 0o666)
}
